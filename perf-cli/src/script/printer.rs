//! From an item to its lines.

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::record::ThreadId;
use perf_format::sample::context;
use perf_format::{AttrFlags, Body, CpuMode, EventType, RecordKind};
use perf_session::{Frame, Images, Item, Sample, Task};

use super::counts::{self, Counts};
use super::fields::{Fields, set};
use super::heading::{Heading, Headings};
use super::layout::Layout;
use super::metrics::Metrics;
use super::places::{Lines, Places, Style};
use super::put::Put;
use super::{Plan, payload};
use crate::text;

/// The fields between the event's name and the address, and those after it.
const BEFORE_IP: Fields = set![FLAGS ADDR DATA_SRC WEIGHT INS_LAT RETIRE_LAT CGROUP];
const AFTER_IP: Fields =
    set![IREGS UREGS BRSTACK BRSTACKSYM BRSTACKOFF PHYS_ADDR DATA_PAGE_SIZE CODE_PAGE_SIZE];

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

/// What earlier items left behind. Where any of it matters, one printer sees every item.
#[derive(Default)]
struct History {
    switched_off: bool,
    data_src_width: usize,
    cgroups: HashMap<u64, Vec<u8>>,
    guests: HashMap<u64, (u64, i64)>,
    counts: Counts,
    metrics: Metrics,
}

/// Prints items for one worker.
pub struct Printer<'p> {
    plan: &'p Plan,
    layouts: Arc<[Layout]>,
    headings: Headings<'p>,
    places: Places<'p>,
    lines: Vec<Lines>,
    frames: Vec<Frame>,
    thread: Repeated<(usize, u32, i32, i32, Option<(u64, i64)>)>,
    event: Repeated<(usize, u64)>,
    history: History,
}

impl<'p> Printer<'p> {
    pub fn new(plan: &'p Plan, images: Arc<Images>) -> Self {
        Self {
            plan,
            layouts: Arc::clone(&plan.layouts),
            headings: Headings::new(plan),
            places: Places::new(plan, images),
            lines: Vec::new(),
            frames: Vec::new(),
            thread: Repeated::default(),
            event: Repeated::default(),
            history: History {
                switched_off: plan.switch.on.is_some(),
                ..History::default()
            },
        }
    }

    #[inline]
    pub fn print(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        if self.layouts.len() != item.metadata().events().len() {
            self.layouts = self.plan.rules.layouts(item.metadata()).into();
            (self.thread, self.event) = Default::default();
        }
        match item.sample() {
            Some(sample) if self.keeps(item.task(), sample) => self.sample(item, sample, out),
            Some(_) => {}
            None => self.record(item, out),
        }
    }

    #[inline]
    fn keeps(&mut self, task: &Task, sample: &Sample<'_>) -> bool {
        let filters = &self.plan.filters;
        // As in perf, guests are left out unless their symbols are given.
        !matches!(sample.mode, CpuMode::GuestKernel | CpuMode::GuestUser)
            && sample.time.is_none_or(|time| filters.keeps_time(time))
            && (sample.cpu.is_none() || filters.keeps_cpu(sample.cpu))
            && filters.keeps_thread(&task.comm, task.pid, task.tid)
            && (!filters.needs_location() || self.keeps_location(task, sample))
            && self
                .plan
                .switch
                .passes(sample.event, &mut self.history.switched_off)
    }

    fn keeps_location(&mut self, task: &Task, sample: &Sample<'_>) -> bool {
        let filters = &self.plan.filters;
        let location = self.places.resolver.locate(task, sample.mode, sample.ip);
        let image = location
            .image
            .map(|image| self.places.resolver.images().get(image));
        filters.keeps_dso(image.map(|image| (image.short_name(), image.long_name()))) && {
            let name = self.places.symbol(&location).map(|(_, name)| name);
            filters.keeps_symbol(name, location.image.map(|_| sample.ip))
        }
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
            time: sample.time,
            kind: RecordKind::SAMPLE,
            misc: item.record().misc(),
            guest: if guests.is_empty() {
                None
            } else {
                sample.fields.id().and_then(|id| guests.get(&id).copied())
            },
        };
        let thread = (
            sample.event,
            task.comm.id(),
            sample.pid,
            sample.tid,
            heading.guest,
        );
        out.put(self.thread.get(thread, |text| {
            self.headings.put_thread(&heading, layout, text)
        }));
        self.headings.put_moment(&heading, fields, out);
        out.put(self.event.get((sample.event, sample.period), |text| {
            if fields.has(Fields::PERIOD) {
                text.decimal(sample.period, 10).put(b" ");
            }
            if fields.has(Fields::EVENT) {
                text.put(&layout.label);
            }
        }));

        if fields.has(BEFORE_IP) {
            self.before_ip(
                task,
                sample,
                if branches {
                    fields & Fields::FLAGS
                } else {
                    fields
                },
                out,
            );
        }
        if chains && sample.chain.is_some() {
            sample.stack(item.metadata(), self.plan.max_stack, &mut self.frames);
            self.chain(task, fields, unmerged_cookie(sample), out);
        } else if fields.has(Fields::IP) {
            let index = self.lines_in(Style::new(fields, false));
            self.lines[index].put(&mut self.places, task, sample.mode, sample.ip, out);
        }
        if branches && fields.has(Fields::ADDR) {
            self.address(task, sample, out.put(b" => "));
        } else if !branches && (fields.has(AFTER_IP) || sample.fields.raw().is_some()) {
            self.after_ip(item, sample, fields, out);
        }
        out.push(b'\n');
        if fields.has(Fields::METRIC) {
            for metric in self.history.metrics.add(sample, item.metadata()) {
                self.headings
                    .put(&heading, &self.layouts[sample.event], out);
                out.put(b"\tmetric: ").put(metric.as_bytes()).put(b"\n");
            }
        }
    }

    #[inline]
    fn lines_in(&mut self, style: Style) -> usize {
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
        let index = self.lines_in(Style::new(fields, true));
        let lines = &mut self.lines[index];
        let cookie = cookie.and_then(|cookie| self.frames.pop_if(|last| last.ip == cookie));
        out.push(b'\n');
        for frame in &self.frames {
            if lines.put(&mut self.places, task, frame.mode, frame.ip, out) {
                return;
            }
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

    fn address(&mut self, task: &Task, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let (address, layout) = (
            sample.fields.addr().unwrap_or(0),
            &self.layouts[sample.event],
        );
        out.hex(address, 16);
        if layout.names_addr {
            self.places.put_names(
                self.places.place_near(task, sample.mode, address),
                layout.fields,
                out,
            );
        }
    }

    fn before_ip(&mut self, task: &Task, sample: &Sample<'_>, fields: Fields, out: &mut Vec<u8>) {
        /// Only samples decoded from a trace have flags to put in this column.
        const FLAGS_WIDTH: usize = 24;
        out.spaces(if fields.has(Fields::FLAGS) {
            FLAGS_WIDTH
        } else {
            0
        });
        if fields.has(Fields::ADDR) {
            self.address(task, sample, out);
        }
        if fields.has(Fields::DATA_SRC) {
            self.data_source(sample.fields.data_src(), out);
        }
        let weight = sample.fields.weight().unwrap_or_default();
        let weights = [
            (Fields::WEIGHT, weight.first),
            (Fields::INS_LAT, weight.second.into()),
            (Fields::RETIRE_LAT, weight.third.into()),
        ];
        for (_, value) in weights.into_iter().filter(|(field, _)| fields.has(*field)) {
            out.decimal(value, 16);
        }
        if fields.has(Fields::CGROUP) {
            let path = sample
                .fields
                .cgroup()
                .and_then(|id| self.history.cgroups.get(&id));
            out.put(b" ").put(path.map_or(b"unknown", Vec::as_slice));
        }
    }

    /// The column is as wide as its widest entry so far.
    fn data_source(&mut self, source: Option<u64>, out: &mut Vec<u8>) {
        /// perf cuts the text off here.
        const MAX_WIDTH: usize = 99;
        /// Every part of the source marked as not available.
        const NOT_AVAILABLE: u64 = 0x1e_0508_0021;
        let (start, source) = (out.len(), source.unwrap_or(NOT_AVAILABLE));
        let meaning = text::memory::DataSource(source).summary(self.plan.rules.compat.release);
        out.hex(source, 16).put(b" ").put(meaning.as_bytes());
        let width = &mut self.history.data_src_width;
        *width = (out.len() - start).clamp(*width, MAX_WIDTH);
        out.resize(start + *width, b' ');
    }

    fn after_ip(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        fields: Fields,
        out: &mut Vec<u8>,
    ) {
        const BPF_OUTPUT: u64 = 10;
        let recorded = &sample.fields;
        if fields.has(Fields::IREGS) {
            payload::put_registers(recorded.interrupt_registers(), &self.plan.registers, out);
        }
        if fields.has(Fields::UREGS) {
            payload::put_registers(recorded.user_registers(), &self.plan.registers, out);
        }
        if fields.has(set![BRSTACK BRSTACKSYM BRSTACKOFF]) {
            payload::put_branches(
                &mut self.places,
                item.task(),
                sample,
                fields,
                self.plan.rules.compat.release,
                out,
            );
        }
        let attr = &item.metadata().events()[sample.event].attr;
        if fields.has(Fields::BPF_OUTPUT)
            && (attr.kind, attr.config) == (EventType::SOFTWARE, BPF_OUTPUT)
            && !self.layouts[sample.event].name.starts_with(b"offcpu-time")
        {
            payload::put_bpf_output(recorded.raw().unwrap_or_default(), out);
        }
        if fields.has(Fields::PHYS_ADDR) {
            out.hex(recorded.phys_addr().unwrap_or(0), 16);
        }
        for (field, size) in [
            (Fields::DATA_PAGE_SIZE, recorded.data_page_size()),
            (Fields::CODE_PAGE_SIZE, recorded.code_page_size()),
        ] {
            if fields.has(field) {
                out.put(b" ")
                    .put(text::memory::page_size(size.unwrap_or(0)).as_bytes());
            }
        }
    }

    #[inline(never)]
    fn record(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
        let (record, metadata) = (item.record(), item.metadata());
        let Ok(body) = record.body(metadata) else {
            return;
        };
        match &body {
            Body::Cgroup(cgroup) => {
                _ = self
                    .history
                    .cgroups
                    .entry(cgroup.id)
                    .or_insert_with(|| cgroup.path.to_vec())
            }
            Body::IdIndex(entries) => {
                let guests = entries
                    .iter()
                    .filter_map(|entry| Some((entry.id, entry.guest?)));
                self.history
                    .guests
                    .extend(guests.filter(|(_, (machine, _))| *machine != 0));
            }
            _ if counts::KINDS.contains(&record.kind()) => self.history.counts.take(
                &body,
                metadata,
                &self.layouts,
                self.plan.rules.compat.release,
                out,
            ),
            _ => {}
        }
        if !self.plan.shown.contains(&record.kind()) {
            return;
        }
        let event = metadata.event_index(record).unwrap_or(0);
        if record.kind().is_kernel() && event < self.layouts.len() {
            let heading = record_heading(item, &body, event);
            if heading.cpu.is_some() && !self.plan.filters.keeps_cpu(heading.cpu) {
                return;
            }
            if let Body::DeferredCallchain(rest) = body {
                return self.deferred_chain(item.task(), &heading, event, rest, out);
            }
            self.headings.put(&heading, &self.layouts[event], out);
        }
        let mut poked = Vec::new();
        if let Body::TextPoke(poke) = &body {
            let location = self
                .places
                .resolver
                .locate(item.task(), CpuMode::Kernel, poke.address);
            if location.symbol.is_some() {
                self.places.put_symbol(&location, true, &mut poked);
            }
        }
        text::record::write(out, record, &body, &poked, self.plan.rules.compat.release);
    }

    fn deferred_chain(
        &mut self,
        task: &Task,
        heading: &Heading<'_>,
        event: usize,
        rest: perf_format::record::DeferredCallchain<'_>,
        out: &mut Vec<u8>,
    ) {
        let (filters, layout) = (&self.plan.filters, &self.layouts[event]);
        if !(heading.time.is_none_or(|time| filters.keeps_time(time))
            && filters.keeps_thread(&task.comm, task.pid, task.tid))
        {
            return;
        }
        self.headings.put(heading, layout, out);
        out.put(b"DEFERRED CALLCHAIN [cookie: ")
            .hex(rest.cookie, 0)
            .put(b"]");
        if layout.chains {
            Frame::collect(rest.addresses.iter(), self.plan.max_stack, &mut self.frames);
            self.chain(task, layout.fields, None, out);
        }
        out.push(b'\n');
    }
}

/// The cookie at the end of a call chain whose user part never came, or was not joined.
#[inline]
fn unmerged_cookie(sample: &Sample<'_>) -> Option<u64> {
    let mut end = sample.fields.callchain()?.iter().rev();
    end.next()
        .filter(|_| end.next() == Some(context::USER_DEFERRED))
}

fn record_heading<'a>(item: &Item<'a>, body: &Body<'_>, event: usize) -> Heading<'a> {
    let (record, task, event) = (item.record(), item.task(), &item.metadata().events()[event]);
    let mut id = event.trailer(record).unwrap_or_default();
    if !event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL) {
        let (thread, time) = match body {
            Body::Fork(task) | Body::Exit(task) => (task.thread, task.time),
            Body::Mmap(mmap) => (mmap.thread, 0),
            _ => (
                ThreadId {
                    pid: task.pid,
                    tid: task.tid,
                },
                0,
            ),
        };
        (id.thread, id.time, id.cpu) = (Some(thread), Some(time), Some(0));
    }
    let ThreadId { pid, tid } = id.thread.unwrap_or(ThreadId { pid: -1, tid: -1 });
    Heading {
        comm: &task.comm,
        pid,
        tid,
        cpu: id.cpu,
        time: id.time,
        kind: record.kind(),
        misc: record.misc(),
        guest: None,
    }
}
