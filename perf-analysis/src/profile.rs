//! The distinct observations of a whole recording.

use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{Name, Outcome, Session};

use crate::collect::sites::{Site, SiteSet};
use crate::collect::{Gathered, Observations, UNNAMED};
use crate::place::{Places, ranks};
use crate::plan::Shape;
use crate::sequences::Sequences;
use crate::{BranchCounts, Collector, EventTotals, Field, Plan, Source, TextNumber};

/// A thread name and its ranks among the others.
pub(crate) struct Comm {
    pub name: Name,
    pub rank: u32,
    pub rank_without_digits: u32,
}

/// A recording's samples, with those that are alike in all that the [`Plan`] keeps counted as one.
///
/// Any number of [`Histogram`](crate::Histogram)s can be made from it.
pub struct Profile {
    pub(crate) plan: Plan,
    pub(crate) shape: Shape,
    pub(crate) places: Places,
    pub(crate) observations: Observations,
    pub(crate) comms: Vec<Comm>,
    /// The index in `comms` for each value of [`Field::Comm`].
    pub(crate) comm_numbers: HashMap<u64, u32>,
    pub(crate) texts: Sequences<u8>,
    pub(crate) text_ranks: Vec<u32>,
    events: Vec<EventTotals>,
    branches: BranchCounts,
}

impl Profile {
    /// Runs a session and counts all its samples.
    ///
    /// To choose among them, run [`Collector`]s yourself and [`merge`](Self::merge) them.
    pub fn collect(session: Session, plan: &Plan) -> (Self, Outcome) {
        let source = Source::new(&session);
        let (collectors, outcome) = session.fold(
            || source.collector(plan),
            |collector, item| collector.add(item),
        );
        (Self::merge(plan, collectors, &outcome), outcome)
    }

    /// Joins the collectors that followed `plan` through the session that gave `outcome`.
    ///
    /// Nothing that can be read from the result depends on which of them saw which sample.
    pub fn merge<'a>(
        plan: &Plan,
        collectors: impl IntoIterator<Item = Collector<'a>>,
        outcome: &Outcome,
    ) -> Self {
        let shape = Shape::new(plan);
        let parts = collectors.into_iter().map(Collector::finish);
        let whole = parts.reduce(|whole, part| absorb(whole, part, &shape));
        let (sites, mut gathered) =
            whole.unwrap_or_else(|| (SiteSet::from_iter([Site::default()]), Gathered::default()));
        gathered.observations.words.seal();
        gathered.texts.seal();
        let texts = (0..gathered.texts.len()).map(|index| gathered.texts.get(index));
        let text_ranks = ranks(texts.collect());
        let (comm_numbers, comms) = rank_comms(gathered.comms, outcome);
        Self {
            plan: plan.clone(),
            shape,
            places: Places::new(
                sites.into_iter().collect(),
                Arc::clone(&outcome.images),
                plan,
            ),
            observations: gathered.observations,
            comms,
            comm_numbers,
            texts: gathered.texts,
            text_ranks,
            events: gathered.events,
            branches: gathered.branches,
        }
    }

    /// What the samples of the event with this index amount to.
    pub fn event(&self, index: usize) -> EventTotals {
        self.events.get(index).copied().unwrap_or_default()
    }

    pub(crate) fn comm_number(&self, observation: &[u32]) -> Option<u32> {
        self.comm_numbers
            .get(&self.shape.field(observation, Field::Comm)?)
            .copied()
    }

    /// What the branches did, if branches were counted.
    pub fn branches(&self) -> &BranchCounts {
        &self.branches
    }
}

fn absorb(
    (mut sites, mut whole): (SiteSet, Gathered),
    (others, part): (SiteSet, Gathered),
    shape: &Shape,
) -> (SiteSet, Gathered) {
    let numbers: Vec<u32> = others
        .into_iter()
        .map(|site| sites.insert_full(site).0 as u32)
        .collect();
    let texts: Vec<u32> = (0..part.texts.len())
        .map(|index| whole.texts.intern(part.texts.get(index)) as u32 + 1)
        .collect();
    let mut words = Vec::new();
    for (index, tally) in part.observations.tallies.iter().enumerate() {
        let (fields, places) = part
            .observations
            .words
            .get(index)
            .split_at(shape.first_place());
        words.clear();
        words.extend_from_slice(fields);
        for (field, value) in shape.fields.iter().zip(words[1..].chunks_exact_mut(2)) {
            if let (Field::Text(_), Some(text)) = (field, TextNumber::index(value[0].into())) {
                value[0] = texts[text];
            }
        }
        words.extend(places.iter().map(|site| numbers[*site as usize]));
        whole.observations.add(&words, *tally);
    }
    whole.events.resize(
        whole.events.len().max(part.events.len()),
        EventTotals::default(),
    );
    for (own, other) in whole.events.iter_mut().zip(&part.events) {
        *own += other;
    }
    whole.branches += &part.branches;
    whole.comms.extend(part.comms);
    (sites, whole)
}

/// Samples from before a thread had a name get the first one that it was given.
fn rank_comms(comms: HashMap<u64, Name>, outcome: &Outcome) -> (HashMap<u64, u32>, Vec<Comm>) {
    let later_name = |comm: u64| {
        outcome
            .thread(u32::try_from(comm ^ UNNAMED).ok()?)?
            .first_comm
            .clone()
    };
    let comms: Vec<(u64, Name)> = comms
        .into_iter()
        .map(|(comm, name)| (comm, later_name(comm).unwrap_or(name)))
        .collect();
    let without_digits = |name: &Name| {
        name.iter()
            .copied()
            .filter(|byte| !byte.is_ascii_digit())
            .collect::<Vec<u8>>()
    };
    let whole = ranks(comms.iter().map(|(_, name)| &**name).collect());
    let partial = ranks(comms.iter().map(|(_, name)| without_digits(name)).collect());
    let numbers = comms.iter().map(|(comm, _)| *comm).zip(0..).collect();
    let ranked = comms.into_iter().zip(whole.into_iter().zip(partial));
    (
        numbers,
        ranked
            .map(|((_, name), (rank, rank_without_digits))| Comm {
                name,
                rank,
                rank_without_digits,
            })
            .collect(),
    )
}
