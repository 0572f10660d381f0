//! The machine code of binaries and kernels.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use object::elf;

use crate::archived::Found;
use crate::binary::{Origin, Segment};
use crate::contents::Contents;
use crate::elf::Elf;
use crate::loader::{as_path, binary_key};
use crate::search::Search;
use crate::{BuildId, Excerpt, Kernel, Loader, Mapper, Miss};

const RUNNING_MEMORY: &str = "/proc/kcore";
/// Its headers take a few pages.
const HEADERS_SIZE: usize = 64 << 10;
/// The most of it that is copied for one kernel or module.
const MAX_COPIED: u64 = 256 << 20;

fn is_64_bit(file: &[u8]) -> bool {
    file.get(elf::ELFMAG.len()) == Some(&elf::ELFCLASS64.0)
}

impl Loader {
    /// The code of the ELF file that [`mapped_binary`](Self::mapped_binary) reads, by file
    /// offset. It needs no symbols.
    pub fn code(&self, path: &[u8], id: Option<&BuildId>, mapper: &Mapper) -> Result<Code, Miss> {
        let file = match self.archive() {
            Some(archive) => {
                let found = Found::new(archive, &binary_key(path, id, mapper))?;
                let absent = || Miss::NotArchived {
                    path: as_path(path).into(),
                };
                Elf::parse(found.code()?.ok_or_else(absent)?, found.source())?
            }
            None if self.symfs().is_some() => Search::new(self, None, path, id).code_file()?,
            None => {
                let (root, id) = mapper.locate(as_path(path), id)?;
                Search::new(self, root, path, id.as_ref()).code_file()?
            }
        };
        Ok(Code {
            parts: vec![(0, 0..file.contents.len())],
            contents: Arc::clone(&file.contents),
            file,
        })
    }
}

/// The bytes of a binary, or some of a kernel's memory.
pub struct Code {
    contents: Arc<Contents>,
    /// Addresses, and where in the contents the bytes from each on are.
    parts: Vec<(u64, Range<usize>)>,
    /// The file whose headers describe them.
    file: Elf,
}

impl Code {
    /// The bytes that lie together with the one at `address`, and the address of the first.
    pub fn around(&self, address: u64) -> Option<(u64, &[u8])> {
        let holds = |(start, bytes): &&(u64, Range<usize>)| {
            address.wrapping_sub(*start) < bytes.len() as u64
        };
        let (start, bytes) = self.parts.iter().find(holds)?;
        Some((*start, self.contents.get(bytes.clone())?))
    }

    /// Whether it is 64-bit.
    pub fn is_64_bit(&self) -> bool {
        is_64_bit(&self.file.contents)
    }

    /// A copy of the code at these addresses, or of as much as lies together with the first.
    pub fn excerpt(&self, addresses: Range<u64>) -> Option<Excerpt> {
        let (first, bytes) = self.around(addresses.start)?;
        let (_, part) = self.parts.iter().find(|(start, _)| *start == first)?;
        let skipped = addresses.start - first;
        let mut size = addresses.end.saturating_sub(addresses.start);
        let mut excerpt = Excerpt::new(addresses.start, &[], self.file.processor());
        let is_in_file = Arc::ptr_eq(&self.contents, &self.file.contents);
        let section = self.file.code_section_at(part.start as u64 + skipped);
        if let Some((name, rest)) = section.filter(|_| is_in_file) {
            size = size.min(rest.end - rest.start);
            excerpt.section = Some(name.into());
            excerpt.address = rest.start;
            excerpt.file = self.file.is_on_disk().then(|| self.file.path.clone());
        }
        let bytes = &bytes[skipped as usize..];
        excerpt.bytes = bytes[..size.min(bytes.len() as u64) as usize].into();
        Some(excerpt)
    }

    fn of_file(file: &Elf, shift: u64, addresses: &Range<u64>) -> Self {
        let parts = file
            .segments
            .iter()
            .filter_map(|segment| part(segment, shift, addresses));
        let size = file.contents.len();
        let in_file = |offset: u64| offset.min(size as u64) as usize;
        Self {
            parts: parts
                .map(|(start, at)| (start, in_file(at.start)..in_file(at.end)))
                .collect(),
            contents: Arc::clone(&file.contents),
            file: file.clone(),
        }
    }

    /// The kernel's own file cannot be mapped.
    fn of_running(addresses: &Range<u64>) -> Option<Self> {
        let path = Path::new(RUNNING_MEMORY);
        let (file, mut start) = (std::fs::File::open(path).ok()?, vec![0; HEADERS_SIZE]);
        file.read_exact_at(&mut start, 0).ok()?;
        let headers = Elf::parse(Contents::Owned(start), path).ok()?;
        let (start, offsets) = headers
            .segments
            .iter()
            .find_map(|it| part(it, 0, addresses))?;
        let mut bytes = vec![0; (offsets.end - offsets.start).min(MAX_COPIED) as usize];
        file.read_exact_at(&mut bytes, offsets.start).ok()?;
        Some(Self {
            parts: vec![(start, 0..bytes.len())],
            contents: Arc::new(Contents::Owned(bytes)),
            file: headers,
        })
    }
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Code").field(&self.parts).finish()
    }
}

/// The first address and the offsets of what a segment has of some addresses.
fn part(segment: &Segment, shift: u64, addresses: &Range<u64>) -> Option<(u64, Range<u64>)> {
    let first = segment.address.wrapping_add(shift);
    let start = first.max(addresses.start);
    let end = first.saturating_add(segment.file_size).min(addresses.end);
    let offset = |address: u64| segment.offset.checked_add(address.checked_sub(first)?);
    (start < end).then_some((start, offset(start)?..offset(end)?))
}

impl Kernel {
    /// The code at these addresses of the recording, from where the symbols came from: a vmlinux,
    /// or the `kcore` beside a `kallsyms` of the same boot.
    ///
    /// Only a kcore has modules, and the changes that a kernel makes to itself as it starts.
    pub fn code(&self, addresses: Range<u64>) -> Option<Code> {
        if self.origin == Origin::Vmlinux {
            let file = self
                .debug
                .files
                .first()
                .filter(|file| !file.is_debug_only())?;
            return Some(Code::of_file(file, self.shift, &addresses));
        }
        let path = self.source.with_file_name("kcore");
        if self.has_moved {
            None
        } else if path == Path::new(RUNNING_MEMORY) {
            Code::of_running(&addresses)
        } else {
            Some(Code::of_file(&Elf::open(&path).ok()?, 0, &addresses))
        }
    }
}
