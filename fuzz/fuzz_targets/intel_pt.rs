//! An Intel PT trace, over a program of the fixtures.
#![no_main]

use perf_intelpt::packet::Packets;
use perf_intelpt::{Branches, Chunk, Config, Period, Region, Sampling, for_each_event};

/// It is linked so that each byte is at this address plus its offset.
const BASE: u64 = 0x40_0000;
const PROGRAM: &[u8] = include_bytes!("../../testdata/symfs/srv/bin/traced");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choices, trace @ ..] = input else { return };
    let chosen = |bit: u8| choices >> bit & 1 == 1;
    Packets::new(trace)
        .flatten()
        .for_each(|packet| packet.write(&mut Vec::new()));

    let mut config = Config::default();
    (config.cycles, config.late_fups, config.interrupt_flag) = (chosen(0), chosen(1), chosen(2));
    if chosen(3) {
        (
            config.tsc_per_crystal,
            config.mtc_period,
            config.max_non_turbo,
        ) = ((100, 1), 3, 24);
    }
    let period = if chosen(4) {
        Period::Ticks(1000)
    } else {
        Period::Instructions(100)
    };
    let (sampling, code) = (
        Sampling::new(period, Branches::All),
        [Region::new(0, BASE, PROGRAM)],
    );
    let _ = for_each_event(
        Chunk::new(trace, 0),
        config,
        sampling,
        &mut &code[..],
        |_| {},
    );
});
