//! From an item to its lines.

mod columns;
mod records;

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::sample::context;
use perf_format::{CpuMode, RecordKind};
use perf_scripting::dlfilter::Stage;
use perf_session::{Frame, Images, Item, Sample, Task};

use super::Plan;
use super::counts::Counts;
use super::extensions::Dlfilter;
use super::fields::{Fields, set};
use super::heading::{Guest, Heading, Headings};
use super::layout::Layout;
use super::lines::{self, Chain, Lines};
use super::listing::Listing;
use super::metrics::Metrics;
use super::places::Places;
use super::traced::{self, CallTree, TraceText};
use crate::filter::{LocationFilter, Switch};
use crate::inspect::dump::Dumper;
use crate::text::cells::Put;
use crate::tracepoints::Writer;

/// The fields between the event's name and the address, and those after it.
const BEFORE_IP: Fields =
    set![FLAGS CALLINDENT SYNTH ADDR DATA_SRC WEIGHT INS_LAT RETIRE_LAT CGROUP];
const AFTER_IP: Fields =
    set![IREGS UREGS BRSTACK BRSTACKSYM BRSTACKOFF PHYS_ADDR DATA_PAGE_SIZE CODE_PAGE_SIZE IPC]
        .union(traced::CODE);

/// Text that stays the same from sample to sample, and what it was made from.
#[derive(Default)]
struct Repeated<K> {
    key: Option<K>,
    text: Vec<u8>,
}

impl<K: PartialEq> Repeated<K> {
    #[inline]
    fn get(&mut self, key: K, make: impl FnOnce(&mut Vec<u8>)) -> &[u8] {
        if self.key.as_ref() != Some(&key) {
            self.text.clear();
            make(&mut self.text);
            self.key = Some(key);
        }
        &self.text
    }
}

/// What the start of a line is made from: its layout, the thread's name and ids, and its guest.
type ThreadKey = ((Fields, bool), u32, i32, i32, Option<Guest>);

/// What earlier items left behind. Where any of it matters, one printer sees every item.
#[derive(Default)]
struct History {
    data_src_width: usize,
    cgroups: HashMap<u64, Vec<u8>>,
    guests: HashMap<u64, Guest>,
    counts: Counts,
    metrics: Metrics,
    calls: CallTree,
    listing: Listing,
}

/// Prints items for one worker.
pub struct Printer<'p> {
    plan: &'p Plan,
    layouts: Arc<[Layout]>,
    generation: u64,
    locations: LocationFilter<'p>,
    switch: Switch,
    headings: Headings<'p>,
    tracepoints: Writer<'p>,
    places: Places<'p>,
    traces: TraceText<'p>,
    lines: Vec<Lines>,
    frames: Vec<Frame>,
    chain: Chain,
    thread: Repeated<ThreadKey>,
    event: Repeated<(usize, u64)>,
    history: History,
}

impl<'p> Printer<'p> {
    pub fn new(plan: &'p Plan, images: Arc<Images>) -> Self {
        Self {
            plan,
            layouts: Arc::clone(&plan.layouts),
            generation: plan.generation,
            locations: LocationFilter::new(&plan.filters, &images),
            switch: plan.switch,
            headings: Headings::new(plan),
            tracepoints: plan.texts.writer(Arc::clone(&images)),
            places: Places::new(plan, images),
            traces: TraceText::new(&plan.traces),
            lines: Vec::new(),
            frames: Vec::new(),
            chain: Chain::default(),
            thread: Repeated::default(),
            event: Repeated::default(),
            history: History::default(),
        }
    }

    #[inline]
    pub fn print(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        if let (true, Some(sample)) = (self.select(item, out), item.sample()) {
            self.sample(item, sample, out);
        }
    }

    /// Prints all but a sample's own lines, and tells whether this is a sample to be kept.
    #[inline]
    pub fn select(&mut self, item: &Item<'_>, out: &mut Vec<u8>) -> bool {
        if self.generation != item.metadata().generation() {
            self.generation = item.metadata().generation();
            self.layouts = self.plan.rules.layouts(item.metadata()).into();
            (self.thread, self.event) = Default::default();
        }
        if let Some(dumper) = &self.plan.dumper {
            dumper.record(out, item, self.places.resolver.images());
            Dumper::location(out, item, self.places.resolver.images());
        }
        let Some(sample) = item.sample() else {
            self.record(item, out);
            return false;
        };
        match &self.plan.dlfilter {
            // As in perf, guests are left out unless their symbols are given.
            _ if matches!(sample.mode, CpuMode::GuestKernel | CpuMode::GuestUser) => false,
            None => self.keeps(item.task(), sample),
            Some(filter) => self.keeps_with(filter, item, sample, out),
        }
    }

    #[inline(never)]
    fn keeps_with(
        &mut self,
        filter: &Dlfilter,
        item: &Item<'_>,
        sample: &Sample<'_>,
        out: &mut Vec<u8>,
    ) -> bool {
        let is_filtered = filter.judges_early() && !self.keeps_place(item.task(), sample);
        let stage = if is_filtered {
            Stage::EarlyAndFiltered
        } else {
            Stage::Early
        };
        filter.keeps(item, stage, out)
            && self.keeps(item.task(), sample)
            && filter.keeps(item, Stage::Late, out)
    }

    #[inline]
    fn keeps_place(&mut self, task: &Task, sample: &Sample<'_>) -> bool {
        (self.plan.filters).keeps_thread(&task.comm, task.pid, task.tid)
            && self.locations.keeps(task, sample)
    }

    #[inline]
    fn keeps(&mut self, task: &Task, sample: &Sample<'_>) -> bool {
        let filters = &self.plan.filters;
        sample.time.is_none_or(|time| filters.keeps_time(time))
            && (sample.cpu.is_none() || filters.keeps_cpu(sample.cpu))
            && self.keeps_place(task, sample)
            && (self.plan.traces.functions.as_ref()).is_none_or(|functions| {
                (self.history.calls).is_inside(functions, &mut self.places, task, sample)
            })
            && self.switch.passes(sample.event)
    }

    #[inline]
    fn sample(&mut self, item: &Item<'_>, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let (task, layout) = (item.task(), &self.layouts[sample.event]);
        let (fields, chains, branches) = (layout.fields, layout.chains, layout.branches);
        if (fields - Fields::FLAGS).is_empty() {
            return;
        }
        let guests = &self.history.guests;
        let heading = Heading {
            comm: &task.comm,
            pid: sample.pid,
            tid: sample.tid,
            cpu: sample.cpu,
            // A trace without time has 0, where a record without time has all ones.
            time: sample.time.or(sample.traced.map(|_| 0)),
            kind: RecordKind::SAMPLE,
            misc: item.record().misc(),
            guest: if guests.is_empty() {
                None
            } else {
                sample.fields.id().and_then(|id| guests.get(&id).copied())
            },
        };
        let thread = (
            (fields, chains),
            task.comm.id(),
            sample.pid,
            sample.tid,
            heading.guest,
        );
        out.put(self.thread.get(thread, |text| {
            self.headings.put_thread(&heading, layout, text)
        }));
        self.headings.put_moment(&heading, fields, out);
        if fields.has(Fields::PERIOD) {
            out.put(self.event.get((sample.event, sample.period), |text| {
                text.decimal(sample.period, 10).put(b" ");
                if fields.has(Fields::EVENT) {
                    text.put(&layout.label);
                }
            }));
        } else if fields.has(Fields::EVENT) {
            out.put(&layout.label);
        }

        let mut fields = fields;
        if fields.has(Fields::TRACE) && !branches {
            if fields.has(Fields::FLAGS) {
                self.before_ip(task, sample, Fields::FLAGS, out);
                fields -= Fields::FLAGS;
            }
            self.tracepoints.write(item, out);
        }
        if fields.has(BEFORE_IP) {
            self.before_ip(
                task,
                sample,
                if branches {
                    fields & set![FLAGS CALLINDENT]
                } else {
                    fields - Fields::CALLINDENT
                },
                out,
            );
        }
        let has_chain = chains && sample.chain.is_some();
        let has_line = fields.has(Fields::SRCLINE) && !has_chain;
        if has_chain {
            (self.places.resolver).stack(item, self.plan.max_stack, &mut self.frames);
            self.chain(task, fields, unmerged_cookie(sample), out);
        } else if fields.has(Fields::IP) {
            let place = self.places.resolver.place(task, sample.mode, sample.ip);
            self.places
                .put_names(place, fields, out.put(b" ").hex(sample.ip, 16));
        }
        if has_line && !branches {
            self.source_line(task, sample, out);
        }
        if branches {
            self.after_branch(item, sample, fields, has_line, out);
        } else if fields.has(AFTER_IP)
            || fields.has(Fields::BPF_OUTPUT) && sample.fields.raw().is_some()
        {
            self.after_ip(item, sample, fields, out);
        }
        out.push(b'\n');
        if fields.has(Fields::SRCCODE) {
            self.source_code(task, sample.mode, sample.ip, out);
        }
        if fields.has(Fields::METRIC) {
            for metric in self.history.metrics.add(sample, item.metadata()) {
                self.headings
                    .put(&heading, &self.layouts[sample.event], out);
                out.put(b"\tmetric: ").put(metric.as_bytes()).put(b"\n");
            }
        }
    }

    #[inline]
    fn lines_in(&mut self, style: Fields) -> usize {
        self.lines
            .iter()
            .position(|lines| lines.style == style)
            .unwrap_or_else(|| {
                self.lines.push(Lines::new(style));
                self.lines.len() - 1
            })
    }

    /// Prints `self.frames`, a line each.
    #[inline]
    fn chain(&mut self, task: &Task, fields: Fields, cookie: Option<u64>, out: &mut Vec<u8>) {
        let index = self.lines_in(fields & lines::STYLE);
        self.places.stop_early(task, &mut self.frames);
        let cookie = cookie.and_then(|cookie| self.frames.pop_if(|last| last.ip == cookie));
        out.push(b'\n');
        if let [innermost, callers @ ..] = &self.frames[..] {
            let place = self
                .places
                .resolver
                .place(task, innermost.mode, innermost.ip);
            self.places.put_frame(place, fields, out);
            out.put(
                self.chain
                    .get(callers, &mut self.lines[index], &mut self.places, task),
            );
        }
        if let Some(cookie) = cookie {
            out.put(b"\t")
                .hex(cookie.ip, 16)
                .put(if fields.has(Fields::SYM) {
                    b" (cookie)"
                } else {
                    b""
                });
            self.places.put_names(
                self.places.resolver.place(task, cookie.mode, cookie.ip),
                fields - Fields::SYM,
                out,
            );
            out.push(b'\n');
        }
    }
}

/// The cookie at the end of a call chain whose user part never came, or was not joined.
#[inline]
fn unmerged_cookie(sample: &Sample<'_>) -> Option<u64> {
    let mut end = sample.fields.callchain()?.iter().rev();
    end.next()
        .filter(|_| end.next() == Some(context::USER_DEFERRED))
}
