//! What a recording is to hold.

use std::path::PathBuf;

use perf_format::{BranchSampleType, SampleType};

use crate::event::CallGraph;

/// How often an event is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rate {
    /// This many times in a second.
    Frequency(u64),
    /// Once for this many events. With 0, never.
    Period(u64),
}

/// The settings that hold for all events of a recording. An event's own terms come first.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// By default, each hit of a tracepoint or breakpoint is a sample, and others come at 4 kHz.
    pub rate: Option<Rate>,
    /// How callers are found.
    pub call_graph: CallGraph,
    /// The most frames that the kernel walks, or 0 for its own limit.
    pub max_stack: u16,
    /// Whether the kernel walks a user stack once, on its way back to user code.
    pub defers_callers: bool,
    /// Whether call chains leave out the kernel.
    pub no_kernel_callers: bool,
    /// Whether call chains leave out the process.
    pub no_user_callers: bool,
    /// The fields that samples have beyond the usual ones.
    pub fields: SampleType,
    /// The usual fields that samples are not to have.
    pub without: SampleType,
    /// The branches that samples list.
    pub branches: BranchSampleType,
    /// The user registers that samples have, as a mask.
    pub user_registers: u64,
    /// The registers at the interrupt that samples have, as a mask.
    pub interrupt_registers: u64,
    /// The `CLOCK_*` that gives the times, in place of the kernel's own.
    pub clock: Option<i32>,

    /// Whether new tasks are left unmeasured.
    pub no_inherit: bool,
    /// Whether a task's counts are recorded when it ends.
    pub thread_counts: bool,
    /// Whether counts come with the times for which they were enabled and running.
    pub running_time: bool,
    /// Whether context switches are recorded.
    pub switches: bool,
    /// Whether the time that threads are blocked is recorded, as the event `offcpu-time`.
    pub off_cpu: bool,
    /// Whether mappings of data are recorded too.
    pub data_mappings: bool,
    /// Whether the namespaces of tasks are recorded.
    pub namespaces: bool,
    /// Whether the loading of BPF programs is left out.
    pub no_bpf_events: bool,
    /// Whether the tasks that already run are left undescribed.
    pub no_existing_tasks: bool,
    /// Whether their mappings are.
    pub no_existing_mappings: bool,
    /// Whether the cgroups that already exist are.
    pub no_existing_cgroups: bool,

    /// Whether the target is a [`Held`](crate::Held) process, measured from its exec.
    pub awaits_exec: bool,
    /// Whether events wait for [`Recorder::set_enabled`](super::Recorder::set_enabled).
    pub starts_disabled: bool,
    /// Whether they may be disabled later. Tasks and mappings are recorded even then.
    pub may_pause: bool,

    /// The bytes in each buffer, a power of two of pages. By default it suits the samples.
    pub buffer_size: Option<usize>,
    /// The bytes in each buffer for instruction traces, a power of two of pages.
    pub trace_buffer_size: Option<usize>,
    /// Whether buffers keep only their newest samples, until a snapshot or the end.
    pub overwrite: bool,
    /// Whether buffers for traces do, and then the most bytes that a snapshot takes of each.
    pub trace_snapshot: Option<usize>,
    /// Whether each sample wakes the recorder.
    pub unbuffered: bool,
    /// The level of zstd compression.
    pub compression: Option<i32>,

    /// Whether mappings name their files by inode, not by build id.
    pub no_ids_in_mappings: bool,
    /// Whether the header lists no build ids.
    pub no_ids_in_header: bool,
    /// Whether the binaries of idle processes are listed and cached too.
    pub all_binaries: bool,
    /// The build-id cache that gets a copy of each binary.
    pub cache: Option<PathBuf>,

    /// The name and version of the recorder, for the header.
    pub version: String,
    /// Its command line, for the header.
    pub command_line: Vec<Vec<u8>>,
}
