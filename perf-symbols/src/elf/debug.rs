//! The sections of debug information, unpacked.

use std::io::{self, Read};
use std::ops::{Deref, Range};
use std::sync::Arc;

use gimli::{EndianReader, RunTimeEndian};
use object::elf::{self, CompressionType};
use object::read::elf::{CompressionHeader, FileHeader};
use object::{Endian, Endianness};

use super::{Elf, Elf32, Elf64, Section};
use crate::contents::{BOMB_LIMIT, Contents, plausible_size};
use crate::table::until_zero;
use crate::{BuildId, Miss};

/// The bytes of one section. They keep their file mapped, and are cheap to clone.
pub(crate) type SectionBytes = EndianReader<RunTimeEndian, Shared>;

/// More than 32-bit offsets, which compilers use unless told otherwise, can reach.
const MAX_UNPACKED: u64 = 8 << 30;
/// A `.zdebug` section begins with this, and its size in 8 big-endian bytes.
const OLD_MAGIC: &[u8] = b"ZLIB";

#[derive(Clone)]
pub(crate) struct Shared(Arc<Contents>);

impl Deref for Shared {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

// SAFETY: the bytes are in a mapping or a vector that an `Arc` owns and nothing can change, so
// they stay where they are when this is moved.
unsafe impl gimli::StableDeref for Shared {}
// SAFETY: a clone shares that `Arc`.
unsafe impl gimli::CloneStableDeref for Shared {}

/// A compressed section's method, its size when unpacked, and its stream.
type Packed<'a> = (CompressionType, u64, &'a [u8]);

impl Elf {
    /// Whether there is a section such as `.debug_info`, compressed or not.
    pub fn has_debug_section(&self, name: &str) -> bool {
        self.debug_sections(name).next().is_some()
    }

    /// The bytes of a section such as `.debug_info`. Only a compressed one is copied.
    pub fn debug_section(&self, name: &str) -> Option<Result<SectionBytes, Miss>> {
        let (_, section) = self.debug_sections(name).next()?;
        Some(self.unpacked(section))
    }

    /// The bytes that the file has for such a section, if it is compressed.
    pub fn packed_section(&self, name: &str) -> Option<&[u8]> {
        let (_, section) = self.debug_sections(name).next()?;
        let is_packed = section.flags.0 & elf::SHF_COMPRESSED.0 != 0
            || self.section_name(section).starts_with(b".z");
        Some(&self.contents[self.range(section).filter(|_| is_packed)?])
    }

    /// The sections of that name that hold anything, with their indices.
    pub(super) fn debug_sections(&self, name: &str) -> impl Iterator<Item = (usize, &Section)> {
        let stem = name.strip_prefix('.').map(str::as_bytes);
        self.sections
            .iter()
            .enumerate()
            .filter(move |(_, section)| {
                let own = self.section_name(section);
                section.kind != elf::SHT_NOBITS
                    && section.size > 0
                    && own.strip_prefix(b".z").or(own.strip_prefix(b".")) == stem
            })
    }

    /// Every section of that name. A `.dwo` file may have one for each of its type units.
    pub fn debug_parts(&self, name: &str) -> impl Iterator<Item = Result<SectionBytes, Miss>> {
        (self.debug_sections(name)).map(|(_, section)| self.unpacked(section))
    }

    /// Bytes that take the place of a section.
    pub fn own_section(&self, bytes: Vec<u8>) -> SectionBytes {
        self.whole(Arc::new(Contents::Owned(bytes)))
    }

    /// All of some bytes, in the order of this file.
    pub fn whole(&self, contents: Arc<Contents>) -> SectionBytes {
        let endian = match self.endian {
            Endianness::Little => RunTimeEndian::Little,
            Endianness::Big => RunTimeEndian::Big,
        };
        EndianReader::new(Shared(contents), endian)
    }

    pub(super) fn unpacked(&self, section: &Section) -> Result<SectionBytes, Miss> {
        let name = self.section_name(section);
        let corrupt = |cause: &dyn std::fmt::Display| {
            Miss::corrupt(&self.path, format!("{}: {cause}", name.escape_ascii()))
        };
        let range = (self.range(section)).ok_or_else(|| corrupt(&"lies outside the file"))?;
        let data = &self.contents[range.clone()];
        let packed = match section.flags.0 & elf::SHF_COMPRESSED.0 != 0 {
            true if self.is_64 => packed::<Elf64>(data, self.endian),
            true => packed::<Elf32>(data, self.endian),
            false if name.starts_with(b".z") => packed_the_old_way(data),
            false => return Ok(self.whole(Arc::clone(&self.contents)).range(range)),
        };
        let packed = packed.ok_or_else(|| corrupt(&"its compression header is cut short"))?;
        for (most, limit) in [
            (MAX_UNPACKED, "8 GiB in one section of debug information"),
            (plausible_size(packed.2), BOMB_LIMIT),
        ] {
            if packed.1 > most {
                let path = self.path.clone();
                return Err(Miss::TooLarge { path, limit });
            }
        }
        let bytes = unpack(packed).map_err(|error| corrupt(&error))?;
        Ok(self.own_section(bytes))
    }

    /// The name and id of the file to which dwz moved what several binaries share.
    pub fn supplement_link(&self) -> Option<(&[u8], Option<BuildId>)> {
        /// `.debug_sup` has a version of two bytes, and one that marks the supplement itself.
        const BEFORE_NAME: usize = 3;
        if let Some(data) = self.section(".gnu_debugaltlink").and_then(|s| self.data(s)) {
            let name = until_zero(data);
            return Some((name, data.get(name.len() + 1..).and_then(BuildId::new)));
        }
        let data = self.data(self.section(".debug_sup")?)?;
        Some((until_zero(data.get(BEFORE_NAME..)?), None))
    }

    /// What a binary and its supplement both hold in `.debug_sup`, if they belong together.
    pub fn supplement_checksum(&self) -> Option<&[u8]> {
        let data = self.data(self.section(".debug_sup")?)?.get(3..)?;
        data.get(until_zero(data).len()..)
    }

    /// The addresses of each section of code, and where it is in the file.
    pub fn code_sections(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        let code = self.sections.iter().filter(|section| section.is_code());
        code.map(|section| (section.addresses(), section.offset))
    }
}

/// A section that belongs to no file.
pub(crate) fn owned_section(bytes: Vec<u8>, endian: RunTimeEndian) -> SectionBytes {
    EndianReader::new(Shared(Arc::new(Contents::Owned(bytes))), endian)
}

fn packed<H: FileHeader<Endian = Endianness>>(
    data: &[u8],
    endian: Endianness,
) -> Option<Packed<'_>> {
    let (header, stream) = object::from_bytes::<H::CompressionHeader>(data).ok()?;
    Some((
        header.ch_type(endian),
        header.ch_size(endian).into(),
        stream,
    ))
}

fn packed_the_old_way(data: &[u8]) -> Option<Packed<'_>> {
    let (size, stream) = data.strip_prefix(OLD_MAGIC)?.split_first_chunk()?;
    Some((
        elf::ELFCOMPRESS_ZLIB,
        Endianness::Big.read_u64(*size),
        stream,
    ))
}

fn unpack((method, size, stream): Packed<'_>) -> io::Result<Vec<u8>> {
    /// A size is believed in advance only up to this many times that of its stream.
    const USUAL_RATIO: usize = 16;
    let reader: Box<dyn Read> = match method {
        elf::ELFCOMPRESS_ZLIB => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
        elf::ELFCOMPRESS_ZSTD => Box::new(zstd::Decoder::with_buffer(stream)?),
        _ => {
            return Err(io::Error::other(format!(
                "unknown compression {}",
                method.0
            )));
        }
    };
    let mut bytes = Vec::with_capacity((size as usize).min(stream.len() * USUAL_RATIO));
    reader.take(size + 1).read_to_end(&mut bytes)?;
    match bytes.len() as u64 == size {
        true => Ok(bytes),
        false => Err(io::Error::other(format!("does not unpack to {size} bytes"))),
    }
}
