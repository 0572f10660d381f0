//! The threads that exist, their names, and which of them share an address space.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use perf_format::record::ThreadId;

use super::space::AddressSpace;
use super::task::{Name, Names, Thread};

const UNKNOWN: i32 = -1;

/// An address space that the threads of a process change together.
#[derive(Clone, Default)]
pub(super) struct SharedSpace(Arc<Mutex<AddressSpace>>);

impl SharedSpace {
    pub fn lock(&self) -> MutexGuard<'_, AddressSpace> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Live {
    pub id: u32,
    pub pid: i32,
    pub tid: i32,
    parent_tid: i32,
    /// Its first and current names.
    pub names: Option<(Name, Name)>,
    pub space: SharedSpace,
    pub cgroup_namespace: (u64, u64),
    /// When a view of it was last made, and where in its batch that is.
    pub view: Option<(u64, u32)>,
}

impl Live {
    fn rename(&mut self, name: Name) {
        let first = self
            .names
            .take()
            .map_or_else(|| name.clone(), |(first, _)| first);
        self.names = Some((first, name));
    }
}

pub(super) struct Threads {
    by_tid: HashMap<i32, Live>,
    /// Threads whose tid was taken over, if exited ones are kept.
    replaced: Vec<Thread>,
    created: u32,
    keep_exited: bool,
    one_line_names: bool,
    pub names: Names,
}

impl Threads {
    pub fn new(keep_exited: bool, one_line_names: bool) -> Self {
        let mut threads = Self {
            by_tid: HashMap::default(),
            replaced: Vec::new(),
            created: 0,
            keep_exited,
            one_line_names,
            names: Names::default(),
        };
        threads.rename(ThreadId { pid: 0, tid: 0 }, b"swapper");
        threads
    }

    #[inline]
    pub fn get_mut(&mut self, tid: i32) -> Option<&mut Live> {
        self.by_tid.get_mut(&tid)
    }

    /// The address space of each process, in order of its id.
    pub fn spaces(&self) -> Vec<SharedSpace> {
        let spaces = self.by_tid.values().map(|live| (live.pid, &live.space));
        let by_pid: std::collections::BTreeMap<_, _> = spaces.collect();
        by_pid.into_values().cloned().collect()
    }

    /// The thread with this tid, made if need be. The pid only fills in one that was unknown.
    pub fn ensure(&mut self, ThreadId { pid, tid }: ThreadId) -> &mut Live {
        let known = self.by_tid.get(&tid).map(|thread| thread.pid);
        let joins = known.is_none_or(|known| known == UNKNOWN) && pid != UNKNOWN;
        let leader =
            (joins && pid != tid).then(|| self.ensure(ThreadId { pid, tid: pid }).space.clone());
        let thread = self.by_tid.entry(tid).or_insert_with(|| {
            self.created = self.created.wrapping_add(1);
            Live {
                id: self.created,
                pid,
                tid,
                parent_tid: UNKNOWN,
                names: None,
                space: SharedSpace::default(),
                cgroup_namespace: (0, 0),
                view: None,
            }
        });
        if joins {
            (thread.pid, thread.view) = (pid, None);
        }
        if let Some(space) = leader {
            thread.space = space;
        }
        thread
    }

    /// An exec only renames: the new program's mappings then cover the old ones.
    pub fn rename(&mut self, thread: ThreadId, name: &[u8]) {
        let name = crate::image::spelled(name.into(), self.one_line_names);
        let name = self.names.intern(&name);
        self.ensure(thread).rename(name);
    }

    /// `inherits` is false for a task that already ran, whose own mappings are listed next.
    pub fn fork(&mut self, child: ThreadId, parent: ThreadId, inherits: bool) {
        // A thread of another process has the parent's tid only if its exit was lost.
        if self.ensure(parent).pid != parent.pid {
            self.remove(parent.tid);
        }
        let Live { names, space, .. } = self.ensure(parent);
        let name = names.as_ref().map(|(_, name)| name.clone());
        let space = space.clone();
        self.remove(child.tid);

        let thread = self.ensure(child);
        thread.parent_tid = parent.tid;
        if let Some(name) = name {
            thread.rename(name);
        }
        if child.pid == parent.pid {
            // Not the leader's, which is gone if the first thread has ended before the others.
            thread.space = space;
        } else if inherits {
            let copy = space.lock().clone();
            *thread.space.lock() = copy;
        }
    }

    pub fn exit(&mut self, tid: i32) {
        if !self.keep_exited {
            self.remove(tid);
        }
    }

    fn remove(&mut self, tid: i32) {
        if let Some(thread) = self.by_tid.remove(&tid).filter(|_| self.keep_exited) {
            let thread = self.summarize(&thread, true);
            self.replaced.push(thread);
        }
    }

    fn summarize(&mut self, thread: &Live, replaced: bool) -> Thread {
        let (first_comm, comm) = thread.names.clone().unzip();
        Thread {
            id: thread.id,
            pid: thread.pid,
            tid: thread.tid,
            parent_tid: thread.parent_tid,
            comm: comm.unwrap_or_else(|| self.names.placeholder(thread.tid)),
            first_comm,
            replaced,
            space: if replaced {
                AddressSpace::default()
            } else {
                thread.space.lock().clone()
            },
        }
    }

    /// Every thread that was kept, in order of creation.
    pub fn finish(mut self) -> Vec<Thread> {
        let mut live: Vec<Live> = std::mem::take(&mut self.by_tid).into_values().collect();
        live.sort_unstable_by_key(|thread| thread.id);
        let mut threads = std::mem::take(&mut self.replaced);
        threads.extend(live.iter().map(|thread| self.summarize(thread, false)));
        threads.sort_by_key(|thread| thread.id);
        threads
    }
}
