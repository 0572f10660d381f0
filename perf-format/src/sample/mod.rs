//! Samples, and the fields that other records share with them.

mod branch;
mod counters;
mod layout;
mod registers;
mod trailer;

pub use branch::{Branch, BranchFlags, BranchStack};
pub use counters::{Counter, Counters};
pub(crate) use layout::{FIELD_ORDER, Layout, SERVER_PIDS};
pub use registers::Registers;
pub use trailer::SampleId;

use crate::cursor::Cursor;
use crate::record::ThreadId;
use crate::{Attr, CpuMode, Endian, SampleType, Words};

/// Values in a call chain that are not addresses, but say whose addresses follow.
pub mod context {
    /// This and every higher value is a marker.
    pub const FIRST: u64 = -4095_i64 as u64;
    /// The hypervisor's.
    pub const HYPERVISOR: u64 = -32_i64 as u64;
    /// The kernel's.
    pub const KERNEL: u64 = -128_i64 as u64;
    /// The process's.
    pub const USER: u64 = -512_i64 as u64;
    /// The process's, which a later record brings in place of the cookie that follows.
    pub const USER_DEFERRED: u64 = -640_i64 as u64;
    /// A guest's.
    pub const GUEST: u64 = -2048_i64 as u64;
    /// A guest kernel's.
    pub const GUEST_KERNEL: u64 = -2176_i64 as u64;
    /// A guest process's.
    pub const GUEST_USER: u64 = -2560_i64 as u64;
}

/// A view of a sample whose fields are known to be whole. Each is decoded when asked for, and is
/// `None` if the event's [`SampleType`] leaves it out.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    bytes: &'a [u8],
    attr: &'a Attr,
    layout: &'a Layout,
    mode: CpuMode,
    endian: Endian,
}

/// The weight of a sample, such as the latency of a load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Weight {
    /// The main value.
    pub first: u64,
    /// Usually the latency of the instruction.
    pub second: u16,
    /// The latency of retirement on x86, the cycles of a pipeline stage on POWER.
    pub third: u16,
}

/// A copy of the top of the user stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UserStack<'a> {
    /// The bytes that the kernel could copy, from the stack pointer up.
    pub bytes: &'a [u8],
    /// How many it was asked for.
    pub requested: u64,
    /// Where the field starts in the record.
    pub offset: usize,
}

macro_rules! word_fields {
    ($($(#[$doc:meta])* $name:ident $field:ident,)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&self) -> Option<u64> {
            self.field(SampleType::$field)?.u64()
        }
    )*};
}

impl<'a> Sample<'a> {
    #[inline(always)]
    fn field(&self, field: SampleType) -> Option<Cursor<'a>> {
        let rest = self.bytes.get(self.offset_of(field)?..)?;
        Some(Cursor::new(rest, self.endian))
    }

    #[inline(always)]
    pub(crate) fn offset_of(&self, field: SampleType) -> Option<usize> {
        self.layout.find(field, self)
    }

    word_fields! {
        /// The address of the instruction.
        ip IP,
        /// The time in nanoseconds.
        time TIME,
        /// The data address, or a branch's target.
        addr ADDR,
        /// The id of the very event that was opened, where [`id`](Self::id) may be its parent's.
        stream_id STREAM_ID,
        /// How many events the sample stands for.
        period PERIOD,
        /// Where in the memory hierarchy the data came from: a `union perf_mem_data_src`.
        data_src DATA_SRC,
        /// Flags of a hardware transaction, with its abort code in the top half.
        transaction TRANSACTION,
        /// The physical address of the data.
        phys_addr PHYS_ADDR,
        /// The id of the thread's cgroup.
        cgroup CGROUP,
        /// The size of the page that holds the data.
        data_page_size DATA_PAGE_SIZE,
        /// The size of the page that holds the instruction.
        code_page_size CODE_PAGE_SIZE,
    }

    /// The attribute of the sample's event.
    #[inline]
    pub fn attr(&self) -> &'a Attr {
        self.attr
    }

    /// Whose address [`ip`](Self::ip) is.
    #[inline]
    pub fn cpu_mode(&self) -> CpuMode {
        self.mode
    }

    /// The id of the event, from either field that can hold it.
    #[inline]
    pub fn id(&self) -> Option<u64> {
        self.field(SampleType::ID)
            .or(self.field(SampleType::IDENTIFIER))?
            .u64()
    }

    /// The thread that ran.
    #[inline]
    pub fn thread(&self) -> Option<ThreadId> {
        ThreadId::parse(&mut self.field(SampleType::TID)?)
    }

    /// The CPU that it ran on.
    #[inline]
    pub fn cpu(&self) -> Option<u32> {
        self.field(SampleType::CPU)?.u32()
    }

    /// The values of the event's counter or group.
    pub fn counters(&self) -> Option<Counters<'a>> {
        Counters::parse(&mut self.field(SampleType::READ)?, self.attr.read_format)
    }

    /// The return addresses, innermost first, with [`context`] markers among them.
    #[inline]
    pub fn callchain(&self) -> Option<Words<'a>> {
        self.field(SampleType::CALLCHAIN)?.counted_words()
    }

    /// The payload of a tracepoint or a BPF program, with its padding.
    #[inline]
    pub fn raw(&self) -> Option<&'a [u8]> {
        self.field(SampleType::RAW)?.sized_bytes()
    }

    /// The last branches taken, newest first.
    #[inline]
    pub fn branch_stack(&self) -> Option<BranchStack<'a>> {
        BranchStack::parse(
            &mut self.field(SampleType::BRANCH_STACK)?,
            self.attr.branch_sample_type,
        )
    }

    /// The registers of the process, which a kernel thread has none of.
    pub fn user_registers(&self) -> Option<Registers<'a>> {
        Registers::parse(
            &mut self.field(SampleType::REGS_USER)?,
            self.attr.sample_regs_user,
        )
    }

    /// The registers at the moment of the sample.
    pub fn interrupt_registers(&self) -> Option<Registers<'a>> {
        Registers::parse(
            &mut self.field(SampleType::REGS_INTR)?,
            self.attr.sample_regs_intr,
        )
    }

    /// The top of the process's stack.
    pub fn user_stack(&self) -> Option<UserStack<'a>> {
        let offset = self.offset_of(SampleType::STACK_USER)?;
        let stack = user_stack(&mut Cursor::new(self.bytes.get(offset..)?, self.endian))?;
        Some(UserStack { offset, ..stack })
    }

    /// The weight, in either of its forms.
    #[inline]
    pub fn weight(&self) -> Option<Weight> {
        let word = self.field(SampleType::WEIGHT)?.u64()?;
        Some(
            if self.attr.sample_type.contains(SampleType::WEIGHT_STRUCT) {
                Weight {
                    first: word & u64::from(u32::MAX),
                    second: (word >> 32) as u16,
                    third: (word >> 48) as u16,
                }
            } else {
                Weight {
                    first: word,
                    ..Weight::default()
                }
            },
        )
    }

    /// The end of the AUX trace at the moment of the sample.
    pub fn aux(&self) -> Option<&'a [u8]> {
        aux(&mut self.field(SampleType::AUX)?)
    }
}

fn aux<'a>(fields: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let size = fields.u64()?;
    fields.items(size, 1)
}

fn user_stack<'a>(fields: &mut Cursor<'a>) -> Option<UserStack<'a>> {
    let requested = fields.u64()?;
    let copy = fields.items(requested, 1)?;
    let valid = if requested == 0 { 0 } else { fields.u64()? };
    Some(UserStack {
        bytes: copy.get(..valid.try_into().ok()?)?,
        requested,
        offset: 0,
    })
}

/// The data source whose every part says "not available".
pub const NO_DATA_SOURCE: u64 = 0x1e_0508_0021;
