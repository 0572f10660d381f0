//! Copies of machine code, with what a disassembler must know about them.

use std::ops::Range;
use std::path::PathBuf;

use object::elf;

use crate::{Binary, JitDump};

/// What some code runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// The ELF number of the architecture.
    pub machine: u16,
    /// Whether addresses have 64 bits.
    pub is_64_bit: bool,
    /// Whether data is big-endian.
    pub is_big_endian: bool,
}

impl Processor {
    /// The architecture with this ELF number.
    pub fn new(machine: u16, is_64_bit: bool, is_big_endian: bool) -> Self {
        Self {
            machine,
            is_64_bit,
            is_big_endian,
        }
    }
}

/// A run of machine code, such as one function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Excerpt {
    /// The address of its first byte: the linker's if that is known, else the one at run time.
    pub address: u64,
    /// The code.
    pub bytes: Vec<u8>,
    /// What it runs on.
    pub processor: Processor,
    /// The name of the ELF section that it is in.
    pub section: Option<Vec<u8>>,
    /// An ELF file on this machine that has it at that address.
    pub file: Option<PathBuf>,
}

impl Excerpt {
    /// Code that is in no ELF file.
    pub fn new(address: u64, bytes: &[u8], processor: Processor) -> Self {
        Self {
            address,
            bytes: bytes.into(),
            processor,
            section: None,
            file: None,
        }
    }
}

/// Those of `wanted` that are in `bytes`, which begin at `first`.
fn clipped(bytes: &[u8], first: u64, wanted: Range<u64>) -> Option<&[u8]> {
    let end = wanted.end.checked_sub(first)?.min(bytes.len() as u64);
    let start = wanted.start.checked_sub(first).filter(|it| *it < end)?;
    Some(&bytes[start as usize..end as usize])
}

impl JitDump {
    /// The code at these file offsets within one function, at the address that it first had.
    pub fn excerpt(&self, offsets: Range<u64>) -> Option<Excerpt> {
        let function = self.function_at(offsets.start)?;
        let index = self.symbols().lookup(offsets.start)?.index;
        let placement = self.placements().iter().find(|it| it.function == index)?;
        let is_narrow = [elf::EM_386.0, elf::EM_ARM.0].contains(&self.machine());
        Some(Excerpt::new(
            (placement.address).wrapping_add(offsets.start - function.offset),
            clipped(function.code, function.offset, offsets)?,
            Processor::new(self.machine(), !is_narrow, self.is_big_endian()),
        ))
    }
}

impl Binary {
    /// The code at these offsets of a module that was loaded at `start`, from its file. The
    /// kernel has yet to fill in what it refers to outside its own section.
    pub fn module_excerpt(&self, offsets: Range<u64>, start: u64) -> Option<Excerpt> {
        let file = self.debug.files.first()?;
        let address = start.wrapping_add(offsets.start);
        file.module_code().find_map(|(name, first, bytes)| {
            let bytes = clipped(bytes, first, offsets.clone())?;
            Some(Excerpt {
                section: Some(name.into()),
                ..Excerpt::new(address, bytes, file.processor())
            })
        })
    }
}
