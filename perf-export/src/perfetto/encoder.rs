//! What any thread can make of an item, other than its stack.

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::record::misc;
use perf_format::{CpuMode, RecordKind};
use perf_session::{ImageId, Images, Item, Location, Name, Resolver, Sample, TraceFlags, Traced};

use super::calls::Branch;
use super::tracepoints::Tracepoints;
use super::tracks::Who;
use crate::text::text;

/// Something that happened to a thread.
pub(super) struct Note {
    pub who: Who,
    pub comm: Name,
    pub time: Option<u64>,
    pub cpu: Option<u32>,
    pub happening: Happening,
}

#[cfg_attr(not(feature = "tracepoint"), expect(dead_code))]
pub(super) enum Happening {
    /// The id of its interned name, and its arguments.
    Tracepoint {
        name: u64,
        fields: Vec<u8>,
    },
    /// A whole packet, from one of the scheduler's tracepoints.
    Scheduled(Vec<u8>),
    /// The same, of a thread that was not chosen.
    Background(Vec<u8>),
    SwitchIn,
    /// With the letter of the thread's state.
    SwitchOut(u8),
    Exit,
    Branch(Branch),
}

impl Note {
    fn new(item: &Item<'_>, time: Option<u64>, cpu: Option<u32>, happening: Happening) -> Self {
        let task = item.task();
        Self {
            who: Who::new(task.pid, task.tid),
            comm: task.comm.clone(),
            time,
            cpu,
            happening,
        }
    }
}

pub(super) struct Encoder<'a> {
    tracepoints: &'a Tracepoints,
    resolver: Resolver,
    names: HashMap<(Option<ImageId>, Option<u32>), Arc<str>>,
}

impl<'a> Encoder<'a> {
    pub fn new(tracepoints: &'a Tracepoints, images: &Arc<Images>) -> Self {
        Self {
            tracepoints,
            resolver: Resolver::new(Arc::clone(images)),
            names: HashMap::default(),
        }
    }

    /// Notes what the item tells, and says whether it is to be a sample too.
    pub fn add(&mut self, item: &Item<'_>, notes: &mut Vec<Note>) -> bool {
        let mut note = |time, cpu, happening| notes.push(Note::new(item, time, cpu, happening));
        let Some(sample) = item.sample() else {
            let (record, metadata) = (item.record(), item.metadata());
            let trailer = metadata.event_for(record).and_then(|it| it.trailer(record));
            if let (Ok(trailer), Some(happening)) = (trailer, self.switch(item)) {
                note(trailer.time, trailer.cpu, happening);
            }
            return false;
        };
        if let Some(traced) = sample.traced.filter(|_| is_branch(item, sample)) {
            if let Some(branch) = self.branch(item, sample, traced) {
                note(sample.time, sample.cpu, Happening::Branch(branch));
            }
            return false;
        }
        let Some(happening) = self.tracepoints.read(sample) else {
            return true;
        };
        note(sample.time, sample.cpu, happening);
        sample.chain.is_some()
    }

    /// Notes only what the scheduler did.
    pub fn add_background(&self, item: &Item<'_>, notes: &mut Vec<Note>) {
        if let Some(sample) = item.sample()
            && let Some(Happening::Scheduled(packet)) = self.tracepoints.read(sample)
        {
            notes.push(Note::new(
                item,
                sample.time,
                sample.cpu,
                Happening::Background(packet),
            ));
        }
    }

    /// The scheduler's tracepoint tells more than these records, and they would repeat it.
    fn switch(&self, item: &Item<'_>) -> Option<Happening> {
        let has = |flag| item.record().misc() & flag != 0;
        Some(match item.record().kind() {
            _ if self.tracepoints.has_switches() || item.task().tid <= 0 => return None,
            RecordKind::EXIT => Happening::Exit,
            RecordKind::SWITCH | RecordKind::SWITCH_CPU_WIDE => match has(misc::SWITCH_OUT) {
                true if has(misc::SWITCH_PREEMPT) => Happening::SwitchOut(b'R'),
                true => Happening::SwitchOut(b'S'),
                false => Happening::SwitchIn,
            },
            _ => return None,
        })
    }

    /// `None` for a jump within a function.
    fn branch(&mut self, item: &Item<'_>, sample: &Sample<'_>, traced: &Traced) -> Option<Branch> {
        let [from, to] = [sample.ip, traced.target]
            .map(|ip| (ip != 0).then(|| self.resolver.locate_anywhere(item.task(), ip)));
        let function = |place: Option<Location>| place.map(|it| (it.image, it.symbol));
        // A call to the next instruction only reads the program counter.
        let is_call = traced.flags.contains(TraceFlags::CALL)
            && traced.target != sample.ip.wrapping_add(traced.insn_len.into());
        let stays = function(from) == function(to) && !traced.flags.contains(TraceFlags::RETURN);
        (is_call || !stays).then(|| Branch {
            from: from.map(|place| self.name(place)),
            to: to.map(|place| self.name(place)),
            is_call,
            depth: traced.depth,
        })
    }

    fn name(&mut self, place: Location) -> Arc<str> {
        let images = self.resolver.images();
        let name = || match (place.image, place.symbol) {
            (Some(image), Some(symbol)) => text(&images.symbol_name(image, symbol)).into(),
            (Some(image), None) if place.mode == CpuMode::User => {
                format!("[{}]", text(images.get(image).short_name())).into()
            }
            (Some(image), None) => text(images.get(image).short_name()).into(),
            (None, _) => "[unknown]".into(),
        };
        let entry = self.names.entry((place.image, place.symbol));
        Arc::clone(entry.or_insert_with(name))
    }
}

fn is_branch(item: &Item<'_>, sample: &Sample<'_>) -> bool {
    const BRANCH_INSTRUCTIONS: u64 = 4;
    let attr = &item.metadata().events()[sample.event].attr;
    (attr.kind, attr.config) == (perf_format::EventType::HARDWARE, BRANCH_INSTRUCTIONS)
}
