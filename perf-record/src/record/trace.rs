//! Events that write an instruction trace, and what a decoder must be told about them.

use std::fs;

use perf_format::record::TimeConv;
use perf_format::trace::TraceKind;

use super::Settings;
use crate::event::{Pmu, Selector};
use crate::{Error, Target};

pub(super) const DEFAULT_SIZE: usize = 4 << 20;
/// With a ring of 256 KiB, this fits in what any user may lock.
pub(super) const LEAST_SIZE: usize = 128 << 10;

/// The starts of the PMUs' names.
const SOURCES: [(&str, TraceKind); 4] = [
    ("intel_pt", TraceKind::INTEL_PT),
    ("intel_bts", TraceKind::INTEL_BTS),
    ("cs_etm", TraceKind::CORESIGHT),
    ("arm_spe", TraceKind::ARM_SPE),
];

fn kind_of(event: &Selector) -> Option<TraceKind> {
    let pmu = event.pmu.as_deref()?;
    let found = SOURCES.iter().find(|(name, _)| pmu.starts_with(name));
    found.map(|(_, kind)| *kind)
}

pub(super) fn is_source(event: &Selector) -> bool {
    kind_of(event).is_some()
}

/// Refuses what no decoder could use.
pub(super) fn check(events: &[Selector], settings: &Settings) -> Result<(), Error> {
    let kinds: Vec<_> = events.iter().filter_map(kind_of).collect();
    // Its ring would be read-only, and the place of the trace is written there.
    let overwrites = |it: &Selector| is_source(it) && it.terms.overwrite == Some(true);
    let problem = match kinds[..] {
        [] if settings.trace_snapshot.is_some() => {
            "snapshots are of an instruction trace, such as -e intel_pt//"
        }
        [] => return Ok(()),
        [TraceKind::CORESIGHT] => "CoreSight traces cannot be recorded",
        [_] if settings.clock.is_some() => "a trace has its own clock, so no other can be chosen",
        [_] if settings.overwrite || events.iter().any(overwrites) => {
            "for the newest part of a trace, use snapshots, not overwriting"
        }
        [_] if settings.compression.is_some() => "a recording with a trace cannot be compressed",
        [_] => return Ok(()),
        _ => "only one event can write a trace",
    };
    Err(Error::Invalid(problem.into()))
}

/// The kind and the words of the AUXTRACE_INFO record.
pub(super) fn info(
    event: &Selector,
    pmu: &Pmu,
    time: TimeConv,
    target: &Target,
    settings: &Settings,
) -> Option<(TraceKind, Vec<u64>)> {
    let kind = kind_of(event)?;
    let (per_cpu, snapshots) = (!target.cpus.is_empty(), settings.trace_snapshot.is_some());
    let mut words = vec![pmu.kind.into()];
    let clock = [time.shift, time.mult, time.zero, time.has_zero.into()];
    let bits = |term| pmu.format_mask(term).unwrap_or(0);
    let number = |file| {
        let text = fs::read_to_string(pmu.path.join(file)).unwrap_or_default();
        text.trim().parse().unwrap_or(0)
    };
    match kind {
        TraceKind::ARM_SPE => words.push(per_cpu.into()),
        TraceKind::INTEL_BTS => words.extend(clock.into_iter().chain([snapshots.into()])),
        _ => {
            // Which records say what ran on a CPU: none, a task's switches, or the CPU's.
            let switches = match (per_cpu, target.is_machine_wide()) {
                (false, _) => 0,
                (true, false) => 2,
                (true, true) => 3,
            };
            words.extend(clock);
            words.extend([bits("tsc"), bits("noretcomp"), switches]);
            words.extend([snapshots, per_cpu].map(u64::from));
            words.extend([bits("mtc"), bits("mtc_period")]);
            words.extend(crystal_ratio().map(u64::from));
            words.extend([bits("cyc"), number("max_nonturbo_ratio")]);
            let mut filter = event.filter.clone().unwrap_or_default().into_bytes();
            words.push(filter.len() as u64);
            if !filter.is_empty() {
                filter.resize((filter.len() + 1).next_multiple_of(8), 0);
            }
            words.extend(
                filter
                    .as_chunks()
                    .0
                    .iter()
                    .map(|it| u64::from_ne_bytes(*it)),
            );
            words.push(number("caps/event_trace"));
        }
    }
    Some((kind, words))
}

/// Ticks of the time stamp counter, and of the crystal in the same time.
fn crystal_ratio() -> [u32; 2] {
    #[cfg(target_arch = "x86_64")]
    if std::arch::x86_64::__cpuid(0).eax >= 0x15 {
        let leaf = std::arch::x86_64::__cpuid(0x15);
        return [leaf.ebx, leaf.eax];
    }
    [0; 2]
}

/// What a decoder orders the pieces of a trace by, and completes short time stamps with.
pub(super) fn reference() -> u64 {
    cfg_select! {
        // SAFETY: every x86-64 processor has the instruction.
        target_arch = "x86_64" => unsafe { std::arch::x86_64::_rdtsc() },
        _ => super::header::now(libc::CLOCK_MONOTONIC_RAW),
    }
}
