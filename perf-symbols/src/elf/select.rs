//! Which symbols of an ELF table name addresses.

use memchr::memmem;
use object::Endian;
use object::elf;

use super::records::{RawSymbol, RawTable};
use super::{Elf, Section};
use crate::table::{Builder, Entry, Flag, Full};
use crate::{Binding, Miss, SymbolKind};

/// A symbol table whose strings a [`Builder`] knows.
pub(super) struct Source<'a> {
    pub table: RawTable<'a>,
    file: &'a Elf,
    /// The file that ran. It differs from `file` if that is a separate debug file.
    layout: &'a Elf,
    name_base: u32,
}

/// A symbol that was kept, before its address is put in the table's terms.
pub(super) struct Found<'a> {
    pub raw: RawSymbol,
    pub section: &'a Section,
    pub section_index: usize,
}

impl<'a> Source<'a> {
    pub fn new(
        builder: &mut Builder,
        file: &'a Elf,
        section: &Section,
        layout: &'a Elf,
    ) -> Result<Self, Miss> {
        let table = file.raw_table(section)?;
        let strings = table.strings_range.clone();
        let name_base = builder.names.borrow(&file.contents, strings);
        Ok(Self {
            name_base: name_base.ok_or_else(|| Full.miss(&file.path))?,
            table,
            file,
            layout,
        })
    }

    /// Adds each symbol that names an address, at the start that `place` gives it, if any.
    /// Returns whether there were any.
    pub fn add_to(
        &self,
        builder: &mut Builder,
        place: impl Fn(&Found<'a>) -> Option<u64>,
    ) -> Result<bool, Miss> {
        let takes_labels: Vec<bool> = (self.file.sections.iter())
            .map(|section| self.file.section_name(section))
            .map(|name| {
                [b"text", b"data"]
                    .iter()
                    .any(|word| memmem::find(name, *word).is_some())
            })
            .collect();
        let descriptors = self.layout.section_index(".opd");
        let mut any = false;
        for raw in self.table.iter() {
            let Some(kind) = self.kind(&raw) else {
                continue;
            };
            let Some(found) = self.locate(raw, descriptors) else {
                continue;
            };
            if kind == SymbolKind::Label && !takes_labels[found.section_index] {
                continue;
            }
            if let Some(start) = place(&found) {
                let entry = self.entry(&found.raw, start, kind);
                builder.push(entry).map_err(|f| f.miss(&self.file.path))?;
                any = true;
            }
        }
        Ok(any)
    }

    #[inline]
    fn kind(&self, raw: &RawSymbol) -> Option<SymbolKind> {
        let is_hidden = matches!(raw.visibility, elf::STV_HIDDEN | elf::STV_INTERNAL);
        let kind = match raw.kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_NOTYPE if !is_hidden => SymbolKind::Label,
            _ => return None,
        };
        (self.table.is_named(raw) && !self.is_mapping_symbol(raw)).then_some(kind)
    }

    /// Arm and RISC-V mark each switch between code and data with a symbol such as `$x`.
    #[inline]
    fn is_mapping_symbol(&self, raw: &RawSymbol) -> bool {
        let name = self.table.name_onward(raw);
        match self.file.machine {
            elf::EM_ARM | elf::EM_AARCH64 => {
                matches!(name, [b'$', b'a' | b'd' | b't' | b'x', 0 | b'.', ..])
            }
            elf::EM_RISCV => matches!(name, [b'$', b'd' | b'x', ..]),
            _ => false,
        }
    }

    #[inline(always)]
    fn locate(&self, mut raw: RawSymbol, descriptors: Option<usize>) -> Option<Found<'a>> {
        let mut section_index = raw.section?;
        if Some(section_index) == descriptors {
            (raw.value, section_index) = self.follow_descriptor(raw.value, section_index)?;
        }
        let mut section = self.file.sections.get(section_index)?;
        if !section.is_loaded() {
            return None;
        }
        // A debug file has no true offset for a section that it leaves out.
        if section.kind == elf::SHT_NOBITS {
            section = self.layout.sections.get(section_index).unwrap_or(section);
        }
        // Bit 0 marks a Thumb function.
        if self.file.machine == elf::EM_ARM && raw.kind == elf::STT_FUNC {
            raw.value &= !1;
        }
        Some(Found {
            raw,
            section,
            section_index,
        })
    }

    /// On big-endian ppc64 a function's symbol names a record that starts with its address.
    fn follow_descriptor(&self, address: u64, section_index: usize) -> Option<(u64, usize)> {
        let (layout, section) = (self.layout, &self.layout.sections[section_index]);
        let offset = usize::try_from(address.checked_sub(section.address)?).ok()?;
        let word = layout.data(section)?.get(offset..)?.first_chunk()?;
        let target = layout.endian.read_u64(*word);
        let holds_target = |s: &Section| s.is_loaded() && s.addresses().contains(&target);
        Some((target, layout.sections.iter().position(holds_target)?))
    }

    #[inline]
    fn entry(&self, raw: &RawSymbol, start: u64, kind: SymbolKind) -> Entry {
        let binding = match raw.binding {
            elf::STB_LOCAL => Binding::Local,
            elf::STB_GLOBAL => Binding::Global,
            elf::STB_WEAK => Binding::Weak,
            _ => Binding::Other,
        };
        Entry::new(start, raw.size, self.name_base + raw.name, binding, kind)
            .with(Flag::Indirect, raw.kind == elf::STT_GNU_IFUNC)
    }
}
