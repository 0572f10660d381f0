//! ELF files of either class and byte order, and the tables made from them.

mod code;
mod debug;
mod kernel;
mod loaded;
mod plt;
mod program;
mod records;
mod relocate;
mod select;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

pub(crate) use debug::{SectionBytes, owned_section};
pub(crate) use kernel::{module_table, vmlinux_table};
pub(crate) use loaded::Loaded;
pub(crate) use program::program_table;
pub(crate) use relocate::MODULE_BASE;

use crate::binary::Segment;
use crate::contents::Contents;
use crate::table::until_zero;
use crate::{BuildId, Miss};

type Elf32 = FileHeader32<Endianness>;
type Elf64 = FileHeader64<Endianness>;

/// A file with its headers read into one form.
#[derive(Clone)]
pub(crate) struct Elf {
    pub path: PathBuf,
    pub build_id: Option<BuildId>,
    pub segments: Vec<Segment>,
    pub contents: Arc<Contents>,
    is_64: bool,
    endian: Endianness,
    machine: elf::Machine,
    sections: Vec<Section>,
    section_names: Range<usize>,
}

#[derive(Clone)]
struct Section {
    name: u32,
    kind: elf::SectionType,
    flags: elf::SectionFlags,
    address: u64,
    offset: u64,
    size: u64,
    link: usize,
    info: usize,
    align: u64,
    entry_size: u64,
}

impl Section {
    #[inline]
    fn is_loaded(&self) -> bool {
        self.flags.0 & elf::SHF_ALLOC.0 != 0
    }

    fn is_code(&self) -> bool {
        self.is_loaded() && self.flags.0 & elf::SHF_EXECINSTR.0 != 0
    }

    fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl Elf {
    pub fn open(path: &Path) -> Result<Self, Miss> {
        Self::parse(Contents::open(path)?, path)
    }

    /// Reads a module, unpacking it if it is compressed. Any other compressed file that a process
    /// maps is its data, and not worth unpacking.
    pub fn parse_module(contents: Contents, path: &Path) -> Result<Self, Miss> {
        Self::parse(Contents::unpack(&contents, path)?.unwrap_or(contents), path)
    }

    pub fn parse(contents: Contents, path: &Path) -> Result<Self, Miss> {
        const CLASS_OFFSET: usize = 4;
        if !contents.starts_with(&elf::ELFMAG) {
            return Err(Miss::OtherFormat { path: path.into() });
        }
        let parsed = if contents.get(CLASS_OFFSET) == Some(&elf::ELFCLASS64.0) {
            Self::parse_class::<Elf64>(contents, path)
        } else {
            Self::parse_class::<Elf32>(contents, path)
        };
        parsed.map_err(|error| Miss::corrupt(path, error))
    }

    fn parse_class<H>(contents: Contents, path: &Path) -> object::Result<Self>
    where
        H: FileHeader<Endian = Endianness>,
    {
        let data = &*contents;
        let header = H::parse(data)?;
        let endian = header.endian()?;
        let sections = header.section_headers(endian, data)?.iter();
        let segments = header.program_headers(endian, data)?.iter();
        let loads = segments.filter(|segment| segment.p_type(endian) == elf::PT_LOAD);
        let names_index = header.section_strings_index(endian, data);
        let mut file = Self {
            path: path.into(),
            build_id: perf_buildid::from_elf(data),
            is_64: header.is_type_64(),
            endian,
            machine: header.e_machine(endian),
            sections: sections.map(|header| section(header, endian)).collect(),
            segments: loads.map(|header| segment(header, endian)).collect(),
            section_names: 0..0,
            contents: Arc::new(contents),
        };
        let names = names_index.ok().and_then(|i| file.sections.get(i.0));
        file.section_names = names.and_then(|s| file.range(s)).unwrap_or_default();
        if file.is_debug_only() {
            restore_offsets(&mut file.segments);
        }
        Ok(file)
    }

    /// Refuses the file unless it has the `expected` id, if one is expected.
    pub fn verified(self, expected: Option<&BuildId>) -> Result<Self, Miss> {
        match (expected, &self.build_id) {
            (None, _) => Ok(self),
            (Some(expected), Some(found)) if expected.matches(found) => Ok(self),
            (Some(expected), _) => Err(Miss::DifferentBuildId {
                path: self.path,
                expected: expected.clone(),
                found: self.build_id,
            }),
        }
    }

    pub fn has_full_table(&self) -> bool {
        self.table(elf::SHT_SYMTAB).is_some()
    }

    /// Whether this is a separate debug file, whose code was left behind.
    pub fn is_debug_only(&self) -> bool {
        let mut code = self.sections.iter().filter(|s| s.is_code()).peekable();
        code.peek().is_some() && code.all(|section| section.kind == elf::SHT_NOBITS)
    }

    /// The name and CRC-32 of the separate debug file.
    pub fn debug_link(&self) -> Option<(&[u8], u32)> {
        use object::Endian;
        let data = self.data(self.section(".gnu_debuglink")?)?;
        let name = until_zero(data);
        let crc = data.get((name.len() + 1).next_multiple_of(4)..)?;
        Some((name, self.endian.read_u32(*crc.first_chunk()?)))
    }

    /// The small ELF file of symbols that Fedora and Android pack into stripped binaries.
    pub fn mini_debug_info(&self) -> Option<Self> {
        let packed = self.data(self.section(".gnu_debugdata")?)?;
        Self::parse(Contents::unpack(packed, &self.path).ok()??, &self.path).ok()
    }

    fn table(&self, kind: elf::SectionType) -> Option<&Section> {
        self.sections.iter().find(|section| section.kind == kind)
    }

    fn section(&self, name: &str) -> Option<&Section> {
        self.section_index(name).map(|index| &self.sections[index])
    }

    fn section_index(&self, name: &str) -> Option<usize> {
        let is_wanted = |section| self.section_name(section) == name.as_bytes();
        self.sections.iter().position(is_wanted)
    }

    /// The start of a section's name, which is all that any test of it needs.
    fn section_name(&self, section: &Section) -> &[u8] {
        const ENOUGH: usize = 256;
        let names = &self.contents[self.section_names.clone()];
        let rest = names.get(section.name as usize..).unwrap_or_default();
        until_zero(&rest[..rest.len().min(ENOUGH)])
    }

    /// Where a section's bytes are, if they are all in the file.
    fn range(&self, section: &Section) -> Option<Range<usize>> {
        let start = usize::try_from(section.offset).ok()?;
        let end = start.checked_add(usize::try_from(section.size).ok()?)?;
        (section.kind != elf::SHT_NOBITS && end <= self.contents.len()).then_some(start..end)
    }

    fn data(&self, section: &Section) -> Option<&[u8]> {
        self.range(section).map(|range| &self.contents[range])
    }

    #[inline]
    fn file_offset(&self, address: u64) -> Option<u64> {
        // Real files have a handful; the bound keeps a damaged one from costing each symbol more.
        const MAX_SEGMENTS: usize = 1024;
        self.segments.iter().take(MAX_SEGMENTS).find_map(|segment| {
            let within = address.checked_sub(segment.address)?;
            let size = segment.memory_size.max(segment.file_size);
            (within < size).then(|| segment.offset.wrapping_add(within))
        })
    }
}

fn section<S: SectionHeader>(header: &S, endian: S::Endian) -> Section {
    Section {
        name: header.sh_name(endian),
        kind: header.sh_type(endian),
        flags: header.sh_flags(endian),
        address: header.sh_addr(endian).into(),
        offset: header.sh_offset(endian).into(),
        size: header.sh_size(endian).into(),
        link: header.sh_link(endian) as usize,
        info: header.sh_info(endian) as usize,
        align: header.sh_addralign(endian).into(),
        entry_size: header.sh_entsize(endian).into(),
    }
}

fn segment<P: ProgramHeader>(header: &P, endian: P::Endian) -> Segment {
    Segment {
        address: header.p_vaddr(endian).into(),
        offset: header.p_offset(endian).into(),
        file_size: header.p_filesz(endian).into(),
        memory_size: header.p_memsz(endian).into(),
        align: header.p_align(endian).into(),
    }
}

/// The segments of a debug file keep their addresses but not their offsets. Linkers put each at
/// the first free offset that is congruent to its address, so the offsets can be worked out.
fn restore_offsets(segments: &mut [Segment]) {
    let mut free = 0u64;
    for segment in segments {
        let padding = segment.address.wrapping_sub(free) % segment.align.max(1);
        segment.offset = free.wrapping_add(padding);
        segment.file_size = segment.memory_size;
        free = segment.offset.wrapping_add(segment.memory_size);
    }
}
