//! The heading and the lines of `timehist`.

use perf_analysis::Member;
use perf_analysis::sched::{Change, Event, Slice, Switch};

use super::Args;
use crate::compat::Release;
use crate::replay::time;
use crate::text::cells::Put;
use crate::text::{put, putf};

const FIRST_NAME_WIDTH: usize = 30;
/// perf cuts a thread's label, and that of the next thread, to these lengths.
const LONGEST_NAME: usize = 31;
const LONGEST_NEXT: usize = 29;
const PRIORITY_WIDTH: usize = 8;
/// What stands in the three columns of times, on a line that has none.
const NO_TIMES: usize = 34;

pub struct Lines<'a> {
    args: &'a Args,
    release: Release,
    /// Grows with the longest label so far.
    pub name_width: usize,
    name: Vec<u8>,
}

/// Milliseconds and a blank, with room for `digits` before the point.
pub fn cell(out: &mut Vec<u8>, time: u64, digits: usize) {
    time::milliseconds(out, time, digits + 4);
    out.push(b' ');
}

impl<'a> Lines<'a> {
    pub fn new(args: &'a Args, release: Release) -> Self {
        Self {
            args,
            release,
            name_width: FIRST_NAME_WIDTH,
            name: Vec::new(),
        }
    }

    /// As in perf, the CPUs' column has one place more than there are CPUs.
    pub fn heading(&self, out: &mut Vec<u8>, cpus: u32) {
        let args = self.args;
        let digits = (0..=cpus).filter_map(|cpu| char::from_digit(cpu % 16, 16));
        let digits: String = digits.collect();

        let name = format!("{:1$}", "task name", self.name_width);
        let ids = format!("{:1$}", "[tid/pid]", self.name_width);
        let columns = [
            (true, "", "           time", "", 15),
            (true, " ", "   cpu", "", 6),
            (args.cpu_visual, "  ", digits.as_str(), "", digits.len()),
            (true, "  ", &name, &ids, self.name_width),
            (args.show_prio, "  ", "prio    ", "", PRIORITY_WIDTH),
            (true, "  ", "wait time", "(msec)", 9),
            (true, "  ", "sch delay", "(msec)", 9),
            (true, "  ", " run time", "(msec)", 9),
            (args.pre_migrations, "  ", "pre-mig time", "(msec)", 9),
        ];
        let [mut titles, mut units, mut rules] = [const { Vec::new() }; 3];
        for (_, gap, title, unit, width) in columns.into_iter().filter(|column| column.0) {
            put!(&mut titles, gap, title);
            putf!(&mut units, "{gap}{unit:>width$}");
            putf!(&mut rules, "{gap}{:-<width$}", "");
        }
        if args.state {
            put!(&mut titles, "  state");
            if self.release < Release::V7_3 {
                units.spaces(7);
            }
            put!(&mut rules, "  -----");
        }
        put!(out, titles, "\n", units, "\n", rules, "\n");
    }

    /// `comm[tid/pid]`, of a thread or else the idle task. `tid` replaces the thread's.
    pub fn label(&mut self, thread: Option<&Member>, tid: Option<i32>) -> &[u8] {
        let name = &mut self.name;
        name.clear();
        match thread.map(|thread| (&thread.comm, tid.unwrap_or(thread.tid), thread.pid)) {
            None => put!(name, "<idle>"),
            Some((comm, _, 0)) => put!(name, comm),
            Some((comm, tid, pid)) if tid == pid => put!(name, comm, "[", tid, "]"),
            Some((comm, tid, pid)) => put!(name, comm, "[", tid, "/", pid, "]"),
        }
        name.truncate(LONGEST_NAME);
        self.name_width = self.name_width.max(name.len());
        name
    }

    fn start(&self, out: &mut Vec<u8>, time: u64, cpu: u32) {
        time::seconds(out, time, 15);
        match cpu {
            ..10_000 => out.put(b" [").digits::<4>(cpu).put(b"] "),
            _ => out.put(b" [").decimal(cpu, 0).put(b"] "),
        };
    }

    fn visual(&self, out: &mut Vec<u8>, cpu: u32, cpus: u32, mark: u8, margin: usize) {
        if self.args.cpu_visual {
            let (before, after) = (cpu as usize, (cpus - cpu) as usize);
            out.spaces(margin + before)
                .put(&[mark])
                .spaces(after + margin);
        }
    }

    fn name(&mut self, out: &mut Vec<u8>, thread: Option<&Member>, tid: Option<i32>) {
        self.label(thread, tid);
        out.put(b" ").left(&self.name, self.name_width).put(b" ");
    }

    /// The line of a slice, up to its call chain.
    pub fn slice(
        &mut self,
        out: &mut Vec<u8>,
        event: &Event<'_>,
        switch: &Switch<'_>,
        slice: &Slice,
        thread: Option<&Member>,
        cpus: u32,
    ) {
        let (args, times) = (self.args, slice.times);
        self.start(out, slice.end, event.cpu);
        self.visual(out, event.cpu, cpus, thread.map_or(b'i', |_| b's'), 1);
        self.name(out, thread, Some(event.tid).filter(|tid| *tid == -1));
        if args.show_prio {
            let last = switch.prev.priority;
            let text = match slice.first_priority.filter(|first| *first != last) {
                Some(first) => format!("{first}->{last}"),
                None => last.to_string(),
            };
            putf!(out, " {text:PRIORITY_WIDTH$} ");
        }
        let moved = args.pre_migrations.then_some(times.before_migration);
        for time in [times.wait(), times.delay, times.run]
            .into_iter()
            .chain(moved)
        {
            cell(out, time, 6);
        }
        if args.state {
            let state = thread.map_or(b'I', |_| switch.state);
            out.right(&[state], 6).put(b" ");
        }
        if args.next {
            self.name.clear();
            put!(
                &mut self.name,
                "next: ",
                switch.next.comm,
                "[",
                switch.next.tid,
                "]"
            );
            self.name.truncate(LONGEST_NEXT);
            out.put(b" ").left(&self.name, self.name_width);
        } else if args.wakeups {
            out.spaces(2 + self.name_width);
        }
    }

    /// The line of a wake-up or a migration of `subject`.
    pub fn aside(
        &mut self,
        out: &mut Vec<u8>,
        event: &Event<'_>,
        cpus: u32,
        actor: &Member,
        subject: &Member,
    ) {
        let (verb, mark, margin) = match event.change {
            Change::Migration { .. } => ("migrated: ", b'm', 2),
            _ => ("awakened: ", b' ', 1),
        };
        self.start(out, event.time, event.cpu);
        self.visual(out, event.cpu, cpus, mark, margin);
        self.name(out, Some(actor), None);
        out.spaces(NO_TIMES);
        put!(out, verb, self.label(Some(subject), None));
        if let Change::Migration { from, to, .. } = event.change {
            put!(out, " cpu ", from, " => ", to);
        }
        out.push(b'\n');
    }
}
