//! `ferf stat` and `stat record`: the runs, and what becomes of their counts.

use std::ffi::{CStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use anyhow::{Context as _, ensure};
use bstr::ByteSlice;
use perf_record::Target;
use perf_record::event::{Catalog, Tool};

use super::args::CountArgs;
use super::choice::Choice;
use super::print::{Printer, Sheet, Totals};
use super::record::Recorder;
use super::run::{Moment, Outcome, Run};
use super::steering::Steering;
use super::tally::{Adding, Event, Readings, Tally};
use super::topology::{Level, Topology};
use crate::context::Context;
use crate::measure::{Signals, attributes};

/// The status with which a shell reports a death by signal 0.
const SIGNALLED: i32 = 128;

pub fn run(args: &CountArgs, records: bool, context: &Context) -> anyhow::Result<()> {
    let (catalog, release) = (Catalog::running(), context.compat.release);
    let has_tasks = !args.target.pid.is_empty() || !args.target.tid.is_empty();
    let mut on_cpus = !has_tasks
        && (args.target.all_cpus || args.target.cpu.is_some() || args.command.is_empty());
    let choice = Choice::new(args, &catalog, release, on_cpus)?;
    let mut counted = choice
        .selectors
        .iter()
        .filter(|it| it.tool() != Some(Tool::Duration))
        .peekable();
    on_cpus |= !has_tasks && counted.peek().is_some() && counted.all(|it| it.machine_wide);
    check(args, &choice, records, has_tasks, on_cpus)?;

    let recorder = records
        .then(|| Recorder::new(args, &catalog, release))
        .transpose()?;
    let is_quiet = args.quiet || recorder.as_ref().is_some_and(Recorder::takes_stdout);
    let file = args.show.output.as_deref().filter(|_| !records);
    let mut printer = (!is_quiet)
        .then(|| Printer::new(&args.show, file, context))
        .transpose()?;
    if let Some(printer) = &mut printer {
        printer.title = title(args, on_cpus);
        printer.clears = args.interval_clear;
        let is_bare =
            args.no_csv_summary || context.config.boolean("stat.no-csv-summary")? == Some(true);
        printer.marks_summary = args.summary && !is_bare;
    }
    if args.show.verbose > 1 && !args.quiet {
        let _ = io::stderr().write_all(attributes(&choice.selectors, release).as_bytes());
    }
    let mut steering = Steering::new(args)?;
    let mut counts = Counts {
        args,
        events: Vec::new(),
        topology: Topology::running(args.show.level().unwrap_or_default())?,
        printer,
        recorder,
        total: Tally::default(),
        totals: Totals {
            lists_runs: args.table,
            ..Totals::default()
        },
    };
    let status = counts.repeat(&choice, on_cpus, &mut steering)?;
    counts.finish()?;

    let code = status.and_then(|it| it.code().or_else(|| Some(SIGNALLED + it.signal()?)));
    match (steering.interrupt, code) {
        (Some(signal), _) => Signals::die_of(signal),
        (None, None | Some(0)) => Ok(()),
        (None, Some(code)) => std::process::exit(code),
    }
}

fn check(
    args: &CountArgs,
    choice: &Choice,
    records: bool,
    has_tasks: bool,
    on_cpus: bool,
) -> anyhow::Result<()> {
    match args.show.level() {
        Some(Level::Thread) => ensure!(has_tasks, "--per-thread needs -p or -t"),
        Some(_) => ensure!(
            on_cpus || args.target.cpu.is_some(),
            "counts for each CPU, core, die, socket or node need -a or -C"
        ),
        None => {}
    }
    let has_cgroups = choice.selectors.iter().any(|it| it.cgroup.is_some());
    ensure!(
        on_cpus || !has_cgroups,
        "cgroups need -a or -C, and no -p or -t"
    );
    ensure!(
        args.repeat > 1 || !args.table,
        "--table needs -r with two runs or more"
    );
    ensure!(
        args.repeat == 1 || !records,
        "a recording holds one run, so -r cannot be used"
    );
    ensure!(
        !(records && args.show.append),
        "a recording cannot be appended to"
    );
    ensure!(
        !records || !choice.selectors.is_empty(),
        "with -n there is nothing to record"
    );
    Ok(())
}

/// What is kept from one run to the next.
struct Counts<'a> {
    args: &'a CountArgs,
    events: Vec<Event>,
    topology: Topology,
    printer: Option<Printer>,
    recorder: Option<Recorder>,
    total: Tally,
    totals: Totals,
}

impl Counts<'_> {
    /// Gives the status of the last run.
    fn repeat(
        &mut self,
        choice: &Choice,
        on_cpus: bool,
        steering: &mut Steering,
    ) -> anyhow::Result<Option<ExitStatus>> {
        let args = self.args;
        let frees_stdout = self.recorder.as_ref().is_some_and(Recorder::takes_stdout);
        let mut number = 0_u64;
        loop {
            number += 1;
            if let Some(printer) = self.printer.as_mut().filter(|_| args.repeat != 1) {
                printer.announce_run(number)?;
            }
            hook("--pre", args.pre.as_ref())?;
            if args.sync {
                rustix::fs::sync();
            }
            let run = Run::open(args, &choice.selectors, on_cpus, frees_stdout)?;
            self.events = choice.describe(&run.set, self.topology.level, args.show.verbose > 0)?;
            self.name_threads(&run.target);
            if let Some(recorder) = &mut self.recorder {
                recorder.start(&run, &self.events, &self.topology)?;
            }
            let mut before = (Readings::new(), 0);
            let outcome = run.count(steering, |moment| self.interval(&mut before, moment))?;
            let signal = outcome.status.and_then(|it| it.signal());
            if let (Some(signal), Some(program)) = (signal, args.command.first()) {
                report_death(program, signal);
            }
            self.add_run(&outcome)?;
            hook("--post", args.post.as_ref())?;
            steering.take_signals(false);
            if number == u64::from(args.repeat) || signal.is_some() || steering.interrupt.is_some()
            {
                return Ok(outcome.status);
            }
        }
    }

    fn name_threads(&mut self, target: &Target) {
        for thread in &target.threads {
            let name = fs::read(format!("/proc/{}/comm", thread.tid)).unwrap_or_default();
            self.topology
                .thread_names
                .insert(thread.tid, name.trim_end_with(|it| it == '\n').into());
        }
    }

    fn adding(&self) -> Adding<'_> {
        Adding {
            events: &self.events,
            topology: &self.topology,
            scales: self.args.show.scale != Some(false),
        }
    }

    fn interval(&mut self, before: &mut (Readings, u64), now: &Moment) -> anyhow::Result<()> {
        let mut tally = Tally::default();
        tally.add(
            &self.adding(),
            &before.0,
            &now.readings,
            now.elapsed - before.1,
        );
        *before = (now.readings.clone(), now.elapsed);
        if let Some(recorder) = &mut self.recorder {
            recorder.round(now, false)?;
        }
        let sheet = Sheet {
            events: &self.events,
            topology: &self.topology,
            tally: &tally,
        };
        self.printer
            .as_mut()
            .map_or(Ok(()), |it| it.interval(&sheet, now.elapsed))
    }

    fn add_run(&mut self, outcome: &Outcome) -> anyhow::Result<()> {
        let (mut total, end) = (std::mem::take(&mut self.total), &outcome.end);
        total.add(&self.adding(), &Readings::new(), &end.readings, end.elapsed);
        self.total = total;
        self.totals.runs.push(end.elapsed);
        self.totals.usage = outcome.usage.filter(|_| self.args.repeat == 1);
        if let Some(recorder) = self
            .recorder
            .as_mut()
            .filter(|_| self.args.interval().is_none())
        {
            recorder.round(end, true)?;
        }
        if self.args.repeat == 0 {
            self.print_total()?;
            (self.total, self.totals.runs) = Default::default();
        }
        Ok(())
    }

    fn print_total(&mut self) -> anyhow::Result<()> {
        let sheet = Sheet {
            events: &self.events,
            topology: &self.topology,
            tally: &self.total,
        };
        let is_wanted = self.args.interval().is_none() || self.args.summary;
        self.printer
            .as_mut()
            .filter(|_| is_wanted)
            .map_or(Ok(()), |it| it.total(&sheet, &self.totals))
    }

    fn finish(mut self) -> anyhow::Result<()> {
        let recorded = self.recorder.take().map_or(Ok(()), Recorder::finish);
        if self.args.repeat != 0 {
            self.print_total()?;
        }
        recorded
    }
}

fn title(args: &CountArgs, on_cpus: bool) -> Vec<u8> {
    let list = |ids: &[i32]| ids.iter().map(i32::to_string).collect::<Vec<_>>().join(",");
    let target = &args.target;
    match &target.cpu {
        _ if !target.pid.is_empty() => format!("process id '{}'", list(&target.pid)).into(),
        _ if !target.tid.is_empty() => format!("thread id '{}'", list(&target.tid)).into(),
        Some(cpus) if !target.all_cpus => format!("'CPU(s) {cpus}'").into(),
        _ if on_cpus => b"'system wide'".into(),
        _ => [
            b"'",
            args.command
                .join(" ".as_ref() as &std::ffi::OsStr)
                .as_bytes(),
            b"'",
        ]
        .concat(),
    }
}

fn hook(option: &str, line: Option<&OsString>) -> anyhow::Result<()> {
    if let Some(line) = line {
        let status = Command::new("/bin/sh").arg("-c").arg(line).status();
        let status = status.with_context(|| format!("cannot run the command of {option}"))?;
        ensure!(
            status.success(),
            "the command of {option} failed ({status})"
        );
    }
    Ok(())
}

fn report_death(program: &OsString, signal: i32) {
    // SAFETY: the text ends in a NUL, and lasts until this thread asks for another.
    let cause = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
    let _ = io::stderr().write_all(&[program.as_bytes(), b": ", cause.to_bytes(), b"\n"].concat());
}
