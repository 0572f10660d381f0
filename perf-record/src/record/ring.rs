//! The memory through which the kernel hands over records and traces.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU64, Ordering, fence};

use memmap2::{MmapOptions, MmapRaw};
use perf_format::record::TimeConv;
use rustix::param::page_size;

/// Offsets in `struct perf_event_mmap_page`.
const LOCK: usize = 8;
const CAPABILITIES: usize = 40;
const TIME_FACTORS: usize = 48;
const TIME_ZERO: usize = 64;
const TIME_CYCLES: usize = 80;
const TIME_MASK: usize = 88;
const DATA_HEAD: usize = 1024;
const DATA_TAIL: usize = 1032;
const AUX_HEAD: usize = 1056;
const AUX_TAIL: usize = 1064;
const AUX_OFFSET: usize = 1072;
const AUX_SIZE: usize = 1080;

const HEADER_SIZE: usize = 8;

/// A mapped circle of bytes, whose size is a power of two, and how far it has been read.
#[derive(Debug)]
struct Circle {
    memory: MmapRaw,
    start: usize,
    tail: u64,
}

impl Circle {
    /// The kernel overwrites the oldest bytes of one that is mapped read-only.
    fn map(fd: impl AsFd, offset: usize, len: usize, overwrites: bool) -> io::Result<MmapRaw> {
        let (mut options, fd) = (MmapOptions::new(), fd.as_fd().as_raw_fd());
        options.offset(offset as u64).len(len);
        match overwrites {
            true => options.map_raw_read_only(fd),
            false => options.map_raw(fd),
        }
    }

    fn size(&self) -> usize {
        self.memory.len() - self.start
    }

    /// `len` bytes from a position: those before the end of the memory, and those after.
    ///
    /// # Safety
    ///
    /// `len` is at most the size, and the kernel does not write these bytes while they are lent.
    unsafe fn parts(&self, position: u64, len: usize) -> (&[u8], &[u8]) {
        let at = position as usize & (self.size() - 1);
        let first = len.min(self.size() - at);
        // SAFETY: both ranges are inside the mapping, and the caller promises the rest.
        unsafe {
            let base = self.memory.as_ptr().add(self.start);
            let lend = |at, len| std::slice::from_raw_parts(base.add(at), len);
            (lend(at, first), lend(0, len - first))
        }
    }

    /// # Safety
    ///
    /// As for [`parts`](Self::parts).
    unsafe fn copy(&self, position: u64, len: usize) -> Vec<u8> {
        // SAFETY: the caller's promise.
        let (start, end) = unsafe { self.parts(position, len) };
        [start, end].concat()
    }
}

/// The size of the record that starts with these bytes.
fn record_size(header: &[u8]) -> Option<usize> {
    let size = u16::from_ne_bytes(*header.get(6..)?.first_chunk()?);
    Some(size.into()).filter(|size| *size >= HEADER_SIZE)
}

/// Records from the newest to the oldest, which may be cut short.
pub(super) struct Backward(Vec<u8>);

impl Backward {
    /// The whole ones, oldest first.
    pub fn records(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.0[..];
        let next = || rest.split_off(..record_size(rest)?);
        Vec::from_iter(std::iter::from_fn(next)).into_iter().rev()
    }
}

/// The buffer of one CPU or thread.
#[derive(Debug)]
pub(super) struct Ring {
    data: Circle,
    /// The positions of the records that were [noticed](Self::notice) and are yet to be given.
    noticed: Range<u64>,
    trace: Option<Circle>,
    /// For a record that goes round the end.
    joined: Vec<u8>,
}

impl Ring {
    pub fn map(fd: impl AsFd, size: usize, overwrites: bool) -> io::Result<Self> {
        Circle::map(fd, 0, page_size() + size, overwrites).map(Self::over)
    }

    fn over(memory: MmapRaw) -> Self {
        let (start, tail) = (page_size(), 0);
        Self {
            data: Circle {
                memory,
                start,
                tail,
            },
            noticed: 0..0,
            trace: None,
            joined: Vec::new(),
        }
    }

    /// Adds the area for an instruction trace. The ring itself must not be one that overwrites.
    pub fn map_trace(&mut self, fd: impl AsFd, size: usize, overwrites: bool) -> io::Result<()> {
        let offset = self.data.memory.len();
        self.store(AUX_OFFSET, offset as u64);
        self.store(AUX_SIZE, size as u64);
        let (memory, start, tail) = (Circle::map(fd, offset, size, overwrites)?, 0, 0);
        self.trace = Some(Circle {
            memory,
            start,
            tail,
        });
        Ok(())
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is an aligned one in the first page, which the kernel also accesses
        // a word at a time.
        unsafe { AtomicU64::from_ptr(self.data.memory.as_mut_ptr().add(offset).cast()) }
    }

    /// Only relaxed loads are allowed on memory that is read-only.
    fn load(&self, offset: usize) -> u64 {
        let value = self.word(offset).load(Ordering::Relaxed);
        fence(Ordering::Acquire);
        value
    }

    fn store(&self, offset: usize, value: u64) {
        self.word(offset).store(value, Ordering::Release);
    }

    /// The size of the record at a position, if it is whole within `room` bytes.
    fn size_at(&self, position: u64, room: u64) -> Option<usize> {
        if room < HEADER_SIZE as u64 {
            return None;
        }
        // SAFETY: callers ask only about bytes that the kernel has finished with.
        let (header, _) = unsafe { self.data.parts(position, HEADER_SIZE) };
        record_size(header).filter(|size| *size as u64 <= room.min(self.data.size() as u64))
    }

    fn lend<T>(&mut self, position: u64, size: usize, visit: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: as for `size_at`, which gave the size.
        match unsafe { self.data.parts(position, size) } {
            (whole, []) => visit(whole),
            (start, end) => {
                self.joined.clear();
                self.joined.extend_from_slice(start);
                self.joined.extend_from_slice(end);
                visit(&self.joined)
            }
        }
    }

    /// Takes note of the records that the kernel has written, and tells whether any are new.
    pub fn notice(&mut self) -> bool {
        self.noticed.end = self.load(DATA_HEAD);
        self.noticed.start != self.noticed.end
    }

    /// Gives the noticed records, oldest first, and returns their room to the kernel. One that
    /// `visit` declines is the first of the next call.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8]) -> bool) {
        let Range { mut start, end } = self.noticed;
        while let Some(size) = self.size_at(start, end.wrapping_sub(start)) {
            if !self.lend(start, size, &mut visit) {
                self.noticed.start = start;
                return;
            }
            start = start.wrapping_add(size as u64);
            // A slow disk should not keep the whole ring from the kernel.
            if start.wrapping_sub(self.data.tail) >= self.data.size() as u64 / 8 {
                self.release(start);
            }
        }
        self.noticed.start = end;
        self.release(end);
    }

    fn release(&mut self, tail: u64) {
        self.data.tail = tail;
        self.store(DATA_TAIL, tail);
    }

    /// The new records of a paused ring that is written backwards and overwritten.
    pub fn copy_backward(&mut self) -> Backward {
        let (head, size) = (self.load(DATA_HEAD), self.data.size() as u64);
        let new = std::mem::replace(&mut self.data.tail, head).wrapping_sub(head);
        // SAFETY: the kernel begins no record in a paused ring.
        let mut bytes = unsafe { self.data.copy(head, new.min(size) as usize) };
        // One that another CPU had begun by then has taken the place of the oldest.
        let overwritten = head.wrapping_sub(self.load(DATA_HEAD));
        bytes.truncate(size.saturating_sub(overwritten) as usize);
        Backward(bytes)
    }

    /// The new part of the trace, and its offset in the whole.
    pub fn take_trace(&mut self) -> Option<(u64, Vec<u8>)> {
        let head = self.load(AUX_HEAD);
        let trace = self.trace.as_mut().filter(|trace| trace.tail != head)?;
        let len = head.wrapping_sub(trace.tail).min(trace.size() as u64);
        let offset = head.wrapping_sub(len);
        // SAFETY: the kernel leaves these bytes alone until the tail has passed them.
        let bytes = unsafe { trace.copy(offset, len as usize) };
        trace.tail = head;
        self.store(AUX_TAIL, head);
        Some((offset, bytes))
    }

    /// The last `most` bytes of a trace that is overwritten, whose event is disabled.
    pub fn snapshot_trace(&mut self, most: usize) -> Option<(u64, Vec<u8>)> {
        let head = self.load(AUX_HEAD);
        let trace = self.trace.as_mut()?;
        let size = trace.size();
        // SAFETY: a disabled event writes nothing.
        let mut bytes = unsafe { trace.copy(head, size) };
        // Some PMUs give the head only within the area, so only zeros show that it has not wrapped.
        let written = (head % size as u64) as usize;
        let is_first_lap = bytes[..size - written].iter().all(|byte| *byte == 0);
        let len = most.min(if is_first_lap { written } else { size });
        bytes.drain(..size - len);
        let offset = trace.tail;
        trace.tail += len as u64;
        (len > 0).then_some((offset, bytes))
    }

    /// How the time stamp counter relates to the times of records, if the kernel says.
    pub fn time_conversion(&self) -> Option<TimeConv> {
        // These are bit fields, which a big-endian compiler fills from the top.
        let bit = |number: u32| match cfg!(target_endian = "big") {
            true => 1_u64 << (63 - number),
            false => 1 << number,
        };
        let mut time = TimeConv::default();
        loop {
            let (lock, capabilities) = (self.load(LOCK), self.load(CAPABILITIES));
            let [_, _, a, b, c, d, e, f] = self.load(TIME_FACTORS).to_ne_bytes();
            time.shift = u16::from_ne_bytes([a, b]).into();
            time.mult = u32::from_ne_bytes([c, d, e, f]).into();
            time.zero = self.load(TIME_ZERO);
            (time.cycles, time.mask) = (self.load(TIME_CYCLES), self.load(TIME_MASK));
            time.has_zero = capabilities & bit(4) != 0;
            time.short_counter = capabilities & bit(5) != 0;
            let [a, b, c, d, ..] = lock.to_ne_bytes();
            if self.load(LOCK) == lock && u32::from_ne_bytes([a, b, c, d]) % 2 == 0 {
                return time.has_zero.then_some(time);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A file that plays the kernel's part.
    struct Kernel(std::fs::File);

    impl Kernel {
        fn new() -> Self {
            let file = tempfile::tempfile().unwrap();
            file.set_len(3 * page_size() as u64).unwrap();
            Self(file)
        }

        /// Writes into the circle that is the page with this number, and moves a head.
        fn put(&self, page: usize, position: u64, bytes: &[u8], (field, head): (usize, u64)) {
            let size = page_size() as u64;
            let at = position % size;
            let (first, rest) = bytes.split_at(bytes.len().min((size - at) as usize));
            self.0.write_all_at(first, page as u64 * size + at).unwrap();
            self.0.write_all_at(rest, page as u64 * size).unwrap();
            (self.0.write_all_at(&head.to_ne_bytes(), field as u64)).unwrap();
        }
    }

    fn record(words: usize, number: usize) -> Vec<u8> {
        let mut bytes = vec![number as u8 | 1; 8 * words];
        bytes[6..8].copy_from_slice(&(8 * words as u16).to_ne_bytes());
        bytes
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn records_come_whole_round_the_end(
            rounds in prop::collection::vec(prop::collection::vec(1..100_usize, 0..5), 1..20)
        ) {
            let (kernel, mut head) = (Kernel::new(), 0);
            let mut ring = Ring::map(&kernel.0, page_size(), false).unwrap();
            for round in rounds {
                let sent: Vec<_> = round.iter().zip(0..).map(|(it, n)| record(*it, n)).collect();
                let end = head + sent.concat().len() as u64;
                kernel.put(1, std::mem::replace(&mut head, end), &sent.concat(), (DATA_HEAD, end));
                let mut found = Vec::new();
                ring.notice();
                ring.drain(|_| false);
                ring.drain(|bytes| {
                    found.push(bytes.to_vec());
                    true
                });
                prop_assert_eq!((found, ring.load(DATA_TAIL)), (sent, head));
            }
        }

        #[test]
        fn an_overwritten_ring_gives_its_newest_records_once(
            rounds in prop::collection::vec(prop::collection::vec(1..100_usize, 0..30), 1..5)
        ) {
            let (kernel, mut head) = (Kernel::new(), 0_u64);
            let mut ring = Ring::map(&kernel.0, page_size(), true).unwrap();
            for round in rounds {
                let mut sent: Vec<_> = round.iter().zip(0..).map(|(it, n)| record(*it, n)).collect();
                for record in &sent {
                    head = head.wrapping_sub(record.len() as u64);
                    kernel.put(1, head, record, (DATA_HEAD, head));
                }
                while sent.concat().len() > page_size() {
                    sent.remove(0);
                }
                let copy = ring.copy_backward();
                prop_assert_eq!(Vec::from_iter(copy.records()), sent);
            }
        }
    }

    #[test]
    fn a_trace_is_taken_in_pieces_or_as_its_newest_bytes() {
        let (kernel, size) = (Kernel::new(), page_size());
        let [mut whole, mut newest] = [false, true].map(|overwrites| {
            let mut ring = Ring::map(&kernel.0, size, false).unwrap();
            ring.map_trace(&kernel.0, size, overwrites).unwrap();
            ring
        });
        let (first, end) = (vec![1; size - 8], size as u64 + 8);
        kernel.put(2, 0, &first, (AUX_HEAD, end - 16));
        assert_eq!(whole.take_trace(), Some((0, first.clone())));
        assert_eq!(newest.snapshot_trace(usize::MAX), Some((0, first)));
        assert_eq!(whole.take_trace(), None);
        kernel.put(2, end - 16, &[2; 16], (AUX_HEAD, end));
        assert_eq!(whole.take_trace(), Some((end - 16, vec![2; 16])));
        let (_, bytes) = newest.snapshot_trace(24).unwrap();
        assert_eq!(bytes, [&[1; 8][..], &[2; 16]].concat());
    }
}
