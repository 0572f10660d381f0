//! Header features: facts about a recording and the machine it was made on.

pub(crate) mod grammar;
mod id;
mod machine;
mod run;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use id::Feature;
pub use machine::{
    Cache, Capabilities, CpuCounts, CpuDomains, CpuPlace, CpuTopology, Domain, MemoryNode,
    MemoryTopology, NumaNode,
};
pub use run::{BpfProgram, ClockData, Compression, EventDescription, Group};

use self::grammar::{Grammar, Parsed};
use crate::{Endian, Error};

/// The decoded form of a feature: `None` if the recording does not have it, or has it empty.
pub type Decoded<T> = Result<Option<T>, Error>;

/// The features of a recording, kept as recorded and decoded on request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Features {
    bodies: BTreeMap<Feature, Arc<[u8]>>,
    endian: Endian,
}

impl Features {
    /// No features, for bodies in this byte order.
    pub fn new(endian: Endian) -> Self {
        Self {
            bodies: BTreeMap::new(),
            endian,
        }
    }

    /// The byte order of the bodies.
    #[inline]
    pub fn endian(&self) -> Endian {
        self.endian
    }

    /// Adds or replaces a feature.
    pub fn insert(&mut self, feature: Feature, body: &[u8]) {
        self.bodies.insert(feature, body.into());
    }

    /// Removes a feature, if it is there.
    pub fn remove(&mut self, feature: Feature) {
        self.bodies.remove(&feature);
    }

    /// Whether the recording has this feature. For some, that is all there is to know.
    pub fn contains(&self, feature: Feature) -> bool {
        self.bodies.contains_key(&feature)
    }

    /// The body of a feature, as recorded.
    pub fn raw(&self, feature: Feature) -> Option<&[u8]> {
        self.bodies.get(&feature).map(|body| &**body)
    }

    /// Every feature and its body, in order of number.
    pub fn iter(&self) -> impl Iterator<Item = (Feature, &[u8])> {
        self.bodies
            .iter()
            .map(|(feature, body)| (*feature, &**body))
    }

    /// Whether a FEATURE record only ends a stream's list of features. Its number is one more
    /// than the writer's last feature, which later writers have given a meaning.
    pub fn is_end_marker(feature: Feature, body: &[u8]) -> bool {
        body.is_empty() && feature > Feature::STAT
    }

    /// A feature that is one string: HOSTNAME, OSRELEASE, VERSION, ARCH, CPUDESC or CPUID.
    pub fn text(&self, feature: Feature) -> Decoded<&[u8]> {
        self.decode(feature, Grammar::text)
    }

    /// A feature that is one 64-bit number: TOTAL_MEM (KiB), CLOCKID (the resolution in
    /// nanoseconds) or DIR_FORMAT (a version).
    pub fn number(&self, feature: Feature) -> Decoded<u64> {
        self.decode(feature, Grammar::u64)
    }

    pub(crate) fn decode<'a, T>(
        &'a self,
        feature: Feature,
        parser: impl FnOnce(Grammar, &'a [u8]) -> Parsed<'a, T>,
    ) -> Decoded<T> {
        let Some(body) = self.raw(feature).filter(|body| !body.is_empty()) else {
            return Ok(None);
        };
        match parser(Grammar(self.endian), body) {
            Ok((_, value)) => Ok(Some(value)),
            Err(error) => {
                let left = match error {
                    nom::Err::Error(error) | nom::Err::Failure(error) => error.input.len(),
                    nom::Err::Incomplete(_) => 0,
                };
                let at = body.len().saturating_sub(left);
                Err(Error::Feature { feature, at })
            }
        }
    }
}
