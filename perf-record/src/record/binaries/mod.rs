//! Listing and caching each binary when it is mapped, before it can be rebuilt or removed.

mod locate;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use foldhash::{HashMap, HashSet};
use locate::Identity;
pub(super) use locate::Mapped;
use perf_buildid::{BuildId, Cache, CacheError, Part};
use perf_format::record::Mmap;
use watcher::Watcher;

use super::Settings;
use crate::{Error, Target};

/// A build can leave thousands of programs that were gone too soon.
const MAX_NAMED: usize = 5;

enum Job {
    /// With the file, if it has been opened already.
    Binary(Mapped, Option<Opened>),
    Kernel(BuildId),
    Vdso(BuildId),
}

/// A binary that is held open, and a token whose count says how many are.
type Opened = (File, BuildId, Arc<()>);

#[derive(Default)]
struct Findings {
    ids: BTreeMap<Vec<u8>, Vec<BuildId>>,
    /// The binaries that had gone or changed before they could be copied.
    missed: BTreeSet<Vec<u8>>,
    failure: Option<CacheError>,
}

/// Hands binaries to a thread that finds and copies them.
pub(super) struct Binaries {
    jobs: Sender<Job>,
    copier: JoinHandle<()>,
    watcher: Option<Watcher>,
    findings: Arc<Mutex<Findings>>,
    sent: HashSet<Identity>,
    /// The binaries of processes that ran before the recording, and have had no sample.
    idle: HashMap<i32, Vec<Mapped>>,
    is_wanted: bool,
}

impl Binaries {
    pub fn new(target: &Target, online: &[u32], settings: &Settings) -> Result<Self, Error> {
        let ((jobs, queue), findings) = (channel(), Arc::<Mutex<Findings>>::default());
        let (cache, shared) = (
            settings.cache.clone().map(Cache::new),
            Arc::clone(&findings),
        );
        let watcher = cache
            .as_ref()
            .and_then(|_| Watcher::start(target, online, settings, &jobs));
        let copy = move || copy(&queue, cache.as_ref(), &shared);
        let copier = std::thread::Builder::new().spawn(copy);
        Ok(Self {
            jobs,
            copier: copier.map_err(Error::at("cannot start a thread"))?,
            watcher,
            findings,
            sent: HashSet::default(),
            idle: HashMap::default(),
            is_wanted: settings.cache.is_some() || !settings.no_ids_in_header,
        })
    }

    pub fn mapped(&mut self, mmap: &Mmap<'_>) {
        if let Some(mapped) = Mapped::of(mmap) {
            self.send(mapped);
        }
    }

    /// As [`mapped`](Self::mapped), once the process [`ran`](Self::ran). A whole machine has
    /// gigabytes of binaries mapped, and few of them run.
    pub fn mapped_before(&mut self, mmap: &Mmap<'_>) {
        if let Some(mapped) = Mapped::of(mmap) {
            self.idle.entry(mapped.pid).or_default().push(mapped);
        }
    }

    #[inline]
    pub fn ran(&mut self, pid: i32) {
        if !self.idle.is_empty() {
            for mapped in self.idle.remove(&pid).unwrap_or_default() {
                self.send(mapped);
            }
        }
    }

    pub fn forget_idle(&mut self) {
        self.idle.clear();
    }

    fn send(&mut self, mapped: Mapped) {
        if self.is_wanted && self.sent.insert(mapped.file.clone()) {
            let _ = self.jobs.send(Job::Binary(mapped, None));
        }
    }

    pub fn cache_system(&self, kernel: Option<BuildId>, vdso: Option<BuildId>) {
        for job in kernel
            .map(Job::Kernel)
            .into_iter()
            .chain(vdso.map(Job::Vdso))
        {
            let _ = self.jobs.send(job);
        }
    }

    /// The paths and ids that are known so far.
    pub fn listed(&self) -> Vec<(Vec<u8>, BuildId)> {
        lock(&self.findings).listed()
    }

    /// Waits for the copies. Gives the paths and ids, and warnings.
    pub fn finish(self) -> (Vec<(Vec<u8>, BuildId)>, Vec<String>) {
        drop((self.watcher, self.jobs));
        let _ = self.copier.join();
        let findings = lock(&self.findings);
        (findings.listed(), findings.warnings())
    }
}

impl Findings {
    /// A header has one id for a path. Where there were several, the mappings have to tell.
    fn listed(&self) -> Vec<(Vec<u8>, BuildId)> {
        let single = self.ids.iter().filter(|(_, ids)| ids.len() == 1);
        (single.map(|(path, ids)| (path.clone(), ids[0].clone()))).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let named = self.missed.iter().take(MAX_NAMED).map(|path| {
            let path = String::from_utf8_lossy(path);
            format!("{path} was gone before it could be cached, so its samples have no names")
        });
        let more = self.missed.len().saturating_sub(MAX_NAMED);
        let rest = (more > 0).then(|| format!("the same goes for {more} more"));
        let failure = (self.failure.iter()).map(|it| format!("cannot fill the cache: {it}"));
        named.chain(rest).chain(failure).collect()
    }
}

fn lock(findings: &Mutex<Findings>) -> MutexGuard<'_, Findings> {
    findings.lock().unwrap_or_else(PoisonError::into_inner)
}

fn copy(queue: &Receiver<Job>, cache: Option<&Cache>, findings: &Mutex<Findings>) {
    let note = |copied: Result<(), CacheError>| {
        if let Err(error) = copied {
            lock(findings).failure.get_or_insert(error);
        }
    };
    std::thread::scope(|scope| {
        for job in queue {
            match (job, cache) {
                (Job::Binary(mapped, opened), cache) => {
                    let opened = opened.map(|(file, id, _)| (file, id));
                    note(copy_binary(&mapped, opened, cache, findings));
                }
                // Listing the kernel's symbols takes so long that a program waiting behind it
                // could be written over.
                (Job::Kernel(id), Some(cache)) => {
                    scope.spawn(move || note(cache.add_running_kernel(&id).map(drop)));
                }
                (Job::Vdso(id), Some(cache)) => note(cache.add_running_vdso(&id).map(drop)),
                (_, None) => {}
            }
        }
    });
}

fn copy_binary(
    mapped: &Mapped,
    mut opened: Option<(File, BuildId)>,
    cache: Option<&Cache>,
    findings: &Mutex<Findings>,
) -> Result<(), CacheError> {
    if opened.is_none() && mapped.file.id.is_none() {
        opened = mapped.locate();
    }
    let own = opened.as_ref().map(|(_, id)| id);
    let Some(id) = own.or(mapped.file.id.as_ref()).cloned() else {
        return Ok(());
    };
    let path = &mapped.file.path;
    {
        let mut findings = lock(findings);
        let ids = findings.ids.entry(path.clone()).or_default();
        if !ids.iter().any(|known| known.matches(&id)) {
            ids.push(id.recorded());
        }
    }
    let is_good = |copy: std::path::PathBuf| matches!(perf_buildid::of_file(&copy), Ok(Some(own)) if own.matches(&id));
    let Some(cache) = cache.filter(|cache| !cache.elf(&id).is_some_and(is_good)) else {
        return Ok(());
    };
    let found = opened.or_else(|| mapped.locate());
    match found.map(|(file, id)| cache.store(mapped.path(), &id, Part::Binary, file)) {
        Some(Ok(_)) => drop(lock(findings).missed.remove(path)),
        None | Some(Err(CacheError::DifferentId { .. })) => {
            lock(findings).missed.insert(path.clone());
        }
        Some(Err(error)) => return Err(error),
    }
    Ok(())
}
