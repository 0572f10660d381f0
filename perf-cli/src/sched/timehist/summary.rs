//! The tables that end `timehist`.

use std::collections::BTreeMap;

use perf_analysis::sched::{Account, Owner};
use perf_analysis::{Member, Roster};

use super::Timehist;
use super::lines::cell;
use crate::compat::Release;
use crate::text::cells::Put;
use crate::text::{put, putf};

/// The idle time of each CPU, by the call chain that it began with.
#[derive(Default)]
pub struct IdleCallers(BTreeMap<u32, IdleCpu>);

#[derive(Default)]
struct IdleCpu {
    chain: Option<Vec<u8>>,
    /// The time and the count of each chain.
    sums: BTreeMap<Vec<u8>, (u64, u64)>,
}

impl IdleCallers {
    pub fn begin(&mut self, cpu: u32, chain: &[u8]) {
        self.0.entry(cpu).or_default().chain = Some(chain.into());
    }

    pub fn end(&mut self, cpu: u32, length: u64) {
        if let Some(cpu) = self.0.get_mut(&cpu)
            && let Some(chain) = cpu.chain.take()
        {
            let (time, count) = cpu.sums.entry(chain).or_default();
            (*time, *count) = (time.saturating_add(length), *count + 1);
        }
    }

    fn write(&self, out: &mut Vec<u8>, cpu: u32) {
        put!(out, "  Idle time (msec)     Count  Callchains\n");
        putf!(out, "  {0:-<16}  {0:-<8}  {0:-<50}\n", "");
        let mut sums: Vec<_> = self.0.get(&cpu).iter().flat_map(|cpu| &cpu.sums).collect();
        sums.sort_by_key(|(_, (time, _))| std::cmp::Reverse(*time));
        for (chain, (time, count)) in sums {
            cell(out, *time, 14);
            out.decimal(*count, 9).put(b"  ").put(chain).put(b"\n");
        }
    }
}

impl Timehist<'_> {
    pub(super) fn write_summary(&mut self, out: &mut Vec<u8>, roster: &Roster) {
        let threads = self
            .history
            .threads()
            .map(|(index, account)| (&roster[index], *account));
        let mut threads: Vec<(&Member, Account)> = threads.collect();
        threads.retain(|(thread, _)| self.filters.keeps_thread(b"", thread.pid, thread.tid));
        // perf 6.1 keeps its living threads in 256 lists.
        let is_old = self.release == Release::V6_1;
        let list = |thread: &Member| (is_old && !thread.exited).then_some(thread.tid as u8);
        threads.sort_by_key(|(thread, _)| (thread.exited, list(thread), thread.tid));
        let (living, exited) = threads.split_at(threads.partition_point(|(of, _)| !of.exited));

        self.write_heading(out);
        self.write_threads(out, living, "<no still running tasks>\n");
        if is_old || !exited.is_empty() {
            put!(out, "\nTerminated tasks:\n");
            self.write_threads(out, exited, "<no terminated tasks>\n");
        }
        if self.has_filtered && !self.args.idle_hist {
            return;
        }
        let idle_switches = self.write_idle(out);
        if self.args.idle_hist && self.callers.is_some() {
            self.write_idle_callers(out);
        }
        let runs = threads.iter().map(|(_, account)| account.runs);
        let switches = idle_switches + runs.clone().map(|runs| runs.count).sum::<u64>();
        put!(out, "\n    Total number of unique tasks: ", threads.len());
        put!(out, "\nTotal number of context switches: ", switches);
        put!(out, "\n           Total run time (msec): ");
        cell(
            out,
            runs.fold(0, |sum, runs| runs.total.saturating_add(sum)),
            2,
        );
        put!(out, "\n    Total scheduling time (msec): ");
        cell(out, self.history.duration(), 2);
        put!(out, " (x ", self.cpus, ")\n");
    }

    fn write_heading(&self, out: &mut Vec<u8>) {
        let (title, columns) = match (self.args.idle_hist, self.args.state) {
            (true, _) => (
                "Idle-time",
                "sched-out    idle-time   min-idle    avg-idle    max-idle  stddev  migrations",
            ),
            (false, true) => (
                "Wait-time",
                " sched-in     run-time      sleep      iowait     preempt       delay",
            ),
            (false, false) => (
                "Runtime",
                " sched-in     run-time    min-run     avg-run     max-run  stddev  migrations",
            ),
        };
        let (width, unit) = (
            self.lines.name_width,
            if self.args.state { "(msec)" } else { "%" },
        );
        putf!(
            out,
            "\n{title} summary\n{:>width$}  parent  {columns}\n",
            "comm"
        );
        out.spaces(width + 12);
        put!(
            out,
            "(count)       (msec)     (msec)      (msec)      (msec)       ",
            unit
        );
        putf!(out, "\n{:-<117}\n", "");
    }

    fn write_threads(&mut self, out: &mut Vec<u8>, threads: &[(&Member, Account)], if_none: &str) {
        if threads.is_empty() {
            put!(out, if_none);
        }
        for (thread, account) in threads {
            let (runs, times, width) = (account.runs, account.times, self.lines.name_width);
            out.right(self.lines.label(Some(thread), None), width);
            putf!(out, "   {:5}  {:9} ", thread.parent_tid, runs.count);
            cell(out, times.run, 8);
            let cells: &[u64] = match self.args.state {
                true => &[times.sleep, times.io_wait, times.preempted, times.delay],
                false => &[runs.min, runs.mean as u64, runs.max],
            };
            for (index, time) in cells.iter().enumerate() {
                cell(out.spaces(index.min(1)), *time, 6);
            }
            if !self.args.state {
                let error = runs.relative_error() as f32;
                putf!(out, "  {error:5.2}   {:5}", account.migrations);
            }
            put!(out, "\n");
        }
    }

    /// The CPUs online, and any beyond them that has idled.
    fn idle_cpus(&self) -> Vec<u32> {
        let has_last = self.history.account(Owner::Idle(self.cpus)).runs.count > 0;
        (0..self.cpus + u32::from(has_last)).collect()
    }

    /// Gives the number of switches from the idle tasks.
    fn write_idle(&self, out: &mut Vec<u8>) -> u64 {
        put!(out, "\nIdle stats:\n");
        let (duration, mut switches) = (self.history.duration(), 0);
        for cpu in self.idle_cpus() {
            let runs = self.history.account(Owner::Idle(cpu)).runs;
            if !self.filters.keeps_cpu(Some(cpu)) {
                continue;
            }
            switches += runs.count;
            putf!(out, "    CPU {cpu:2} idle ");
            if runs.count == 0 {
                put!(out, "entire time window\n");
            } else {
                cell(out.put(b"for "), runs.total, 6);
                putf!(
                    out,
                    " msec  ({:6.2}%)\n",
                    100.0 * runs.total as f64 / duration.max(1) as f64
                );
            }
        }
        switches
    }

    fn write_idle_callers(&self, out: &mut Vec<u8>) {
        put!(out, "\nIdle stats by callchain:\n");
        for cpu in self.idle_cpus() {
            putf!(out, "  CPU {cpu:2}:");
            cell(out, self.history.account(Owner::Idle(cpu)).runs.total, 6);
            put!(out, " msec\n");
            self.idle_callers.write(out, cpu);
            put!(out, "\n");
        }
    }
}
