//! Expanding distinct observations into rows.

use foldhash::HashMap;
use perf_format::CpuMode;

use super::{Cell, Entry, Grouping, Origin, Visit, Zoom, standing};
use crate::collect::Tally;
use crate::collect::sites::NOWHERE;
use crate::sequences::Sequences;
use crate::{Key, Profile, Role};

const NONE: u32 = u32::MAX;

/// What is known of an entry only while it is being summed.
struct Progress {
    /// The last observation that was counted in it, so that recursion counts once.
    counted: u32,
    /// The member and time of its origin.
    first: (usize, (u64, u32)),
}

struct Builder<'a> {
    grouping: &'a Grouping,
    entries: Vec<Entry>,
    cells: Vec<Cell>,
    progress: Vec<Progress>,
    /// For each place, a number shared by those that the keys do not tell apart, or `NONE`.
    classes: Vec<u32>,
    /// For each class, the context that it was last seen in and its entry there.
    recent: Vec<(u32, u32)>,
    /// Entries by context and class, once they have been displaced from `recent`.
    displaced: HashMap<(u32, u32), u32>,
}

pub(super) fn sum(profile: &Profile, grouping: &Grouping) -> (Vec<Entry>, Vec<Cell>) {
    let classes = classes(profile, grouping);
    let mut builder = Builder {
        grouping,
        entries: Vec::new(),
        cells: Vec::new(),
        progress: Vec::new(),
        recent: vec![(NONE, NONE); classes.len()],
        classes,
        displaced: HashMap::default(),
    };
    let mut contexts = Contexts::default();
    for (number, tally) in profile.observations.tallies.iter().enumerate() {
        let words = profile.observations.words.get(number);
        if grouping.events.contains(&(words[0] as usize)) && is_in(&grouping.zoom, profile, words) {
            let places = &words[profile.shape.leaf()..];
            let observation = Observation {
                number: number as u32,
                member: words[0] as usize - grouping.events.start,
                context: contexts.number(profile, &grouping.keys, words),
                mode: profile.places.site(places[0]).mode,
                comm: profile.comm_number(words),
                places,
                tally,
            };
            builder.add(&observation);
        }
    }
    (builder.entries, builder.cells)
}

fn is_in(zoom: &Zoom, profile: &Profile, words: &[u32]) -> bool {
    let comm = || Some(&*profile.comms[profile.comm_number(words)? as usize].name);
    zoom.comm
        .as_deref()
        .is_none_or(|wanted| comm() == Some(wanted))
        && (zoom.fields.iter())
            .all(|(field, value)| profile.shape.field(words, *field) == Some(*value))
}

fn push_wide(words: &mut Vec<u32>, value: u128) {
    words.extend([0, 32, 64, 96].map(|shift| (value >> shift) as u32));
}

fn classes(profile: &Profile, grouping: &Grouping) -> Vec<u32> {
    let (mut classes, mut words) = (Sequences::default(), Vec::new());
    let class = |place: crate::Place<'_>| {
        if grouping
            .functions
            .as_ref()
            .is_some_and(|test| !place.name().is_some_and(|name| test(name)))
            || (grouping.zoom.image.as_deref()).is_some_and(|name| place.image_name() != Some(name))
        {
            return NONE;
        }
        words.clear();
        for key in &grouping.keys {
            if let Key::Place(Role::Code, aspect) = *key {
                push_wide(&mut words, standing::identity(place, Role::Code, aspect));
            }
        }
        classes.intern(&words) as u32
    };
    profile.places.iter().map(class).collect()
}

/// Numbers the values of the keys that are the same for every frame of an observation.
#[derive(Default)]
struct Contexts<'a> {
    known: Sequences,
    words: Vec<u32>,
    last: Option<(&'a [u32], u32)>,
}

impl<'a> Contexts<'a> {
    fn number(&mut self, profile: &Profile, keys: &[Key], observation: &'a [u32]) -> u32 {
        let head = &observation[..profile.shape.leaf()];
        if let Some((last, number)) = self.last
            && last == head
        {
            return number;
        }
        self.words.clear();
        for key in keys
            .iter()
            .filter(|key| !matches!(key, Key::Place(Role::Code, _)))
        {
            push_wide(
                &mut self.words,
                super::row::shared_identity(profile, head, *key),
            );
        }
        let number = self.known.intern(&self.words) as u32;
        self.last = Some((head, number));
        number
    }
}

struct Observation<'a> {
    number: u32,
    member: usize,
    context: u32,
    mode: CpuMode,
    comm: Option<u32>,
    /// The sampled place, and then the frames.
    places: &'a [u32],
    tally: &'a Tally,
}

impl Builder<'_> {
    fn add(&mut self, observation: &Observation<'_>) {
        let totals = &observation.tally.totals;
        if let Some(cell) = self.count(observation, 0) {
            cell.own += totals;
            if let Some(mode) = [CpuMode::Kernel, CpuMode::User]
                .iter()
                .position(|mode| *mode == observation.mode)
            {
                cell.by_mode[mode] = cell.by_mode[mode].saturating_add(totals.period);
            }
        }
        if self.grouping.children {
            for position in 1..observation.places.len() {
                self.count(observation, position);
            }
        }
    }

    /// Counts the observation for the row of one of its places, unless that was done already.
    #[inline]
    fn count(&mut self, observation: &Observation<'_>, position: usize) -> Option<&mut Cell> {
        let class = Some(self.classes[observation.places[position] as usize])
            .filter(|class| *class != NONE)?;
        let origin = Origin {
            observation: observation.number,
            position: position as u32,
        };
        let index = self.entry(observation.context, class, origin);
        let (entry, progress) = (&mut self.entries[index], &mut self.progress[index]);
        if std::mem::replace(&mut progress.counted, observation.number) == observation.number {
            return None;
        }
        let first = (observation.member, observation.tally.first);
        if first < progress.first {
            (progress.first, entry.origin) = (first, origin);
            (entry.place, entry.task, entry.comm) = (
                observation.places[position],
                observation.tally.task,
                observation.comm,
            );
        }
        let start = position.saturating_sub(1);
        let depth = observation.places.len() - 1 - start;
        if self.grouping.trees && observation.member == 0 && depth > 0 {
            entry.depth = entry.depth.max(depth as u32);
            entry.visits.push(Visit {
                observation: observation.number,
                position: position as u32,
            });
        }
        let totals = &observation.tally.totals;
        let cell = &mut self.cells[index * self.grouping.events.len() + observation.member];
        cell.cumulative_period = cell.cumulative_period.saturating_add(totals.period);
        cell.cumulative_latency = cell.cumulative_latency.saturating_add(totals.latency);
        Some(cell)
    }

    #[inline]
    fn entry(&mut self, context: u32, class: u32, origin: Origin) -> usize {
        let (last_context, last_entry) = self.recent[class as usize];
        if last_context == context {
            return last_entry as usize;
        }
        let mut known = None;
        if last_context != NONE {
            self.displaced.insert((last_context, class), last_entry);
            known = self.displaced.get(&(context, class)).copied();
        }
        let index = known.unwrap_or_else(|| {
            self.entries.push(Entry {
                origin,
                place: NOWHERE,
                task: 0,
                comm: None,
                depth: 0,
                visits: Vec::new(),
            });
            self.progress.push(Progress {
                counted: NONE,
                first: (usize::MAX, (0, 0)),
            });
            self.cells.resize(
                self.entries.len() * self.grouping.events.len(),
                Cell::default(),
            );
            self.entries.len() as u32 - 1
        });
        self.recent[class as usize] = (context, index);
        index as usize
    }
}
