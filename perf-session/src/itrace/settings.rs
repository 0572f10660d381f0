//! What to make of an instruction trace, and what its samples carry.

use std::fmt;
use std::sync::Arc;

use crate::TraceFlags;

/// How often an instruction is sampled. Zero of any unit means every instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Period {
    /// Once in this many instructions.
    Instructions(u64),
    /// Once in this many ticks of the time stamp counter, rounded down to a power of two.
    Ticks(u64),
    /// As `Ticks`, for the ticks in this many nanoseconds.
    Nanoseconds(u64),
}

impl Default for Period {
    fn default() -> Self {
        Self::Nanoseconds(100_000)
    }
}

/// Is given the decoder's log, whole lines at a time and in order.
#[derive(Clone)]
pub struct TraceLog(Arc<LogWriter>);

type LogWriter = dyn Fn(&[u8]) + Send + Sync;

impl TraceLog {
    /// A log that calls `write`.
    pub fn new(write: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self(Arc::new(write))
    }

    pub(super) fn write(&self, lines: &[u8]) {
        (self.0)(lines);
    }
}

impl fmt::Debug for TraceLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TraceLog")
    }
}

/// What to synthesize from an Intel PT trace: perf's `--itrace`. The default is nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Itrace {
    /// Samples of instructions (`i`).
    pub instructions: bool,
    /// Samples of cycles (`y`).
    pub cycles: bool,
    /// How often those are taken.
    pub period: Period,
    /// Samples of taken branches (`b`).
    pub branches: bool,
    /// Limits the branches to calls, interrupts and ends of tracing (`c`).
    pub calls: bool,
    /// Limits the branches to returns and starts of tracing (`r`).
    pub returns: bool,
    /// Samples of transactions (`x`).
    pub transactions: bool,
    /// Samples of `ptwrite` (`w`).
    pub ptwrites: bool,
    /// Samples of power events, frequency changes and PSBs (`p`).
    pub power: bool,
    /// Samples of the PEBS records in the trace (`o`).
    pub pebs: bool,
    /// Samples of interrupts, and of changes to the interrupt flag (`I`).
    pub interrupts: bool,
    /// AUXTRACE_ERROR records (`e`).
    pub errors: bool,
    /// Leaves out the errors for overflows (`e-o`).
    pub hide_overflows: bool,
    /// Leaves out the errors for lost data (`e-l`).
    pub hide_lost: bool,
    /// Who is told of each packet (`d`).
    pub log: Option<TraceLog>,
    /// The size of the call chain of synthesized samples other than branches (`g`).
    pub callchain: Option<usize>,
    /// The size of the call chain that is added to recorded samples (`G`).
    pub add_callchain: Option<usize>,
    /// The size of the branch stack of synthesized samples other than branches (`l`).
    pub last_branches: Option<usize>,
    /// The size of the branch stack that is added to recorded samples (`L`).
    pub add_last_branches: Option<usize>,
    /// Whether to work out [`Traced::depth`].
    pub call_depth: bool,
    /// How many samples to leave out at the start (`s`).
    pub skip: u64,
    /// 1 to use only the addresses in packets (`q`), and 2 only those in PSBs (`qq`).
    pub quick: u8,
    /// Decodes each thread's trace at its exit, and gives the samples no time (`Z`).
    pub timeless: bool,
    /// Gives every sample the latest count of cycles, exact or not (`A`).
    pub approximate_ipc: bool,
    /// The only CPUs whose traces are decoded.
    pub cpus: Option<Vec<u32>>,
}

/// What a trace tells of a synthesized sample, beyond the fields of its record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traced {
    /// The nature of the branch.
    pub flags: TraceFlags,
    /// The target of the branch, or 0.
    pub target: u64,
    /// The address of the last instruction that ran, which is not always the sample's.
    pub insn_ip: u64,
    /// Its length, or 0 if the sample is not tied to one.
    pub insn_len: u8,
    /// Whether the code is 64-bit.
    pub is_64_bit: bool,
    /// The instructions and cycles since the last sample of this event that had them.
    pub ipc: Option<(u64, u64)>,
    /// How many calls are open, after the branch if this is one.
    pub depth: u32,
}
