//! Laying the functions of jitdump files over their processes, as time passes.

use std::sync::Arc;

use perf_format::record::{Mmap, misc};
use perf_format::{Body, CpuMode, Metadata, Record};

use super::threads::SharedSpace;
use super::{Machine, Mapping};
use crate::{ImageId, ImageKind, JitAgenda, JitClock, announces_jit_dump, may_hold_jit_code};

/// A process's mapping of a jitdump file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitUse {
    /// The process.
    pub pid: i32,
    /// The file.
    pub image: ImageId,
    /// How well its times fit. It is `None` if the file could not be read.
    pub clock: Option<JitClock>,
}

#[derive(Default)]
pub(super) struct Jit {
    agenda: JitAgenda<(SharedSpace, ImageId)>,
    uses: Vec<JitUse>,
}

impl Machine {
    pub fn jit_uses(&self) -> &[JitUse] {
        &self.jit.uses
    }

    /// Before a sample: brings in the code that was compiled up to its time.
    #[inline]
    pub fn catch_up(&mut self, time: impl FnOnce() -> Option<u64>) {
        if !self.jit.agenda.is_empty() {
            self.place_due(time().unwrap_or(u64::MAX));
        }
    }

    #[inline(never)]
    fn place_due(&mut self, time: u64) {
        while let Some(((space, image), arrival)) = self.jit.agenda.take_due(time) {
            let dump = self.catalog.images().jit_dump(*image);
            let Some(function) = dump.and_then(|dump| dump.function(arrival.function)) else {
                continue;
            };
            let mapping = Mapping {
                start: arrival.address,
                end: arrival.address.saturating_add(function.code.len() as u64),
                file_offset: function.offset,
                image: *image,
                prot: Mmap::PROT_READ | Mmap::PROT_EXEC,
                flags: Mmap::MAP_PRIVATE,
                inode: None,
                absolute: false,
            };
            let mut space = space.lock();
            // A new stamp costs the workers all that they remember of the process.
            if space.resolve(mapping.start) != Some(mapping) {
                self.version += 1;
                space.overlay(mapping.start, mapping.end, Some(mapping), self.version);
            }
        }
    }

    /// Before [`apply`](Self::apply): does what the record means for compiled code.
    pub fn prepare_jit(&mut self, record: &Record<'_>, body: &Body<'_>, metadata: &Metadata) {
        let time = || metadata.time_of(record).unwrap_or(0);
        self.catch_up(|| Some(time()));
        self.jit.agenda.observe(record, body);
        let (thread, cleared) = match body {
            Body::Mmap(mmap) if record.cpu_mode() == CpuMode::User => {
                if announces_jit_dump(mmap) {
                    return self.open_dump(mmap, time(), metadata);
                } else if may_hold_jit_code(mmap.path) {
                    return;
                }
                (mmap.thread, mmap.start..mmap.start.saturating_add(mmap.len))
            }
            Body::Comm(comm) if record.misc() & misc::COMM_EXEC != 0 => (comm.thread, 0..u64::MAX),
            _ => return,
        };
        if !self.jit.uses.is_empty() {
            self.version += 1;
            let mut space = self.threads.ensure(thread).space.lock();
            space.overlay(cleared.start, cleared.end, None, self.version);
        }
    }

    fn open_dump(&mut self, mmap: &Mmap<'_>, time: u64, metadata: &Metadata) {
        let thread = self.threads.ensure(mmap.thread);
        let (pid, space) = (thread.pid, thread.space.clone());
        let image = self.catalog.user(mmap, pid);
        let images = Arc::clone(self.catalog.images());
        let agenda = &mut self.jit.agenda;
        if images.get(image).kind() != ImageKind::JitDump || agenda.contains(mmap) {
            return;
        }
        let add = |dump| agenda.add(mmap, time, dump, metadata, (space, image));
        let clock = images.jit_dump(image).map(add);
        self.jit.uses.push(JitUse { pid, image, clock });
    }
}
