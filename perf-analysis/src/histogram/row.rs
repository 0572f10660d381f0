//! Reading one row.

use perf_format::CpuMode;

use super::{Cell, Entry, Histogram, standing};

use crate::collect::sites::NOWHERE;
use crate::{Field, Key, Place, Profile, Role, TextNumber, Totals};

/// One of a row's figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// The period of its own samples.
    Period,
    /// The part of that spent in this mode. Guests' samples are in no row.
    PeriodIn(CpuMode),
    /// The period of its own samples and of those that it is a caller in.
    CumulativePeriod,
    /// The [latency](Totals::latency) of its own samples.
    Latency,
    /// The latency of its own samples and of those that it is a caller in.
    CumulativeLatency,
    /// The number of its own samples.
    Count,
    /// The sum of their weights with this index, from 0 to 2.
    Weight(usize),
}

/// The samples that a histogram's keys do not tell apart.
///
/// Where they differ in other ways, the row's methods describe the first of them.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) histogram: &'a Histogram<'a>,
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    pub(crate) fn profile(&self) -> &'a Profile {
        self.histogram.profile
    }

    pub(super) fn entry(&self) -> &'a Entry {
        &self.histogram.entries[self.index]
    }

    fn cell(&self, member: usize) -> &'a Cell {
        let members = self.histogram.grouping.events.len();
        &self.histogram.cells[self.index * members..][..members][member]
    }

    fn words(&self) -> &'a [u32] {
        self.profile()
            .observations
            .words
            .get(self.entry().origin.observation as usize)
    }

    /// The sums of the row's own samples of one member of the grouping.
    ///
    /// # Panics
    /// If there is no such member.
    pub fn own(&self, member: usize) -> Totals {
        self.cell(member).own
    }

    /// One figure for one member of the grouping.
    ///
    /// # Panics
    /// If there is no such member.
    pub fn measure(&self, member: usize, measure: Measure) -> u64 {
        let cell = self.cell(member);
        match measure {
            Measure::Period => cell.own.period,
            Measure::PeriodIn(CpuMode::Kernel) => cell.by_mode[0],
            Measure::PeriodIn(CpuMode::User) => cell.by_mode[1],
            Measure::PeriodIn(_) => 0,
            Measure::CumulativePeriod => cell.cumulative_period,
            Measure::Latency => cell.own.latency,
            Measure::CumulativeLatency => cell.cumulative_latency,
            Measure::Count => cell.own.count,
            Measure::Weight(index) => cell.own.weights.get(index).copied().unwrap_or(0),
        }
    }

    /// The [`Task::id`](perf_session::Task::id) of the thread.
    pub fn task(&self) -> u32 {
        self.entry().task
    }

    /// The name that the thread had, if the plan kept it.
    pub fn comm(&self) -> Option<&'a [u8]> {
        Some(&self.profile().comms[self.entry().comm? as usize].name)
    }

    /// The value of a field, or 0 if the plan did not keep it.
    pub fn field(&self, field: Field) -> u64 {
        self.profile().shape.field(self.words(), field).unwrap_or(0)
    }

    /// The value of [`Field::Text`] with this index. It is empty if the plan did not keep it.
    pub fn text(&self, index: u16) -> &'a [u8] {
        let number = TextNumber::index(self.field(Field::Text(index)));
        number.map_or(&[], |number| self.profile().texts.get(number))
    }

    /// One of the addresses. It has no image or symbol if the plan did not keep it.
    pub fn place(&self, role: Role) -> Place<'a> {
        let profile = self.profile();
        profile.places.get(match role {
            Role::Code => self.entry().place,
            _ => profile.shape.place(self.words(), role).unwrap_or(NOWHERE),
        })
    }

    /// Whether the row was first seen as a frame of a call chain.
    pub fn is_caller(&self) -> bool {
        self.entry().origin.position > 0
    }

    /// Whose code it is. As in perf, a caller that is not mapped takes after the frame before it.
    pub fn mode(&self) -> CpuMode {
        let profile = self.profile();
        let sampled = || profile.places.site(self.words()[profile.shape.leaf()]).mode;
        self.frame_mode().unwrap_or_else(sampled)
    }

    /// The [`mode`](Self::mode), if it comes from a frame of a call chain and not from the sample.
    pub fn frame_mode(&self) -> Option<CpuMode> {
        let profile = self.profile();
        let frames =
            &self.words()[profile.shape.leaf() + 1..][..self.entry().origin.position as usize];
        let mut sites = frames.iter().map(|place| profile.places.site(*place));
        sites
            .rfind(|site| site.image.is_some())
            .map(|site| site.mode)
    }

    /// A number that two rows of one profile share if and only if this key does not tell them apart.
    /// It matches rows of a coarser histogram with those of a finer one.
    pub fn identity(&self, key: Key) -> u128 {
        match key {
            Key::Place(Role::Code, aspect) => {
                standing::identity(self.place(Role::Code), Role::Code, aspect)
            }
            Key::COMM => self
                .entry()
                .comm
                .map_or(0, |comm| self.profile().comms[comm as usize].rank.into()),
            _ => shared_identity(self.profile(), self.words(), key),
        }
    }

    /// Whether it has any call chains to make a tree of.
    pub fn has_chains(&self) -> bool {
        !self.entry().visits.is_empty()
    }

    /// The call chains that the row's tree is made of: from its own frame on or, `before` it, up
    /// to and with that frame. Those of its own samples are whole.
    pub(crate) fn chains(
        &self,
        before: bool,
    ) -> impl Iterator<Item = (&'a [u32], &'a Totals)> + use<'a> {
        let profile = self.profile();
        let first_frame = profile.shape.first_frame();
        self.entry().visits.iter().map(move |visit| {
            let (observations, number) = (&profile.observations, visit.observation as usize);
            let frames = &observations.words.get(number)[first_frame..];
            let frames = match visit.position as usize {
                0 => frames,
                position if before => &frames[..position],
                position => &frames[position - 1..],
            };
            (frames, &observations.tallies[number].totals)
        })
    }
}

/// The identity under a key whose value all frames of an observation share.
pub(super) fn shared_identity(profile: &Profile, words: &[u32], key: Key) -> u128 {
    match key {
        Key::Field(field) => standing::of_field(
            profile,
            field,
            profile.shape.field(words, field).unwrap_or(0),
        ),
        Key::Place(role, aspect) => standing::identity(
            profile
                .places
                .get(profile.shape.place(words, role).unwrap_or(NOWHERE)),
            role,
            aspect,
        ),
    }
}
