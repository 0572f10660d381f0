//! What the program that runs an extension decides for it.

use perf_session::{Dialect, TraceFlags};

/// Knowledge that extensions can ask for, and that is not in a recording. By default nothing is known.
pub trait Host: Send + Sync {
    /// The length of the instruction with which `code` starts.
    fn instruction_length(&self, _code: &[u8], _is_64_bit: bool) -> Option<usize> {
        None
    }

    /// The words for a `union perf_mem_data_src`.
    fn data_source(&self, _bits: u64) -> String {
        String::new()
    }

    /// The nature of a branch as letters, such as `bc`.
    fn branch_letters(&self, _flags: TraceFlags) -> String {
        String::new()
    }

    /// The same in words, such as `call`.
    fn branch_words(&self, _flags: TraceFlags) -> String {
        String::new()
    }

    /// The name of one of the recorded machine's registers.
    fn register(&self, _number: u32) -> &str {
        "unknown"
    }

    /// The name of one of its system calls.
    fn system_call(&self, _number: usize) -> Option<&str> {
        None
    }

    /// A line of a source file, counted from 1.
    fn source_text(&self, _path: &[u8], _line: u32) -> Option<Vec<u8>> {
        None
    }

    /// The value of a key in perf's configuration.
    fn setting(&self, _key: &str) -> Option<&str> {
        None
    }

    /// Takes a script's wish for `--itrace` letters.
    fn choose_itrace(&self, _letters: &str) -> Wish {
        Wish::Invalid
    }
}

/// What became of something that a script asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wish {
    /// It will be followed.
    Granted,
    /// The user has chosen otherwise, or it comes too late.
    Overruled,
    /// It cannot be followed.
    Invalid,
}

/// How samples are presented.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The release of perf whose names and defaults are used.
    pub dialect: Dialect,
    /// The most frames of a call chain, or `None` to leave chains out.
    pub max_stack: Option<usize>,
    /// Whether call chains have inlined calls and source lines.
    pub inlines: bool,
    /// Whether source lines have whole paths.
    pub source_paths: bool,
    /// Whether the kernel and its modules are named by their paths.
    pub kernel_paths: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            max_stack: Some(127),
            inlines: true,
            source_paths: false,
            kernel_paths: false,
        }
    }
}
