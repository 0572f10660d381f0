//! DWARF call frame information: `.eh_frame` and `.debug_frame`.

use std::sync::OnceLock;

use gimli::{
    AArch64, BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, Error,
    FrameDescriptionEntry, Reader, RegisterRule, RunTimeEndian, UnwindContext, UnwindExpression,
    UnwindSection, UnwindTableRow, Vendor,
};

use super::Architecture;
use super::architecture::Slot;
use super::rule::{Kind, Rule, Source};
use crate::elf::SectionBytes;

type Bytes<'a> = EndianSlice<'a, RunTimeEndian>;

pub(super) fn byte_order(is_big_endian: bool) -> RunTimeEndian {
    match is_big_endian {
        true => RunTimeEndian::Big,
        false => RunTimeEndian::Little,
    }
}

/// One section of call frame information.
pub(super) struct Cfi {
    architecture: Architecture,
    address_size: u8,
    bytes: SectionBytes,
    /// The address of `.eh_frame`. `.debug_frame` has none.
    address: Option<u64>,
    /// The address and bytes of `.eh_frame_hdr`, in which the linker has sorted the entries.
    header: Option<(u64, SectionBytes)>,
    index: OnceLock<Index>,
}

/// What stands in for a header.
struct Index {
    /// The first address and the offset of each entry, sorted.
    entries: Vec<(u64, usize)>,
    /// Why some are missing.
    damage: Option<Error>,
}

impl Cfi {
    pub fn new(
        architecture: Architecture,
        address_size: u8,
        bytes: SectionBytes,
        address: Option<u64>,
        header: Option<(u64, SectionBytes)>,
    ) -> Self {
        Self {
            architecture,
            address_size,
            bytes,
            address,
            header,
            index: OnceLock::new(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.address.map_or(".debug_frame", |_| ".eh_frame")
    }

    /// The rule at a virtual address, if an entry covers it.
    pub fn rule(&self, address: u64) -> Result<Option<Rule>, Error> {
        let vendor = match self.architecture {
            Architecture::Aarch64 => Vendor::AArch64,
            _ => Vendor::Default,
        };
        let (bytes, endian) = (self.bytes.bytes(), self.bytes.endian());
        let Some(start) = self.address else {
            let mut section = DebugFrame::new(bytes, endian);
            section.set_address_size(self.address_size);
            section.set_vendor(vendor);
            return self.rule_in(&section, &BaseAddresses::default(), address);
        };
        let mut section = EhFrame::new(bytes, endian);
        section.set_address_size(self.address_size);
        section.set_vendor(vendor);
        self.rule_in(
            &section,
            &BaseAddresses::default().set_eh_frame(start),
            address,
        )
    }

    fn rule_in<'a, S: UnwindSection<Bytes<'a>>>(
        &self,
        section: &S,
        bases: &BaseAddresses,
        address: u64,
    ) -> Result<Option<Rule>, Error> {
        let entry_at =
            |offset: usize| section.fde_from_offset(bases, offset.into(), S::cie_from_offset);
        let (offset, damage) = match self.search_header(address) {
            Some(offset) => (Some(offset), None),
            None => {
                let index = self.index.get_or_init(|| Index::new(section, bases));
                (index.search(address), index.damage)
            }
        };
        let entry = offset.map(entry_at).transpose()?;
        let Some(entry) = entry.filter(|entry| entry.contains(address)) else {
            return damage.map_or(Ok(None), Err);
        };
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(section, bases, &mut context, address)?;
        let code =
            |expression: &UnwindExpression<usize>| Ok(expression.get(section)?.0.slice().into());
        compact(self.architecture, &entry, row, code).map(Some)
    }

    /// The offset of the last entry that starts at or before `address`, if the header is usable.
    fn search_header(&self, address: u64) -> Option<usize> {
        let (start, bytes) = self.header.as_ref()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(*start);
        let header = EhFrameHdr::new(bytes.bytes(), bytes.endian());
        let header = header.parse(&bases, self.address_size).ok()?;
        let entry = header
            .table()?
            .lookup(address, &bases)
            .ok()?
            .direct()
            .ok()?;
        let offset = usize::try_from(entry.checked_sub(self.address?)?).ok()?;
        (offset < self.bytes.len()).then_some(offset)
    }
}

/// The address of `.eh_frame`, according to its header at `start`.
pub(super) fn eh_frame_address(start: u64, header: &SectionBytes, address_size: u8) -> Option<u64> {
    let bases = BaseAddresses::default().set_eh_frame_hdr(start);
    let header = EhFrameHdr::new(header.bytes(), header.endian());
    let header = header.parse(&bases, address_size).ok()?;
    // mold writes an empty header, which points nowhere, for a file without entries.
    header.table()?;
    header.eh_frame_ptr().direct().ok()
}

impl Index {
    fn new<'a, S: UnwindSection<Bytes<'a>>>(section: &S, bases: &BaseAddresses) -> Self {
        let (mut entries, mut damage) = (Vec::new(), None);
        for entry in section.entries(bases) {
            let entry = match entry {
                Ok(CieOrFde::Cie(_)) => continue,
                Ok(CieOrFde::Fde(partial)) => partial.parse(S::cie_from_offset),
                Err(error) => Err(error),
            };
            match entry {
                // Linkers leave the entries of discarded functions behind, at address 0.
                Ok(entry) if entry.initial_address() == 0 || entry.len() == 0 => {}
                Ok(entry) => entries.push((entry.initial_address(), entry.offset())),
                Err(error) => damage = damage.or(Some(error)),
            }
        }
        entries.sort_unstable();
        Self { entries, damage }
    }

    fn search(&self, address: u64) -> Option<usize> {
        let after = self.entries.partition_point(|(start, _)| *start <= address);
        Some(self.entries[after.checked_sub(1)?].1)
    }
}

/// Keeps what a step needs of a row. `code` gives the bytes of an expression.
fn compact(
    architecture: Architecture,
    entry: &FrameDescriptionEntry<Bytes<'_>>,
    row: &UnwindTableRow<usize>,
    code: impl Fn(&UnwindExpression<usize>) -> Result<Box<[u8]>, Error>,
) -> Result<Rule, Error> {
    let abi = architecture.abi();
    let in_register = |register: gimli::Register, offset| {
        (architecture.slot(register.0))
            .map_or(Source::Undefined, |slot| Source::Register(slot, offset))
    };
    let column = entry.cie().return_address_register();
    let return_address = match row.register(column) {
        Some(RegisterRule::Undefined) => return Ok(Rule::outermost()),
        None | Some(RegisterRule::SameValue) if abi.link.is_none() => return Ok(Rule::outermost()),
        None | Some(RegisterRule::SameValue) => RegisterRule::Register(column),
        Some(other) => other,
    };
    let cfa = match row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => in_register(*register, *offset),
        CfaRule::Expression(expression) => Source::Expression(code(expression)?),
    };
    let kind = if entry.is_signal_trampoline() {
        Kind::Signal
    } else {
        Kind::Call
    };
    let mut rule = Rule::new(kind, cfa);
    rule.is_signed = architecture == Architecture::Aarch64
        && row
            .register(AArch64::RA_SIGN_STATE)
            .is_some_and(|state| state != RegisterRule::Constant(0));

    let others = row.registers().filter_map(|(register, how)| {
        let slot: Slot = architecture.slot(register.0)?;
        (*register != column && slot != abi.pc).then_some((slot, how))
    });
    for (slot, how) in others.chain([(abi.pc, &return_address)]) {
        let source = match how {
            RegisterRule::Offset(offset) => {
                let offset = i32::try_from(*offset).map_err(|_| Error::UnsupportedOffset)?;
                rule.stored.push((slot, offset));
                continue;
            }
            // Some compilers say these of the stack pointer, which follows from the CFA.
            RegisterRule::SameValue => continue,
            RegisterRule::Undefined if slot == abi.sp => continue,
            RegisterRule::ValOffset(offset) => Source::Cfa(*offset),
            RegisterRule::Register(register) => in_register(*register, 0),
            RegisterRule::Expression(expression) => Source::AtExpression(code(expression)?),
            RegisterRule::ValExpression(expression) => Source::Expression(code(expression)?),
            _ => Source::Undefined,
        };
        rule.computed.push((slot, source));
    }
    if architecture == Architecture::Aarch64 && kind == Kind::Call {
        include_return_address(&mut rule, abi.pc);
    }
    Ok(rule)
}

/// On aarch64 nothing is saved above a frame. Yet glibc's `_dl_runtime_resolve` has long left out
/// of its own the two words that the PLT pushed, which hold its return address.
fn include_return_address(rule: &mut Rule, pc: Slot) {
    const PUSHED: i32 = 16;
    if let Source::Register(_, size) = &mut rule.cfa
        && rule.stored.contains(&(pc, PUSHED / 2))
    {
        *size = size.wrapping_add(PUSHED.into());
        (rule.stored.iter_mut()).for_each(|(_, offset)| *offset = offset.wrapping_sub(PUSHED));
    }
}
