//! perf's names for sort keys and fields, and what each stands for.

use perf_analysis::{Aspect, Field, Key, Measure, Role, Unit};
use perf_format::CpuMode;

use super::breakdown::Breakdown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Figure(Figure),
    Label(Label),
}

/// A column of sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Share(Measure),
    Sum(Measure),
    Average(usize),
    Breakdown(Breakdown),
}

pub const OVERHEAD: Figure = Figure::Share(Measure::Period);
pub const CHILDREN: Figure = Figure::Share(Measure::CumulativePeriod);
pub const LATENCY: Figure = Figure::Share(Measure::Latency);
pub const CHILDREN_LATENCY: Figure = Figure::Share(Measure::CumulativeLatency);
pub const KERNEL_SHARE: Figure = Figure::Share(Measure::PeriodIn(CpuMode::Kernel));
pub const USER_SHARE: Figure = Figure::Share(Measure::PeriodIn(CpuMode::User));
pub const SAMPLES: Figure = Figure::Sum(Measure::Count);
pub const PERIOD: Figure = Figure::Sum(Measure::Period);

/// A column that tells rows apart, or describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Thread,
    Process,
    Comm,
    CommWithoutDigits,
    Image(Role),
    Symbol(Role),
    SourceLine(Role),
    SourceFile,
    SymbolOffset,
    SymbolSize,
    MappingSize,
    Address,
    Parent,
    Cpu,
    Socket,
    Parallelism,
    Time,
    /// One sample's weight.
    Weight(Field),
    /// That times the number of samples.
    WeightSum(Field),
    Transaction,
    Cgroup,
    CgroupId,
    PageSize(Field),
    /// Only decoded Arm SPE traces have a value for this.
    Simd,
    Ipc,
    BranchIpc,
    BranchAddress(Role),
    Mispredicted,
    InTransaction,
    Aborted,
    Cycles,
    ChainPredicted,
    ChainAborts,
    ChainCycles,
    AccessSymbol(Role),
    Locked,
    Tlb,
    MemoryLevel,
    Snoop,
    Blocked,
    CacheLine,
    PhysicalAddress,
    Trace,
    /// A field of one tracepoint: its index in `Layout::fields`, and the text of its content.
    TraceField {
        column: u16,
        text: u16,
    },
    /// A key that needs data types.
    Unsupported,
}

/// A name, the heading of its column, and its meaning.
pub type Entry = (&'static str, &'static str, Column);

const fn label(name: &'static str, heading: &'static str, label: Label) -> Entry {
    (name, heading, Column::Label(label))
}

const fn figure(name: &'static str, heading: &'static str, figure: Figure) -> Entry {
    (name, heading, Column::Figure(figure))
}

// The start of a name means the first entry that has it, so these lists keep perf's order.

#[rustfmt::skip]
pub const COMMON: &[Entry] = &[
    label("pid", "    Pid:Command", Label::Thread),
    label("tgid", "   Tgid:Command", Label::Process),
    label("comm", "Command", Label::Comm),
    label("comm_nodigit", "CommandNoDigit", Label::CommWithoutDigits),
    label("dso", "Shared Object", Label::Image(Role::Code)),
    label("symbol", "Symbol", Label::Symbol(Role::Code)),
    label("parent", "Parent symbol", Label::Parent),
    label("cpu", "CPU", Label::Cpu),
    label("socket", "Socket", Label::Socket),
    label("srcline", "Source:Line", Label::SourceLine(Role::Code)),
    label("srcfile", "Source File", Label::SourceFile),
    label("local_weight", "Local Weight", Label::Weight(Field::Weight)),
    label("weight", "Weight", Label::WeightSum(Field::Weight)),
    label("transaction", "Transaction                ", Label::Transaction),
    label("trace", "Trace output", Label::Trace),
    label("symbol_size", "Symbol size", Label::SymbolSize),
    label("dso_size", "DSO size", Label::MappingSize),
    label("cgroup", "Cgroup", Label::Cgroup),
    label("cgroup_id", "cgroup id (dev/inode)", Label::CgroupId),
    label("ipc_null", "IPC   [IPC Coverage]", Label::Ipc),
    label("time", "Time", Label::Time),
    label("code_page_size", "Code Page Size", Label::PageSize(Field::CodePageSize)),
    label("local_ins_lat", "Local INSTR Latency", Label::Weight(Field::SecondWeight)),
    label("ins_lat", "INSTR Latency", Label::WeightSum(Field::SecondWeight)),
    label("local_p_stage_cyc", "Local Pipeline Stage Cycle", Label::Weight(Field::ThirdWeight)),
    label("p_stage_cyc", "Pipeline Stage Cycle", Label::WeightSum(Field::ThirdWeight)),
    label("addr", "Address", Label::Address),
    label("local_retire_lat", "Local Pipeline Stage Cycle", Label::Weight(Field::ThirdWeight)),
    label("retire_lat", "Pipeline Stage Cycle", Label::WeightSum(Field::ThirdWeight)),
    label("simd", "Simd   ", Label::Simd),
    label("type", "", Label::Unsupported),
    label("typeoff", "", Label::Unsupported),
    label("symoff", "Symbol Offset", Label::SymbolOffset),
    label("typecln", "", Label::Unsupported),
    label("parallelism", "Parallelism", Label::Parallelism),
];

#[rustfmt::skip]
pub const BRANCH: &[Entry] = &[
    label("dso_from", "Source Shared Object", Label::Image(Role::From)),
    label("dso_to", "Target Shared Object", Label::Image(Role::To)),
    label("symbol_from", "Source Symbol", Label::Symbol(Role::From)),
    label("symbol_to", "Target Symbol", Label::Symbol(Role::To)),
    label("mispredict", "Branch Mispredicted", Label::Mispredicted),
    label("abort", "Transaction abort", Label::Aborted),
    label("in_tx", "Branch in transaction", Label::InTransaction),
    label("cycles", "Basic Block Cycles", Label::Cycles),
    label("srcline_from", "From Source:Line", Label::SourceLine(Role::From)),
    label("srcline_to", "To Source:Line", Label::SourceLine(Role::To)),
    label("ipc_lbr", "IPC   [IPC Coverage]", Label::BranchIpc),
    label("addr_from", "Source Address", Label::BranchAddress(Role::From)),
    label("addr_to", "Target Address", Label::BranchAddress(Role::To)),
    label("callchain_branch_predicted", "Predicted", Label::ChainPredicted),
    label("callchain_branch_abort", "Abort", Label::ChainAborts),
    label("callchain_branch_cycles", "Cycles", Label::ChainCycles),
];

#[rustfmt::skip]
pub const MEMORY: &[Entry] = &[
    label("symbol_daddr", "Data Symbol", Label::AccessSymbol(Role::Data)),
    label("dso_daddr", "Data Object", Label::Image(Role::Data)),
    label("locked", "Locked", Label::Locked),
    label("tlb", "TLB access", Label::Tlb),
    label("mem", "Memory access", Label::MemoryLevel),
    label("snoop", "Snoop", Label::Snoop),
    label("dcacheline", "Data Cacheline", Label::CacheLine),
    label("symbol_iaddr", "Code Symbol", Label::AccessSymbol(Role::Code)),
    label("phys_daddr", "Data Physical Address", Label::PhysicalAddress),
    label("data_page_size", "Data Page Size", Label::PageSize(Field::DataPageSize)),
    label("blocked", "Blocked", Label::Blocked),
];

#[rustfmt::skip]
pub const FIGURES: &[Entry] = &[
    figure("overhead", "Overhead", OVERHEAD),
    figure("latency", "Latency", LATENCY),
    figure("overhead_sys", "sys", KERNEL_SHARE),
    figure("overhead_us", "usr", USER_SHARE),
    figure("overhead_guest_sys", "guest sys", Figure::Share(Measure::PeriodIn(CpuMode::GuestKernel))),
    figure("overhead_guest_us", "guest usr", Figure::Share(Measure::PeriodIn(CpuMode::GuestUser))),
    figure("overhead_children", "Children", CHILDREN),
    figure("latency_children", "Latency", CHILDREN_LATENCY),
    figure("sample", "Samples", SAMPLES),
    figure("period", "Period", PERIOD),
    figure("weight1", "Weight1", Figure::Average(0)),
    figure("weight2", "Weight2", Figure::Average(1)),
    figure("weight3", "Weight3", Figure::Average(2)),
    figure("ins_lat", "Weight2", Figure::Average(1)),
    figure("retire_lat", "Weight3", Figure::Average(2)),
    figure("p_stage_cyc", "Weight3", Figure::Average(2)),
];

#[rustfmt::skip]
pub const BREAKDOWNS: &[Entry] = &[
    figure("op", "Mem Op", Figure::Breakdown(Breakdown::Operation)),
    figure("cache", "Cache", Figure::Breakdown(Breakdown::Cache)),
    figure("memory", "Memory", Figure::Breakdown(Breakdown::Memory)),
    figure("snoop", "Snoop", Figure::Breakdown(Breakdown::Snoop)),
    figure("dtlb", "D-TLB", Figure::Breakdown(Breakdown::Tlb)),
];

const fn bits(first: u32, count: u32) -> u64 {
    ((1 << count) - 1) << first
}

impl Column {
    fn entry(self) -> Option<&'static Entry> {
        let mut entries = [COMMON, BRANCH, MEMORY, FIGURES, BREAKDOWNS]
            .into_iter()
            .flatten();
        entries.find(|entry| entry.2 == self)
    }

    /// Its name in `--sort` and `--fields`.
    pub fn name(self) -> &'static str {
        self.entry().map_or("", |entry| entry.0)
    }

    pub fn heading(self) -> &'static str {
        self.entry().map_or("", |entry| entry.1)
    }

    /// What must be counted for the column to have a value, if that is not just any sample.
    pub fn unit(self) -> Option<Unit> {
        let is_in = |entries: &[Entry]| entries.iter().any(|entry| entry.2 == self);
        match self {
            Self::Label(Label::ChainPredicted | Label::ChainAborts | Label::ChainCycles) => None,
            _ if is_in(BRANCH) => Some(Unit::Branch),
            _ if is_in(MEMORY) || is_in(BREAKDOWNS) => Some(Unit::Access),
            _ => None,
        }
    }

    pub fn label(self) -> Option<Label> {
        match self {
            Self::Label(label) => Some(label),
            Self::Figure(_) => None,
        }
    }
}

impl Figure {
    pub fn measure(self) -> Measure {
        match self {
            Self::Share(measure) | Self::Sum(measure) => measure,
            Self::Average(index) => Measure::Weight(index),
            Self::Breakdown(_) => Measure::Period,
        }
    }

    pub fn is_cumulative(self) -> bool {
        self == CHILDREN || self == CHILDREN_LATENCY
    }
}

impl Label {
    /// The field that the column shows, if it shows one.
    pub fn field(self) -> Option<Field> {
        Some(match self {
            Self::Thread => Field::Thread,
            Self::Process => Field::Process,
            Self::Comm => Field::Comm,
            Self::CommWithoutDigits => Field::CommWithoutDigits,
            Self::Cpu => Field::Cpu,
            Self::Socket => Field::Socket,
            Self::Parallelism => Field::Parallelism,
            Self::Time => Field::Time,
            Self::Weight(field) | Self::WeightSum(field) | Self::PageSize(field) => field,
            Self::Transaction => Field::Transaction,
            Self::Cgroup => Field::Cgroup,
            Self::Mispredicted => Field::BranchFlags(bits(0, 2)),
            Self::InTransaction => Field::BranchFlags(bits(2, 1)),
            Self::Aborted => Field::BranchFlags(bits(3, 1)),
            Self::Cycles => Field::BranchCycles,
            // The old mask of levels, their number and remoteness, and the hops.
            Self::MemoryLevel => Field::DataSource(bits(5, 14) | bits(33, 5) | bits(43, 3)),
            Self::Snoop => Field::DataSource(bits(19, 5) | bits(38, 2)),
            Self::Locked => Field::DataSource(bits(24, 2)),
            Self::Tlb => Field::DataSource(bits(26, 7)),
            Self::Blocked => Field::DataSource(bits(40, 3)),
            Self::PhysicalAddress => Field::PhysicalAddress,
            Self::Trace => Field::Text(super::payload::TRACE),
            Self::TraceField { text, .. } => Field::Text(text),
            _ => return None,
        })
    }

    /// The keys that the column groups by.
    pub fn keys(self, cache_line: u32) -> Vec<Key> {
        let (role, aspect) = match self {
            Self::Image(role) => (role, Aspect::Image),
            Self::Symbol(role) => (role, Aspect::Symbol),
            Self::Ipc | Self::BranchIpc => (Role::Code, Aspect::Symbol),
            Self::SourceLine(role) => (role, Aspect::SourceLine),
            Self::SourceFile => (Role::Code, Aspect::SourceFile),
            Self::SymbolOffset => (Role::Code, Aspect::SymbolOffset),
            Self::SymbolSize => (Role::Code, Aspect::SymbolSize),
            Self::MappingSize => (Role::Code, Aspect::MappingSize),
            Self::Address => (Role::Code, Aspect::Address),
            Self::Parent => (Role::Parent, Aspect::SymbolName),
            Self::BranchAddress(role) | Self::AccessSymbol(role) => (role, Aspect::Address),
            Self::CacheLine => (Role::Data, Aspect::CacheLine(cache_line)),
            Self::CgroupId => {
                return [Field::CgroupDevice, Field::CgroupInode]
                    .map(Key::Field)
                    .into();
            }
            _ => return self.field().map(Key::Field).into_iter().collect(),
        };
        vec![Key::Place(role, aspect)]
    }
}
