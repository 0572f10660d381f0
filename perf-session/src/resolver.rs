//! Naming addresses, and remembering the answers.

use std::sync::Arc;

use perf_format::CpuMode;

use crate::stack::Unwinder;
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

/// The answer for part of an aligned block of an image's addresses.
#[derive(Clone, Copy)]
struct Span {
    /// The first address, and the distance to the last.
    first: u64,
    reach: u32,
    image: u32,
    symbol: u32,
}

const NONE: u32 = u32::MAX;
const EMPTY: Span = Span {
    first: 0,
    reach: 0,
    image: NONE,
    symbol: NONE,
};
/// Hot blocks are far fewer than hot addresses, and few hold more than two functions.
const BLOCK_SIZE: u64 = 256;
/// 384 KiB of answers, which a core's own cache can hold.
const SET_BITS: u32 = 13;

/// Names addresses for one worker.
///
/// Answers are remembered by image and offset, so they serve every process that maps the image.
pub struct Resolver {
    pub(crate) images: Arc<Images>,
    pub(crate) unwinder: Unwinder,
    /// Two spans for each hash of a block, the newer in front.
    sets: Box<[[Span; 2]]>,
}

impl Resolver {
    /// A resolver for the tasks of the session that has these images.
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            images,
            unwinder: Unwinder::default(),
            sets: vec![[EMPTY; 2]; 1 << SET_BITS].into(),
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
        let key = (address / BLOCK_SIZE) ^ (u64::from(image.0) << 40);
        let index = key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SET_BITS);
        let set = &mut self.sets[index as usize];
        let holds = |span: &&Span| {
            span.image == image.0 && address.wrapping_sub(span.first) <= span.reach.into()
        };
        let symbol = match set.iter().find(holds) {
            Some(span) => span.symbol,
            None => {
                *set = [look_up(&self.images, image, address), set[0]];
                set[0].symbol
            }
        };
        Location {
            symbol: (symbol != NONE).then_some(symbol),
            ..place
        }
    }
}

#[inline(never)]
fn look_up(images: &Images, image: ImageId, address: u64) -> Span {
    let table = images.symbols(image);
    let (symbol, same) = table.map_or((None, 0..=u64::MAX), |table| table.lookup_span(address));
    let first = (address & !(BLOCK_SIZE - 1)).max(*same.start());
    let last = (address | (BLOCK_SIZE - 1)).min(*same.end());
    Span {
        first,
        reach: (last - first) as u32,
        image: image.0,
        symbol: symbol.map_or(NONE, |symbol| symbol.index),
    }
}
