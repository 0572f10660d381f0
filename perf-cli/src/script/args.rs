//! The flags of `script`.

use std::ffi::OsString;

use clap::ArgAction;
use perf_format::RecordKind;

use super::extensions::ExtensionArgs;
use super::traced::TraceArgs;
use crate::filter::FilterArgs;
use crate::input::InputArgs;
use crate::options::LACKING;
use crate::options::values;
use crate::source_args::SourceArgs;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub(super) symbols: SymbolArgs,
    #[command(flatten)]
    pub(super) source: SourceArgs,
    #[command(flatten)]
    pub(super) filters: FilterArgs,
    #[command(flatten)]
    pub(super) show: ShowArgs,
    #[command(flatten)]
    pub(super) traces: TraceArgs,
    #[command(flatten)]
    pub(super) extensions: ExtensionArgs,
    #[command(flatten)]
    absent: AbsentArgs,

    /// The fields to print, or +FIELD and -FIELD to change the defaults. A prefix (hw:, sw:,
    /// trace:, raw:, break:, synth:) limits the list to one type of event.
    ///
    /// Fields: comm, pid, tid, cpu, misc, tod, time, period, event, flags, addr, data_src, weight,
    /// ins_lat, retire_lat, cgroup, ip, sym, symoff, dso, dsoff, iregs, uregs, brstack,
    /// brstacksym, brstackoff, bpf-output, phys_addr, data_page_size, code_page_size,
    /// machine_pid, vcpu, metric, srcline, srccode, synth, ipc, callindent, insn, insnlen, disasm,
    /// brstackinsn, brstackinsnlen, brstackdisasm
    #[arg(short = 'F', long, value_name = "[TYPE:]FIELD,...")]
    pub(super) fields: Vec<String>,
    /// Print no call chains
    #[arg(short = 'G', long)]
    pub(super) hide_call_graph: bool,
    /// The most frames to print of a call chain; -1 is no limit [default: 127]
    #[arg(long, value_name = "N", value_parser = values::stack_depth)]
    pub(super) max_stack: Option<usize>,
    /// End each call chain at the first of these symbols
    #[arg(long, value_name = "SYMBOL,...")]
    pub(super) stop_bt: Option<OsString>,
    /// Join samples with the deferred parts of their call chains [default: on]
    #[arg(long)]
    pub(super) merge_callchains: Option<bool>,
    /// Complete call stacks that overflowed the branch records, from earlier samples
    #[arg(long)]
    pub(super) stitch_lbr: bool,
    /// How many bytes each address given to --symbols covers
    #[arg(long, value_name = "BYTES")]
    pub(super) addr_range: Option<u64>,
    /// Print times to the nanosecond
    #[arg(long)]
    pub(super) ns: bool,
    /// Print times since the first line
    #[arg(long, conflicts_with = "deltatime")]
    pub(super) reltime: bool,
    /// Print times since the line before
    #[arg(long)]
    pub(super) deltatime: bool,
    /// Use the narrow columns of the latency format
    #[arg(short = 'L', long = "Latency")]
    pub(super) latency: bool,
    /// Print the paths of the kernel and its modules
    #[arg(long)]
    pub(super) show_kernel_path: bool,
    /// Print samples only after one of this event
    #[arg(long, value_name = "EVENT")]
    pub(super) switch_on: Option<OsString>,
    /// Stop printing samples at one of this event
    #[arg(long, value_name = "EVENT")]
    pub(super) switch_off: Option<OsString>,
    /// Print the samples that switch on and off too
    #[arg(long)]
    pub(super) show_on_off_events: bool,
    /// Write each event's samples to a file of its own, beside the recording
    #[arg(long)]
    pub(super) per_event_dump: bool,
    /// Print the header first
    #[arg(long)]
    pub(super) header: bool,
    /// Print only the header
    #[arg(long)]
    pub(super) header_only: bool,
    /// Include the machine's topology in the header
    #[arg(short = 'I', long)]
    pub(super) show_info: bool,
    /// Print every record in hexadecimal and as text
    #[arg(short = 'D', long)]
    pub dump_raw_trace: bool,
    /// The same, in the order of the file
    #[arg(long)]
    pub(super) dump_unsorted_raw_trace: bool,
    /// Only check that the samples are in order of time
    #[arg(short, long)]
    pub(super) debug_mode: bool,
    /// Say why a binary has no symbols
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
}

/// The records to print among the samples.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct ShowArgs {
    /// Print forks, exits and changes of name
    #[arg(long)]
    show_task_events: bool,
    /// Print mappings
    #[arg(long)]
    show_mmap_events: bool,
    /// Print context switches
    #[arg(long)]
    show_switch_events: bool,
    /// Print namespaces
    #[arg(long)]
    show_namespace_events: bool,
    /// Print cgroups
    #[arg(long)]
    show_cgroup_events: bool,
    /// Print losses of records
    #[arg(long)]
    show_lost_events: bool,
    /// Print the ends of rounds, and everything in the order of the file
    #[arg(long)]
    pub show_round_events: bool,
    /// Print BPF programs as they come and go
    #[arg(long)]
    show_bpf_events: bool,
    /// Print changes to the kernel's code
    #[arg(long)]
    show_text_poke_events: bool,
}

impl ShowArgs {
    pub fn kinds(&self) -> Vec<RecordKind> {
        use RecordKind as K;
        let choices: [(bool, &[K]); 9] = [
            (self.show_task_events, &[K::COMM, K::FORK, K::EXIT]),
            (self.show_mmap_events, &[K::MMAP, K::MMAP2]),
            (self.show_switch_events, &[K::SWITCH, K::SWITCH_CPU_WIDE]),
            (self.show_namespace_events, &[K::NAMESPACES]),
            (self.show_cgroup_events, &[K::CGROUP]),
            (self.show_lost_events, &[K::LOST]),
            (self.show_round_events, &[K::FINISHED_ROUND]),
            (
                self.show_bpf_events,
                &[K::KSYMBOL, K::BPF_EVENT, K::BPF_METADATA],
            ),
            (self.show_text_poke_events, &[K::KSYMBOL, K::TEXT_POKE]),
        ];
        let chosen = choices.into_iter().filter(|(shown, _)| *shown);
        chosen.flat_map(|(_, kinds)| kinds).copied().collect()
    }
}

/// perf's flags for naming the code of guests, which ferf lacks.
#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
struct AbsentArgs {
    #[arg(long, hide = true, help_heading = LACKING)]
    guestmount: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    guestvmlinux: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    guestkallsyms: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    guestmodules: Option<OsString>,
    #[arg(long, hide = true, help_heading = LACKING)]
    guest_code: bool,
}
