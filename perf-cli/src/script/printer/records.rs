//! Records other than samples: printing them, and keeping what later samples need.

use perf_format::record::{DeferredCallchain, ThreadId};
use perf_format::{AttrFlags, Body, CpuMode};
use perf_session::{Frame, Item, Task};

use super::Printer;
use crate::script::counts;
use crate::script::heading::Heading;
use crate::text;
use crate::text::cells::Put;

impl Printer<'_> {
    #[inline(never)]
    pub(super) fn record(&mut self, item: &Item<'_>, out: &mut Vec<u8>) {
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
            Body::AuxtraceError(error) if self.plan.traces.shows_errors => {
                let time = error.time.unwrap_or(0);
                if self.plan.filters.keeps_time(time) {
                    text::synth::error(out, error);
                }
            }
            Body::IdIndex(entries) => {
                let guests = entries
                    .iter()
                    .filter_map(|entry| Some((entry.id, entry.guest?)));
                self.history
                    .guests
                    .extend(guests.filter(|(_, (machine, _))| *machine != 0));
            }
            _ if counts::KINDS.contains(&record.kind()) && self.plan.shows_counts => {
                let (counts, release) = (&mut self.history.counts, self.plan.rules.compat.release);
                if let Some((time, rows)) = counts.take(&body, metadata, release) {
                    counts.put_round(time, &rows, &self.layouts, out);
                }
            }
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
        rest: DeferredCallchain<'_>,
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
