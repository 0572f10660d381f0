//! From the branches in a hardware trace to a slice for each call.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::encoder::Note;
use super::tracks::{Trace, Who};

/// A branch that calls, returns or leaves its function.
pub(super) struct Branch {
    /// The functions at its ends. An end that is not traced has none.
    pub from: Option<Arc<str>>,
    pub to: Option<Arc<str>>,
    pub is_call: bool,
    /// How many calls are open after it.
    pub depth: u32,
}

struct Stack {
    track: u64,
    /// The slices that have not ended, with their depths.
    open: Vec<(u32, Arc<str>)>,
    /// That of the last branch.
    time: u64,
}

/// The stack of each thread and, for the idle task, of each CPU.
#[derive(Default)]
pub(super) struct Calls(IndexMap<(Who, Option<u32>), Stack, RandomState>);

impl Calls {
    pub fn follow(&mut self, note: &Note, branch: &Branch, time: u64, trace: &mut Trace) {
        let thread = trace.thread(note.who, &note.comm);
        let key = (note.who, note.cpu.filter(|_| note.who.tid == 0));
        let stack = self.0.entry(key).or_insert_with(|| Stack {
            track: trace.child(thread, "Calls"),
            open: Vec::new(),
            time,
        });
        // A jump that was not asked for, such as a stub's or a tail call, has led elsewhere.
        if let (Some(from), Some((depth, _))) = (&branch.from, stack.open.last()) {
            stack.enter(*depth, from, false, trace);
        }
        // Two CPUs' clocks can disagree a little, and slices must not.
        stack.time = stack.time.max(time);
        if let Some(to) = &branch.to {
            stack.enter(branch.depth, to, branch.is_call, trace);
        }
    }

    /// Ends each thread's slices at its last branch.
    pub fn finish(&self, trace: &mut Trace) {
        for stack in self.0.values() {
            (stack.open.iter()).for_each(|_| trace.end(stack.track, stack.time));
        }
    }
}

impl Stack {
    /// Makes this function the innermost. Its slice goes on if there is one, unless `anew`.
    fn enter(&mut self, depth: u32, function: &Arc<str>, anew: bool, trace: &mut Trace) {
        let is_over = |(own, name): &mut (u32, Arc<str>)| {
            *own > depth || (*own == depth && (anew || name != function))
        };
        while self.open.pop_if(is_over).is_some() {
            trace.end(self.track, self.time);
        }
        if self.open.last().is_none_or(|(own, _)| *own < depth) {
            trace.begin(self.track, self.time, function);
            self.open.push((depth, Arc::clone(function)));
        }
    }
}
