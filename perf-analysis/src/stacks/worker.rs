//! The work for each sample that any thread can do: resolving its stack, and naming what is new.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{ImageId, Images, Item, StackEnd, Task};

use super::parcel::{Entry, NamedSite, Parcel};
use super::{Event, Options, Sample, Thread};
use crate::Plan;
use crate::collect::chain::Chain;
use crate::collect::sites::Sites;

/// Demangled names, by image and symbol.
type Names = HashMap<(ImageId, u32), Arc<[u8]>>;

/// What workers share.
pub(super) struct Crew<'a> {
    options: &'a Options,
    plan: Plan,
    images: Arc<Images>,
    names: Mutex<Names>,
    size: AtomicUsize,
}

impl<'a> Crew<'a> {
    pub fn new(options: &'a Options, images: Arc<Images>) -> Self {
        Self {
            options,
            plan: options.plan(),
            images,
            names: Mutex::default(),
            size: AtomicUsize::new(0),
        }
    }

    pub fn worker<C>(&self, chooser: C) -> Worker<'_, C> {
        Worker {
            crew: self,
            number: self.size.fetch_add(1, Ordering::Relaxed),
            chooser,
            sites: Sites::new(&self.plan, Arc::clone(&self.images)),
            chain: Chain::default(),
            chosen: Vec::new(),
            threads: HashMap::default(),
            events: 0,
            has_off_cpu: false,
        }
    }

    /// Demangling is slow, so it is done once and outside the lock.
    fn name(&self, function: (ImageId, u32)) -> Arc<[u8]> {
        let names = || self.names.lock().unwrap_or_else(PoisonError::into_inner);
        let known = names().get(&function).cloned();
        known.unwrap_or_else(|| {
            let name: Arc<[u8]> = self.images.symbol_name(function.0, function.1).into();
            Arc::clone(names().entry(function).or_insert(name))
        })
    }
}

pub(super) struct Worker<'a, C> {
    crew: &'a Crew<'a>,
    number: usize,
    chooser: C,
    sites: Sites<'a>,
    chain: Chain,
    /// For each site that has been handed over, whether samples there are kept.
    chosen: Vec<bool>,
    threads: HashMap<(i32, i32, u32), u32>,
    /// How many events have been handed over.
    events: usize,
    has_off_cpu: bool,
}

impl<C> Worker<'_, C> {
    #[inline]
    pub fn add<N>(&mut self, item: &Item<'_>, parcels: &mut Vec<Parcel<N>>)
    where
        C: FnMut(&Item<'_>, &mut Vec<N>) -> bool,
    {
        if parcels.is_empty() {
            parcels.push(Parcel::new(self.number));
        }
        let parcel = &mut parcels[0];
        let (sites, notes) = (parcel.stacks.len(), parcel.notes.len());
        let wanted = (self.chooser)(item, &mut parcel.notes);
        let (sample, cut) = wanted.then(|| self.read(item, parcel)).flatten().unzip();
        if sample.is_some() || parcel.notes.len() > notes {
            parcel.entries.push(Entry {
                sample,
                cut: cut.flatten(),
                sites: parcel.stacks.len() - sites,
                note: parcel.notes.len() - notes,
            });
        }
    }

    #[inline]
    fn read<N>(
        &mut self,
        item: &Item<'_>,
        parcel: &mut Parcel<N>,
    ) -> Option<(Sample, Option<StackEnd>)> {
        let (sample, task, metadata) = (item.sample()?, item.task(), item.metadata());
        let (plan, options) = (&self.crew.plan, self.crew.options);
        // As in `report`.
        if matches!(sample.mode, CpuMode::GuestKernel | CpuMode::GuestUser) {
            return None;
        }
        if options.named_only || options.functions.is_some() {
            let site = self.sites.sampled(task, sample.mode, sample.ip);
            self.hand_over_sites(parcel);
            if !self.chosen[site as usize] {
                return None;
            }
        }
        let chains = plan.chains.as_ref()?;
        (self.chain).read(item, sample, plan, chains, &mut self.sites);
        self.chain.end_at_sampled(task, sample, &mut self.sites);
        parcel.stacks.extend_from_slice(&self.chain.sites);
        self.hand_over_sites(parcel);
        if metadata.events().len() > self.events {
            self.events = metadata.events().len();
            self.has_off_cpu = metadata.events().iter().any(|event| event.is_off_cpu());
            parcel.events = Event::all(metadata, options.dialect);
        }
        // The sample may be counted for another event than its record's.
        let off_cpu = self.has_off_cpu
            && (metadata.event_index(item.record()))
                .is_ok_and(|own| metadata.events()[own].is_off_cpu());
        let kept = Sample {
            event: sample.event as u32,
            thread: self.thread(task, parcel),
            stack: 0,
            off_cpu,
            time: sample.time,
            cpu: sample.cpu,
            period: sample.period,
        };
        let end = (self.chain).end(item, chains, options.judge_ends, &mut self.sites);
        Some((kept, end.is_cut().then_some(end)))
    }

    #[inline]
    fn thread<N>(&mut self, task: &Task, parcel: &mut Parcel<N>) -> u32 {
        let next = self.threads.len() as u32;
        let (pid, tid) = match self.crew.options.thread_ids {
            true => (task.pid, task.tid),
            false => (-1, -1),
        };
        let entry = self.threads.entry((pid, tid, task.comm.id()));
        *entry.or_insert_with(|| {
            parcel.threads.push(Thread {
                pid,
                tid,
                name: task.comm.to_vec(),
            });
            next
        })
    }

    #[inline]
    fn hand_over_sites<N>(&mut self, parcel: &mut Parcel<N>) {
        let options = self.crew.options;
        while let Some(&site) = self.sites.set.get_index(self.chosen.len()) {
            let symbol = site.image.zip(site.symbol).map(|it| self.crew.name(it));
            self.chosen.push(match &options.functions {
                Some(test) => symbol.as_deref().is_some_and(|name| test(name)),
                None => symbol.is_some(),
            });
            parcel.sites.push(NamedSite { site, symbol });
        }
    }
}
