//! Windows programs that wine copies into memory, because their sections are not on page
//! boundaries in the file.
//!
//! wine reserves anonymous memory for the whole program, maps the file's first page over its
//! start, reads the sections in, and then changes their protection. The kernel reports each of
//! these steps but the reading, so the code would pass for a JIT compiler's.

use perf_format::record::Mmap;

use super::Mapping;
use super::space::AddressSpace;
use crate::ImageKind;
use crate::image::Catalog;

const HEADER_PAGE: u64 = 4096;
const ENDINGS: [&[u8]; 2] = [b".exe", b".dll"];

/// The part of a copied program that the `new` mapping reveals or changes, if any.
pub(super) fn copied_part(
    catalog: &mut Catalog,
    space: &AddressSpace,
    mmap: &Mmap<'_>,
    new: &Mapping,
) -> Option<Mapping> {
    if new.absolute && catalog.has_copies() {
        let old = space.find(new.start)?;
        return (catalog.is_copy(old.image) && new.end <= old.end).then(|| Mapping {
            image: old.image,
            file_offset: old.file_offset.wrapping_add(new.start - old.start),
            absolute: false,
            ..*new
        });
    }
    let ending = mmap.path.last_chunk::<4>()?;
    let is_header = (mmap.file_offset, mmap.len) == (0, HEADER_PAGE)
        && ENDINGS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(ending));
    let reserved = is_header.then(|| space.find(new.start)).flatten()?;
    let is_anonymous = catalog.images().get(reserved.image).kind() == ImageKind::Jit;
    // The kernel may have merged the reservation with its neighbours, so only its end is of use.
    (is_anonymous && new.end < reserved.end).then_some(())?;
    Some(Mapping {
        start: new.end,
        file_offset: HEADER_PAGE,
        image: catalog.copy_of(new.image)?,
        absolute: false,
        ..*reserved
    })
}
