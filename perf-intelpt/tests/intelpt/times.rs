//! The time of a branch, against the clock that the trace was encoded by.

use perf_intelpt::encode::{Clock, Encoder, Options};
use perf_intelpt::{Branches, Chunk, Config, Period, Region, Sampling, Stop, for_each_event};

const START: u64 = 0x1000;
const STEPS: u64 = 3000;
const JUMP_TO_RAX: &[u8] = b"\xff\xe0";

/// The most ticks by which any branch is too early, and too late.
///
/// The run has PSBs, so many MTCs that their count wraps, and an equal part at each of `ratios`.
fn worst_errors(clock: Clock, ratios: &[u8]) -> (u64, u64) {
    let mut options = Options::default();
    (options.clock, options.psb_period) = (Some(clock), 1000);
    let (mut encoder, mut truth) = (Encoder::new(options), Vec::new());
    encoder.enable(START);
    for step in 0..STEPS {
        encoder.reach(START);
        let part = STEPS / ratios.len() as u64;
        if step % part == 0 {
            encoder.set_ratio(ratios[(step / part) as usize]);
        }
        encoder.advance(20 + step * step % 311);
        encoder.indirect(START);
        truth.push(encoder.now());
    }

    let mut config = Config::default();
    config.tsc_per_crystal = (clock.ticks_per_crystal.get().into(), 1);
    (config.mtc_period, config.cycles) = (clock.mtc_period.unwrap_or(0), clock.cycles);
    config.max_non_turbo = clock.base_ratio.get();
    let (trace, mut times) = (encoder.take(), Vec::new());
    let (trace, code) = (Chunk::new(&trace, 0), [Region::new(0, START, JUMP_TO_RAX)]);
    let sampling = Sampling::new(Period::Never, Branches::All);
    let stop = for_each_event(trace, config, sampling, &mut &code[..], |event| {
        times.extend(((event.from, event.to) == (START, START)).then_some(event.time));
    });
    assert_eq!((stop, times.len()), (Stop::Done, truth.len()));
    let worst = |a: &[u64], b: &[u64]| {
        let errors = a.iter().zip(b).map(|(a, b)| a.saturating_sub(*b));
        errors.max().unwrap()
    };
    (worst(&truth, &times), worst(&times, &truth))
}

#[test]
fn without_cycles_a_branch_has_the_time_of_the_last_mtc() {
    for period in [0, 3, 9] {
        let mut clock = Clock::default();
        (clock.start, clock.mtc_period) = (0x12_3456_789a, Some(period));
        let ticks = u64::from(clock.ticks_per_crystal.get()) << period;
        let (early, late) = worst_errors(clock, &[24, 12, 36]);
        assert!(early < ticks && late == 0, "{period}: {early}, {late}");
    }
}

#[test]
fn with_cycles_a_branch_is_within_a_few_cycles() {
    let mut clock = Clock::default();
    clock.cycles = true;
    // As in perf, the rate that is measured between two MTCs is kept across a CBR between them.
    for (ratios, most) in [(&[24][..], 4), (&[12], 8), (&[36], 4), (&[24, 12, 36], 800)] {
        let (early, late) = worst_errors(clock, ratios);
        assert!(early.max(late) <= most, "{ratios:?}: {early}, {late}");
    }
}
