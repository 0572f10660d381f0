//! Blocks that were decoded before, linked to those that follow them.

use std::sync::Arc;

use foldhash::HashMap;

use crate::block::{Block, Exit};
use crate::{Code, Error};

/// The index of no block. It is out of bounds, so one check serves for both.
pub(crate) const UNKNOWN: u32 = u32::MAX;
/// About 130 MiB. Past this the cache starts again.
const MAX_ENTRIES: usize = 1 << 20;
const RECENT_BITS: u32 = 14;

/// Paths refer to blocks by index, and are read on other threads while more are added.
pub(crate) type Blocks = Arc<boxcar::Vec<Block>>;

/// What it takes to get past a block. Arrays go by whether its branch is taken.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub to: [u64; 2],
    /// Only blocks of one region are linked, since they come and go together.
    pub next: [u32; 2],
    region: u32,
    pub count: u8,
    pub exit: Exit,
    /// Whether it ends in a direct jump, conditional or not.
    pub is_local: bool,
}

#[derive(Clone, Copy, Default)]
struct Recent {
    address: u64,
    /// Never 0 for an entry that is in use.
    space: u32,
    block: u32,
}

/// The blocks at the addresses that were last looked up.
pub(crate) struct Recents(Box<[Recent; 1 << RECENT_BITS]>);

impl Recents {
    #[inline(always)]
    fn slot(address: u64) -> usize {
        ((address as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - RECENT_BITS)) as usize
    }

    #[inline(always)]
    pub fn get(&self, space: u32, address: u64) -> u32 {
        let recent = &self.0[Self::slot(address)];
        if recent.address == address && recent.space == space {
            recent.block
        } else {
            std::hint::cold_path();
            UNKNOWN
        }
    }
}

pub(crate) struct Cache {
    pub blocks: Blocks,
    pub links: Vec<Link>,
    pub recents: Recents,
    /// Small numbers for a space's id with a bitness, and for a region's identity with one.
    spaces: HashMap<(u64, u8), u32>,
    regions: HashMap<(u64, u64, usize, u8), u32>,
    by_address: HashMap<(u32, u64), u32>,
}

impl Cache {
    pub fn new() -> Self {
        let recents = vec![Recent::default(); 1 << RECENT_BITS].into_boxed_slice();
        Self {
            blocks: Blocks::default(),
            links: Vec::new(),
            recents: Recents(recents.try_into().ok().expect("the sizes are the same")),
            spaces: HashMap::default(),
            regions: HashMap::default(),
            by_address: HashMap::default(),
        }
    }

    pub fn is_overgrown(&self) -> bool {
        self.links.len() + self.spaces.len() + self.regions.len() > MAX_ENTRIES
    }

    /// The number by which look-ups know a space.
    pub fn space(&mut self, id: u64, bitness: u8) -> u32 {
        let next = self.spaces.len() as u32 + 1;
        *self.spaces.entry((id, bitness)).or_insert(next)
    }

    /// The index of the block at `address`, which is decoded if it is new.
    pub fn find(
        &mut self,
        code: &dyn Code,
        (space, bitness): (u32, u8),
        address: u64,
    ) -> Result<u32, Error> {
        let known = self.recents.get(space, address);
        if known != UNKNOWN {
            return Ok(known);
        }
        let found = code.region(address).ok_or(Error::NoInstruction)?;
        if found.bytes.is_empty() {
            return Err(Error::NoBytes(found.id));
        }
        let identity = (found.id, found.start, found.bytes.len(), bitness);
        let next = self.regions.len() as u32;
        let region = *self.regions.entry(identity).or_insert(next);
        let block = match self.by_address.get(&(region, address)) {
            Some(&block) => block,
            None => {
                let bytes = found.bytes_from(address).unwrap_or_default();
                let block = Block::decode(bytes, address, bitness).ok_or(Error::NoInstruction)?;
                self.add(region, block)
            }
        };
        self.recents.0[Recents::slot(address)] = Recent {
            address,
            space,
            block,
        };
        Ok(block)
    }

    fn add(&mut self, region: u32, block: Block) -> u32 {
        let index = self.blocks.push(block) as u32;
        self.by_address.insert((region, block.start), index);
        self.links.push(Link {
            to: [block.end(), block.target],
            next: [UNKNOWN; 2],
            region,
            count: block.count,
            exit: block.exit,
            is_local: matches!(block.exit, Exit::Jump | Exit::Conditional),
        });
        index
    }

    /// Notes that the block `next` is at `address`, in case that is where `from` leads.
    pub fn link(&mut self, from: u32, taken: bool, address: u64, next: u32) {
        let region = self.links[next as usize].region;
        let link = &mut self.links[from as usize];
        if link.region == region && link.to[usize::from(taken)] == address {
            link.next[usize::from(taken)] = next;
        }
    }
}
