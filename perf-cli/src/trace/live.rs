//! Tracing what runs now: a recorder in this process feeds the code that reads recordings.

use anyhow::Context as _;
use glob::Pattern;
use perf_format::Reader;
use perf_record::event::{Catalog, Selector};
use perf_tracepoint::Tracefs;

use super::architecture::Architecture;
use super::args::{Args, Faults};
use super::calls::Calls;
use super::style::Style;
use crate::context::Context;
use crate::record::{self, Job};
use crate::terminal;

const CALLS: &str = "raw_syscalls:sys_enter,raw_syscalls:sys_exit";
/// A probe that users of perf define to see paths.
const PATH_PROBE: &str = "probe:vfs_getname*";

/// `trace record`.
pub fn record(args: record::Args, context: &Context) -> anyhow::Result<()> {
    let catalog = Catalog::running();
    let mut events = catalog.parse(CALLS)?;
    events
        .iter_mut()
        .for_each(|event| event.terms.period = Some(1));
    record::run_with(args, catalog, events, context)
}

/// Traces the target that the options name, and gives the stream of its records to `show`.
pub fn run(
    mut args: Args,
    context: &Context,
    show: impl FnOnce(&Args, Reader) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let catalog = Catalog::running();
    let events = events(&args, &catalog)?;
    let job = Job::new(recording_args(&mut args)?, catalog, events, context)?;
    args.input.is_live = true;
    job.stream(
        |events| {
            // Otherwise each line that is written would be traced, and cause another.
            let (reader, recorder) = (std::process::id(), rustix::thread::gettid());
            for event in events.iter_mut().filter(|it| it.tracepoint.is_some()) {
                event.filter = Some(format!(
                    "common_pid != {reader} && common_pid != {recorder}"
                ));
            }
        },
        |reader, _| show(&args, reader),
    )
}

/// Takes the options that say what to record, which then filter nothing.
fn recording_args(args: &mut Args) -> anyhow::Result<record::Args> {
    let ids = |list: Option<String>, option| {
        let ids = list.iter().flat_map(|list| list.split(','));
        let ids: Result<Vec<i32>, _> = ids.map(|id| id.trim().parse()).collect();
        ids.with_context(|| format!("{option} takes numbers, with commas between them"))
    };
    let (mut recording, live) = (record::Args::default(), std::mem::take(&mut args.live));
    recording.target.pid = ids(args.pid.take(), "-p")?;
    recording.target.tid = ids(args.tid.take(), "-t")?;
    (recording.target.all_cpus, recording.target.cpu) = (args.all_cpus, args.cpu.take());
    (recording.uid, recording.no_inherit) = (live.uid, live.no_inherit);
    (recording.call_graph, recording.mmap_pages) = (live.call_graph, live.mmap_pages);
    recording.chains = args.min_stack > 0;
    (recording.delay, recording.workload) = (live.delay, live.workload);
    (recording.data, recording.sample_cpu) = (args.pf.is_some(), true);
    recording.count = Some(1);
    // Losses are reported by the reader.
    recording.quiet = true;
    Ok(recording)
}

fn events(args: &Args, catalog: &Catalog) -> anyhow::Result<Vec<Selector>> {
    let wanted = args.event.iter().filter(|list| !list.starts_with('!'));
    let (others, calls): (Vec<&str>, Vec<&str>) =
        (wanted.flat_map(|list| list.split(',')).map(str::trim))
            .partition(|word| word.contains(':'));
    let faults = match args.pf {
        None => None,
        Some(Faults::Maj) => Some("major-faults"),
        Some(Faults::Min) => Some("minor-faults"),
        Some(Faults::All) => Some("major-faults,minor-faults"),
    };
    let is_about_calls = (others.is_empty() && faults.is_none()) || args.shows_summary();
    let has_calls = !calls.is_empty() || args.syscalls.unwrap_or(is_about_calls);
    let runtime = args.sched.then_some("sched:sched_stat_runtime");

    let mut events = Vec::new();
    for list in has_calls
        .then_some(CALLS)
        .into_iter()
        .chain(others)
        .chain(faults)
        .chain(runtime)
    {
        events.extend(catalog.parse(list)?);
    }
    if has_calls && args.shows_lines() {
        let mut paths = path_events(&calls, catalog)?;
        paths.retain(|path| !events.iter().any(|event| event.name == path.name));
        events.extend(paths);
    }
    Ok(events)
}

/// The events that have the text of the paths of those calls that `words` name, or of all.
fn path_events(words: &[&str], catalog: &Catalog) -> anyhow::Result<Vec<Selector>> {
    let system = rustix::system::uname();
    let mut calls = Calls::new(Architecture::named(system.machine().to_bytes(), None)?);
    let names_all = words.is_empty() || words.iter().any(|word| ["string", "file"].contains(word));
    let patterns: Vec<_> = words
        .iter()
        .map(|word| Pattern::new(word).with_context(|| format!("-e: `{word}`")))
        .collect::<Result<_, _>>()?;
    let (tracefs, mut events, mut is_needed) = (Tracefs::find()?, Vec::new(), false);
    for call in calls.ids().map(|id| calls.get(id, false)) {
        let is_named = names_all || patterns.iter().any(|pattern| pattern.matches(&call.name));
        if is_named && call.takes(|it| matches!(it.style, Style::Path)) {
            is_needed = true;
            // The kernel's functions for a few calls have `new` before their names.
            let names = ["", "new"].map(|prefix| format!("sys_enter_{prefix}{}", call.name));
            let has_text = |name: &&String| {
                let format = tracefs.format_text("syscalls", name).unwrap_or_default();
                memchr::memmem::find(&format, b"__data_loc").is_some()
            };
            if let Some(name) = names.iter().find(has_text) {
                events.extend(catalog.parse(&format!("syscalls:{name}"))?);
            }
        }
    }
    if is_needed && events.is_empty() {
        events = catalog.parse(PATH_PROBE).unwrap_or_default();
        if events.is_empty() {
            terminal::message(format_args!(
                "warning: paths are shown as addresses: this kernel's tracepoints lack their text, \
                 and no {PATH_PROBE} is defined"
            ));
        }
    }
    Ok(events)
}
