//! Threads by id, for events that speak of others than the one that was sampled.

use std::ops::Index;

use foldhash::HashMap;
use perf_format::{Body, Metadata, Record, RecordKind};

const UNKNOWN: i32 = -1;

/// A thread of a [`Roster`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its process, or -1.
    pub pid: i32,
    /// Its own id.
    pub tid: i32,
    /// The thread that forked it, or -1.
    pub parent_tid: i32,
    /// Its latest name, or `:TID`.
    pub comm: Vec<u8>,
    /// Whether it has a real name.
    pub has_name: bool,
    /// How many COMM records named it.
    pub namings: u32,
    /// Whether it has exited, or its id was taken over.
    pub exited: bool,
    /// Whether its program has 32-bit addresses, going by where its vDSO is.
    pub is_narrow: bool,
}

/// Every thread seen so far. Each keeps its index, also once a later one has taken its id.
#[derive(Clone, Debug)]
pub struct Roster {
    members: Vec<Member>,
    by_tid: HashMap<i32, usize>,
    /// The thread that was entered last, which is usually the next too.
    latest: usize,
}

impl Default for Roster {
    fn default() -> Self {
        let mut roster = Self {
            members: Vec::new(),
            by_tid: HashMap::default(),
            latest: 0,
        };
        let idle = roster.enter(0, 0);
        roster.name(idle, b"swapper");
        roster
    }
}

impl Roster {
    /// The records that [`apply`](Self::apply) must be shown, in order with the samples.
    pub const RECORDS: &[RecordKind] = &[
        RecordKind::COMM,
        RecordKind::FORK,
        RecordKind::EXIT,
        RecordKind::MMAP,
        RecordKind::MMAP2,
    ];

    /// Follows a thread's start, renaming or exit, and gives its index. Other records do nothing.
    pub fn apply(&mut self, record: &Record<'_>, metadata: &Metadata) -> Option<usize> {
        Some(match record.body(metadata).ok()? {
            Body::Comm(comm) => {
                let index = self.enter(comm.thread.pid, comm.thread.tid);
                self.name(index, comm.name);
                self.members[index].namings = self.members[index].namings.wrapping_add(1);
                index
            }
            Body::Fork(fork) => {
                let parent = self.enter(fork.parent.pid, fork.parent.tid);
                if let Some(earlier) = self.by_tid.remove(&fork.thread.tid) {
                    self.members[earlier].exited = true;
                }
                let index = self.enter(fork.thread.pid, fork.thread.tid);
                self.members[index].parent_tid = fork.parent.tid;
                self.members[index].is_narrow = self.members[parent].is_narrow;
                if self.members[parent].has_name {
                    self.name(index, &self.members[parent].comm.clone());
                }
                index
            }
            Body::Exit(exit) => {
                let index = self.find(exit.thread.tid)?;
                self.members[index].exited = true;
                index
            }
            Body::Mmap(mmap) if mmap.path == b"[vdso]" => {
                let index = self.enter(mmap.thread.pid, mmap.thread.tid);
                self.members[index].is_narrow = u32::try_from(mmap.start).is_ok();
                index
            }
            _ => return None,
        })
    }

    /// The index of the thread with this id, which is made if need be. `pid` may be -1, and only
    /// fills in a process that was unknown.
    #[inline(always)]
    pub fn enter(&mut self, pid: i32, tid: i32) -> usize {
        let is_it = |member: &Member| (member.pid, member.tid) == (pid, tid) && !member.exited;
        if !self.members.get(self.latest).is_some_and(is_it) {
            self.latest = self.look_up(pid, tid);
        }
        self.latest
    }

    #[inline(never)]
    fn look_up(&mut self, pid: i32, tid: i32) -> usize {
        let index = *self.by_tid.entry(tid).or_insert_with(|| {
            self.members.push(Member {
                pid,
                tid,
                parent_tid: UNKNOWN,
                comm: format!(":{tid}").into_bytes(),
                has_name: false,
                namings: 0,
                exited: false,
                is_narrow: false,
            });
            self.members.len() - 1
        });
        let member = &mut self.members[index];
        if member.pid == UNKNOWN {
            member.pid = pid;
        }
        index
    }

    /// The index of the latest thread with this id.
    pub fn find(&self, tid: i32) -> Option<usize> {
        self.by_tid.get(&tid).copied()
    }

    /// Gives a thread a name.
    pub fn name(&mut self, index: usize, comm: &[u8]) {
        let member = &mut self.members[index];
        comm.clone_into(&mut member.comm);
        member.has_name = true;
    }
}

impl Index<usize> for Roster {
    type Output = Member;

    #[inline]
    fn index(&self, index: usize) -> &Member {
        &self.members[index]
    }
}

/// The entry at `index`, in a table that grows on demand.
#[inline]
pub(crate) fn slot<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if index >= table.len() {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}
