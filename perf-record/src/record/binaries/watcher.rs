//! Hearing of each mapping at once.
//!
//! The recorder reads its rings only when they fill up, and by then a short program may be gone.
//! This has an event of its own, whose every record wakes it.

use std::io::{self, PipeWriter};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;
use std::time::Duration;

use foldhash::HashSet;
use perf_format::record::Position;
use perf_format::{AttrFlags, Body, Endian, Metadata, Record};

use super::{Job, Mapped};
use crate::record::{Settings, buffers, configure};
use crate::{EventSet, Purpose, Target};

const RING_SIZE: usize = 64 << 10;
/// The most binaries that are held open while they wait to be copied.
const MAX_OPEN: usize = 64;
/// After mappings that were all known, so that a build's many execs wake the thread less often.
const REST: Duration = Duration::from_millis(2);

/// Stops when it is dropped.
pub(super) struct Watcher {
    running: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Watcher {
    /// `None` if the kernel has no room for it. The recorder then finds the mappings later.
    pub fn start(
        target: &Target,
        online: &[u32],
        settings: &Settings,
        jobs: &Sender<Job>,
    ) -> Option<Self> {
        use AttrFlags as F;
        let mut event = configure::tracker(target, online, settings);
        event.attr.flags |= F::MMAP | F::MMAP2 | F::BUILD_ID | F::WATERMARK;
        event.attr.flags -= F::DISABLED | F::ENABLE_ON_EXEC | F::INHERIT_STAT;
        event.attr.wakeup = 1;
        let events = EventSet::open(vec![event], target, Purpose::Sampling).ok()?;
        let mut rings = buffers::map(&events, RING_SIZE, RING_SIZE).ok()?;
        let ((stop, stopper), jobs) = (io::pipe().ok()?, jobs.clone());
        let watch = move || {
            let metadata = Metadata::of_events(&[], Endian::NATIVE);
            let (mut seen, open) = (HashSet::default(), Arc::new(()));
            let wait =
                |rings: &mut [_]| buffers::wait(rings, &events, &[stop.as_fd()], Duration::MAX);
            while wait(&mut rings).is_ok_and(|stopped| !stopped[0]) {
                let known = seen.len();
                for buffer in &mut rings {
                    buffer.ring.notice();
                    buffer.ring.drain(|bytes| {
                        let record = Record::new(bytes, Endian::NATIVE, Position::default());
                        if let Some(Ok(Body::Mmap(mmap))) = record.map(|it| it.body(&metadata))
                            && let Some(mapped) = Mapped::of(&mmap)
                            && seen.insert(mapped.file.clone())
                        {
                            let has_room = Arc::strong_count(&open) <= MAX_OPEN;
                            let found = has_room.then(|| mapped.locate()).flatten();
                            let opened = found.map(|(file, id)| (file, id, Arc::clone(&open)));
                            let _ = jobs.send(Job::Binary(mapped, opened));
                        }
                        true
                    });
                }
                if seen.len() == known {
                    std::thread::sleep(REST);
                }
            }
        };
        let thread = std::thread::Builder::new().spawn(watch).ok()?;
        Some(Self {
            running: Some((stopper, thread)),
        })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some((stopper, thread)) = self.running.take() {
            drop(stopper);
            let _ = thread.join();
        }
    }
}
