//! What to keep of each sample.

use std::sync::Arc;

use crate::{Aspect, Field, Key, Role};

/// A test of a symbol's demangled name.
pub type NameTest = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// What is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Each sample, by its period.
    #[default]
    Sample,
    /// Each entry of each sample's branch stack, once.
    Branch,
    /// Each sample, by its weight.
    Access,
}

/// The end from which call chains are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// From the outermost caller to the sampled function.
    #[default]
    CallerFirst,
    /// From the sampled function to the outermost caller.
    CalleeFirst,
}

/// How call chains are kept.
#[derive(Clone)]
#[non_exhaustive]
pub struct Chains {
    /// The end to start from.
    pub direction: Direction,
    /// The most frames to keep, counted from that end.
    pub depth: usize,
    /// Whether call trees tell the addresses within one function apart.
    pub by_address: bool,
    /// Whether they tell its source lines apart. Frames then have their lines.
    pub by_line: bool,
    /// Whether calls that were inlined are frames too. They do not count towards `depth`.
    pub inlined: bool,
    /// Whether a caller gets the line and inlined calls of its call. perf gives it those of the
    /// return address, which can belong to another statement.
    pub exact_callers: bool,
    /// Whether the branch stack continues the chain.
    pub branches: bool,
    /// Whether a sample without a chain takes the last one that its collector saw. That only
    /// makes sense if one collector sees all samples in order.
    pub borrow: bool,
    /// Functions whose callees are cut off, so that the sample counts as their own.
    pub cut_below: Option<NameTest>,
}

impl Default for Chains {
    fn default() -> Self {
        /// The kernel's default `perf_event_max_stack`.
        const DEPTH: usize = 127;
        Self {
            direction: Direction::default(),
            depth: DEPTH,
            by_address: false,
            by_line: false,
            inlined: false,
            exact_callers: false,
            branches: false,
            borrow: false,
            cut_below: None,
        }
    }
}

/// What a [`Profile`](crate::Profile) keeps. The less it keeps, the more samples are alike, and
/// the faster and smaller it is.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Plan {
    /// Every key that a histogram will use.
    pub keys: Vec<Key>,
    /// What is counted.
    pub unit: Unit,
    /// How call chains are kept, if at all.
    pub chains: Option<Chains>,
    /// The nanoseconds that [`Field::Time`] is rounded to. 0 keeps it exact.
    pub time_quantum: u64,
    /// Leaves out samples, branches and frames that have no symbol.
    pub named_only: bool,
    /// Keeps the address of a place that has a symbol, even if no key needs it.
    pub addresses: bool,
    /// Tells binaries apart by their paths, not their file names.
    pub image_paths: bool,
    /// The same for source files.
    pub source_paths: bool,
    /// Chooses the frame for [`Role::Parent`].
    pub parent: Option<NameTest>,
    /// Hides samples that have no such frame.
    pub parent_required: bool,
    pub(crate) unnamed: Unnamed,
}

/// What tells apart the places that have no symbol.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Unnamed {
    /// Their run-time addresses, as in perf's text. Each process then brings new ones.
    #[default]
    Address,
    /// Their offsets in their images. What is in none, mostly the debris in a broken chain, is one.
    Offset,
    /// Only their images.
    Image,
}

impl Plan {
    /// A plan that counts samples by these keys, without call chains.
    pub fn new(keys: impl IntoIterator<Item = Key>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn keeps_address(&self, role: Role) -> bool {
        self.addresses || self.aspects(role).any(Aspect::needs_address)
    }

    pub(crate) fn keeps_frame_addresses(&self) -> bool {
        self.chains
            .as_ref()
            .is_some_and(|chains| chains.by_address || chains.branches)
    }

    pub(crate) fn keeps_line(&self, role: Role) -> bool {
        self.aspects(role).any(Aspect::needs_line)
    }

    pub(crate) fn keeps_frame_lines(&self) -> bool {
        self.keeps_line(Role::Code) || self.chains.as_ref().is_some_and(|chains| chains.by_line)
    }

    pub(crate) fn aspects(&self, role: Role) -> impl Iterator<Item = Aspect> {
        self.keys.iter().filter_map(move |key| match key {
            Key::Place(own, aspect) if *own == role => Some(*aspect),
            _ => None,
        })
    }
}

/// Where each part of an observation is among its 32-bit words.
///
/// The event comes first, then two words for each field, one place for each role, the sampled
/// place, and the frames of the call chain.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub fields: Vec<Field>,
    pub roles: Vec<Role>,
}

impl Shape {
    pub fn new(plan: &Plan) -> Self {
        let mut shape = Self::default();
        for key in &plan.keys {
            match *key {
                Key::Field(field) if !shape.fields.contains(&stored(field)) => {
                    shape.fields.push(stored(field));
                }
                Key::Place(role, _) if role != Role::Code && !shape.roles.contains(&role) => {
                    shape.roles.push(role);
                }
                _ => {}
            }
        }
        shape
    }

    pub fn first_place(&self) -> usize {
        1 + 2 * self.fields.len()
    }

    pub fn leaf(&self) -> usize {
        self.first_place() + self.roles.len()
    }

    pub fn first_frame(&self) -> usize {
        self.leaf() + 1
    }

    pub fn field(&self, words: &[u32], field: Field) -> Option<u64> {
        let at = 1 + 2 * self.fields.iter().position(|own| *own == stored(field))?;
        Some(u64::from(words[at]) | u64::from(words[at + 1]) << 32)
    }

    pub fn place(&self, words: &[u32], role: Role) -> Option<u32> {
        Some(words[self.first_place() + self.roles.iter().position(|own| *own == role)?])
    }
}

/// Both ways to group by name are served by the whole name.
fn stored(field: Field) -> Field {
    match field {
        Field::CommWithoutDigits => Field::Comm,
        other => other,
    }
}
