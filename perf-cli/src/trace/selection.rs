//! Which samples the options ask for.

use anyhow::{Context as _, anyhow, ensure};
use bstr::ByteSlice;
use foldhash::HashSet;
use glob::Pattern;
use perf_analysis::syscalls::Step;
use perf_format::Metadata;
use perf_session::Sample;
use perf_tracepoint::{Filter, Format, OutOfRecord};

use super::args::{Args, Faults};
use super::calls::Calls;
use super::style::Style;
use crate::filter::{self, FilterArgs, Filters, Ranges};

/// The events and system calls that some words of `-e` name.
#[derive(Default)]
struct Named {
    events: HashSet<usize>,
    calls: HashSet<i32>,
}

impl Named {
    fn add(&mut self, word: &str, events: &[Vec<u8>], calls: &mut Calls) -> anyhow::Result<()> {
        let pattern = Pattern::new(word).with_context(|| format!("`{word}`"))?;
        let ids = calls.ids();
        let is_named = |id: &i32| match word {
            "string" => calls
                .get(*id, false)
                .takes(|of| matches!(of.style, Style::Path)),
            "file" => (calls.get(*id, false))
                .takes(|of| matches!(of.style, Style::Path) || of.name.ends_with("fd")),
            _ => pattern.matches(&calls.name(*id)),
        };
        let named_calls: Vec<i32> = ids.filter(is_named).collect();
        let is_event = |name: &Vec<u8>| {
            let name = name.to_str_lossy();
            let short = name.split_once(':').filter(|_| named_calls.is_empty());
            pattern.matches(&name) || short.is_some_and(|(_, short)| pattern.matches(short))
        };
        let named_events: Vec<usize> = (0..events.len())
            .filter(|i| is_event(&events[*i]))
            .collect();
        ensure!(
            !(named_calls.is_empty() && named_events.is_empty()),
            "`{word}` is neither a system call nor a recorded event"
        );
        self.events.extend(named_events);
        self.calls.extend(named_calls);
        Ok(())
    }

    fn has(&self, event: usize, step: Option<Step>) -> bool {
        let call = step.and_then(|step| step.call());
        self.events.contains(&event) || call.is_some_and(|call| self.calls.contains(&call))
    }
}

/// Fails if `text` suits no event, with the cause for the last.
fn tests(text: &str, formats: &[Option<&Format>]) -> anyhow::Result<Vec<Option<Filter>>> {
    let mut cause = anyhow!("the recording has no tracepoints");
    let compile = |format: &Option<&Format>| {
        let format = (*format)?;
        let explain = |error| cause = anyhow!("it suits no event; for {}: {error}", format.name());
        Filter::new(format, text).map_err(explain).ok()
    };
    let tests: Vec<_> = formats.iter().map(compile).collect();
    if tests.iter().any(Option::is_some) {
        Ok(tests)
    } else {
        Err(cause)
    }
}

pub struct Selection {
    filters: Filters,
    without_threads: Option<Ranges<i32>>,
    /// The test of `--filter` for each event that has its fields.
    tests: Vec<Option<Filter>>,
    only: Option<Named>,
    without: Option<Named>,
    syscalls: Option<bool>,
    faults: Option<Faults>,
}

impl Selection {
    /// `events` are the names of the recording's events.
    pub fn new(
        args: &Args,
        metadata: &Metadata,
        events: &[Vec<u8>],
        formats: &[Option<&Format>],
        calls: &mut Calls,
    ) -> anyhow::Result<Self> {
        let [mut only, mut without] = [None::<Named>, None];
        for list in &args.event {
            let (named, list) = match list.strip_prefix('!') {
                Some(list) => (without.get_or_insert_default(), list),
                None => (only.get_or_insert_default(), list.as_str()),
            };
            for word in list.split(',') {
                named.add(word.trim(), events, calls).context("-e")?;
            }
        }
        let filters = FilterArgs {
            pid: args.pid.clone(),
            tid: args.tid.clone(),
            cpu: args.cpu.clone(),
            ..FilterArgs::default()
        };
        let without_threads = args.filter_pids.as_deref().map(filter::ids).transpose();
        let names_calls = only.as_ref().is_some_and(|only| !only.calls.is_empty());
        Ok(Self {
            filters: Filters::new(&filters, metadata)?,
            without_threads: without_threads.context("--filter-pids")?,
            tests: (args.filter.as_ref())
                .map_or(Ok(Vec::new()), |text| tests(text, formats))
                .context("--filter")?,
            only,
            without,
            syscalls: args.syscalls.filter(|wanted| !(*wanted && names_calls)),
            faults: args.pf,
        })
    }

    /// Whether any system call can be shown, given the events that have them.
    pub fn wants_calls(&self, mut events: impl Iterator<Item = usize>) -> bool {
        let names = |only: &Named, event| !only.calls.is_empty() || only.events.contains(&event);
        events.any(|event| {
            (self.syscalls).unwrap_or(self.only.as_ref().is_none_or(|only| names(only, event)))
        })
    }

    /// Whether a sample is of a wanted thread and CPU.
    #[inline(always)]
    pub fn covers(&self, sample: &Sample<'_>) -> bool {
        self.filters.keeps_thread(b"", sample.pid, sample.tid)
            && self.filters.keeps_cpu(sample.cpu)
            && !(self.without_threads.as_ref()).is_some_and(|tids| tids.contains(sample.tid))
    }

    /// Whether its fields pass `--filter`.
    #[inline]
    pub fn passes(&self, sample: &Sample<'_>) -> Result<bool, OutOfRecord> {
        match self.tests.get(sample.event) {
            Some(Some(test)) => test.matches(sample.fields.raw().unwrap_or_default()),
            _ => Ok(true),
        }
    }

    /// Whether it is of a wanted event or system call.
    #[inline]
    pub fn names(&self, event: usize, step: Option<Step>) -> bool {
        let is_named = || self.only.as_ref().is_none_or(|only| only.has(event, step));
        let is_wanted = match (step, self.faults) {
            (Some(Step::Runtime(_)), _) | (Some(Step::Fault { .. }), Some(Faults::All)) => true,
            (Some(Step::Fault { major, .. }), Some(kind)) => major == (kind == Faults::Maj),
            (Some(Step::Enter { .. } | Step::Exit { .. }), _) => {
                self.syscalls.unwrap_or_else(is_named)
            }
            _ => is_named(),
        };
        is_wanted && !(self.without.as_ref()).is_some_and(|without| without.has(event, step))
    }
}
