//! The lines of system calls, each of which joins an entry with its exit.

use foldhash::HashMap;
use perf_analysis::syscalls::{Decoder, error_number};
use perf_analysis::{Fault, Roster};

use super::{Lines, Moment, Source};
use crate::text::cells::Put;
use crate::text::put;
use crate::trace::arguments::{Invocation, write_result};
use crate::trace::calls::Returns;

/// A system call that has not returned.
struct Open {
    id: i32,
    invocation: Invocation,
    time: u64,
    cpu: Option<u32>,
    /// Its name and arguments, unless those have been shown.
    text: Option<Vec<u8>>,
}

/// The calls whose lines are not complete.
#[derive(Default)]
pub struct Pending {
    /// The call of each thread that is in one.
    open: HashMap<usize, Open>,
    /// The thread that was the last to make a call.
    latest: Option<usize>,
    /// The paths of a call that is about to be entered. The kernel fires its events in any order.
    early: HashMap<usize, Invocation>,
}

impl Lines<'_> {
    /// Whether a call is shown only once it has returned.
    fn needs_result(&self) -> bool {
        self.args.failure
            || self.args.duration.is_some_and(|least| least > 0.0)
            || self.args.min_stack > 0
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
            .pending
            .latest
            .filter(|_| !self.needs_result() && !self.is_full());
        if let Some(thread) = latest
            && let Some(open) = self.state.pending.open.get_mut(&thread)
            && let Some(mut text) = open.text.take()
        {
            let (time, cpu) = (open.time, open.cpu);
            self.head(out, &roster[thread], time, cpu, None);
            text.push(b')');
            out.left(&text, self.looks.alignment.saturating_sub(4))
                .put(b" ...\n");
        }
    }

    pub(super) fn enter(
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
        if let Some(early) = self.state.pending.early.remove(&at.thread) {
            invocation.take_paths(early);
        }
        self.interrupt(out, at.roster);
        self.state.pending.latest = Some(at.thread);
        let (text, time, cpu) = (self.text(&invocation, at.roster), at.time(), at.sample.cpu);
        if invocation.call.returns != Returns::Never {
            let text = Some(text);
            self.state.pending.open.insert(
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

    pub(super) fn exit(&mut self, out: &mut Vec<u8>, at: Moment<'_>, id: i32, result: i64) {
        // The call that is open is another if records were lost.
        if self.state.pending.latest == Some(at.thread)
            && self
                .state
                .pending
                .open
                .get(&at.thread)
                .is_some_and(|open| open.id != id)
        {
            self.interrupt(out, at.roster);
        }
        let open = self
            .state
            .pending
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

    /// Changes the call that a sample's thread is in, if there is one.
    pub(super) fn amend(&mut self, at: Moment<'_>, change: impl FnOnce(&mut Invocation)) {
        if let Some(mut open) = self.state.pending.open.remove(&at.thread) {
            change(&mut open.invocation);
            open.text = open.text.map(|_| self.text(&open.invocation, at.roster));
            self.state.pending.open.insert(at.thread, open);
        }
    }

    /// Gives the text of paths to the call that the thread is in, or else keeps it for the next.
    pub(super) fn take_paths(&mut self, at: Moment<'_>, paths: Invocation) {
        let mut left = Some(paths);
        self.amend(at, |open| {
            left = left.take().and_then(|paths| open.take_paths(paths))
        });
        if let Some(paths) = left {
            self.state.pending.early.insert(at.thread, paths);
        }
    }
}
