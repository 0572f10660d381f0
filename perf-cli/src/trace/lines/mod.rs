//! A line for each system call, page fault and other event.

mod faults;
mod source;
mod syscalls;

use perf_analysis::syscalls::{Decoder, Step};
use perf_analysis::{Fault, Member, Roster};
use perf_session::{Item, Sample};

pub use self::source::Source;
use self::syscalls::Pending;
use super::args::{Args, Looks};
use super::calls::Calls;
use super::style::Pen;
use crate::replay::{Callers, time};
use crate::text::cells::Put;
use crate::text::{Hex, put, putf};
use crate::tracepoints::Writer;

const LONGEST_COMM: usize = 14;
const CHAIN_INDENT: usize = 39;

/// A sample in its circumstances.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
    pub roster: &'a Roster,
    /// The index of its thread in the roster.
    pub thread: usize,
}

impl Moment<'_> {
    fn time(&self) -> u64 {
        self.sample.time.unwrap_or(0)
    }

    fn member(&self) -> &Member {
        &self.roster[self.thread]
    }

    fn raw(&self) -> &[u8] {
        self.sample.fields.raw().unwrap_or_default()
    }
}

pub struct Lines<'a> {
    pub args: &'a Args,
    pub looks: Looks,
    pub calls: Calls,
    pub callers: Callers,
    /// The name of each event, and what its samples are.
    pub events: Vec<(Vec<u8>, Source)>,
    /// Present if fields are shown by their `print fmt`.
    pub texts: Option<Writer<'a>>,
    pub state: State,
}

#[derive(Default)]
pub struct State {
    /// The time that is shown as zero.
    pub origin: Option<u64>,
    /// How many lines have been begun.
    pub count: u64,
    pending: Pending,
}

impl Lines<'_> {
    pub fn is_full(&self) -> bool {
        (self.args.max_events).is_some_and(|most| self.state.count >= most)
    }

    /// Writes what there is to show of a sample.
    pub fn add(
        &mut self,
        out: &mut Vec<u8>,
        at: Moment<'_>,
        step: Option<Step>,
        decoder: &Decoder,
    ) -> Result<(), Fault> {
        if self.args.print_sample && step.is_some_and(|step| step.call().is_some_and(|id| id >= 0))
        {
            self.write_sample(out, at);
        }
        match step {
            Some(Step::Enter { call }) if call >= 0 => self.enter(out, at, call, decoder)?,
            Some(Step::Exit { call, result }) if call >= 0 => self.exit(out, at, call, result),
            Some(Step::Fault { major, .. }) => self.fault(out, at, major),
            None => self.event(out, at)?,
            Some(_) => {}
        }
        Ok(())
    }

    fn pen<'a>(&'a self, roster: &'a Roster) -> Pen<'a> {
        Pen {
            architecture: self.calls.architecture(),
            roster,
            prefixed: self.looks.prefixes,
            names_exited: self.args.shows_summary(),
        }
    }

    fn head(
        &mut self,
        out: &mut Vec<u8>,
        thread: &Member,
        time: u64,
        cpu: Option<u32>,
        duration: Option<u64>,
    ) {
        self.state.count += 1;
        match time {
            _ if !self.looks.timestamps => {}
            0 => put!(out, "         ? "),
            _ => {
                time::rounded_milliseconds(
                    out,
                    time.saturating_sub(self.state.origin.unwrap_or(0)),
                    10,
                );
                out.push(b' ');
            }
        }
        if let Some(cpu) = cpu.filter(|_| self.args.show_cpu) {
            putf!(out, "[{cpu:03}] ");
        }
        match duration {
            _ if !self.looks.durations => {}
            None => put!(out, "(         ): "),
            Some(duration) => {
                time::rounded_milliseconds(out.put(b"("), duration, 6);
                put!(out, " ms): ");
            }
        }
        if self.args.comm != Some(false) {
            put!(out, thread.comm[..thread.comm.len().min(LONGEST_COMM)], "/");
        }
        put!(out, thread.tid, " ");
    }

    fn event(&mut self, out: &mut Vec<u8>, at: Moment<'_>) -> Result<(), Fault> {
        let fields = &mut Vec::new();
        match &self.events[at.sample.event].1 {
            Source::Plain => return Ok(()),
            Source::Path(field) => {
                let path = field.string(at.raw())?;
                self.amend(at, |invocation| invocation.add_path(path));
                return Ok(());
            }
            Source::Paths(entry) => {
                let paths = entry.read(at.raw(), &mut self.calls)?;
                self.take_paths(at, paths);
                return Ok(());
            }
            _ if self.args.failure || self.args.duration.is_some() => return Ok(()),
            Source::Entry(entry) => {
                let invocation = entry.read(at.raw(), &mut self.calls)?;
                invocation.write_arguments(fields, self.pen(at.roster), &self.looks);
            }
            Source::Other(_) if let Some(texts) = &mut self.texts => texts.write(at.item, fields),
            Source::Other(other) => {
                other.write(fields, at.raw(), self.pen(at.roster), &self.looks)?
            }
        }
        if self.find_callers(at) {
            self.head(out, at.member(), at.time(), at.sample.cpu, None);
            put!(out, self.events[at.sample.event].0, "(", fields[..], ")");
            self.end(out);
        }
        Ok(())
    }

    /// Looks up a sample's call chain for [`end`](Self::end), and says if its line is wanted.
    fn find_callers(&mut self, at: Moment<'_>) -> bool {
        self.callers.find(at.item, self.args.max_stack);
        !self.is_full()
            && (at.sample.chain.is_none() || self.callers.found().len() >= self.args.min_stack)
    }

    fn end(&self, out: &mut Vec<u8>) {
        out.push(b'\n');
        for caller in self.callers.found() {
            out.spaces(CHAIN_INDENT);
            match caller.name {
                Some(name) => put!(out, *name),
                None => put!(out, "[", Hex(caller.place.address), "]"),
            }
            let file = match caller.is_inlined {
                true => b"inlined",
                false => self.callers.file(caller.place).unwrap_or(b"[unknown]"),
            };
            put!(out, " (", file, ")\n");
        }
    }

    fn write_sample(&self, out: &mut Vec<u8>, at: Moment<'_>) {
        out.right(&self.events[at.sample.event].0, 22).put(b" ");
        time::rounded_milliseconds(out, at.time(), 10);
        let (sample, cpu) = (at.sample, at.sample.cpu.map_or(-1, u32::cast_signed));
        put!(
            out,
            " ",
            at.member().comm,
            " ",
            sample.pid,
            "/",
            sample.tid,
            " [",
            cpu,
            "]\n"
        );
    }
}
