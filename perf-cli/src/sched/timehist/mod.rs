//! `ferf sched timehist`: a line for each stretch that a thread spent on a CPU.

mod lines;
mod summary;

use std::io::Write;

use anyhow::{Context as _, ensure};
use perf_analysis::sched::{Change, Event, History, Owner, Switch, Treatment};
use perf_analysis::{Member, Roster};
use perf_format::{Body, SampleType};
use perf_session::Item;

use self::lines::Lines;
use self::summary::IdleCallers;
use super::SharedArgs;
use super::pass::{Occurrence, Pass};
use crate::compat::Release;
use crate::context::Context;
use crate::filter::{self, FilterArgs, Filters, Ranges};
use crate::replay::Callers;
use crate::symbol_args::SymbolArgs;
use crate::text::put;

/// What perf takes a machine to have if the recording does not say.
const USUAL_CPUS: u32 = 4;
/// The frames of the scheduler itself, which head every chain and are not shown.
const HIDDEN_FRAMES: usize = 2;
const SCHEDULER: [&[u8]; 3] = [b"schedule", b"__schedule", b"preempt_schedule"];

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) shared: SharedArgs,
    /// Show only the summary of each thread
    #[arg(short, long)]
    summary: bool,
    /// Show the summary after the lines
    #[arg(short = 'S', long)]
    with_summary: bool,
    /// Show wake-ups
    #[arg(short, long)]
    wakeups: bool,
    /// Show migrations
    #[arg(short = 'M', long)]
    migrations: bool,
    /// Show how long a thread had waited when it was migrated
    #[arg(short = 'P', long)]
    pre_migrations: bool,
    /// Show the thread that comes next
    #[arg(short, long)]
    next: bool,
    /// Mark each line's CPU in a column of its own
    #[arg(short = 'V', long)]
    cpu_visual: bool,
    /// Show the state that a thread leaves in, and sum up the kinds of wait
    #[arg(long)]
    state: bool,
    /// Show priorities
    #[arg(long)]
    show_prio: bool,
    /// Show only idle time, and book it to the thread that ran before
    #[arg(short = 'I', long)]
    idle_hist: bool,
    /// Show call chains, if they were recorded (the default)
    #[arg(short = 'g', long)]
    call_graph: Option<bool>,
    /// The most functions of a call chain
    #[arg(long, value_name = "N", default_value_t = 5)]
    max_stack: usize,
    /// Only these processes
    #[arg(short, long, value_name = "PID,...")]
    pid: Option<String>,
    /// Only these threads
    #[arg(short, long, value_name = "TID,...")]
    tid: Option<String>,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPU,...")]
    cpu: Option<String>,
    /// Only threads with these priorities, such as 0-99,120
    #[arg(long, value_name = "PRIO,...")]
    prio: Option<String>,
    /// Only this time, in seconds
    #[arg(long, value_name = "START,STOP")]
    time: Option<String>,
    #[command(flatten)]
    symbols: SymbolArgs,
}

struct Timehist<'a> {
    args: &'a Args,
    release: Release,
    history: History,
    window: std::ops::RangeInclusive<u64>,
    filters: Filters,
    priorities: Option<Ranges<u32>>,
    /// Whether a filter on threads has left anything out, after which idle time means little.
    has_filtered: bool,
    lines: Lines<'a>,
    /// Present if call chains are shown.
    callers: Option<Callers>,
    /// The text of the latest switch's call chain.
    chain: Vec<u8>,
    idle_callers: IdleCallers,
    /// The CPUs online, or the highest number seen if that is more.
    cpus: u32,
}

pub(super) fn run(args: &Args, shared: &SharedArgs, context: &Context) -> anyhow::Result<()> {
    ensure!(
        !(args.summary && (args.wakeups || args.next)),
        "-s cannot go with -w or -n: it shows no lines"
    );
    let pass = Pass::open(shared, &args.symbols, true, context)?;
    let mut timehist = Timehist::new(args, &pass, context)?;
    let mut output = context.output()?;
    let out = &mut Vec::new();
    if !args.summary {
        timehist.lines.heading(out, timehist.cpus);
    }
    let passed = pass.run(|roster, item, occurrence| {
        timehist.take(out, roster, item, &occurrence);
        let written = output.write_all(out);
        out.clear();
        written
    })?;
    if args.summary || args.with_summary {
        timehist.write_summary(out, &passed.roster);
    }
    args.symbols.note_unusable(&passed.outcome.images);
    passed.conclude(output, out)
}

impl<'a> Timehist<'a> {
    fn new(args: &'a Args, pass: &Pass<'_>, context: &Context) -> anyhow::Result<Self> {
        let metadata = pass.session.metadata();
        let filters = FilterArgs {
            pid: args.pid.clone(),
            tid: args.tid.clone(),
            cpu: args.cpu.clone(),
            ..FilterArgs::default()
        };
        let has_chains = pass.decoder.switch_event().is_some_and(|index| {
            (metadata.events()[index].attr.sample_type).contains(SampleType::CALLCHAIN)
        });
        let shows_chains = has_chains && args.call_graph != Some(false);
        let window = super::window(args.time.as_deref())?;
        let online = pass.cpus().map(|(_, online)| online);
        Ok(Self {
            args,
            release: context.compat.release,
            history: History::new(window.clone(), args.idle_hist, context.compat.dialect),
            window,
            filters: Filters::new(&filters, metadata)?,
            priorities: (args.prio.as_deref().map(filter::numbers).transpose())
                .context("--prio")?,
            has_filtered: false,
            lines: Lines::new(args, context.compat.release),
            callers: shows_chains.then(|| Callers::new(&pass.session, context.compat.release)),
            chain: Vec::new(),
            idle_callers: IdleCallers::default(),
            cpus: online.filter(|online| *online > 0).unwrap_or(USUAL_CPUS),
        })
    }

    fn take(
        &mut self,
        out: &mut Vec<u8>,
        roster: &mut Roster,
        item: &Item<'_>,
        occurrence: &Occurrence<'_>,
    ) {
        let event = match occurrence {
            Occurrence::Event(event) => event,
            Occurrence::Exit(thread) => return self.history.exit(*thread),
            Occurrence::Other => return write_loss(out, item),
        };
        self.cpus = self.cpus.max(event.cpu);
        match &event.change {
            Change::Switch(switch) => self.switch(out, roster, item, event, switch),
            // As in perf, a thread that is first heard of here passes for the kernel's own.
            Change::Wakeup { tid, .. } => {
                let woken = roster.enter(0, *tid);
                self.history.wake(woken, event.time);
                if self.args.wakeups && self.window.contains(&event.time) {
                    self.write_aside(out, roster, event, woken);
                }
            }
            // perf counts migrations only if it shows them, which is kept for its oldest text.
            Change::Migration { tid, .. }
                if self.args.migrations || self.release > Release::V6_1 =>
            {
                let moved = roster.enter(0, *tid);
                self.history.migrate(moved, event.time);
                if self.args.migrations && !self.args.summary {
                    self.write_aside(out, roster, event, moved);
                }
            }
            _ => {}
        }
    }

    /// Writes a wake-up or migration of `subject`, if it or the running thread is wanted.
    fn write_aside(
        &mut self,
        out: &mut Vec<u8>,
        roster: &mut Roster,
        event: &Event<'_>,
        subject: usize,
    ) {
        let actor = roster.enter(event.pid, event.tid);
        let mut wants = |thread| self.wants(Owner::Thread(thread), Some(&roster[thread]), None);
        if (wants(actor) || wants(subject)) && !self.args.idle_hist {
            (self.lines).aside(out, event, self.cpus, &roster[actor], &roster[subject]);
        }
    }

    /// `priority` counts if the owner has not been seen to get a CPU.
    fn wants(&mut self, owner: Owner, thread: Option<&Member>, priority: Option<i32>) -> bool {
        let priority = self.history.account(owner).priority.or(priority);
        let priority = priority.and_then(|priority| u32::try_from(priority).ok());
        let (pid, tid) = thread.map_or((0, 0), |thread| (thread.pid, thread.tid));
        let wanted = self.filters.keeps_thread(b"", pid, tid)
            && (self.priorities.as_ref().zip(priority)).is_none_or(|(list, of)| list.contains(of));
        self.has_filtered |= !wanted;
        wanted
    }

    fn switch(
        &mut self,
        out: &mut Vec<u8>,
        roster: &mut Roster,
        item: &Item<'_>,
        event: &Event<'_>,
        switch: &Switch<'_>,
    ) {
        let owner = self.history.owner(roster, event, switch);
        let index = match owner {
            Owner::Thread(index) => Some(index),
            _ => None,
        };
        let wanted = self.wants(
            owner,
            index.map(|index| &roster[index]),
            Some(switch.prev.priority),
        );
        let is_beside_idle = switch.prev.tid == 0 || switch.next.tid == 0;
        let treatment = match wanted && (is_beside_idle || !self.args.idle_hist) {
            true if self.filters.keeps_cpu(Some(event.cpu)) => Treatment::Book,
            true => Treatment::Follow,
            false => Treatment::Skip,
        };
        let slice = self.history.switch(roster, event, switch, treatment);

        let is_shown = treatment == Treatment::Book && slice.is_some() && !self.args.summary;
        let begins_idling = self.args.idle_hist && switch.next.tid == 0;
        if index.is_some() && (is_shown || begins_idling) {
            self.name_callers(item);
        }
        match (index, slice) {
            (Some(_), _) if begins_idling => self.idle_callers.begin(event.cpu, &self.chain),
            (None, Some(slice)) => self.idle_callers.end(event.cpu, slice.times.run),
            _ => {}
        }
        let is_newest = self.release >= Release::V7_3;
        let Some(slice) = slice.filter(|_| !(self.args.idle_hist && index.is_some() && is_newest))
        else {
            return;
        };
        if let Some(index) = index.filter(|index| is_newest && !roster[*index].has_name) {
            roster.name(index, switch.prev.comm);
        }
        if is_shown {
            let thread = index.map(|index| &roster[index]);
            self.lines
                .slice(out, event, switch, &slice, thread, self.cpus);
            if thread.is_some() && self.callers.is_some() {
                out.extend_from_slice(if self.chain.is_empty() { b"  " } else { b"   " });
                out.extend_from_slice(&self.chain);
            }
            out.push(b'\n');
        }
    }

    fn name_callers(&mut self, item: &Item<'_>) {
        let Some(callers) = &mut self.callers else {
            return;
        };
        callers.find(item, self.args.max_stack.saturating_add(HIDDEN_FRAMES));
        self.chain.clear();
        for caller in callers.found() {
            let name = caller.name.as_deref().unwrap_or(b"[unknown]");
            if !SCHEDULER.contains(&name) {
                let arrow = if self.chain.is_empty() { "" } else { " <- " };
                let mark = if caller.is_inlined { " (inlined)" } else { "" };
                put!(&mut self.chain, arrow, name, mark);
            }
        }
    }
}

fn write_loss(out: &mut Vec<u8>, item: &Item<'_>) {
    let (record, metadata) = (item.record(), item.metadata());
    if record.kind() == perf_format::RecordKind::LOST
        && let Ok(Body::Lost(lost)) = record.body(metadata)
        && let Ok(trailer) = (metadata.event_for(record)).and_then(|event| event.trailer(record))
    {
        crate::replay::time::seconds(out, trailer.time.unwrap_or(0), 15);
        let cpu = trailer.cpu.map_or(-1, u32::cast_signed);
        put!(out, " lost ", lost.count, " events on cpu ", cpu, "\n");
    }
}
