//! Which tasks and CPUs are measured.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use perf_format::record::ThreadId;

use crate::Error;

/// The tasks and CPUs to measure. Events are opened for each pair of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// The threads. With none, every task on the CPUs is measured.
    pub threads: Vec<ThreadId>,
    /// The CPUs. With none, a thread is followed wherever it runs.
    pub cpus: Vec<u32>,
}

impl Target {
    /// Every task on these CPUs.
    pub fn cpus(cpus: Vec<u32>) -> Self {
        let threads = Vec::new();
        Self { threads, cpus }
    }

    /// Every thread of these processes.
    pub fn processes(ids: &[i32]) -> Result<Self, Error> {
        let mut threads = Vec::new();
        for &id in ids {
            threads.extend(threads_of(process_of(id, "process")?));
        }
        Ok(Self::of(threads))
    }

    /// These threads.
    pub fn threads(ids: &[i32]) -> Result<Self, Error> {
        let thread = |&tid| process_of(tid, "thread").map(|pid| ThreadId { pid, tid });
        Ok(Self::of(ids.iter().map(thread).collect::<Result<_, _>>()?))
    }

    /// Every thread of the processes that a user has now, apart from this one.
    pub fn user(uid: u32) -> Result<Self, Error> {
        let is_owned = |pid: &i32| {
            let owner = fs::metadata(format!("/proc/{pid}")).map(|it| it.uid());
            owner.ok() == Some(uid) && *pid as u32 != std::process::id()
        };
        let owned = processes().into_iter().filter(is_owned);
        let target = Self::of(owned.flat_map(threads_of).collect());
        match target.threads.is_empty() {
            true => Err(Error::Invalid(format!("user {uid} has no process"))),
            false => Ok(target),
        }
    }

    fn of(mut threads: Vec<ThreadId>) -> Self {
        threads.sort_unstable_by_key(|thread| (thread.pid, thread.tid));
        threads.dedup();
        let cpus = Vec::new();
        Self { threads, cpus }
    }

    /// Whether every task on the CPUs is measured.
    pub fn is_machine_wide(&self) -> bool {
        self.threads.is_empty()
    }

    /// Whether it has threads, and all have ended.
    pub fn has_ended(&self) -> bool {
        let runs = |thread: &ThreadId| {
            status(thread.tid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
        };
        !self.is_machine_wide() && !self.threads.iter().any(runs)
    }
}

fn process_of(id: i32, noun: &str) -> Result<i32, Error> {
    let pid = status(id, "Tgid").and_then(|pid| pid.parse().ok());
    pid.ok_or_else(|| Error::Invalid(format!("there is no {noun} {id}")))
}

/// One value of a thread's status file.
pub(crate) fn status(tid: i32, key: &str) -> Option<String> {
    let text = fs::read(format!("/proc/{tid}/status")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let value = (text.lines()).find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.trim().into())
}

pub(crate) fn processes() -> Vec<i32> {
    numbered_entries(Path::new("/proc"))
}

pub(crate) fn threads_of(pid: i32) -> Vec<ThreadId> {
    let tids = numbered_entries(Path::new(&format!("/proc/{pid}/task")));
    tids.into_iter().map(|tid| ThreadId { pid, tid }).collect()
}

fn numbered_entries(directory: &Path) -> Vec<i32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut numbers: Vec<i32> = numbers.collect();
    numbers.sort_unstable();
    numbers
}
