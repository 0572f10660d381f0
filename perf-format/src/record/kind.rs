//! Record types, and the CPU mode in a record's header.

use crate::numbered::numbered;

numbered! {
    /// The type of a record.
    RecordKind {
        MMAP = 1,
        LOST = 2,
        COMM = 3,
        EXIT = 4,
        THROTTLE = 5,
        UNTHROTTLE = 6,
        FORK = 7,
        READ = 8,
        SAMPLE = 9,
        MMAP2 = 10,
        AUX = 11,
        ITRACE_START = 12,
        LOST_SAMPLES = 13,
        SWITCH = 14,
        SWITCH_CPU_WIDE = 15,
        NAMESPACES = 16,
        KSYMBOL = 17,
        BPF_EVENT = 18,
        CGROUP = 19,
        TEXT_POKE = 20,
        AUX_OUTPUT_HW_ID = 21,
        CALLCHAIN_DEFERRED = 22,
        ATTR = 64,
        EVENT_TYPE = 65,
        TRACING_DATA = 66,
        BUILD_ID = 67,
        FINISHED_ROUND = 68,
        ID_INDEX = 69,
        AUXTRACE_INFO = 70,
        AUXTRACE = 71,
        AUXTRACE_ERROR = 72,
        THREAD_MAP = 73,
        CPU_MAP = 74,
        STAT_CONFIG = 75,
        STAT = 76,
        STAT_ROUND = 77,
        EVENT_UPDATE = 78,
        TIME_CONV = 79,
        FEATURE = 80,
        COMPRESSED = 81,
        FINISHED_INIT = 82,
        COMPRESSED2 = 83,
        BPF_METADATA = 84,
        SCHEDSTAT_CPU = 85,
        SCHEDSTAT_DOMAIN = 86,
    }
}

impl RecordKind {
    /// Whether the kernel defines this type. Only such records have a time and an event.
    #[inline]
    pub fn is_kernel(self) -> bool {
        (Self::MMAP..=Self::CALLCHAIN_DEFERRED).contains(&self)
    }

    /// Whether records of this type wrap other records, which a reader delivers next.
    #[inline]
    pub fn is_compressed(self) -> bool {
        self == Self::COMPRESSED || self == Self::COMPRESSED2
    }
}

/// What the CPU was running. This, not an address's value, says whose address it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CpuMode {
    /// Not recorded.
    #[default]
    Unknown,
    /// The host's kernel.
    Kernel,
    /// A process of the host.
    User,
    /// The hypervisor.
    Hypervisor,
    /// A guest's kernel.
    GuestKernel,
    /// A process of a guest.
    GuestUser,
}

impl CpuMode {
    /// The mode in the `misc` field of a record header.
    #[inline]
    pub fn from_misc(misc: u16) -> Self {
        match misc & 7 {
            1 => Self::Kernel,
            2 => Self::User,
            3 => Self::Hypervisor,
            4 => Self::GuestKernel,
            5 => Self::GuestUser,
            _ => Self::Unknown,
        }
    }

    /// The kernel for an address in the upper half, and else a process. That holds for a host on
    /// x86-64, arm64 and most other 64-bit machines.
    #[inline]
    pub fn of_address(address: u64) -> Self {
        match address >> 63 {
            0 => Self::User,
            _ => Self::Kernel,
        }
    }

    /// The bits that stand for this mode in the `misc` field.
    pub fn to_misc(self) -> u16 {
        self as u16
    }
}
