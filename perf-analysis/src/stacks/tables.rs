//! What samples refer to by number.

use std::borrow::Cow;
use std::sync::Arc;

use perf_format::Metadata;
use perf_session::{Dialect, StackEnd};
use perf_symbols::BuildId;

use crate::sequences::Sequences;

/// What samples refer to. Entries are only ever added.
#[derive(Default)]
#[non_exhaustive]
pub struct Tables {
    /// The recording's events, in its order.
    pub events: Vec<Event>,
    /// The threads that have samples.
    pub threads: Vec<Thread>,
    /// The binaries that functions are in.
    pub binaries: Vec<Binary>,
    /// The functions that frames are in.
    pub functions: Vec<Function>,
    /// The frames that stacks are made of.
    pub frames: Vec<Frame>,
    /// Each is an index in `ends`, and then frames.
    pub(super) stacks: Sequences,
    pub(super) ends: Vec<Option<StackEnd>>,
}

impl Tables {
    /// How many stacks there are.
    pub fn stack_count(&self) -> usize {
        self.stacks.len()
    }

    /// The frames of a stack, outermost first. There is at least one.
    #[inline]
    pub fn stack(&self, stack: u32) -> &[u32] {
        &self.stacks.get(stack as usize)[1..]
    }

    /// Why a stack lacks its outermost frames, if it is known to.
    #[inline]
    pub fn end(&self, stack: u32) -> Option<StackEnd> {
        self.ends[self.stacks.get(stack as usize)[0] as usize]
    }

    /// The function of a frame.
    #[inline]
    pub fn function_of(&self, frame: u32) -> &Function {
        &self.functions[self.frames[frame as usize].function as usize]
    }

    /// The binary of a function, if anything was mapped there.
    #[inline]
    pub fn binary_of(&self, function: &Function) -> Option<&Binary> {
        Some(&self.binaries[function.binary? as usize])
    }

    /// The name of a function, or else that of its binary in brackets, or else `[unknown]`.
    pub fn label<'a>(&'a self, function: &'a Function) -> Cow<'a, [u8]> {
        match (&function.name, self.binary_of(function)) {
            (Some(name), _) => Cow::Borrowed(name),
            (None, Some(Binary { name, .. })) if name.starts_with(b"[") => name.into(),
            (None, Some(Binary { name, .. })) => [b"[", &name[..], b"]"].concat().into(),
            (None, None) => Cow::Borrowed(b"[unknown]"),
        }
    }
}

/// Something that was sampled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its name, such as `cycles:P`.
    pub name: Vec<u8>,
    /// Whether its periods are nanoseconds.
    pub is_time: bool,
    /// How many of its samples were kept.
    pub samples: u64,
    /// The sum of their periods.
    pub period: u64,
}

impl Event {
    pub(super) fn all(metadata: &Metadata, dialect: Dialect) -> Vec<Self> {
        let describe = |(index, event): (usize, &perf_format::Event)| Self {
            name: perf_session::event_name(metadata, index, dialect),
            is_time: event.attr.is_clock() || event.is_off_cpu(),
            samples: 0,
            period: 0,
        };
        metadata.events().iter().enumerate().map(describe).collect()
    }
}

/// A thread under one of its names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Thread {
    /// Its process, or -1.
    pub pid: i32,
    /// Its own id, or -1.
    pub tid: i32,
    /// Its name when it was sampled, or `:TID`.
    pub name: Vec<u8>,
}

/// An executable, a library, the kernel or another source of code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binary {
    /// The name that `script` prints: usually the path.
    pub path: Vec<u8>,
    /// The name that `report` prints.
    pub name: Vec<u8>,
    /// The recorded id, or else that of the file which gave the symbols.
    pub build_id: Option<BuildId>,
}

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A process's.
    User,
    /// The kernel's, a module's or a BPF program's.
    Kernel,
    /// What a process compiled as it ran.
    Jit,
}

/// A function, or all the code of one binary that has no name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Function {
    /// Its demangled name.
    pub name: Option<Arc<[u8]>>,
    /// The index of its binary.
    pub binary: Option<u32>,
    /// Whose code it is.
    pub kind: Kind,
    /// Whether it was inlined into the frame before.
    pub inlined: bool,
}

/// A place in a function, as exact as the [`Options`](super::Options) ask for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The index of its function.
    pub function: u32,
    /// The offset in the binary's file, or else the run-time address. It is 0 unless it was asked
    /// for.
    pub address: u64,
    /// The path of its source file.
    pub file: Option<Arc<[u8]>>,
    /// Its line in that file, or 0.
    pub line: u32,
}
