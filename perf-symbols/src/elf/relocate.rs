//! The debug information of a kernel module, which no linker has filled in.

use object::Endianness;
use object::elf::{self, Machine, RelocationType};

use super::kernel::code_layout;
use super::{Elf, SectionBytes};
use crate::Miss;

/// The address that the start of a module's mapping is given. Sections that have no place in the
/// mapping stay at 0, where they are taken for code that was discarded.
pub(crate) const MODULE_BASE: u64 = 1 << 30;

#[derive(Clone, Copy)]
enum Change {
    Set,
    Add,
    Subtract,
    Ignore,
}

/// What a relocation does, and to how many bytes. These are all that compilers use for addresses
/// and for offsets into other debug sections.
fn effect(machine: Machine, kind: RelocationType) -> (Change, usize) {
    use Change::*;
    match (machine, kind) {
        (elf::EM_X86_64, elf::R_X86_64_64)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS64)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR64)
        | (elf::EM_S390, elf::R_390_64)
        | (elf::EM_RISCV, elf::R_RISCV_64) => (Set, 8),
        (elf::EM_X86_64, elf::R_X86_64_32)
        | (elf::EM_386, elf::R_386_32)
        | (elf::EM_AARCH64, elf::R_AARCH64_ABS32)
        | (elf::EM_ARM, elf::R_ARM_ABS32)
        | (elf::EM_PPC64, elf::R_PPC64_ADDR32)
        | (elf::EM_S390, elf::R_390_32)
        | (elf::EM_RISCV, elf::R_RISCV_32) => (Set, 4),
        (elf::EM_RISCV, elf::R_RISCV_ADD16) => (Add, 2),
        (elf::EM_RISCV, elf::R_RISCV_ADD32) => (Add, 4),
        (elf::EM_RISCV, elf::R_RISCV_ADD64) => (Add, 8),
        (elf::EM_RISCV, elf::R_RISCV_SUB16) => (Subtract, 2),
        (elf::EM_RISCV, elf::R_RISCV_SUB32) => (Subtract, 4),
        (elf::EM_RISCV, elf::R_RISCV_SUB64) => (Subtract, 8),
        _ => (Ignore, 0),
    }
}

impl Elf {
    /// As [`debug_section`](Self::debug_section), for a module that lies at [`MODULE_BASE`].
    pub fn relocated_section(&self, name: &str) -> Option<Result<SectionBytes, Miss>> {
        let (index, section) = self.debug_sections(name).next()?;
        Some((self.unpacked(section)).and_then(|bytes| self.relocate(index, bytes)))
    }

    fn relocate(&self, target: usize, bytes: SectionBytes) -> Result<SectionBytes, Miss> {
        let list = (self.sections.iter())
            .find(|list| matches!(list.kind, elf::SHT_RELA | elf::SHT_REL) && list.info == target);
        let Some((list, symbols)) = list.zip(self.table(elf::SHT_SYMTAB)) else {
            return Ok(bytes);
        };
        let (symbols, places) = (self.raw_table(symbols)?, code_layout(self));
        let mut bytes = bytes.to_vec();
        for relocation in self.relocations(list, |_| true) {
            let (change, size) = effect(self.machine, relocation.kind);
            let field = (bytes.get_mut(relocation.address as usize..))
                .and_then(|rest| rest.get_mut(..size));
            let Some((field, symbol)) = field.zip(symbols.get(relocation.symbol)) else {
                return Err(Miss::corrupt(&self.path, "a relocation is out of bounds"));
            };
            let place = symbol.section.and_then(|section| *places.get(section)?);
            let value = (place.map_or(0, |place| place.wrapping_add(MODULE_BASE)))
                .wrapping_add(symbol.value)
                .wrapping_add(relocation.addend);
            patch(field, self.endian, |old| match change {
                Change::Set if list.kind == elf::SHT_RELA => value,
                // Without an addend of its own, a relocation finds it in the field.
                Change::Set | Change::Add => old.wrapping_add(value),
                Change::Subtract => old.wrapping_sub(value),
                Change::Ignore => old,
            });
        }
        Ok(self.own_section(bytes))
    }
}

/// Changes a number of up to 8 bytes.
fn patch(field: &mut [u8], endian: Endianness, change: impl FnOnce(u64) -> u64) {
    let swap = |field: &mut [u8]| {
        if endian == Endianness::Big {
            field.reverse();
        }
    };
    let mut old = [0; 8];
    swap(field);
    old[..field.len()].copy_from_slice(field);
    field.copy_from_slice(&change(u64::from_le_bytes(old)).to_le_bytes()[..field.len()]);
    swap(field);
}
