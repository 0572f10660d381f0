//! A file's code and unwind information, by the addresses that they are loaded at.

use std::ops::Range;
use std::sync::Arc;

use object::elf::{self, ProgramType};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endian, Endianness};

use super::{Elf, Elf32, Elf64, SectionBytes};
use crate::unwind::Architecture;

pub(crate) struct Loaded {
    pub file: Elf,
    entry: u64,
    eh_frame_header: Option<Range<u64>>,
    exception_index: Option<Range<u64>>,
    stubs: Vec<Range<u64>>,
}

impl Loaded {
    pub fn new(file: Elf) -> Self {
        let is_stubs = |name: &[u8]| name.starts_with(b".plt") || name == b".iplt";
        let sections = file.sections.iter().filter(|section| section.is_code());
        let stubs = sections.filter(|section| is_stubs(file.section_name(section)));
        let mut loaded = Self {
            stubs: stubs.map(|section| section.addresses()).collect(),
            file,
            entry: 0,
            eh_frame_header: None,
            exception_index: None,
        };
        match loaded.file.is_64 {
            true => loaded.read_headers::<Elf64>(),
            false => loaded.read_headers::<Elf32>(),
        };
        loaded
    }

    fn read_headers<H: FileHeader<Endian = Endianness>>(&mut self) -> Option<()> {
        let (data, endian) = (&**self.file.contents, self.file.endian);
        let header = H::parse(data).ok()?;
        let segments = header.program_headers(endian, data).ok()?;
        let find = |kind: ProgramType| {
            let segment = segments.iter().find(|it| it.p_type(endian) == kind)?;
            let start: u64 = segment.p_vaddr(endian).into();
            Some(start..start.checked_add(segment.p_filesz(endian).into())?)
        };
        self.entry = header.e_entry(endian).into();
        self.eh_frame_header = find(elf::PT_GNU_EH_FRAME);
        self.exception_index = find(elf::PT_ARM_EXIDX).filter(|_| self.file.machine == elf::EM_ARM);
        Some(())
    }

    pub fn architecture(&self) -> Option<Architecture> {
        Some(match (self.file.machine, self.file.is_64) {
            (elf::EM_X86_64, _) => Architecture::X86_64,
            (elf::EM_386, _) => Architecture::I386,
            (elf::EM_AARCH64, _) => Architecture::Aarch64,
            (elf::EM_ARM, _) => Architecture::Arm,
            (elf::EM_RISCV, true) => Architecture::Riscv64,
            (elf::EM_PPC64, _) => Architecture::Ppc64,
            (elf::EM_S390, true) => Architecture::S390x,
            _ => return None,
        })
    }

    pub fn address_size(&self) -> u8 {
        if self.file.is_64 { 8 } else { 4 }
    }

    /// The first instruction of a program, without Arm's bit for Thumb code.
    pub fn entry(&self) -> Option<u64> {
        (self.entry != 0).then_some(self.entry & !1)
    }

    pub fn is_stub(&self, address: u64) -> bool {
        self.stubs.iter().any(|stubs| stubs.contains(&address))
    }

    pub fn exception_index(&self) -> Option<Range<u64>> {
        self.exception_index.clone()
    }

    /// The address and bytes of `.eh_frame`.
    pub fn eh_frame(&self) -> Option<(u64, SectionBytes)> {
        let section = self.file.section(".eh_frame")?;
        Some((section.address, self.part(self.file.range(section)?)))
    }

    /// The address of `.eh_frame_hdr`, and the bytes from there on.
    pub fn eh_frame_header(&self) -> Option<(u64, SectionBytes)> {
        let start = self.eh_frame_header.as_ref()?.start;
        Some((start, self.bytes_from(start)?))
    }

    /// The bytes from an address to the end of its segment.
    pub fn bytes_from(&self, address: u64) -> Option<SectionBytes> {
        self.rest_of_segment(address).map(|range| self.part(range))
    }

    pub fn word(&self, address: u64) -> Option<u32> {
        let bytes = self.file.contents[self.rest_of_segment(address)?].first_chunk()?;
        Some(self.file.endian.read_u32(*bytes))
    }

    pub fn virtual_address(&self, offset: u64) -> Option<u64> {
        let mut segments = self.file.segments.iter();
        let in_section = |(addresses, start): (Range<u64>, u64)| {
            let address = addresses.start.checked_add(offset.checked_sub(start)?)?;
            addresses.contains(&address).then_some(address)
        };
        // The files that older versions of `perf inject --jit` wrote have no segments.
        (segments.find_map(|segment| segment.address_of(offset)))
            .or_else(|| self.file.code_sections().find_map(in_section))
    }

    /// The bytes of the file before an offset, and those from it on.
    pub fn code_around(&self, offset: u64) -> (&[u8], &[u8]) {
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        (self.file.contents.split_at_checked(offset)).unwrap_or_default()
    }

    fn rest_of_segment(&self, address: u64) -> Option<Range<usize>> {
        self.file.segments.iter().find_map(|segment| {
            let within = address.checked_sub(segment.address)?;
            let end = segment.offset.saturating_add(segment.file_size);
            let end = end.min(self.file.contents.len() as u64);
            let start = segment.offset.saturating_add(within);
            (start < end).then_some(start as usize..end as usize)
        })
    }

    fn part(&self, range: Range<usize>) -> SectionBytes {
        self.file
            .whole(Arc::clone(&self.file.contents))
            .range(range)
    }
}
