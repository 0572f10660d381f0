//! Naming addresses, and remembering the answers.

use std::sync::Arc;

use perf_format::CpuMode;

use crate::{ImageId, Images, Task};

/// What is at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The run-time address.
    pub ip: u64,
    /// The address among the image's symbols: an offset for a file or module, else `ip`.
    pub address: u64,
    /// The image, if anything is mapped there.
    pub image: Option<ImageId>,
    /// The index of the symbol in [`Images::symbols`].
    pub symbol: Option<u32>,
    /// The mode in which it was looked up.
    pub mode: CpuMode,
}

/// An answer that was looked up in a symbol table.
#[derive(Clone, Copy)]
struct Remembered {
    address: u64,
    image: u32,
    symbol: u32,
}

const NONE: u32 = u32::MAX;
/// 512 KiB of answers, which a core's own cache can hold.
const SLOT_BITS: u32 = 15;

/// Names addresses for one worker.
///
/// Answers are remembered by image and offset, so they serve every process that maps the image.
pub struct Resolver {
    images: Arc<Images>,
    slots: Box<[Remembered]>,
}

impl Resolver {
    /// A resolver for the tasks of the session that has these images.
    pub fn new(images: Arc<Images>) -> Self {
        let empty = Remembered {
            address: 0,
            image: NONE,
            symbol: NONE,
        };
        Self {
            images,
            slots: vec![empty; 1 << SLOT_BITS].into(),
        }
    }

    /// The session's images.
    #[inline]
    pub fn images(&self) -> &Arc<Images> {
        &self.images
    }

    /// The image at `ip`, without loading a process's symbols.
    #[inline]
    pub fn place(&self, task: &Task, mode: CpuMode, ip: u64) -> Location {
        let mapping = task.mapping(mode, ip, &self.images);
        Location {
            ip,
            address: mapping.map_or(ip, |mapping| mapping.image_address(ip)),
            image: mapping.map(|mapping| mapping.image),
            symbol: None,
            mode,
        }
    }

    /// The image and symbol at `ip`.
    #[inline]
    pub fn locate(&mut self, task: &Task, mode: CpuMode, ip: u64) -> Location {
        let place = self.place(task, mode, ip);
        self.name(place)
    }

    /// As [`locate`](Self::locate), for an address that may be the process's or the kernel's,
    /// such as either end of a branch. One that is neither's gets [`CpuMode::Unknown`].
    #[inline]
    pub fn locate_anywhere(&mut self, task: &Task, ip: u64) -> Location {
        let mut places = [CpuMode::User, CpuMode::Kernel]
            .into_iter()
            .map(|mode| self.place(task, mode, ip));
        let place = places.find(|place| place.image.is_some());
        self.name(place.unwrap_or_else(|| self.place(task, CpuMode::Unknown, ip)))
    }

    /// Adds the symbol to a result of [`place`](Self::place).
    #[inline]
    pub fn name(&mut self, place: Location) -> Location {
        let Location {
            address,
            image: Some(image),
            ..
        } = place
        else {
            return place;
        };
        let hash = (address ^ u64::from(image.0) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.slots[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        if slot.address != address || slot.image != image.0 {
            let found = self
                .images
                .symbols(image)
                .and_then(|table| table.lookup(address));
            *slot = Remembered {
                address,
                image: image.0,
                symbol: found.map_or(NONE, |symbol| symbol.index),
            };
        }
        Location {
            symbol: (slot.symbol != NONE).then_some(slot.symbol),
            ..place
        }
    }
}
