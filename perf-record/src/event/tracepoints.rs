//! Finding tracepoints in tracefs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use glob::Pattern;
use perf_format::EventType;

use super::{Selector, suggest};

/// The `events` directory of a tracefs.
#[derive(Debug)]
pub(super) struct Tracepoints(pub PathBuf);

impl Tracepoints {
    pub fn has_subsystem(&self, name: &str) -> bool {
        self.0.join(name).is_dir()
    }

    /// The tracepoints that two globs match, in the kernel's order.
    pub fn select(&self, subsystem: &str, name: &str) -> Result<Vec<Selector>, String> {
        let mut events = Vec::new();
        for (subsystem, name) in self.matching(subsystem, name)? {
            let path = self.0.join(&subsystem).join(&name).join("id");
            let id = match fs::read_to_string(&path) {
                Ok(id) => id
                    .trim()
                    .parse()
                    .map_err(|_| format!("{}: not a number", path.display()))?,
                // Some of ftrace's own records have a directory and cannot be opened.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(unreadable(&path, &error)),
            };
            let mut event = Selector::new(format!("{subsystem}:{name}"), EventType::TRACEPOINT, id);
            event.tracepoint = Some((subsystem, name));
            events.push(event);
        }
        if events.is_empty() {
            let hint = suggest::nearest(&format!("{subsystem}:{name}"), self.names());
            let hint = hint.unwrap_or("`list tracepoint` shows those that there are".into());
            return Err(format!("no such tracepoint: {hint}"));
        }
        Ok(events)
    }

    /// Each `subsystem:name` that can be read.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let all = self.matching("*", "*").unwrap_or_default();
        all.into_iter()
            .map(|(subsystem, name)| format!("{subsystem}:{name}"))
    }

    pub fn matching(&self, subsystem: &str, name: &str) -> Result<Vec<(String, String)>, String> {
        let mut found = Vec::new();
        for subsystem in directories(&self.0, subsystem)? {
            let names = directories(&self.0.join(&subsystem), name)?;
            found.extend(names.into_iter().map(|name| (subsystem.clone(), name)));
        }
        Ok(found)
    }
}

fn directories(parent: &Path, glob: &str) -> Result<Vec<String>, String> {
    let pattern =
        Pattern::new(glob).map_err(|error| format!("`{glob}` is not a glob: {}", error.msg))?;
    // Listing a subsystem for each of its names would take quadratic time.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if glob.bytes().all(is_plain) && parent.join(glob).is_dir() {
        return Ok(vec![glob.into()]);
    }
    let entries = fs::read_dir(parent).map_err(|error| unreadable(parent, &error))?;
    let entries = entries
        .flatten()
        .filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|name| pattern.matches(name)).collect())
}

fn unreadable(path: &Path, error: &io::Error) -> String {
    let cure = match error.kind() {
        io::ErrorKind::NotFound => {
            "mount tracefs with `sudo mount -t tracefs nodev /sys/kernel/tracing`"
        }
        _ => {
            "run as root, or open tracefs with `sudo mount -o remount,mode=755 /sys/kernel/tracing`"
        }
    };
    format!("cannot read {}: {error}; {cure}", path.display())
}
