//! Symbols and relocations, read in place.

use std::ops::Range;

use object::elf::{self, Sym32, Sym64};
use object::read::elf::{FileHeader, Rel, Rela, Sym};
use object::{Endianness, Pod, U32};

use super::{Elf, Elf32, Elf64, Section};
use crate::Miss;
use crate::table::until_zero;

pub(super) struct RawSymbol {
    /// An offset in the table's strings.
    pub name: u32,
    pub value: u64,
    pub size: u64,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub visibility: elf::SymbolVisibility,
    /// `None` if the symbol is undefined, absolute or common.
    pub section: Option<usize>,
}

pub(super) struct Relocation {
    /// The address that is patched.
    pub address: u64,
    pub symbol: usize,
    pub kind: elf::RelocationType,
    pub addend: u64,
}

/// A symbol table as the file has it.
pub(super) struct RawTable<'a> {
    symbols: Symbols<'a>,
    /// Section numbers too large for the symbols themselves.
    wide_sections: &'a [U32<Endianness>],
    endian: Endianness,
    strings: &'a [u8],
    /// Where `strings` is in the file.
    pub strings_range: Range<usize>,
}

enum Symbols<'a> {
    Narrow(&'a [Sym32<Endianness>]),
    Wide(&'a [Sym64<Endianness>]),
}

impl<'a> RawTable<'a> {
    pub fn len(&self) -> usize {
        match self.symbols {
            Symbols::Narrow(symbols) => symbols.len(),
            Symbols::Wide(symbols) => symbols.len(),
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<RawSymbol> {
        match self.symbols {
            Symbols::Narrow(symbols) => Some(self.decode(symbols.get(index)?, index)),
            Symbols::Wide(symbols) => Some(self.decode(symbols.get(index)?, index)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = RawSymbol> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Whether the symbol has a name, which is known without reading it.
    #[inline]
    pub fn is_named(&self, symbol: &RawSymbol) -> bool {
        (1..self.strings.len()).contains(&(symbol.name as usize))
    }

    /// The strings from the symbol's name on: enough to test a prefix without finding its end.
    #[inline]
    pub fn name_onward(&self, symbol: &RawSymbol) -> &'a [u8] {
        self.strings.get(symbol.name as usize..).unwrap_or_default()
    }

    pub fn name(&self, symbol: &RawSymbol) -> &'a [u8] {
        until_zero(self.name_onward(symbol))
    }

    #[inline]
    fn decode(&self, symbol: &impl Sym<Endian = Endianness>, index: usize) -> RawSymbol {
        let endian = self.endian;
        let section = match symbol.st_shndx(endian) {
            elf::SHN_XINDEX => self.wide_sections.get(index).map(|n| n.get(endian)),
            number => (1..elf::SHN_LORESERVE)
                .contains(&number.0)
                .then_some(number.0.into()),
        };
        RawSymbol {
            name: symbol.st_name(endian),
            value: symbol.st_value(endian).into(),
            size: symbol.st_size(endian).into(),
            kind: symbol.st_type(),
            binding: symbol.st_bind(),
            visibility: symbol.st_visibility(),
            section: section.map(|number| number as usize),
        }
    }
}

impl Elf {
    pub(super) fn raw_table(&self, section: &Section) -> Result<RawTable<'_>, Miss> {
        let outside = |what| Miss::corrupt(&self.path, format!("{what} lies outside the file"));
        let data = self
            .data(section)
            .ok_or_else(|| outside("a symbol table"))?;
        let strings_range = (self.sections.get(section.link))
            .and_then(|strings| self.range(strings))
            .ok_or_else(|| outside("a string table"))?;
        let wide_sections = self.table(elf::SHT_SYMTAB_SHNDX).and_then(|s| self.data(s));
        Ok(RawTable {
            symbols: match self.is_64 {
                true => Symbols::Wide(array(data)),
                false => Symbols::Narrow(array(data)),
            },
            wide_sections: array(wide_sections.unwrap_or_default()),
            endian: self.endian,
            strings: &self.contents[strings_range.clone()],
            strings_range,
        })
    }

    /// The relocations in `section` that pass `keep`, in the file's order.
    pub(super) fn relocations(
        &self,
        section: &Section,
        keep: impl Fn(&Relocation) -> bool,
    ) -> Vec<Relocation> {
        match self.is_64 {
            true => self.relocations_of_class::<Elf64>(section, keep),
            false => self.relocations_of_class::<Elf32>(section, keep),
        }
    }

    fn relocations_of_class<H: FileHeader<Endian = Endianness>>(
        &self,
        section: &Section,
        keep: impl Fn(&Relocation) -> bool,
    ) -> Vec<Relocation> {
        let (data, endian) = (self.data(section).unwrap_or_default(), self.endian);
        let is_mips64el =
            self.is_64 && self.machine == elf::EM_MIPS && endian == Endianness::Little;
        let with_addend = |entry: &H::Rela| Relocation {
            address: entry.r_offset(endian).into(),
            symbol: entry.r_sym(endian, is_mips64el) as usize,
            kind: entry.r_type(endian, is_mips64el),
            addend: entry.r_addend(endian).into() as u64,
        };
        let plain = |entry: &H::Rel| Relocation {
            address: entry.r_offset(endian).into(),
            symbol: entry.r_sym(endian) as usize,
            kind: entry.r_type(endian),
            addend: 0,
        };
        match section.kind {
            elf::SHT_RELA => array(data).iter().map(with_addend).filter(keep).collect(),
            elf::SHT_REL => array(data).iter().map(plain).filter(keep).collect(),
            _ => Vec::new(),
        }
    }
}

/// The whole records in `data`.
fn array<T: Pod>(data: &[u8]) -> &[T] {
    let count = data.len() / size_of::<T>();
    object::slice_from_bytes(data, count).map_or(&[], |(records, _)| records)
}
