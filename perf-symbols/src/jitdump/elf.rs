//! One function as a shared object, for tools that read the output of `perf inject --jit`.

use std::io;

use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Sections, Writer as _,
};
use gimli::{Encoding, Endianity, Format, LineEncoding};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use sha2::{Digest, Sha256};

use super::{JitFunction, JitLine};
use crate::BuildId;

/// As many bytes as a recording has room for.
const ID_SIZE: usize = 20;
const NOTE_OWNER: &[u8] = b"GNU\0";

struct Section {
    name: &'static str,
    header: SectionHeader,
    bytes: Vec<u8>,
}

impl Section {
    fn new(name: &'static str, bytes: &[u8], align: u64, flags: elf::SectionFlags) -> Self {
        let header = SectionHeader {
            sh_type: elf::SHT_PROGBITS,
            sh_flags: flags,
            sh_size: bytes.len() as u64,
            sh_addralign: align,
            ..SectionHeader::default()
        };
        let bytes = bytes.into();
        Self {
            name,
            header,
            bytes,
        }
    }
}

impl JitFunction<'_> {
    /// The offset and address of the code in the file that [`to_elf`](Self::to_elf) makes.
    pub const ELF_CODE_OFFSET: u64 = 0x80;

    /// An ELF file with the function's symbol, code, unwind data and lines, and its build id.
    pub fn to_elf(&self) -> io::Result<(Vec<u8>, BuildId)> {
        let code_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        let mut sections = vec![Section::new(".text", self.code, 16, code_flags)];
        if let Some(unwinding) = &self.parts.unwinding {
            let [frames, header] =
                [&unwinding.frames, &unwinding.header].map(|it| &self.dump.contents[it.clone()]);
            // The three refer to each other by distance, so no other padding may come between.
            sections.push(Section::new(".eh_frame", frames, 8, elf::SHF_ALLOC));
            sections.push(Section::new(".eh_frame_hdr", header, 1, elf::SHF_ALLOC));
        }
        sections.extend(self.debug_sections().map_err(io::Error::other)?);

        let mut digest = Sha256::new();
        for part in sections.iter().map(|it| &it.bytes[..]).chain([self.name]) {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        let id = &digest.finalize()[..ID_SIZE];
        sections.push(self.note(id));
        let file = self.lay_out(&mut sections).map_err(io::Error::other)?;
        Ok((file, BuildId::new(id).ok_or(io::ErrorKind::InvalidData)?))
    }

    fn is_64_bit(&self) -> bool {
        !matches!(elf::Machine(self.dump.machine()), elf::EM_386 | elf::EM_ARM)
    }

    fn note(&self, id: &[u8]) -> Section {
        let words = [
            NOTE_OWNER.len() as u32,
            id.len() as u32,
            elf::NT_GNU_BUILD_ID.0,
        ];
        let encoded = words.map(|word| {
            let mut bytes = [0; 4];
            self.dump.header.endian.write_u32(&mut bytes, word);
            bytes
        });
        let bytes = [encoded.as_flattened(), NOTE_OWNER, id].concat();
        let mut section = Section::new(".note.gnu.build-id", &bytes, 4, Default::default());
        section.header.sh_type = elf::SHT_NOTE;
        section
    }

    fn debug_sections(&self) -> gimli::write::Result<Vec<Section>> {
        let mut lines = self.lines();
        lines.retain(|line| !line.file.is_empty());
        let Some(first) = lines.first() else {
            return Ok(Vec::new());
        };
        let encoding = Encoding {
            format: Format::Dwarf32,
            version: 4,
            address_size: if self.is_64_bit() { 8 } else { 4 },
        };
        let mut dwarf = DwarfUnit::new(encoding);
        dwarf.unit.line_program = self.line_program(&lines, encoding);
        let unit = dwarf.unit.root();
        let function = dwarf.unit.add(unit, gimli::DW_TAG_subprogram);
        for (entry, name) in [(unit, first.file), (function, self.name)] {
            let (entry, start) = (
                dwarf.unit.get_mut(entry),
                Address::Constant(Self::ELF_CODE_OFFSET),
            );
            entry.set(gimli::DW_AT_name, AttributeValue::String(name.into()));
            entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start));
            entry.set(
                gimli::DW_AT_high_pc,
                AttributeValue::Udata(self.code.len() as u64),
            );
        }
        let mut written = Sections::new(EndianVec::new(self.dump.header.endian));
        dwarf.write(&mut written)?;
        let mut sections = Vec::new();
        written.for_each(|id, bytes| {
            sections.push(Section::new(
                id.name(),
                bytes.slice(),
                1,
                Default::default(),
            ));
            gimli::write::Result::Ok(())
        })?;
        sections.retain(|section| !section.bytes.is_empty());
        sections.push(self.address_ranges(encoding.address_size)?);
        Ok(sections)
    }

    /// elfutils finds a unit only through this section.
    fn address_ranges(&self, address_size: u8) -> gimli::write::Result<Section> {
        const VERSION: u16 = 2;
        const HEADER_SIZE: u32 = 16;
        let mut out = EndianVec::new(self.dump.header.endian);
        out.write_u32(HEADER_SIZE - 4 + 4 * u32::from(address_size))?;
        out.write_u16(VERSION)?;
        // The unit's offset, the sizes of an address and a segment, and padding.
        out.write(&[0, 0, 0, 0, address_size, 0, 0, 0, 0, 0])?;
        for value in [Self::ELF_CODE_OFFSET, self.code.len() as u64, 0, 0] {
            out.write_udata(value, address_size)?;
        }
        Ok(Section::new(
            ".debug_aranges",
            out.slice(),
            1,
            Default::default(),
        ))
    }

    fn line_program(&self, lines: &[JitLine<'_>], encoding: Encoding) -> LineProgram {
        let text = |bytes: &[u8]| LineString::String(bytes.into());
        let (steps, main_file) = (LineEncoding::default(), text(lines[0].file));
        let mut program = LineProgram::new(encoding, steps, text(b""), None, main_file, None);
        program.begin_sequence(Some(Address::Constant(Self::ELF_CODE_OFFSET)));
        for line in lines {
            let file = program.add_file(text(line.file), program.default_directory(), None);
            let row = program.row();
            (row.address_offset, row.file, row.line) = (line.offset, file, line.line.into());
            program.generate_row();
        }
        program.end_sequence(self.code.len() as u64);
        program
    }

    /// The code is the first of `sections`.
    fn lay_out(&self, sections: &mut [Section]) -> object::write::Result<Vec<u8>> {
        let endian = match self.dump.is_big_endian() {
            true => Endianness::Big,
            false => Endianness::Little,
        };
        let mut file = Vec::new();
        let mut writer = Writer::new(endian, self.is_64_bit(), &mut file);
        writer.reserve_file_header();
        writer.reserve_program_headers(1);
        writer.reserve_until(Self::ELF_CODE_OFFSET);
        let reserve = |section: &mut Section| {
            let header = &mut section.header;
            header.sh_offset = writer.reserve(header.sh_size, header.sh_addralign);
            if header.sh_flags.contains(elf::SHF_ALLOC) {
                header.sh_addr = header.sh_offset;
            }
            let name = writer.add_section_name(section.name.as_bytes());
            (writer.reserve_section_index(), name)
        };
        let (indices, names): (Vec<_>, Vec<_>) = sections.iter_mut().map(reserve).unzip();
        let symbol_name = writer.add_string(self.name);
        writer.reserve_symbol_index(Some(indices[0]));
        writer.reserve_symtab_section_index();
        writer.reserve_strtab_section_index();
        writer.reserve_shstrtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab()?;
        writer.reserve_shstrtab()?;
        writer.reserve_section_headers();

        writer.write_file_header(&FileHeader {
            e_type: elf::ET_DYN,
            e_machine: elf::Machine(self.dump.machine()),
            e_entry: Self::ELF_CODE_OFFSET,
            ..FileHeader::default()
        })?;
        writer.write_align_program_headers();
        writer.write_program_header(&segment(sections));
        for section in &*sections {
            writer.pad_until(section.header.sh_offset);
            writer.write(&section.bytes);
        }
        writer.write_null_symbol();
        writer.write_symbol(&Sym {
            section: Some(indices[0].0),
            st_name: writer.string_offset(Some(symbol_name)),
            st_info: elf::SymbolInfo::new(elf::STB_LOCAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: Default::default(),
            st_value: Self::ELF_CODE_OFFSET,
            st_size: self.code.len() as u64,
        });
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
        for (section, name) in sections.iter_mut().zip(names) {
            section.header.sh_name = writer.section_name_offset(Some(name));
            writer.write_section_header(&section.header);
        }
        writer.write_symtab_section_header(writer.symbol_count());
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        Ok(file)
    }
}

/// One segment for all the sections that have addresses.
fn segment(sections: &[Section]) -> ProgramHeader {
    let start = JitFunction::ELF_CODE_OFFSET;
    let loaded = sections.iter().filter(|it| it.header.sh_addr != 0);
    let end = loaded.map(|it| it.header.sh_addr + it.header.sh_size).max();
    let size = end.unwrap_or(start) - start;
    ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset: start,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: size,
        p_memsz: size,
        p_align: 8,
    }
}
