//! The machine code of binaries and kernels.

use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use object::elf;

use crate::binary::{Origin, Segment};
use crate::contents::Contents;
use crate::elf::Elf;
use crate::{Binary, Kernel};

const RUNNING_MEMORY: &str = "/proc/kcore";
/// Its headers take a few pages.
const HEADERS_SIZE: usize = 64 << 10;
/// The most of it that is copied for one kernel or module.
const MAX_COPIED: u64 = 256 << 20;

fn is_64_bit(file: &[u8]) -> bool {
    file.get(elf::ELFMAG.len()) == Some(&elf::ELFCLASS64.0)
}

impl Binary {
    /// The bytes of the ELF file that ran, and whether it is 64-bit. A debug file will not do.
    pub fn code(&self) -> Option<(&[u8], bool)> {
        let file = self.code.as_ref().and(self.debug.files.last())?;
        Some((&file.contents, is_64_bit(&file.contents)))
    }
}

/// Some of a kernel's memory.
pub struct KernelCode {
    contents: Arc<Contents>,
    /// Addresses, and where in the contents the bytes from each on are.
    parts: Vec<(u64, Range<usize>)>,
    is_64_bit: bool,
}

impl KernelCode {
    /// The bytes that lie together with the one at `address`, and the address of the first.
    pub fn around(&self, address: u64) -> Option<(u64, &[u8])> {
        let holds = |(start, bytes): &&(u64, Range<usize>)| {
            address.wrapping_sub(*start) < bytes.len() as u64
        };
        let (start, bytes) = self.parts.iter().find(holds)?;
        Some((*start, self.contents.get(bytes.clone())?))
    }

    /// Whether the kernel is 64-bit.
    pub fn is_64_bit(&self) -> bool {
        self.is_64_bit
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
            is_64_bit: is_64_bit(&file.contents),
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
            is_64_bit: is_64_bit(&headers.contents),
        })
    }
}

impl std::fmt::Debug for KernelCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("KernelCode").field(&self.parts).finish()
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
    pub fn code(&self, addresses: Range<u64>) -> Option<KernelCode> {
        if self.origin == Origin::Vmlinux {
            let file = self
                .debug
                .files
                .first()
                .filter(|file| !file.is_debug_only())?;
            return Some(KernelCode::of_file(file, self.shift, &addresses));
        }
        let path = self.source.with_file_name("kcore");
        if self.has_moved {
            None
        } else if path == Path::new(RUNNING_MEMORY) {
            KernelCode::of_running(&addresses)
        } else {
            Some(KernelCode::of_file(&Elf::open(&path).ok()?, 0, &addresses))
        }
    }
}
