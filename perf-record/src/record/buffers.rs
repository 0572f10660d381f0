//! The rings of a recording: their size, which counters write to each, and waiting for them.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use perf_format::{Attr, AttrFlags, SampleType};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::param::page_size;

use super::ring::Ring;
use crate::event::Selector;
use crate::{Counter, Error, EventSet, Place, Refusal};

/// What the kernel lets any user lock for each CPU, by default.
pub(super) const USUAL_SIZE: usize = 512 << 10;
const LARGEST_SIZE: usize = 16 << 20;
const LARGEST_TOTAL: usize = 256 << 20;
/// A ring holds the samples of this part of a second, for which a busy disk can stall a write.
const RESERVE: u64 = 4;
/// The hits in a second to expect of an event that has a period.
const BUSY_RATE: u64 = 50_000;

/// A size for each of `rings` rings that lets none overflow while the recorder is held up.
pub(super) fn size_for(events: &[Selector], rings: usize) -> usize {
    let flow = |attr: &Attr| {
        let size_of = |field, size| u64::from(attr.sample_type.contains(field)) * size;
        let sample = 64
            + u64::from(attr.sample_stack_user)
            + size_of(SampleType::CALLCHAIN, 256)
            + size_of(SampleType::RAW, 64)
            + size_of(SampleType::BRANCH_STACK, 768);
        match attr.sample_period {
            _ if attr.is_dummy() => 0,
            rate if attr.flags.contains(AttrFlags::FREQ) => sample.saturating_mul(rate),
            period => sample * BUSY_RATE * period.min(1),
        }
    };
    let flows = events.iter().map(|event| flow(&event.attr));
    let wanted = (flows.fold(0, u64::saturating_add) / RESERVE).min(LARGEST_SIZE as u64) as usize;
    let share = 1 << (LARGEST_TOTAL / rings.max(1)).max(1).ilog2();
    wanted.next_power_of_two().min(share).max(USUAL_SIZE)
}

/// A mapping is rounded up to whole pages, so the kernel would accept some sizes that are wrong.
pub(super) fn check_size(size: Option<usize>) -> Result<(), Error> {
    match size.filter(|size| !size.is_power_of_two() || *size < page_size()) {
        Some(size) => Err(Error::Invalid(format!(
            "a buffer of {size} bytes is not a power of two of pages"
        ))),
        None => Ok(()),
    }
}

/// One ring, and the counters that write to it.
#[derive(Debug)]
pub(super) struct Buffer {
    pub ring: Ring,
    /// Its CPU or, if it has none, its thread.
    pub place: Place,
    pub overwrites: bool,
    /// Indices of events and of their counters. The first owns the ring.
    pub writers: Vec<(usize, usize)>,
    /// How many of the writers have lost their tasks.
    ended: usize,
}

impl Buffer {
    pub fn counter<'a>(&self, events: &'a EventSet, writer: usize) -> Option<&'a Counter> {
        let &(event, counter) = self.writers.get(writer)?;
        Some(&events.events()[event].counters[counter])
    }
}

/// Gives each CPU, or each thread that has no CPU, a ring of `size`, and another if some of its
/// events overwrite. Where locked memory is short, the size halves down to `least`.
pub(super) fn map(events: &EventSet, mut size: usize, least: usize) -> Result<Vec<Buffer>, Error> {
    let mut writers = BTreeMap::<_, Vec<_>>::new();
    for (event, opened) in events.events().iter().enumerate() {
        let overwrites = opened.event.attr.flags.contains(AttrFlags::WRITE_BACKWARD);
        for (index, counter) in opened.counters.iter().enumerate() {
            let mut place = counter.place();
            place.tid = place.tid.filter(|_| place.cpu.is_none());
            let entry = writers.entry((overwrites, place));
            entry.or_default().push((event, index));
        }
    }
    let counter = |&(event, index): &(usize, usize)| &events.events()[event].counters[index];
    let buffers = loop {
        let mapped = writers.iter().map(|(&(overwrites, place), writers)| {
            Ok(Buffer {
                ring: Ring::map(counter(&writers[0]), size, overwrites)?,
                place,
                overwrites,
                writers: writers.clone(),
                ended: 0,
            })
        });
        match mapped.collect::<io::Result<Vec<_>>>() {
            Ok(buffers) => break buffers,
            Err(_) if size > least => size /= 2,
            Err(cause) => return Err(Refusal::of_buffers(size * writers.len(), &cause).into()),
        }
    };
    for (owner, others) in writers.values().filter_map(|all| all.split_first()) {
        let shared = (others.iter()).try_for_each(|it| counter(it).redirect(counter(owner)));
        shared.map_err(Error::at("cannot make the events share a buffer"))?;
    }
    Ok(buffers)
}

/// Whether every task that wrote to these buffers has ended.
pub(super) fn have_ended(buffers: &[Buffer]) -> bool {
    buffers.iter().all(|it| it.ended == it.writers.len())
}

/// Waits until a buffer is worth reading, one of `others` is readable, or the time is over.
/// Tells for each of `others` whether it is readable.
pub(super) fn wait(
    buffers: &mut [Buffer],
    events: &EventSet,
    others: &[BorrowedFd<'_>],
    timeout: Duration,
) -> Result<Vec<bool>, Error> {
    // Every writer of a ring is woken for it, so one that still has its task is enough.
    let mut live: Vec<_> = (buffers.iter_mut())
        .filter_map(|buffer| Some((buffer.counter(events, buffer.ended)?, buffer)))
        .collect();
    let wanted = |buffer: &Buffer| match buffer.overwrites {
        true => PollFlags::empty(),
        false => PollFlags::IN,
    };
    let rings = live.iter().map(|(it, buffer)| (it.as_fd(), wanted(buffer)));
    let all = others.iter().map(|fd| (*fd, PollFlags::IN)).chain(rings);
    let mut fds: Vec<_> = (all.map(|(fd, flags)| PollFd::from_borrowed_fd(fd, flags))).collect();
    match poll(&mut fds, timeout.try_into().ok().as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(errno) => return Err(Error::at("waiting for samples")(errno)),
    }
    let mut states: Vec<_> = fds.iter().map(PollFd::revents).collect();
    for ((_, buffer), state) in live.iter_mut().zip(states.split_off(others.len())) {
        buffer.ended += usize::from(state.intersects(PollFlags::HUP | PollFlags::ERR));
    }
    Ok(states.iter().map(|state| !state.is_empty()).collect())
}
