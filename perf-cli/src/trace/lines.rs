//! A line for each system call, page fault and other event.

use foldhash::HashMap;
use perf_analysis::syscalls::{Decoder, Step, error_number};
use perf_analysis::{Fault, Member, Roster};
use perf_format::CpuMode;
use perf_session::{Item, Location, Sample};
use perf_tracepoint::{Field, Format};

use super::args::{Args, Looks};
use super::arguments::{Invocation, write_result};
use super::calls::{Calls, Returns};
use super::fields::{Entry, Fields};
use super::style::Pen;
use crate::replay::{Callers, time};
use crate::script::put::Put;
use crate::text::{Hex, put, putf};
use crate::tracepoints::Writer;

const LONGEST_COMM: usize = 14;
const CHAIN_INDENT: usize = 39;

/// What the samples of one event are to `trace`.
pub enum Source {
    /// Steps, or nothing that is shown.
    Plain,
    /// The entry of one system call, which is a step only if there is no `raw_syscalls`.
    Entry(Entry),
    /// The same, recorded only for the text of its paths.
    Paths(Entry),
    /// The `vfs_getname` probe, with the path that the current call looks up.
    Path(Field),
    Other(Fields),
}

impl Source {
    pub fn new(format: Option<&Format>, args: &Args, calls: &Calls) -> Self {
        let Some(format) = format else {
            return Self::Plain;
        };
        let path = format
            .field("pathname")
            .filter(|_| format.name().starts_with("vfs_getname"));
        let is_asked_for = || {
            args.event
                .iter()
                .any(|list| list.contains("syscalls:sys_enter_"))
        };
        let kind = if args.input.is_live && !is_asked_for() {
            Self::Paths
        } else {
            Self::Entry
        };
        (Entry::new(format).map(kind))
            .or(path.cloned().map(Self::Path))
            .unwrap_or_else(|| Self::Other(Fields::new(format, args, calls)))
    }
}

/// A system call that has not returned.
struct Open {
    id: i32,
    invocation: Invocation,
    time: u64,
    cpu: Option<u32>,
    /// Its name and arguments, unless those have been shown.
    text: Option<Vec<u8>>,
}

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
    /// The call of each thread that is in one.
    open: HashMap<usize, Open>,
    /// The thread that was the last to make a call.
    latest: Option<usize>,
    /// The paths of a call that is about to be entered. The kernel fires its events in any order.
    early: HashMap<usize, Invocation>,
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
            Some(Step::Fault { major }) => self.fault(out, at, major),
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

    /// Whether a call is shown only once it has returned.
    fn needs_result(&self) -> bool {
        self.args.failure
            || self.args.duration.is_some_and(|least| least > 0.0)
            || self.args.min_stack > 0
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

    /// Ends the text of a call, and pads it for its result.
    fn write_call(&self, out: &mut Vec<u8>, text: &[u8]) {
        let padding = self.looks.alignment.saturating_sub(text.len() + 1).max(1);
        out.put(text).put(b")").spaces(padding).put(b"= ");
    }

    fn text(&self, invocation: &Invocation, roster: &Roster) -> Vec<u8> {
        let mut text = Vec::with_capacity(128);
        put!(&mut text, *invocation.call.name, "(");
        invocation.write_arguments(&mut text, self.pen(roster), &self.looks);
        text
    }

    /// Shows the latest call without its result, if it has not returned.
    pub fn interrupt(&mut self, out: &mut Vec<u8>, roster: &Roster) {
        let latest = self
            .state
            .latest
            .filter(|_| !self.needs_result() && !self.is_full());
        if let Some(thread) = latest
            && let Some(open) = self.state.open.get_mut(&thread)
            && let Some(mut text) = open.text.take()
        {
            let (time, cpu) = (open.time, open.cpu);
            self.head(out, &roster[thread], time, cpu, None);
            text.push(b')');
            out.left(&text, self.looks.alignment.saturating_sub(4))
                .put(b" ...\n");
        }
    }

    fn enter(
        &mut self,
        out: &mut Vec<u8>,
        at: Moment<'_>,
        id: i32,
        decoder: &Decoder,
    ) -> Result<(), Fault> {
        let mut invocation = match &self.events[at.sample.event].1 {
            Source::Entry(entry) => entry.read(at.raw(), &mut self.calls)?,
            _ => Invocation::new(
                self.calls.get(id, at.member().is_narrow),
                decoder.arguments(at.sample)?,
            ),
        };
        if let Some(early) = self.state.early.remove(&at.thread) {
            invocation.take_paths(early);
        }
        self.interrupt(out, at.roster);
        self.state.latest = Some(at.thread);
        let (text, time, cpu) = (self.text(&invocation, at.roster), at.time(), at.sample.cpu);
        if invocation.call.returns != Returns::Never {
            let text = Some(text);
            self.state.open.insert(
                at.thread,
                Open {
                    id,
                    invocation,
                    time,
                    cpu,
                    text,
                },
            );
        } else if !self.needs_result() && !self.is_full() {
            self.head(out, at.member(), time, cpu, None);
            self.write_call(out, &text);
            put!(out, "?\n");
        }
        Ok(())
    }

    fn exit(&mut self, out: &mut Vec<u8>, at: Moment<'_>, id: i32, result: i64) {
        // The call that is open is another if records were lost.
        if self.state.latest == Some(at.thread)
            && self
                .state
                .open
                .get(&at.thread)
                .is_some_and(|open| open.id != id)
        {
            self.interrupt(out, at.roster);
        }
        let open = self
            .state
            .open
            .remove(&at.thread)
            .filter(|open| open.id == id);
        let duration = open
            .as_ref()
            .and_then(|open| at.time().checked_sub(open.time));
        let least = self.args.duration.unwrap_or(0.0);
        if (self.args.failure && error_number(result).is_none())
            || (duration.unwrap_or(0) as f64) < least * 1e6
            || !self.find_callers(at)
        {
            return;
        }
        let call = self.calls.get(id, at.member().is_narrow);
        let start = open.as_ref().map_or(0, |open| open.time);
        self.head(out, at.member(), start, at.sample.cpu, duration);
        match open.as_ref().and_then(|open| open.text.as_ref()) {
            Some(text) => self.write_call(out, text),
            None => self.write_call(out, format!(" ... [continued]: {}()", call.name).as_bytes()),
        }
        let entry = open.as_ref().map(|open| &open.invocation);
        write_result(out, &call, entry, result, self.pen(at.roster));
        self.end(out);
    }

    fn event(&mut self, out: &mut Vec<u8>, at: Moment<'_>) -> Result<(), Fault> {
        let fields = &mut Vec::new();
        match &self.events[at.sample.event].1 {
            Source::Plain => return Ok(()),
            Source::Path(field) => {
                if let Some(mut open) = self.state.open.remove(&at.thread) {
                    open.invocation.add_path(field.string(at.raw())?);
                    open.text = open.text.map(|_| self.text(&open.invocation, at.roster));
                    self.state.open.insert(at.thread, open);
                }
                return Ok(());
            }
            Source::Paths(entry) => {
                let mut paths = Some(entry.read(at.raw(), &mut self.calls)?);
                if let Some(mut open) = self.state.open.remove(&at.thread) {
                    paths = paths.and_then(|paths| open.invocation.take_paths(paths));
                    open.text = open.text.map(|_| self.text(&open.invocation, at.roster));
                    self.state.open.insert(at.thread, open);
                }
                self.state
                    .early
                    .extend(paths.map(|paths| (at.thread, paths)));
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

    fn fault(&mut self, out: &mut Vec<u8>, at: Moment<'_>, major: bool) {
        if !self.find_callers(at) {
            return;
        }
        let (sample, verbose) = (at.sample, self.args.verbose > 0);
        self.head(out, at.member(), at.time(), sample.cpu, Some(0));
        let addresses = [sample.ip, sample.fields.addr().unwrap_or(0)];
        let [code, data] =
            addresses.map(|address| self.callers.locate(at.item, sample.mode, address));
        put!(out, if major { "maj" } else { "min" }, "fault [");
        self.write_place(out, &code, verbose, true);
        put!(out, "] => ");
        self.write_place(out, &data, true, verbose);
        let level = match sample.mode {
            CpuMode::Kernel => "k",
            CpuMode::User => ".",
            _ => "H",
        };
        put!(
            out,
            " (",
            if data.image.is_some() { "d" } else { "?" },
            level,
            ")"
        );
        self.end(out);
    }

    fn write_place(&self, out: &mut Vec<u8>, place: &Location, with_file: bool, with_symbol: bool) {
        if let Some(file) = self.callers.file(place).filter(|_| with_file) {
            put!(out, file, "@");
        }
        match self
            .callers
            .symbol(place)
            .zip(self.callers.offset(place))
            .filter(|_| with_symbol)
        {
            Some((name, offset)) => out.put(&name).put(b"+0x").hex(offset, 0),
            None => out.put(b"0x").hex(place.address, 0),
        };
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
            put!(
                out, " (", file, ")
"
            );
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
