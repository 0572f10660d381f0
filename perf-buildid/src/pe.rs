//! The id of a Windows program.

use object::pe::{ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, PeFile};
use object::{Object, ReadRef};

use crate::BuildId;

/// The id of a PE image: the GUID in its CodeView record, in the order in which GUIDs are printed.
///
/// Returns `None` if the image has none, is damaged, or is not PE.
pub fn from_pe(image: &[u8]) -> Option<BuildId> {
    in_pe(image)
}

pub(crate) fn in_pe<'a, R: ReadRef<'a>>(image: R) -> Option<BuildId> {
    let wide = guid::<ImageNtHeaders64, R>(image);
    let mut guid = wide.or_else(|| guid::<ImageNtHeaders32, R>(image))?;
    // The first three fields are stored as little-endian numbers.
    for field in [0..4, 4..6, 6..8] {
        guid[field].reverse();
    }
    BuildId::new(&guid)
}

fn guid<'a, Pe: ImageNtHeaders, R: ReadRef<'a>>(image: R) -> Option<[u8; 16]> {
    Some(PeFile::<Pe, R>::parse(image).ok()?.pdb_info().ok()??.guid())
}
