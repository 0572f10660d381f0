//! The events of one machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use perf_tracepoint::Tracefs;

use super::syntax::{self, Item};
use super::tracepoints::Tracepoints;
use super::{Pmu, Selector, groups, modifiers};
use crate::Error;

/// Each event takes a file for every CPU, and the kernel has a few thousand tracepoints.
const MAX_EVENTS: usize = 1 << 16;

/// The events that a machine has. Nothing is read until a name needs it.
#[derive(Debug)]
pub struct Catalog {
    sysfs: PathBuf,
    tracefs: PathBuf,
    pmus: OnceLock<Vec<Pmu>>,
    pub(super) tracepoints: Tracepoints,
}

impl Catalog {
    /// That of this machine. As in perf, `SYSFS_PATH` names another directory for `/sys`.
    pub fn running() -> Self {
        let sysfs = std::env::var_os("SYSFS_PATH").filter(|path| !path.is_empty());
        let mounts = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];
        let mounted = |root: &&str| {
            Path::new(root)
                .join("events")
                .try_exists()
                .unwrap_or(*root == mounts[0])
        };
        let tracefs = mounts.into_iter().find(mounted).unwrap_or(mounts[0]);
        Self::at(sysfs.unwrap_or("/sys".into()), tracefs)
    }

    /// That of the machine whose `/sys` and `/sys/kernel/tracing` are at these paths.
    pub fn at(sysfs: impl Into<PathBuf>, tracefs: impl Into<PathBuf>) -> Self {
        let tracefs = tracefs.into();
        Self {
            sysfs: sysfs.into(),
            pmus: OnceLock::new(),
            tracepoints: Tracepoints(tracefs.join("events")),
            tracefs,
        }
    }

    /// Where the formats of its tracepoints are.
    pub(crate) fn tracefs(&self) -> Result<Tracefs, perf_tracepoint::Error> {
        Tracefs::open(&self.tracefs)
    }

    /// The sources of events: the processor's own, and then the others by name and number.
    pub fn pmus(&self) -> &[Pmu] {
        self.pmus.get_or_init(|| {
            let entries = fs::read_dir(self.sysfs.join("bus/event_source/devices"));
            let entries = entries.into_iter().flatten().flatten();
            let mut pmus: Vec<Pmu> = entries.filter_map(|it| Pmu::at(it.path())).collect();
            pmus.sort_by_cached_key(|Pmu { name, is_core, .. }| {
                let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
                (!is_core, stem.to_owned(), name.len(), name.clone())
            });
            pmus
        })
    }

    /// The subsystem and the name of every tracepoint, sorted.
    pub fn tracepoints(&self) -> Result<Vec<(String, String)>, Error> {
        let mut all = self
            .tracepoints
            .matching("*", "*")
            .map_err(Error::Invalid)?;
        all.sort_unstable();
        Ok(all)
    }

    /// Reads a list in the syntax of perf's `-e`.
    ///
    /// One name can give several events: one for each match of a glob, for each copy of an uncore
    /// PMU, or for each kind of core in a hybrid processor.
    pub fn parse(&self, list: &str) -> Result<Vec<Selector>, Error> {
        let mut events = Vec::new();
        for item in syntax::list(list).map_err(about(list))? {
            self.add(&item, &mut events)?;
        }
        Ok(events)
    }

    fn add(&self, item: &Item<'_>, all: &mut Vec<Selector>) -> Result<(), Error> {
        let mut events = Vec::new();
        for event in &item.events {
            events.extend(self.resolve(event).map_err(about(event.text))?);
            if all.len() + events.len() > MAX_EVENTS {
                return Err(Error::Invalid(format!(
                    "there are more than {MAX_EVENTS} events"
                )));
            }
        }
        if let Some(group) = &item.group {
            events = groups::split(events, group.name);
            for event in &mut events {
                modifiers::apply(group.modifiers, event).map_err(about(item.text))?;
            }
        }
        all.append(&mut events);
        Ok(())
    }
}

fn about(text: &str) -> impl Fn(String) -> Error {
    move |problem| Error::Invalid(format!("event `{text}`: {problem}"))
}
