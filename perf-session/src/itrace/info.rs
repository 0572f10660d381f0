//! What a recording's AUXTRACE_INFO and events say of its trace.

use perf_format::trace::{TraceInfo, TraceKind};
use perf_format::{Attr, AttrFlags, Endian, Feature, Metadata, SampleType};
use perf_intelpt::{Branches, Config, Depth, Sampling};

use super::{Itrace, Period};

/// The words of the record. The first writers stopped after `PER_CPU`.
mod word {
    pub const EVENT_TYPE: usize = 0;
    pub const TIME_SHIFT: usize = 1;
    pub const TIME_MULT: usize = 2;
    pub const TIME_ZERO: usize = 3;
    pub const HAS_TIME_ZERO: usize = 4;
    pub const TSC_MASK: usize = 5;
    pub const NO_COMPRESSION_MASK: usize = 6;
    pub const SWITCHES: usize = 7;
    pub const SNAPSHOTS: usize = 8;
    pub const PER_CPU: usize = 9;
    pub const MTC_PERIOD_MASK: usize = 11;
    pub const TSC_TICKS: usize = 12;
    pub const CRYSTAL_TICKS: usize = 13;
    pub const CYC_MASK: usize = 14;
    pub const MAX_NON_TURBO: usize = 15;
    pub const FILTER_LENGTH: usize = 16;
}

/// The bits of the event's `config` that the record has no mask for.
pub(super) mod config {
    /// Without this one, branches are traced whatever `BRANCHES` says.
    pub const EXPLICIT: u64 = 1;
    pub const POWER_EVENTS: u64 = 1 << 4;
    pub const BRANCHES: u64 = 1 << 13;
    pub const CYCLE_THRESHOLD: u64 = 0xf << 19;
    pub const EVENT_TRACE: u64 = 1 << 31;
    pub const NO_TNT: u64 = 1 << 55;
}

const GOLDMONT: &[u8] = b"GenuineIntel,6,92,";
const BUS_HERTZ: u64 = 100_000_000;

/// What tells which thread is on a CPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Switches {
    Untold,
    /// The samples of the `sched:sched_switch` event at this index.
    Tracepoint(usize),
    /// A record as each traced thread comes on.
    Own,
    /// Records as any thread goes off and the next comes on.
    CpuWide,
}

/// Converts between the time stamp counter and the recording's nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    shift: u32,
    mult: u64,
    zero: u64,
}

impl Clock {
    #[inline]
    pub fn nanoseconds(self, counter: u64) -> u64 {
        let scaled = (u128::from(counter) * u128::from(self.mult)) >> self.shift;
        self.zero.wrapping_add(scaled as u64)
    }

    pub fn counter(self, nanoseconds: u64) -> u64 {
        self.ticks_in(nanoseconds.wrapping_sub(self.zero))
    }

    pub fn ticks_in(self, nanoseconds: u64) -> u64 {
        ((u128::from(nanoseconds) << self.shift) / u128::from(self.mult)) as u64
    }
}

/// How the trace was made, and so how it is decoded.
pub(super) struct Setup {
    /// The index of the event that made it.
    pub event: usize,
    pub config: Config,
    pub clock: Clock,
    /// Whether the trace can be put in order with the records.
    pub is_timed: bool,
    pub is_per_cpu: bool,
    /// Whether its pieces are snapshots, or parts of samples.
    pub overlaps: bool,
    pub traces_kernel: bool,
    pub switches: Switches,
}

impl Setup {
    /// `None` unless the trace is Intel PT, and its event is there.
    pub fn new(info: &TraceInfo, metadata: &Metadata, itrace: &Itrace) -> Option<Self> {
        if info.kind != TraceKind::INTEL_PT
            || info.words.len() <= word::PER_CPU
            || metadata.endian() != Endian::Little
        {
            return None;
        }
        let word = |index: usize| info.words.get(index).copied().unwrap_or(0);
        let attrs = || metadata.events().iter().map(|event| &event.attr);
        let is_own = |attr: &Attr| u64::from(attr.kind.0) == word(word::EVENT_TYPE);
        let event = attrs().position(is_own)?;
        let attr = &metadata.events()[event].attr;
        let clock = Clock {
            shift: word(word::TIME_SHIFT).min(63) as u32,
            mult: word(word::TIME_MULT).max(1),
            zero: word(word::TIME_ZERO),
        };
        let mut config = decoder_config(attr.config, clock, word);
        config.late_fups = (metadata.features().text(Feature::CPUID).ok().flatten())
            .is_some_and(|id| id.starts_with(GOLDMONT));
        config.depth = match itrace.quick {
            0 if config.branches && attr.config & config::NO_TNT != 0 => Depth::Addresses,
            0 => Depth::Instructions,
            1 => Depth::Addresses,
            _ => Depth::Psbs,
        };
        let is_sampled = |attr: &Attr| attr.sample_type.contains(SampleType::AUX);
        let mut names = metadata.events().iter().map(|event| event.name.as_deref());
        let tracepoint = names.rposition(|name| name == Some(b"sched:sched_switch"));
        Some(Self {
            event,
            config,
            clock,
            is_timed: !itrace.timeless
                && attr.config & word(word::TSC_MASK) != 0
                && word(word::HAS_TIME_ZERO) != 0
                && attrs().all(|attr| attr.sample_type.contains(SampleType::TIME)),
            is_per_cpu: word(word::PER_CPU) != 0,
            overlaps: word(word::SNAPSHOTS) != 0 || attrs().any(is_sampled),
            traces_kernel: !attr.flags.contains(AttrFlags::EXCLUDE_KERNEL),
            switches: match (word(word::SWITCHES), tracepoint) {
                (1, Some(index)) => Switches::Tracepoint(index),
                (2, _) => Switches::Own,
                (3, _) => Switches::CpuWide,
                _ => Switches::Untold,
            },
        })
    }

    /// The period in instructions or ticks.
    pub fn period(&self, period: Period) -> u64 {
        match period {
            Period::Instructions(count) | Period::Ticks(count) => count,
            Period::Nanoseconds(time) => self.clock.ticks_in(time),
        }
    }

    /// The least that gives all that `itrace` asks for.
    pub fn sampling(&self, itrace: &Itrace) -> Sampling {
        let period = match itrace.period {
            _ if !(itrace.instructions || itrace.cycles) => perf_intelpt::Period::Never,
            Period::Instructions(count) => perf_intelpt::Period::Instructions(count),
            time => perf_intelpt::Period::Ticks(self.period(time)),
        };
        // After skipping, the frequency is shown at the first branch of any kind.
        let shows_jumps = (itrace.branches && !(itrace.calls || itrace.returns))
            || (itrace.power && itrace.skip > 0);
        let has_chains = itrace.callchain.or(itrace.add_callchain).is_some();
        let branches = if shows_jumps || itrace.last_branches.or(itrace.add_last_branches).is_some()
        {
            Branches::All
        } else if itrace.branches || itrace.call_depth || has_chains {
            Branches::Calls
        } else {
            Branches::None
        };
        let mut sampling = Sampling::new(period, branches);
        sampling.approximate_cycles = itrace.approximate_ipc;
        sampling
    }
}

fn decoder_config(bits: u64, clock: Clock, word: impl Fn(usize) -> u64) -> Config {
    let mut config = Config::default();
    config.branches = bits & (config::EXPLICIT | config::BRANCHES) != config::EXPLICIT;
    config.return_compression = bits & word(word::NO_COMPRESSION_MASK) == 0;
    let mask = word(word::MTC_PERIOD_MASK);
    config.mtc_period = (bits & mask).unbounded_shr(mask.trailing_zeros()) as u8;
    config.tsc_per_crystal = (
        word(word::TSC_TICKS) as u32,
        word(word::CRYSTAL_TICKS) as u32,
    );
    config.cycles = bits & word(word::CYC_MASK) != 0;
    config.cycle_threshold = config.cycles && bits & config::CYCLE_THRESHOLD != 0;

    let hertz = clock.ticks_in(1_000_000_000);
    config.max_non_turbo = match word(word::MAX_NON_TURBO) {
        0 => (hertz.saturating_add(BUS_HERTZ / 2) / BUS_HERTZ) as u8,
        ratio => ratio as u8,
    };
    let bus_hertz = hertz.checked_div(config.max_non_turbo.into());
    config.bus_kilohertz = (bus_hertz.unwrap_or(0) / 1000) as u32;

    // The filter's text comes between, with a zero after it.
    let filter_words = match word(word::FILTER_LENGTH) {
        0 => 0,
        length => length / 8 + 1,
    };
    config.interrupt_flag = word(word::FILTER_LENGTH + 1 + filter_words as usize) != 0;
    config
}
