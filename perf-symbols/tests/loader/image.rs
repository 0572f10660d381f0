//! Small ELF files of either class and byte order.

use object::elf::{self, Machine, SectionType};

/// What is added to a file offset to give its address.
pub const BASE: u64 = 0x40_0000;
pub const TEXT: u64 = 0x1000;

// `st_info`: the binding above the type.
pub const LOCAL: u8 = 0x02;
pub const GLOBAL: u8 = 0x12;
pub const WEAK: u8 = 0x22;
pub const LABEL: u8 = 0x10;
pub const OBJECT: u8 = 0x11;
pub const THREAD_LOCAL: u8 = 0x16;
pub const INDIRECT: u8 = 0x1a;

pub const DATA_FLAGS: u64 = 0b010;
pub const CODE_FLAGS: u64 = 0b110;

/// A name, a file offset, a size and an `st_info`. Offset 0 makes the symbol undefined.
pub type Sym<'a> = (&'a str, u64, u64, u8);

#[derive(Clone, Default)]
struct Section {
    name: String,
    kind: u32,
    flags: u64,
    offset: u64,
    data: Vec<u8>,
    link: usize,
    entry_size: u64,
}

#[derive(Clone)]
pub struct Image {
    machine: Machine,
    wide: bool,
    big: bool,
    /// A module has no segments, and its symbols are relative to their sections.
    module: bool,
    sections: Vec<Section>,
}

impl Image {
    /// A file with a `.text` of 4 KiB at [`TEXT`].
    pub fn new(machine: Machine, wide: bool, big: bool) -> Self {
        let image = Self {
            machine,
            wide,
            big,
            module: false,
            sections: vec![Section::default()],
        };
        image.loaded(".text", CODE_FLAGS, TEXT, vec![0; 0x1000])
    }

    pub fn x86_64() -> Self {
        Self::new(elf::EM_X86_64, true, false)
    }

    pub fn module() -> Self {
        Self {
            module: true,
            ..Self::x86_64()
        }
    }

    pub fn loaded(mut self, name: &str, flags: u64, offset: u64, data: Vec<u8>) -> Self {
        let section = self.add(name, elf::SHT_PROGBITS, data);
        (section.flags, section.offset) = (flags, offset);
        self
    }

    pub fn code(self, name: &str, offset: u64, size: usize) -> Self {
        self.loaded(name, CODE_FLAGS, offset, vec![0; size])
    }

    /// Sets the entry size of the section added last.
    pub fn entry_size(mut self, size: u64) -> Self {
        self.sections.last_mut().unwrap().entry_size = size;
        self
    }

    pub fn extra(mut self, name: &str, data: Vec<u8>) -> Self {
        self.add(name, elf::SHT_PROGBITS, data);
        self
    }

    pub fn id(mut self, byte: u8) -> Self {
        let note = [
            self.pack(&[(4, 4), (4, 20), (4, 3)]),
            b"GNU\0".into(),
            vec![byte; 20],
        ];
        self.add(".note.gnu.build-id", elf::SHT_NOTE, note.concat());
        self
    }

    /// Leaves the code out, as `objcopy --only-keep-debug` does.
    pub fn debug_only(mut self) -> Self {
        for section in self.sections.iter_mut().filter(|s| s.flags != 0) {
            section.kind = elf::SHT_NOBITS.0;
        }
        self
    }

    pub fn symtab(self, symbols: &[Sym<'_>]) -> Self {
        self.table([".symtab", ".strtab"], elf::SHT_SYMTAB, symbols)
    }

    pub fn dynsym(self, symbols: &[Sym<'_>]) -> Self {
        self.table([".dynsym", ".dynstr"], elf::SHT_DYNSYM, symbols)
    }

    /// Adds (address, symbol, type, addend) against the table added last.
    pub fn relocations(mut self, name: &str, entries: &[(u64, u64, u64, u64)]) -> Self {
        let encode = |&(address, symbol, kind, addend)| match self.wide {
            true => self.pack(&[(8, address), (8, symbol << 32 | kind), (8, addend)]),
            false => self.pack(&[(4, address), (4, symbol << 8 | kind)]),
        };
        let data = entries.iter().flat_map(encode).collect();
        let (kind, size) = if self.wide {
            (elf::SHT_RELA, 24)
        } else {
            (elf::SHT_REL, 8)
        };
        let is_table = |s: &Section| [elf::SHT_SYMTAB.0, elf::SHT_DYNSYM.0].contains(&s.kind);
        self.add(name, kind, data).link = self.sections.iter().rposition(is_table).unwrap();
        self.entry_size(size)
    }

    fn table(mut self, names: [&str; 2], kind: SectionType, symbols: &[Sym<'_>]) -> Self {
        let entry_size = if self.wide { 24 } else { 16 };
        let (mut strings, mut data) = (vec![0], vec![0; entry_size]);
        for &(name, offset, size, info) in symbols {
            let holds = |s: &Section| (s.offset..s.offset + s.data.len() as u64).contains(&offset);
            let index = self.sections.iter().position(|s| s.offset != 0 && holds(s));
            let value = match index {
                Some(index) if self.module => offset - self.sections[index].offset,
                _ => BASE + offset,
            };
            let (at, info, index) = (strings.len() as u64, info.into(), index.unwrap_or(0) as u64);
            data.extend(match self.wide {
                true => self.pack(&[
                    (4, at),
                    (1, info),
                    (1, 0),
                    (2, index),
                    (8, value),
                    (8, size),
                ]),
                false => self.pack(&[
                    (4, at),
                    (4, value),
                    (4, size),
                    (1, info),
                    (1, 0),
                    (2, index),
                ]),
            });
            strings.extend(name.bytes().chain([0]));
        }
        self.add(names[1], elf::SHT_STRTAB, strings);
        self.add(names[0], kind, data).link = self.sections.len() - 1;
        self.entry_size(entry_size as u64)
    }

    fn add(&mut self, name: &str, kind: SectionType, data: Vec<u8>) -> &mut Section {
        self.sections.push_mut(Section {
            name: name.into(),
            kind: kind.0,
            data,
            ..Section::default()
        })
    }

    /// Encodes (width, value) pairs.
    fn pack(&self, fields: &[(usize, u64)]) -> Vec<u8> {
        let encode = |&(width, value): &(usize, u64)| match self.big {
            true => value.to_be_bytes()[8 - width..].to_vec(),
            false => value.to_le_bytes()[..width].to_vec(),
        };
        fields.iter().flat_map(encode).collect()
    }

    pub fn build(mut self) -> Vec<u8> {
        let names = self.sections.iter().map(|section| section.name.as_str());
        let names = names.chain([".shstrtab\0"]).collect::<Vec<_>>().join("\0");
        self.add(".shstrtab", elf::SHT_STRTAB, names.into());
        let ends = self.sections.iter().filter(|s| s.offset != 0);
        let loaded_end = ends.map(|s| s.offset + s.data.len() as u64).max().unwrap();
        let (mut file, mut headers, mut name) = (vec![0; loaded_end as usize], Vec::new(), 0);
        for section in &self.sections {
            let mut offset = section.offset as usize;
            if offset == 0 && section.kind != 0 {
                offset = file.len().next_multiple_of(8);
                file.resize(offset + section.data.len(), 0);
            }
            file[offset..][..section.data.len()].copy_from_slice(&section.data);
            headers.extend(self.section_header(section, name, offset as u64));
            name += section.name.len() as u64 + 1;
        }
        file.resize(file.len().next_multiple_of(8), 0);
        let front = [
            self.file_header(file.len() as u64),
            self.segment(loaded_end),
        ]
        .concat();
        file[..front.len()].copy_from_slice(&front);
        [file, headers].concat()
    }

    fn word(&self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    fn section_header(&self, section: &Section, name: u64, offset: u64) -> Vec<u8> {
        let is_placed = section.flags != 0 && !self.module;
        let address = if is_placed { BASE + offset } else { 0 };
        let align = if section.flags != 0 { 16 } else { 4 };
        let words = |values: &[u64]| values.iter().map(|&v| (self.word(), v)).collect::<Vec<_>>();
        let fields = [
            vec![(4, name), (4, section.kind.into())],
            words(&[section.flags, address, offset, section.data.len() as u64]),
            vec![(4, section.link as u64), (4, 0)],
            words(&[align, section.entry_size]),
        ];
        self.pack(&fields.concat())
    }

    fn file_header(&self, sections_at: u64) -> Vec<u8> {
        let [own, segment, section] = if self.wide {
            [64, 56, 64]
        } else {
            [52, 32, 40]
        };
        let kind = if self.module {
            elf::ET_REL
        } else {
            elf::ET_EXEC
        };
        let (word, count) = (self.word(), self.sections.len() as u64);
        let sizes = [
            own,
            segment,
            u64::from(!self.module),
            section,
            count,
            count - 1,
        ];
        let parts = [
            vec![
                0x7f,
                b'E',
                b'L',
                b'F',
                1 + u8::from(self.wide),
                1 + u8::from(self.big),
                1,
            ],
            vec![0; 9],
            self.pack(&[(2, kind.0.into()), (2, self.machine.0.into()), (4, 1)]),
            self.pack(&[(word, 0), (word, own), (word, sections_at), (4, 0)]),
            self.pack(&sizes.map(|value| (2, value))),
        ];
        parts.concat()
    }

    /// One loaded segment, from the start of the file.
    fn segment(&self, size: u64) -> Vec<u8> {
        let place = self.pack(&[0, BASE, BASE, size, size].map(|value| (self.word(), value)));
        let (kind, flags) = (self.pack(&[(4, 1)]), self.pack(&[(4, 5)]));
        let align = self.pack(&[(self.word(), 0x1000)]);
        match self.wide {
            true => [kind, flags, place, align].concat(),
            false => [kind, place, flags, align].concat(),
        }
    }
}
