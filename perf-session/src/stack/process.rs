//! What the mappings of a process say about an address that turned up on its stack.

use perf_format::CpuMode;
use perf_format::record::Mmap;

use super::StackEnd;
use crate::{ImageId, Images, Task};

/// The widths of addresses that Linux has on aarch64. A signature fills the bits above.
const ADDRESS_BITS: [u32; 6] = [52, 48, 47, 42, 39, 36];

/// The process of a sample.
#[derive(Clone, Copy)]
pub(super) struct Process<'a> {
    pub images: &'a Images,
    pub task: &'a Task,
}

impl Process<'_> {
    pub fn has_code_at(&self, address: u64) -> bool {
        let mapping = self.task.mapping(CpuMode::User, address, self.images);
        mapping.is_some_and(|mapping| mapping.prot & Mmap::PROT_EXEC != 0)
    }

    pub fn function_at(&self, address: u64) -> Option<(ImageId, u32)> {
        let mapping = self.task.mapping(CpuMode::User, address, self.images)?;
        let symbol = self
            .images
            .symbols(mapping.image)?
            .lookup(mapping.image_address(address))?;
        Some((mapping.image, symbol.index))
    }

    /// Where nothing is known to be mapped, the record of some code may have been lost.
    pub fn has_data_at(&self, address: u64) -> bool {
        let mapping = self.task.mapping(CpuMode::User, address, self.images);
        mapping.is_some_and(|mapping| mapping.prot & Mmap::PROT_EXEC == 0)
    }

    /// How a stack ends whose frame at `address` was described, but led nowhere.
    pub fn blame(&self, address: u64) -> StackEnd {
        let mapping = self.task.mapping(CpuMode::User, address, self.images);
        mapping.map_or(StackEnd::Unmapped, |it| StackEnd::BadUnwindInfo(it.image))
    }

    /// A return address without its pointer authentication code, whose size no recording states.
    pub fn unsigned(&self, address: u64) -> u64 {
        let candidates = ADDRESS_BITS.map(|bits| address & ((1 << bits) - 1));
        let found = candidates.into_iter().find(|it| self.has_code_at(*it));
        found.unwrap_or(candidates[1])
    }
}
