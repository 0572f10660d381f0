//! One open event: a descriptor from `perf_event_open`.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use perf_format::{Attr, Endian, ReadFormat};
use rustix::ioctl::{Opcode, opcode};

const ENABLE: Opcode = opcode::none(b'$', 0);
const DISABLE: Opcode = opcode::none(b'$', 1);
const SET_OUTPUT: Opcode = opcode::none(b'$', 5);
const SET_FILTER: Opcode = opcode::write::<usize>(b'$', 6);
const ID: Opcode = opcode::read::<usize>(b'$', 7);
const PAUSE_OUTPUT: Opcode = opcode::write::<u32>(b'$', 9);

const FLAG_PID_CGROUP: libc::c_ulong = 1 << 2;
const FLAG_FD_CLOEXEC: libc::c_ulong = 1 << 3;

/// Where a counter counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The CPU, or `None` for whichever the thread runs on.
    pub cpu: Option<u32>,
    /// The thread, or `None` for every task on the CPU.
    pub tid: Option<i32>,
}

impl Place {
    /// The CPU as the kernel and records have it, with -1 for any.
    pub fn raw_cpu(self) -> i32 {
        self.cpu.map_or(-1, |cpu| cpu as i32)
    }

    /// The thread as the kernel and records have it, with -1 for any.
    pub fn raw_tid(self) -> i32 {
        self.tid.unwrap_or(-1)
    }
}

/// The state of a counter. What its read format lacks is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// The count.
    pub value: u64,
    /// For how many nanoseconds it was enabled.
    pub enabled: u64,
    /// For how many of those it had the hardware.
    pub running: u64,
    /// The records that did not fit in its buffer.
    pub lost: u64,
}

/// An event that is open in one place.
#[derive(Debug)]
pub struct Counter {
    fd: OwnedFd,
    place: Place,
    format: ReadFormat,
    /// Its place in its group.
    rank: usize,
}

/// The arguments of `perf_event_open`.
pub(crate) struct Call<'a> {
    pub attr: &'a Attr,
    pub place: Place,
    /// The leader of its group, and how many events the group has so far.
    pub group: Option<(&'a Counter, usize)>,
    pub cgroup: Option<BorrowedFd<'a>>,
}

impl Call<'_> {
    pub fn make(&self) -> io::Result<Counter> {
        let mut attr = self.attr.to_bytes(Endian::NATIVE);
        let (pid, flags) = match self.cgroup {
            Some(cgroup) => (cgroup.as_raw_fd(), FLAG_FD_CLOEXEC | FLAG_PID_CGROUP),
            None => (self.place.raw_tid(), FLAG_FD_CLOEXEC),
        };
        let leader = self.group.map_or(-1, |(leader, _)| leader.fd.as_raw_fd());
        let (attr, cpu) = (attr.as_mut_ptr(), self.place.raw_cpu());
        // SAFETY: the attribute is as long as it says, and the kernel writes only to its size.
        match unsafe { libc::syscall(libc::SYS_perf_event_open, attr, pid, cpu, leader, flags) } {
            -1 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, so nothing else owns it.
            fd => Ok(self.answered_by(unsafe { OwnedFd::from_raw_fd(fd as i32) })),
        }
    }

    pub fn answered_by(&self, fd: OwnedFd) -> Counter {
        Counter {
            fd,
            place: self.place,
            format: self.attr.read_format,
            rank: self.group.map_or(0, |(_, members)| members),
        }
    }
}

impl Counter {
    /// Where it counts.
    pub fn place(&self) -> Place {
        self.place
    }

    /// Starts or stops it, and its copies in child tasks.
    pub fn set_enabled(&self, enabled: bool) -> io::Result<()> {
        // SAFETY: the argument is a set of flags.
        unsafe { self.control(if enabled { ENABLE } else { DISABLE }, 0) }
    }

    /// The id that its records carry.
    pub fn id(&self) -> io::Result<u64> {
        let mut id = 0_u64;
        // SAFETY: the kernel writes 8 bytes to the address.
        unsafe { self.control(ID, (&raw mut id).expose_provenance()) }.map(|()| id)
    }

    /// Its count so far, with those of its copies in child tasks.
    pub fn read(&self) -> io::Result<Reading> {
        use ReadFormat as F;
        // The kernel refuses a group that would need more than 16 KiB.
        let mut bytes = [0; 16 << 10];
        let length = rustix::io::read(&self.fd, &mut bytes)?;
        let (words, _) = bytes[..length].as_chunks();
        let mut words = words.iter().map(|word| u64::from_ne_bytes(*word));
        let mut next = |field| match self.format.contains(field) {
            true => words.next().unwrap_or_default(),
            false => 0,
        };
        let mut reading = Reading {
            value: next(F::empty()),
            enabled: next(F::TOTAL_TIME_ENABLED),
            running: next(F::TOTAL_TIME_RUNNING),
            lost: 0,
        };
        let is_group = self.format.contains(F::GROUP);
        for _ in 0..=if is_group { self.rank } else { 0 } {
            if is_group {
                reading.value = next(F::GROUP);
            }
            (_, reading.lost) = (next(F::ID), next(F::LOST));
        }
        Ok(reading)
    }

    pub(crate) fn set_filter(&self, filter: &str) -> io::Result<()> {
        let filter = CString::new(filter)?;
        // SAFETY: the kernel reads up to the NUL.
        unsafe { self.control(SET_FILTER, filter.as_ptr().expose_provenance()) }
    }

    /// Sends its records to the buffer of another.
    pub(crate) fn redirect(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: the argument is a descriptor.
        unsafe { self.control(SET_OUTPUT, owner.fd.as_raw_fd() as usize) }
    }

    /// While paused, its buffer does not change.
    pub(crate) fn set_paused(&self, paused: bool) -> io::Result<()> {
        // SAFETY: the argument is a truth value, whatever the request's number suggests.
        unsafe { self.control(PAUSE_OUTPUT, paused.into()) }
    }

    /// # Safety
    ///
    /// If the request takes an address, `argument` must be valid for what the kernel does with it.
    unsafe fn control(&self, request: Opcode, argument: usize) -> io::Result<()> {
        // SAFETY: the caller's promise.
        match unsafe { libc::ioctl(self.fd.as_raw_fd(), request as _, argument) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

impl AsFd for Counter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}
