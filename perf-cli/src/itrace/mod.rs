//! `--itrace`: what a command makes of a hardware trace.

mod letters;
mod log;

use anyhow::Context as _;
use perf_format::trace::TraceKind;
use perf_format::{Reader, SampleType};
use perf_session::{Itrace, Outcome};

use self::letters::Wishes;
use self::log::Log;
use crate::compat::Release;
use crate::context::Context;
use crate::filter::Filters;
use crate::input::InputArgs;
use crate::terminal;

/// What clap gives for an `--itrace` without letters. No letters spell it.
const USUAL: &str = "usual";
/// The most CPUs that Linux can be built for on x86.
const MAX_CPUS: u32 = 8192;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ItraceArgs {
    /// The samples to make from an Intel PT trace, as letters such as i100usg or be
    ///
    /// i[PERIOD] instructions, y[PERIOD] cycles, where a period ends in i, t, ms, us or ns;
    /// b branches, c calls, r returns; x transactions; w ptwrite; p power events; o PEBS;
    /// I interrupts; e errors, less overflows with e-o and lost data with e-l; g[N] call chains
    /// and l[N] last branches, G[N] and L[N] the same on recorded samples; sN skip N samples;
    /// q, qq quick; Z ignore time; A approximate IPC; d write intel_pt.log
    #[arg(long, value_name = "LETTERS", num_args = 0..=1, require_equals = true,
          default_missing_value = USUAL, overrides_with = "no_itrace")]
    pub itrace: Vec<String>,
    /// Leave a hardware trace out
    #[arg(long)]
    pub no_itrace: bool,
}

impl ItraceArgs {
    /// Whether decoding was asked for.
    pub fn is_given(&self) -> bool {
        !self.itrace.is_empty() && !self.no_itrace
    }

    /// Says that the recording's trace is of another kind, if it is and was not declined.
    pub fn note_undecoded(&self, input: &InputArgs, reader: &Reader) {
        let kind = reader.trace_info().map(|info| info.kind);
        let Some(kind) = kind.filter(|kind| *kind != TraceKind::INTEL_PT && !self.no_itrace) else {
            return;
        };
        let name = match kind {
            TraceKind::INTEL_BTS => "Intel BTS",
            TraceKind::CORESIGHT => "CoreSight",
            TraceKind::ARM_SPE => "Arm SPE",
            TraceKind::S390_CPUMSF => "s390 CPU-MF",
            TraceKind::HISI_PTT => "HiSilicon PTT",
            TraceKind::VPA_DTL => "VPA DTL",
            _ => &format!("type {kind}"),
        };
        terminal::message(format_args!(
            "{}: warning: its {name} trace is not decoded: ferf decodes only Intel PT",
            input.name()
        ));
    }
}

/// The commands differ in what they make unless told.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Script,
    Report,
    Inject,
}

/// What one command does with the trace of one recording.
#[derive(Default)]
pub struct Decoding {
    /// `None` if there is no Intel PT trace, or it is to be left out.
    pub itrace: Option<Itrace>,
    log: Option<Log>,
}

impl Decoding {
    /// Mistakes in the letters are errors, whether or not the recording has a trace.
    pub fn new(
        args: &ItraceArgs,
        purpose: Purpose,
        release: Release,
        reader: &Reader,
    ) -> anyhow::Result<Self> {
        let samples = if release == Release::V6_1 { "i" } else { "iy" };
        let usual = match purpose {
            Purpose::Script => "cxwpoIe".to_owned(),
            Purpose::Report if args.itrace.is_empty() => format!("{samples}xwpoIegG"),
            Purpose::Report | Purpose::Inject => format!("{samples}bxwpoIe"),
        };
        let mut wishes = Wishes::default();
        let lists = args.itrace.iter().map(String::as_str);
        for list in lists.chain(args.itrace.is_empty().then_some(USUAL)) {
            let list = if list == USUAL { &usual } else { list };
            wishes
                .add(list)
                .with_context(|| format!("--itrace={list}"))?;
        }
        if args.no_itrace || !has_intel_pt(reader) {
            return Ok(Self::default());
        }
        let log = wishes.log.then(Log::create).transpose()?;
        wishes.itrace.log = log.as_ref().map(Log::writer);
        Ok(Self {
            itrace: Some(wishes.itrace),
            log,
        })
    }

    /// Spares the work on CPUs whose samples would be dropped.
    pub fn limit_to(&mut self, filters: &Filters) {
        if let Some(itrace) = self.itrace.as_mut().filter(|_| !filters.keeps_cpu(None)) {
            let cpus = (0..MAX_CPUS).filter(|cpu| filters.keeps_cpu(Some(*cpu)));
            itrace.cpus = Some(cpus.collect());
        }
    }

    /// Which of call chains and branch stacks are made, for samples of any kind.
    pub fn stacks(&self) -> SampleType {
        let mut made = SampleType::empty();
        if let Some(itrace) = &self.itrace {
            let branches = itrace.last_branches.or(itrace.add_last_branches);
            made.set(SampleType::CALLCHAIN, self.chain_size() > 0);
            made.set(SampleType::BRANCH_STACK, branches.is_some());
        }
        made
    }

    /// A command's limit on frames: the one that was given, or enough for the chains that are made.
    pub fn depth(&self, given: Option<usize>, usual: usize) -> usize {
        given.unwrap_or(usual.max(self.chain_size()))
    }

    fn chain_size(&self) -> usize {
        let itrace = self.itrace.as_ref();
        itrace
            .and_then(|it| it.callchain.max(it.add_callchain))
            .unwrap_or(0)
    }

    /// Counts the errors on stderr, unless `quiet`, and completes the log.
    pub fn conclude(
        self,
        context: &Context,
        input: &InputArgs,
        outcome: &Outcome,
        quiet: bool,
    ) -> anyhow::Result<()> {
        if outcome.trace_errors > 0 && !quiet {
            context.progress.end();
            let (name, count) = (input.name(), outcome.trace_errors);
            terminal::message(format_args!(
                "{name}: warning: {count} instruction trace errors"
            ));
        }
        self.log.map_or(Ok(()), Log::finish)
    }
}

/// Whether `--itrace` takes these letters.
pub fn is_valid(letters: &str) -> bool {
    Wishes::default().add(letters).is_ok()
}

pub fn has_intel_pt(reader: &Reader) -> bool {
    reader
        .trace_info()
        .is_some_and(|info| info.kind == TraceKind::INTEL_PT)
}
