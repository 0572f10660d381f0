//! perf's configuration files, and typed access to their values.

mod syntax;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};

use crate::context::variable;
use crate::{input, terminal};

const SYSTEM_FILE: &str = "/etc/perfconfig";
const MAX_FILE_SIZE: u64 = 1 << 20;

/// Every setting, in the order read. Of several with one key, the last counts.
#[derive(Clone, Debug, Default)]
pub struct Config {
    settings: Vec<Setting>,
}

#[derive(Clone, Debug)]
struct Setting {
    /// `section.name`.
    key: String,
    value: String,
    /// `file:line`.
    place: String,
    /// Whether its line lacks an ending, as after a save that was cut off.
    may_be_torn: bool,
}

impl Config {
    /// Reads the file that PERF_CONFIG names, or else the system's and then the user's.
    pub fn load() -> anyhow::Result<Self> {
        let mut config = Self::default();
        for path in files() {
            let text = read(&path).with_context(|| path.display().to_string())?;
            config.add(&path, &text)?;
        }
        Ok(config)
    }

    fn add(&mut self, path: &Path, text: &str) -> anyhow::Result<()> {
        let place = |line| format!("{}:{line}", path.display());
        let parsed = syntax::parse(text).or_else(|error| {
            // A save that was cut off leaves a last line with no ending, which spoils no other.
            let (whole, torn) = text.rsplit_once('\n').unwrap_or(("", text));
            if torn.is_empty() || !error.is_unfinished() || error.line != text.lines().count() {
                return Err(error);
            }
            let (place, problem) = (place(error.line), error.problem);
            let entries = syntax::parse(whole).or(Err(error))?;
            warn_of_torn_line(&place, problem);
            Ok(entries)
        });
        let entries =
            parsed.map_err(|error| anyhow!("{}: {}", place(error.line), error.problem))?;
        let open_line = text.split('\n').count();
        let settings = entries.into_iter().map(|entry| Setting {
            may_be_torn: entry.line == open_line,
            key: entry.key,
            value: entry.value,
            place: place(entry.line),
        });
        self.settings.extend(settings);
        Ok(())
    }

    /// Those of a key, the last first.
    fn settings(&self, key: &str) -> impl Iterator<Item = &Setting> {
        let settings = self.settings.iter().rev();
        settings.filter(move |setting| setting.key.eq_ignore_ascii_case(key))
    }

    /// The value of `section.name`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.settings(key).next().map(|it| it.value.as_str())
    }

    /// The file and line that the value is from.
    pub fn place(&self, key: &str) -> Option<&str> {
        self.settings(key).next().map(|it| it.place.as_str())
    }

    /// The value as a path, unless it is empty.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let text = self.text(key).filter(|text| !text.is_empty());
        text.map(PathBuf::from)
    }

    /// The value as `parse` reads it. If that fails, the error gives the file and line.
    pub fn with<T>(
        &self,
        key: &str,
        mut parse: impl FnMut(&str) -> anyhow::Result<T>,
    ) -> anyhow::Result<Option<T>> {
        for setting @ Setting { value, place, .. } in self.settings(key) {
            let problem = || format!("bad value `{value}` for {key}");
            match parse(value) {
                Ok(value) => return Ok(Some(value)),
                Err(_) if setting.may_be_torn => warn_of_torn_line(place, &problem()),
                Err(error) => return Err(error.context(format!("{place}: {}", problem()))),
            }
        }
        Ok(None)
    }

    /// The value as a number or anything else that parses itself.
    pub fn parsed<T>(&self, key: &str) -> anyhow::Result<Option<T>>
    where
        T: FromStr<Err: std::fmt::Display>,
    {
        self.with(key, |text| text.parse().map_err(|error| anyhow!("{error}")))
    }

    /// The value as a switch.
    pub fn boolean(&self, key: &str) -> anyhow::Result<Option<bool>> {
        self.with(key, |text| {
            boolean(text).context("expected true, false, yes, no, on, off or a number")
        })
    }
}

fn warn_of_torn_line(place: &str, problem: &str) {
    terminal::message(format_args!(
        "{place}: warning: the last line is unfinished, and is left out: {problem}"
    ));
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" | "" => Some(false),
        number => number.parse().ok().map(|number: i64| number != 0),
    }
}

fn files() -> Vec<PathBuf> {
    if let Some(only) = variable("PERF_CONFIG") {
        return vec![only.into()];
    }
    let allowed =
        |ban| variable(ban).is_none_or(|value| boolean(&value.to_string_lossy()) == Some(false));
    let system = allowed("PERF_CONFIG_NOSYSTEM").then(|| PathBuf::from(SYSTEM_FILE));
    let home = variable("HOME").filter(|_| allowed("PERF_CONFIG_NOGLOBAL"));
    let user = home.map(|home| Path::new(&home).join(".perfconfig"));
    let user = user.filter(|path| !belongs_to_another(path));
    system.into_iter().chain(user).collect()
}

/// Under sudo, HOME may still be that of the calling user.
fn belongs_to_another(path: &Path) -> bool {
    let foreign = (path.metadata()).is_ok_and(|file| !input::is_trusted_owner(file.uid()));
    if foreign {
        let path = path.display();
        terminal::message(format_args!(
            "{path}: ignored, as neither you nor root own it"
        ));
    }
    foreign
}

/// As in perf, a file that cannot be opened is as good as empty.
fn read(path: &Path) -> anyhow::Result<String> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};

    let file = match File::open(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            return Ok(String::new());
        }
        file => file?,
    };
    let mut bytes = Vec::new();
    let size = file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "exceeds the limit of 1 MiB");
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
