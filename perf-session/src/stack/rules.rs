//! A worker's memory of the rule at each address.

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_symbols::unwind::{Architecture, Rule};

use crate::{ImageId, Images, StackEnd, Task};

/// Enough for the return addresses of a large program, in 192 KiB.
const SLOT_BITS: u32 = 13;
/// Everything is forgotten when this many addresses are known, which take about 32 MiB.
const MAX_PLACES: usize = 1 << 20;

/// How to leave a frame.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub rule: Rule,
    /// If the rule only guesses at a frame pointer: how the stack ends should that fail.
    pub doubt: Option<StackEnd>,
}

/// A frame, as far as its rule depends on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Question {
    /// The run-time address or, among `places`, that in the image.
    pub address: u64,
    pub architecture: Architecture,
    pub interrupted: bool,
}

#[derive(Clone, Copy)]
struct Slot {
    address: u64,
    stamp: u64,
    step: u32,
    architecture: Architecture,
    interrupted: bool,
}

pub(super) struct Rules {
    /// Recent answers by run-time address, which spare the search for the mapping.
    slots: Box<[Option<Slot>]>,
    /// The answers by place in an image, which serve every process.
    places: HashMap<(Option<ImageId>, Question), u32>,
    /// Thousands of places share a few hundred steps.
    steps: Vec<Step>,
    numbers: HashMap<Step, u32>,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            slots: vec![None; 1 << SLOT_BITS].into(),
            places: HashMap::default(),
            steps: Vec::new(),
            numbers: HashMap::default(),
        }
    }
}

impl Rules {
    #[inline]
    pub fn get(&mut self, images: &Images, task: &Task, question: Question) -> &Step {
        let Question {
            address,
            architecture,
            interrupted,
        } = question;
        let stamp = task.stamp(CpuMode::User);
        let hash = (address ^ stamp << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let index = (hash >> (u64::BITS - SLOT_BITS)) as usize;
        let known = self.slots[index].filter(|slot| {
            (slot.address, slot.stamp) == (address, stamp)
                && (slot.architecture, slot.interrupted) == (architecture, interrupted)
        });
        let step = known.map_or_else(
            || {
                let step = self.look_up(images, task, question);
                self.slots[index] = Some(Slot {
                    address,
                    stamp,
                    step,
                    architecture,
                    interrupted,
                });
                step
            },
            |slot| slot.step,
        );
        &self.steps[step as usize]
    }

    #[inline(never)]
    fn look_up(&mut self, images: &Images, task: &Task, mut question: Question) -> u32 {
        if self.places.len() >= MAX_PLACES {
            *self = Self::default();
        }
        let mapping = task.mapping(CpuMode::User, question.address, images);
        question.address = mapping.map_or(0, |mapping| mapping.image_address(question.address));
        let image = mapping.map(|mapping| mapping.image);
        *self.places.entry((image, question)).or_insert_with(|| {
            let step = read(images, image, question);
            *self.numbers.entry(step).or_insert_with_key(|step| {
                self.steps.push(step.clone());
                self.steps.len() as u32 - 1
            })
        })
    }
}

fn read(images: &Images, image: Option<ImageId>, question: Question) -> Step {
    let Question {
        address,
        architecture,
        interrupted,
    } = question;
    let rule = (image.ok_or(StackEnd::Unmapped))
        .and_then(|image| images.unwind_rule(image, address, architecture, interrupted));
    Step {
        doubt: rule.as_ref().err().copied(),
        rule: rule.unwrap_or_else(|_| Rule::frame_pointer(architecture)),
    }
}
