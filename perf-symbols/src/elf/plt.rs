//! Names for the stubs through which a binary calls into others: `memcpy@plt`.

use object::elf;

use super::records::{RawTable, Relocation};
use super::{Elf, Section};
use crate::Dialect;
use crate::table::{Builder, Entry, Flag, Full, STUB_SUFFIX};

/// The sizes in a table of stubs.
#[derive(Clone, Copy)]
struct Shape {
    header: u64,
    slot: u64,
}

const fn shape(header: u64, slot: u64) -> Shape {
    Shape { header, slot }
}

pub(super) fn add_stubs(builder: &mut Builder, file: &Elf, dialect: Dialect) -> Result<(), Full> {
    let Some(plt) = file.section(".plt").filter(|_| !file.is_debug_only()) else {
        return Ok(());
    };
    let mut stubs = Stubs { builder, file };
    match dialect {
        Dialect::V6_1 => stubs.add_as_6_1(plt),
        _ => stubs.add(plt),
    }
}

struct Stubs<'a> {
    builder: &'a mut Builder,
    file: &'a Elf,
}

impl<'a> Stubs<'a> {
    fn add(&mut self, plt: &'a Section) -> Result<(), Full> {
        // `_init` often has no size, and was stretched over the stubs.
        self.builder.cut_at(plt.offset);
        let (mut relocations, symbols) = self.relocations().unzip();
        let relocations = relocations.get_or_insert_default();
        let count = relocations.len() as u64;
        let shape = self.fitted_shape(plt, count);
        if shape.slot == 0 {
            return Ok(());
        }
        // With indirect branch tracking, calls go through a second table that has no header.
        let second = self.file.section(".plt.sec").filter(|_| self.is_x86());
        let header = second.map_or(shape.header, |_| plt.size);
        let header = Entry::function(plt.offset, header, 0);
        self.builder.push_named(header, b".plt")?;
        if self.is_x86() {
            self.add_got_stubs()?;
            // Relocations for indirect functions come last, wherever their slots are.
            relocations.sort_by_key(|relocation| relocation.address);
        }
        let Some(symbols) = symbols else {
            return Ok(());
        };
        let (section, shape) = match second {
            Some(second) => (second, self::shape(0, self.usual_shape(second).slot)),
            None if count.checked_mul(shape.slot) == Some(plt.size) => {
                self.builder.retract(plt.offset);
                (plt, Shape { header: 0, ..shape })
            }
            None => (plt, shape),
        };
        let is_unusual = shape.header > self.usual_shape(plt).header;
        for (relocation, start) in relocations.iter().zip(slots(section, shape)) {
            // mold names its own stubs, `memcpy$plt`, and perf shows those names.
            if is_unusual && self.is_named(start) {
                continue;
            }
            let name = match target_name(&symbols, relocation) {
                [] => self.indirect_target(relocation),
                name => Some(name.to_vec()),
            };
            self.push(start, shape.slot, &name.unwrap_or_else(|| nameless(start)))?;
        }
        Ok(())
    }

    /// perf 6.1 knows one table of stubs, in the order of the relocations, and no header symbol.
    fn add_as_6_1(&mut self, plt: &Section) -> Result<(), Full> {
        let shape = match self.is_x86() {
            true => shape(plt.entry_size, plt.entry_size),
            false => self.usual_shape(plt),
        };
        let is_dynamic = self.file.table(elf::SHT_DYNSYM).is_some();
        let Some((relocations, symbols)) = self.relocations().filter(|_| is_dynamic) else {
            return Ok(());
        };
        for (relocation, start) in relocations.iter().zip(slots(plt, shape)) {
            self.push(start, shape.slot, target_name(&symbols, relocation))?;
        }
        Ok(())
    }

    /// Stubs for functions whose address is also taken. They jump through the ordinary GOT.
    fn add_got_stubs(&mut self) -> Result<(), Full> {
        let file = self.file;
        let Some((section, code)) =
            (file.section(".plt.got")).and_then(|section| Some((section, file.data(section)?)))
        else {
            return Ok(());
        };
        let targets = self.got_relocations();
        for start in slots(section, shape(0, section.entry_size)) {
            let name = targets.as_ref().and_then(|(relocations, symbols)| {
                // perf takes the file offset for the address, so in a program that is not
                // position-independent these stubs stay nameless.
                let jump = x86_64_jump(code.get((start - section.offset) as usize..)?)?;
                let address = start.wrapping_add(jump);
                let index = relocations.binary_search_by_key(&address, |r| r.address);
                let name = target_name(symbols, &relocations[index.ok()?]);
                (!name.is_empty()).then(|| name.to_vec())
            });
            let name = name.unwrap_or_else(|| nameless(start));
            self.push(start, section.entry_size, &name)?;
        }
        Ok(())
    }

    fn push(&mut self, start: u64, size: u64, target: &[u8]) -> Result<(), Full> {
        let entry = Entry::function(start, size, 0).with(Flag::Stub, true);
        let name = [target, STUB_SUFFIX].concat();
        self.builder.push_named(entry, &name)
    }

    fn relocations(&self) -> Option<(Vec<Relocation>, RawTable<'a>)> {
        let file = self.file;
        let section = file.section(".rela.plt").or(file.section(".rel.plt"))?;
        Some((file.relocations(section, |_| true), self.symbols(section)?))
    }

    fn got_relocations(&self) -> Option<(Vec<Relocation>, RawTable<'a>)> {
        let file = self.file;
        let section = file.section(".rela.dyn");
        let section = section.filter(|_| file.machine == elf::EM_X86_64)?;
        let mut relocations = file.relocations(section, |relocation| relocation.symbol != 0);
        relocations.sort_by_key(|relocation| relocation.address);
        Some((relocations, self.symbols(section)?))
    }

    fn symbols(&self, relocations: &Section) -> Option<RawTable<'a>> {
        let table = self.file.sections.get(relocations.link)?;
        let is_table = matches!(table.kind, elf::SHT_DYNSYM | elf::SHT_SYMTAB);
        self.file.raw_table(table).ok().filter(|_| is_table)
    }

    /// A stub for one of the file's own indirect functions gives only its resolver's address.
    fn indirect_target(&self, relocation: &Relocation) -> Option<Vec<u8>> {
        if self.file.machine != elf::EM_X86_64 || relocation.kind != elf::R_X86_64_IRELATIVE {
            return None;
        }
        let offset = self.file.file_offset(relocation.addend)?;
        let entry = self.builder.settled_before(offset)?;
        let is_resolver = entry.start == offset && entry.has(Flag::Indirect);
        is_resolver.then(|| self.builder.names.get(entry.name).to_vec())
    }

    fn is_named(&self, start: u64) -> bool {
        let entry = self.builder.settled_before(start);
        entry.is_some_and(|entry| entry.start == start)
    }

    fn is_x86(&self) -> bool {
        matches!(self.file.machine, elf::EM_386 | elf::EM_X86_64)
    }

    /// What GNU ld makes by default, which perf assumes.
    fn usual_shape(&self, section: &Section) -> Shape {
        match self.file.machine {
            elf::EM_ARM => shape(20, 12),
            elf::EM_AARCH64 | elf::EM_RISCV | elf::EM_LOONGARCH => shape(32, 16),
            elf::EM_SPARC => shape(48, 12),
            elf::EM_SPARCV9 => shape(128, 32),
            elf::EM_386 | elf::EM_X86_64 => match (section.entry_size, section.align) {
                (16, _) => shape(16, 16),
                (8, _) | (_, 8) => shape(8, 8),
                _ => shape(16, 16),
            },
            _ => shape(section.entry_size, section.entry_size),
        }
    }

    /// The usual shape, unless another that linkers make is the one that fills the section.
    fn fitted_shape(&self, plt: &Section, count: u64) -> Shape {
        const MOLD_X86_64: Shape = shape(32, 16);
        const LLD_AND_MOLD_ARM: Shape = shape(32, 16);
        const LONG_ARM: Shape = shape(20, 16);
        const PROTECTED_AARCH64: Shape = shape(32, 24);
        let others: &[Shape] = match self.file.machine {
            elf::EM_X86_64 => &[MOLD_X86_64],
            elf::EM_ARM => &[LLD_AND_MOLD_ARM, LONG_ARM],
            elf::EM_AARCH64 => &[PROTECTED_AARCH64],
            _ => &[],
        };
        let fits = |shape: &Shape| {
            let slots = plt.size.checked_sub(shape.header);
            count > 0 && slots.is_some() && slots == count.checked_mul(shape.slot)
        };
        let usual = self.usual_shape(plt);
        let mut shapes = [usual].into_iter().chain(others.iter().copied());
        shapes.find(fits).unwrap_or(usual)
    }
}

/// The file offset of each slot. Relocations can outnumber them: those for TLS have none.
fn slots(section: &Section, shape: Shape) -> impl Iterator<Item = u64> {
    let first = section.offset.saturating_add(shape.header);
    let room = section
        .offset
        .saturating_add(section.size)
        .saturating_sub(first);
    (0..room.checked_div(shape.slot).unwrap_or(0)).map(move |index| first + index * shape.slot)
}

fn target_name<'a>(symbols: &RawTable<'a>, relocation: &Relocation) -> &'a [u8] {
    let symbol = symbols.get(relocation.symbol);
    symbol.map_or(&[], |symbol| symbols.name(&symbol))
}

fn nameless(start: u64) -> Vec<u8> {
    format!("offset_{start:#x}").into_bytes()
}

/// How far from its own start the pointer lies through which `stub` jumps.
fn x86_64_jump(stub: &[u8]) -> Option<u64> {
    const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
    const BND_PREFIX: &[u8] = b"\xf2";
    const JMP_RIP_RELATIVE: &[u8] = b"\xff\x25";
    let rest = stub.strip_prefix(ENDBR64).unwrap_or(stub);
    let rest = rest.strip_prefix(BND_PREFIX).unwrap_or(rest);
    let (distance, rest) = rest.strip_prefix(JMP_RIP_RELATIVE)?.split_first_chunk()?;
    let length = (stub.len() - rest.len()) as u64;
    Some(length.wrapping_add_signed(i32::from_le_bytes(*distance).into()))
}
