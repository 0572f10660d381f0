//! System calls and page faults, and their sums.
//!
//! A [`Decoder`] turns samples into [`Step`]s, which a [`Summary`] takes in order of time.

mod decode;
mod summary;

pub use decode::Decoder;
pub use summary::{Activity, Calls, Summary};

/// A system call has at most this many arguments.
pub const MAX_ARGUMENTS: usize = 6;

/// What a sample says that its thread did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// It made a system call.
    Enter {
        /// The number of the call.
        call: i32,
    },
    /// A system call returned.
    Exit {
        /// The number of the call, which is -1 after `sigreturn`.
        call: i32,
        /// Its result, or an error number below zero.
        result: i64,
    },
    /// It touched a page that was not mapped in.
    Fault {
        /// Whether the page had to be read.
        major: bool,
    },
    /// It was charged this many nanoseconds on a CPU.
    Runtime(u64),
}

impl Step {
    /// The number of the system call, if it is part of one.
    #[inline]
    pub fn call(&self) -> Option<i32> {
        match self {
            Self::Enter { call } | Self::Exit { call, .. } => Some(*call),
            _ => None,
        }
    }
}

/// The error number that a result stands for. Lower results are addresses or offsets.
#[inline]
pub fn error_number(result: i64) -> Option<u16> {
    const MAX_ERRNO: i64 = 4095;
    (-MAX_ERRNO..0).contains(&result).then(|| -result as u16)
}
