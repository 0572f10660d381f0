//! The source lines of images.

use std::io::Write;
use std::sync::atomic::Ordering;
use std::time::Instant;

use perf_symbols::{Dialect, LineTable, Miss, SourceLine};

use super::{ImageId, Images, Symbols};

/// An image's table, or why it has none. One without symbols gives no reason of its own.
pub(super) type Lines = Result<Box<LineTable>, Option<Miss>>;

impl Images {
    /// The debug information of an image, by [`Location::address`](crate::Location::address).
    /// It is looked for on first use, by whichever thread.
    #[inline]
    pub fn lines(&self, id: ImageId) -> Option<&LineTable> {
        let lines = self.get(id).lines.get_or_init(|| self.load_lines(id));
        lines.as_deref().ok()
    }

    /// The line that the code at one of an image's addresses came from.
    pub fn source_line(&self, id: ImageId, address: u64) -> Option<SourceLine<'_>> {
        match self.jit_dump(id) {
            Some(dump) => dump.line(address),
            None => self.lines(id)?.line(address),
        }
    }

    /// Why an image that has symbols lacks its lines, or some of them. Gives `None` until they
    /// have been asked for.
    pub fn lines_miss(&self, id: ImageId) -> Option<Miss> {
        match self.get(id).lines.get()? {
            Ok(table) => table.fault(),
            Err(miss) => miss.clone(),
        }
    }

    /// Appends what perf shows in place of a line: the image's name and, in brackets, the address
    /// that `objdump` knows the code by.
    pub fn write_missing_line(&self, id: ImageId, address: u64, out: &mut Vec<u8>) {
        let linked = match self.loaded(id) {
            Ok(Symbols::Binary(binary)) => binary.virtual_address(address),
            Ok(Symbols::Kernel(kernel)) => Some(kernel.virtual_address(address)),
            _ => None,
        };
        out.extend_from_slice(self.get(id).short_name());
        // Writing to memory cannot fail.
        let _ = write!(out, "[{:x}]", linked.unwrap_or(address));
    }

    /// Before 7.3, perf takes a copy such as `f.constprop.0` for a call of `f` that was inlined.
    pub(crate) fn renames_copies(&self) -> bool {
        self.loader.dialect() < Dialect::V7_3
    }

    #[cold]
    fn load_lines(&self, id: ImageId) -> Lines {
        let (symbols, started) = (self.loaded(id), Instant::now());
        let table = match symbols {
            Ok(Symbols::Binary(binary)) => self.loader.lines(binary),
            Ok(Symbols::Kernel(kernel)) => self.loader.kernel_lines(kernel),
            _ => return Err(None),
        };
        let nanos = started.elapsed().as_nanos() as u64;
        self.load_nanos.fetch_add(nanos, Ordering::Relaxed);
        Ok(Box::new(table?))
    }
}
