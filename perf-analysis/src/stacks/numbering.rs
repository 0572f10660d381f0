//! From each worker's numbers to those of the tables, in the order of the samples.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{Dialect, ImageId, ImageKind, Images, Outcome, StackEnd, TextId};

use super::parcel::{NamedSite, Parcel};
use super::{Binary, Event, Frame, Function, Kind, Sample, Tables, Thread};

const UNNUMBERED: u32 = u32::MAX;
/// perf gives the waits that it sums in BPF made-up times, from here on.
const MADE_UP: u64 = u64::MAX << 32;

/// What one worker has described, and the number of each that a sample has needed.
#[derive(Default)]
struct Described {
    sites: Vec<NamedSite>,
    frame_numbers: Vec<u32>,
    threads: Vec<Thread>,
    thread_numbers: Vec<u32>,
}

pub(super) struct Numbering {
    workers: Vec<Described>,
    index: Index,
    words: Vec<u32>,
    last_time: Option<u64>,
}

/// The tables, and the way from an entry to its number.
struct Index {
    images: Arc<Images>,
    tables: Tables,
    threads: HashMap<Thread, u32>,
    binaries: HashMap<ImageId, u32>,
    functions: HashMap<Function, u32>,
    frames: HashMap<Frame, u32>,
    ends: HashMap<Option<StackEnd>, u32>,
    texts: HashMap<TextId, Arc<[u8]>>,
}

impl Numbering {
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            workers: Vec::new(),
            index: Index {
                images,
                tables: Tables::default(),
                threads: HashMap::default(),
                binaries: HashMap::default(),
                functions: HashMap::default(),
                frames: HashMap::default(),
                ends: HashMap::default(),
                texts: HashMap::default(),
            },
            words: Vec::new(),
            last_time: None,
        }
    }

    pub fn take<N, E>(
        &mut self,
        parcel: &Parcel<N>,
        sink: &mut impl FnMut(&Tables, Option<&Sample>, &[N]) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.workers.len() <= parcel.worker {
            (self.workers).resize_with(parcel.worker + 1, Described::default);
        }
        let (own, index) = (&mut self.workers[parcel.worker], &mut self.index);
        own.sites.extend_from_slice(&parcel.sites);
        own.frame_numbers.resize(own.sites.len(), UNNUMBERED);
        own.threads.extend_from_slice(&parcel.threads);
        own.thread_numbers.resize(own.threads.len(), UNNUMBERED);
        let new_events = parcel.events.iter().skip(index.tables.events.len());
        index.tables.events.extend(new_events.cloned());

        let (mut stacks, mut notes) = (&parcel.stacks[..], &parcel.notes[..]);
        for entry in &parcel.entries {
            let (sites, note);
            (sites, stacks) = stacks.split_at(entry.sites);
            (note, notes) = notes.split_at(entry.note);
            let sample = entry.sample.map(|sample| {
                self.words.clear();
                (self.words).push(number(&mut index.ends, &mut index.tables.ends, entry.cut));
                (self.words).extend(sites.iter().rev().map(|site| own.frame(*site, index)));
                let event = &mut index.tables.events[sample.event as usize];
                event.samples += 1;
                event.period = event.period.saturating_add(sample.period);
                if sample.time.is_none_or(|time| time < MADE_UP) {
                    self.last_time = sample.time;
                }
                Sample {
                    time: self.last_time,
                    thread: own.thread(sample.thread, index),
                    stack: index.tables.stacks.intern(&self.words) as u32,
                    ..sample
                }
            });
            sink(&index.tables, sample.as_ref(), note)?;
        }
        Ok(())
    }

    /// A stream can bring events, their names and build ids after the last sample.
    pub fn finish(self, outcome: &Outcome, dialect: Dialect) -> Tables {
        let mut tables = self.index.tables;
        let mut events = Event::all(&outcome.metadata, dialect);
        for (event, counted) in events.iter_mut().zip(&tables.events) {
            (event.samples, event.period) = (counted.samples, counted.period);
        }
        tables.events = events;
        for (image, number) in self.index.binaries {
            tables.binaries[number as usize] = binary(&outcome.images, image);
        }
        tables.stacks.seal();
        tables
    }
}

impl Described {
    #[inline]
    fn frame(&mut self, site: u32, index: &mut Index) -> u32 {
        let known = &mut self.frame_numbers[site as usize];
        if *known == UNNUMBERED {
            *known = index.frame(&self.sites[site as usize]);
        }
        *known
    }

    #[inline]
    fn thread(&mut self, thread: u32, index: &mut Index) -> u32 {
        let known = &mut self.thread_numbers[thread as usize];
        if *known == UNNUMBERED {
            let thread = self.threads[thread as usize].clone();
            *known = number(&mut index.threads, &mut index.tables.threads, thread);
        }
        *known
    }
}

impl Index {
    #[inline(never)]
    fn frame(&mut self, NamedSite { site, symbol }: &NamedSite) -> u32 {
        let kind = match site.image.map(|image| self.images.get(image).kind()) {
            Some(ImageKind::Jit | ImageKind::JitDump) => Kind::Jit,
            _ if matches!(site.mode, CpuMode::Kernel | CpuMode::Hypervisor) => Kind::Kernel,
            _ => Kind::User,
        };
        let function = Function {
            name: site.inlined.map(|it| self.text(it)).or(symbol.clone()),
            binary: site.image.map(|image| self.binary(image)),
            kind,
            inlined: site.is_nested,
        };
        let frame = Frame {
            function: number(&mut self.functions, &mut self.tables.functions, function),
            address: site.address,
            file: site.line.map(|line| self.text(line.file)),
            line: site.line.map_or(0, |line| line.number),
        };
        number(&mut self.frames, &mut self.tables.frames, frame)
    }

    fn binary(&mut self, image: ImageId) -> u32 {
        *self.binaries.entry(image).or_insert_with(|| {
            self.tables.binaries.push(binary(&self.images, image));
            self.tables.binaries.len() as u32 - 1
        })
    }

    fn text(&mut self, id: TextId) -> Arc<[u8]> {
        let entry = self.texts.entry(id);
        Arc::clone(entry.or_insert_with(|| self.images.text(id).into()))
    }
}

fn binary(images: &Images, id: ImageId) -> Binary {
    let image = images.get(id);
    let found = || images.binary(id)?.build_id();
    Binary {
        path: image.name().into(),
        name: image.short_name().into(),
        build_id: image.build_id().or_else(found).cloned(),
    }
}

/// The index of `value` in `list`, to which it is added if it is new.
#[inline]
fn number<T: Clone + Eq + Hash>(index: &mut HashMap<T, u32>, list: &mut Vec<T>, value: T) -> u32 {
    *index.entry(value).or_insert_with_key(|value| {
        list.push(value.clone());
        list.len() as u32 - 1
    })
}
