//! The `context` argument of Python handlers, by which a script asks about its current sample.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{ImageId, Images, Mapping, Sample, Task};

use crate::places;

/// A tracepoint's preemption count, flags and lock depth, each 0 if it has none.
pub type Common = [i32; 3];

const SIZE: usize = 33;
const UNMAPPED: u32 = u32::MAX;

/// A part of an image, whichever process has mapped it.
type Extent = (ImageId, u64, u64);

/// For each part of an image that has had a sample, one thread in which it can be looked up. A
/// question comes long after its sample was encoded, and this is all that is kept for it.
#[derive(Default)]
pub struct Spots {
    pub images: OnceLock<Arc<Images>>,
    witnesses: Mutex<Vec<(Task, CpuMode, u64)>>,
}

/// What a context stands for.
pub struct Spot {
    pub task: Task,
    pub mode: CpuMode,
    pub ip: u64,
    /// The address and length of the instruction, as in [`places::instruction_of`].
    pub instruction: (u64, u8),
}

impl Spots {
    pub fn find(&self, context: &[u8]) -> Option<Spot> {
        let (witness, rest) = context.get(size_of::<Common>()..)?.split_first_chunk()?;
        let (&[ip, instruction], &[length]) = rest.as_chunks() else {
            return None;
        };
        let witnesses = self
            .witnesses
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let (task, mode, start) = witnesses
            .get(u32::from_ne_bytes(*witness) as usize)?
            .clone();
        let address = |offset| start.wrapping_add(u64::from_ne_bytes(offset));
        Some(Spot {
            task,
            mode,
            ip: address(ip),
            instruction: (address(instruction), length),
        })
    }

    #[cold]
    fn add(&self, task: &Task, mode: CpuMode, start: u64) -> u32 {
        let mut witnesses = self
            .witnesses
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        witnesses.push((task.clone(), mode, start));
        witnesses.len() as u32 - 1
    }
}

/// Makes contexts for one worker.
pub struct Contexts<'a> {
    spots: &'a Spots,
    known: HashMap<Extent, u32>,
}

impl<'a> Contexts<'a> {
    pub fn new(spots: &'a Spots) -> Self {
        let known = HashMap::default();
        Self { spots, known }
    }

    #[inline]
    pub fn of(
        &mut self,
        task: &Task,
        sample: &Sample<'_>,
        mapping: Option<Mapping>,
        common: Common,
    ) -> [u8; SIZE] {
        let (witness, start) = mapping.map_or((UNMAPPED, 0), |it| {
            let extent = (it.image, it.image_address(it.start), it.end - it.start);
            let add = || self.spots.add(task, sample.mode, it.start);
            (*self.known.entry(extent).or_insert_with(add), it.start)
        });
        let (instruction, length) = places::instruction_of(sample);
        let mut context = [0; SIZE];
        context[..12].copy_from_slice(common.map(i32::to_ne_bytes).as_flattened());
        context[12..16].copy_from_slice(&witness.to_ne_bytes());
        let offsets = [sample.ip, instruction].map(|ip| ip.wrapping_sub(start).to_ne_bytes());
        context[16..32].copy_from_slice(offsets.as_flattened());
        context[32] = length;
        context
    }
}
