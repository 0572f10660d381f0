//! The unwind information of images, which is loaded apart from their symbols.

use perf_symbols::unwind::{Architecture, NoRule, Rule, UnwindTable};
use perf_symbols::{Dialect, Mapper, Miss};

use super::{Image, ImageId, ImageKind, Images, Source};
use crate::StackEnd;

/// An image's table, or why it has none. One that is not a file gives no reason.
pub(super) type Table = Result<Box<UnwindTable>, Option<Miss>>;

impl Images {
    /// The unwind information of a program, a library or the vdso, if its file was found.
    pub fn unwind_table(&self, id: ImageId) -> Option<&UnwindTable> {
        self.loaded_table(id).as_deref().ok()
    }

    /// The images whose unwind information has turned out to be damaged, and how.
    pub fn unwind_faults(&self) -> impl Iterator<Item = (ImageId, Miss)> {
        self.iter()
            .filter_map(|(id, image)| match image.unwind.get()? {
                Ok(table) => Some((id, table.fault()?)),
                Err(Some(miss @ Miss::Corrupt { .. })) => Some((id, miss.clone())),
                Err(_) => None,
            })
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.loader.dialect()
    }

    /// The rule at an address of an image, or how a stack ends there if frame pointers fail too.
    pub(crate) fn unwind_rule(
        &self,
        id: ImageId,
        address: u64,
        architecture: Architecture,
        interrupted: bool,
    ) -> Result<Rule, StackEnd> {
        let is_file = matches!(self.get(id).kind, ImageKind::File | ImageKind::Vdso);
        let rule = match self.loaded_table(id) {
            _ if let Some(dump) = self.jit_dump(id) => {
                dump.unwind_rule(address, architecture, interrupted)
            }
            Ok(table) if table.architecture() == architecture => table.rule(address, interrupted),
            // The file is there, but is in another format or for another architecture.
            Ok(_) | Err(Some(Miss::NoDebugInfo { .. })) => Err(NoRule::Absent),
            _ if is_file => return Err(StackEnd::MissingBinary(id)),
            _ => Err(NoRule::Absent),
        };
        rule.map_err(|reason| match reason {
            NoRule::Entry => StackEnd::Root,
            NoRule::Damaged => StackEnd::BadUnwindInfo(id),
            _ => StackEnd::NoUnwindInfo(id),
        })
    }

    fn loaded_table(&self, id: ImageId) -> &Table {
        let image = self.get(id);
        image
            .unwind
            .get_or_init(|| self.load_table(image).map(Box::new))
    }

    fn load_table(&self, image: &Image) -> Result<UnwindTable, Option<Miss>> {
        let load = |path, mapper| Ok(self.loader.unwind_table(path, image.build_id(), mapper)?);
        match &image.source {
            Source::Binary(path, mapper) => load(path, mapper),
            Source::Embedded(_) if image.kind == ImageKind::File => {
                load(&image.name, &Mapper::default())
            }
            _ => Err(None),
        }
    }
}
