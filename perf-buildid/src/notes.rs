//! Finding the id among ELF notes.

use std::cell::Cell;

use object::elf::{ELF_NOTE_GNU, FileHeader32, FileHeader64, NT_GNU_BUILD_ID, PT_NOTE, SHT_NOTE};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader};
use object::{Endianness, NativeEndian, ReadRef};

use crate::BuildId;

/// The bytes of notes that are searched. Any number of headers can claim the same ones.
const MAX_NOTES: u64 = 16 << 20;

/// The build id in an ELF image of either class and byte order.
///
/// Returns `None` if the image has none, is damaged, or is not ELF.
pub fn from_elf(image: &[u8]) -> Option<BuildId> {
    in_elf(image)
}

pub(crate) fn in_elf<'a>(image: impl ReadRef<'a>) -> Option<BuildId> {
    of_class::<FileHeader64<Endianness>>(image)
        .or_else(|| of_class::<FileHeader32<Endianness>>(image))
}

fn of_class<'a, Elf: FileHeader>(image: impl ReadRef<'a>) -> Option<BuildId> {
    let header = Elf::parse(image).ok()?;
    let endian = header.endian().ok()?;
    // Sections come first: the segments of a separate debug file describe the original binary.
    let sections = header.section_headers(endian, image).unwrap_or_default();
    let segments = header.program_headers(endian, image).unwrap_or_default();
    let spent = Cell::new(0_u64);
    let affords = |size: u64| {
        let total = spent.get().saturating_add(size);
        (total <= MAX_NOTES).then(|| spent.set(total)).is_some()
    };
    let in_sections = (sections.iter())
        .filter(|it| it.sh_type(endian) == SHT_NOTE && affords(it.sh_size(endian).into()))
        .map(|section| section.notes(endian, image));
    let in_segments = (segments.iter())
        .filter(|it| it.p_type(endian) == PT_NOTE && affords(it.p_filesz(endian).into()))
        .map(|segment| segment.notes(endian, image));
    in_sections
        .chain(in_segments)
        .find_map(|notes| among(notes.ok()??, endian))
}

/// The build id in a bare list of this machine's notes, as sysfs presents them.
pub(crate) fn from_native_notes(notes: &[u8]) -> Option<BuildId> {
    const KERNEL_NOTE_ALIGN: u32 = 4;
    let notes =
        NoteIterator::<FileHeader32<NativeEndian>>::new(NativeEndian, KERNEL_NOTE_ALIGN, notes);
    among(notes.ok()?, NativeEndian)
}

fn among<Elf: FileHeader>(notes: NoteIterator<'_, Elf>, endian: Elf::Endian) -> Option<BuildId> {
    notes
        .map_while(Result::ok)
        .find(|note| note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID)
        .and_then(|note| BuildId::new(note.desc()))
}
