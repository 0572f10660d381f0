//! A client for debuginfod servers, which shares its cache with that of elfutils.
//!
//! ```no_run
//! use perf_buildid::debuginfod::{Client, Settings};
//! use perf_buildid::{BuildId, Part};
//!
//! let client = Client::new(Settings::from_environment()?);
//! let id = BuildId::from_hex("93ac61ec5a8eb1396f9fbd350e3169a558528a40").unwrap();
//! let path = client.fetch(&id, Part::Debug, &|done, _total| eprintln!("{done} bytes"))?;
//! println!("{path:?}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod settings;
mod transfer;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use settings::Settings;
use transfer::Failure;

use crate::{BuildId, Part, of_file};

/// The file in the cache that says for how many seconds a miss is believed.
const MISS_SECONDS_FILE: &str = "cache_miss_s";
const DEFAULT_MISS_SECONDS: u64 = 600;

/// Why a file could not be fetched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An environment variable is not valid.
    #[error("{variable} {problem}")]
    #[non_exhaustive]
    Environment {
        /// Its name.
        variable: &'static str,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A server could not be reached, was too slow, or sent the wrong thing.
    #[error("{url}: {cause}")]
    #[non_exhaustive]
    Server {
        /// What was asked for.
        url: String,
        /// What went wrong.
        cause: String,
    },
    /// The client's cache could not be written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Cache {
        /// The file in it.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Is told how many bytes of a file have arrived, and how many there are.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

/// Fetches files by build id. Threads can share one.
#[derive(Debug)]
pub struct Client {
    settings: Settings,
    /// Made on first use, since most runs fetch nothing.
    agent: OnceLock<ureq::Agent>,
    /// For each server, whether it has failed to answer. It then costs no second time-out.
    is_down: Vec<AtomicBool>,
}

impl Client {
    /// A client that has not yet touched the network or the disk.
    pub fn new(settings: Settings) -> Self {
        Self {
            is_down: settings.urls.iter().map(|_| false.into()).collect(),
            agent: OnceLock::new(),
            settings,
        }
    }

    /// The path of a binary or its debug file in the client's cache, after fetching it if need be.
    ///
    /// Servers are asked in order, and a file is kept only if it has `id`. Gives `None` if none
    /// has it, and the first failure if there was one. A server that does not answer is a failure
    /// once, and is then passed over.
    pub fn fetch(
        &self,
        id: &BuildId,
        part: Part,
        progress: Progress<'_>,
    ) -> Result<Option<PathBuf>, Error> {
        let kind = match part {
            Part::Debug => "debuginfo",
            Part::Binary | Part::Vdso => "executable",
            Part::Kallsyms => return Ok(None),
        };
        // A recording may have padded the id, and servers know only the true one.
        let is_unpadded = |form: &BuildId| id.recorded() == *id && form != id;
        let shortest = id.spellings().min_by_key(|form| form.as_bytes().len());
        let id = shortest.filter(is_unpadded).unwrap_or_else(|| id.clone());
        let path = self.settings.cache.join(id.to_string()).join(kind);
        if has_id(&path, &id) {
            return Ok(Some(path));
        }
        if self.is_recent_miss(&path) {
            return Ok(None);
        }
        let (mut first_error, mut all_lack_it) = (None, !self.settings.urls.is_empty());
        for (server, is_down) in self.settings.urls.iter().zip(&self.is_down) {
            let url = format!("{}/buildid/{id}/{kind}", server.trim_end_matches('/'));
            if is_down.load(Ordering::Relaxed) {
                all_lack_it = false;
                continue;
            }
            let cause = match self.download(&url, &id, &path, progress) {
                Ok(()) => return Ok(Some(path)),
                Err(Failure::Absent) => continue,
                Err(Failure::Disk(cause)) => return Err(Error::Cache { path, cause }),
                Err(Failure::Refused(cause)) => cause,
                Err(Failure::Silent(cause)) => {
                    is_down.store(true, Ordering::Relaxed);
                    cause
                }
            };
            all_lack_it = false;
            first_error.get_or_insert(Error::Server { url, cause });
        }
        if all_lack_it {
            note_miss(&path).map_err(|cause| Error::Cache { path, cause })?;
        }
        first_error.map_or(Ok(None), Err)
    }

    fn download(
        &self,
        url: &str,
        id: &BuildId,
        path: &Path,
        progress: Progress<'_>,
    ) -> Result<(), Failure> {
        let agent = self.agent.get_or_init(|| transfer::agent(&self.settings));
        let directory = path.parent().unwrap_or(path);
        fs::create_dir_all(directory)?;
        let mut copy = tempfile::NamedTempFile::new_in(directory)?;
        transfer::get(agent, url, &self.settings, copy.as_file_mut(), progress)?;
        if !has_id(copy.path(), id) {
            return Err(Failure::Refused(
                "the file sent has another build id".into(),
            ));
        }
        copy.as_file().sync_data()?;
        copy.persist(path).map_err(io::Error::from)?;
        Ok(())
    }

    /// An empty file records that no server had it.
    fn is_recent_miss(&self, path: &Path) -> bool {
        let Some(marker) = fs::metadata(path).ok().filter(|file| file.len() == 0) else {
            return false;
        };
        let setting = fs::read_to_string(self.settings.cache.join(MISS_SECONDS_FILE));
        let seconds = setting.ok().and_then(|text| text.trim().parse().ok());
        let limit = Duration::from_secs(seconds.unwrap_or(DEFAULT_MISS_SECONDS));
        let age = marker.modified().ok().and_then(|time| time.elapsed().ok());
        age.is_some_and(|age| age < limit)
    }
}

fn has_id(path: &Path, id: &BuildId) -> bool {
    matches!(of_file(path), Ok(Some(own)) if own.matches(id))
}

/// By renaming, since another process may have mapped the file that is there.
fn note_miss(path: &Path) -> io::Result<File> {
    Ok(tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?.persist(path)?)
}
