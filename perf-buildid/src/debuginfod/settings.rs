//! The environment variables of `debuginfod-client-config(7)`.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use super::Error;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);

/// Whom a [`Client`](super::Client) asks, and how long it waits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The servers, such as `https://debuginfod.example.org`, in order.
    pub urls: Vec<String>,
    /// The directory for fetched files.
    pub cache: PathBuf,
    /// The longest that a server may send nothing.
    pub timeout: Option<Duration>,
    /// The longest that one file may take.
    pub max_time: Option<Duration>,
    /// The most bytes that one file may have.
    pub max_size: Option<u64>,
}

impl Settings {
    /// Settings with the usual time-out and no other limit.
    pub fn new(urls: Vec<String>, cache: PathBuf) -> Self {
        Self {
            urls,
            cache,
            timeout: Some(DEFAULT_TIMEOUT),
            max_time: None,
            max_size: None,
        }
    }

    /// Reads `DEBUGINFOD_URLS`, `DEBUGINFOD_CACHE_PATH`, `DEBUGINFOD_TIMEOUT`,
    /// `DEBUGINFOD_MAXTIME` and `DEBUGINFOD_MAXSIZE`.
    pub fn from_environment() -> Result<Self, Error> {
        let cache = cache_directory().ok_or(Error::Environment {
            variable: "DEBUGINFOD_CACHE_PATH",
            problem: "must be set if HOME is not",
        })?;
        let mut settings = Self::new(Vec::new(), cache);
        settings.set_urls(&env::var("DEBUGINFOD_URLS").unwrap_or_default());
        if let Some(seconds) = limit("DEBUGINFOD_TIMEOUT")? {
            settings.timeout = seconds.map(Duration::from_secs);
        }
        settings.max_time = limit("DEBUGINFOD_MAXTIME")?
            .flatten()
            .map(Duration::from_secs);
        settings.max_size = limit("DEBUGINFOD_MAXSIZE")?.flatten();
        Ok(settings)
    }

    /// Takes the servers from a list with spaces between. One without a scheme is on `http`.
    pub fn set_urls(&mut self, list: &str) {
        // Among the URLs there may be words on signatures, which are not checked here.
        let urls = list
            .split_whitespace()
            .filter(|word| !word.starts_with("ima:"));
        let whole = |url: &str| match url.contains("://") {
            true => url.into(),
            false => format!("http://{url}"),
        };
        self.urls = urls.map(whole).collect();
    }
}

/// The value of a variable if it is set. Zero or less means no limit.
fn limit(variable: &'static str) -> Result<Option<Option<u64>>, Error> {
    let Some(text) = env::var_os(variable).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let number = text
        .to_str()
        .and_then(|text| text.trim().parse::<i64>().ok());
    let number = number.ok_or(Error::Environment {
        variable,
        problem: "must be a whole number",
    })?;
    Ok(Some(
        u64::try_from(number).ok().filter(|number| *number > 0),
    ))
}

fn cache_directory() -> Option<PathBuf> {
    let path = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let old = || Some(path("HOME")?.join(".debuginfod_client_cache")).filter(|dir| dir.is_dir());
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
    (path("DEBUGINFOD_CACHE_PATH").or_else(old))
        .or_else(|| Some(caches()?.join("debuginfod_client")))
}
