//! What samples can be grouped by.

/// One thing that tells rows apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Key {
    /// A number that the sample carries.
    Field(Field),
    /// One aspect of one of the sample's addresses.
    Place(Role, Aspect),
}

impl Key {
    /// The name of the thread when it was sampled.
    pub const COMM: Self = Self::Field(Field::Comm);
    /// The binary that was running.
    pub const IMAGE: Self = Self::Place(Role::Code, Aspect::Image);
    /// The function that was running.
    pub const SYMBOL: Self = Self::Place(Role::Code, Aspect::Symbol);
}

/// A number that belongs to a whole sample, or to one of its branches. It is 0 if not recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Field {
    /// The name of the thread. Read it with [`Row::comm`](crate::Row::comm).
    Comm,
    /// The name of the thread, leaving out its digits.
    CommWithoutDigits,
    /// The thread id, sign-extended.
    Thread,
    /// The process id, sign-extended.
    Process,
    /// The CPU, or -1.
    Cpu,
    /// The CPU's socket, or -1.
    Socket,
    /// The time in nanoseconds, rounded down to [`Plan::time_quantum`](crate::Plan::time_quantum).
    Time,
    /// How many threads were running.
    Parallelism,
    /// The id of the control group.
    Cgroup,
    /// The device of the thread's cgroup namespace.
    CgroupDevice,
    /// The inode of the thread's cgroup namespace.
    CgroupInode,
    /// The first weight: usually the cycles that a memory access took.
    Weight,
    /// The second weight: usually the latency of the instruction.
    SecondWeight,
    /// The third weight: usually the cycles spent in one stage of the pipeline.
    ThirdWeight,
    /// The flags of an aborted memory transaction.
    Transaction,
    /// The size of the page that holds the code.
    CodePageSize,
    /// The size of the page that holds the data.
    DataPageSize,
    /// The physical address of the data.
    PhysicalAddress,
    /// The bits of the data source that this mask selects.
    DataSource(u64),
    /// The bits of a branch's flags that this mask selects.
    BranchFlags(u64),
    /// The cycles since the branch before.
    BranchCycles,
    /// The text with this index among those given to [`Collector::set_texts`](crate::Collector::set_texts),
    /// such as a tracepoint's. Read it with [`Row::text`](crate::Row::text).
    Text(u16),
}

/// Which of a sample's addresses is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// The sampled instruction, one of its callers, or the target of a branch.
    Code,
    /// Where a branch left.
    From,
    /// Where a branch arrived.
    To,
    /// The data that was accessed.
    Data,
    /// The first frame of the call chain that [`Plan::parent`](crate::Plan::parent) accepts.
    Parent,
}

/// How much of an address matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// The name of the binary.
    Image,
    /// The symbol or, if there is none, the address.
    Symbol,
    /// Only the symbol's name. Addresses without one are all alike.
    SymbolName,
    /// The symbol and the offset into it.
    SymbolOffset,
    /// The size of the symbol.
    SymbolSize,
    /// The size of the mapping.
    MappingSize,
    /// The address at run time.
    Address,
    /// The source line, as [`Place::line_name`](crate::Place::line_name) gives it.
    SourceLine,
    /// The source file, as [`Place::file_name`](crate::Place::file_name) gives it.
    SourceFile,
    /// The cache line, of this many bytes, within its binary or process.
    CacheLine(u32),
}

impl Aspect {
    /// Whether two addresses in one symbol can differ in this aspect.
    pub(crate) fn needs_address(self) -> bool {
        matches!(
            self,
            Self::SymbolOffset | Self::Address | Self::CacheLine(_)
        ) || self.needs_line()
    }

    pub(crate) fn needs_line(self) -> bool {
        matches!(self, Self::SourceLine | Self::SourceFile)
    }
}
