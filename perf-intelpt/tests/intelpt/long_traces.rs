//! Traces that do not fit in one path, or whose code is not all known.

use perf_intelpt::encode::{Clock, Encoder, Options};
use perf_intelpt::{
    Branches, Chunk, Code, Config, Decoder, Kinds, Path, Period, Region, Sampling, Space, State,
    Stop, for_each_event,
};

const START: u64 = 0x1000;
/// The instructions in a lap of [`code`], each of which is a block.
const LAP: u64 = 101;

/// A hundred jumps to the next instruction, a `jne` to the start, and a `syscall`.
fn code() -> Vec<u8> {
    let jumps = b"\xeb\x00".repeat(LAP as usize - 1);
    let back = -(jumps.len() as i32 + 6);
    [&jumps[..], b"\x0f\x85", &back.to_le_bytes(), b"\x0f\x05"].concat()
}

fn run(encoder: &mut Encoder, laps: u64) {
    encoder.enable(START);
    (1..=laps).for_each(|lap| encoder.conditional(lap < laps));
    encoder.far(None);
}

/// The count of instructions at every lap's sample, and why decoding stopped.
fn laps(trace: &[u8], code: &mut dyn Code) -> (Vec<u64>, Stop) {
    let sampling = Sampling::new(Period::Instructions(LAP), Branches::None);
    let (chunk, mut counts) = (Chunk::new(trace, 1 << 40), Vec::new());
    let stop = for_each_event(chunk, Config::default(), sampling, code, |event| {
        assert_eq!(event.error(), None);
        counts.extend(
            event
                .kinds
                .contains(Kinds::INSTRUCTION)
                .then_some(event.instructions),
        );
    });
    (counts, stop)
}

#[test]
fn a_full_path_loses_no_instruction() {
    const LAPS: u64 = 11_000;
    let (code, mut encoder) = (code(), Encoder::new(Options::default()));
    run(&mut encoder, LAPS);
    let (trace, mut code) = (encoder.take(), &[Region::new(0, START, &code)][..]);

    let mut decoder = Decoder::new(Config::default());
    let stop = decoder.decode(
        &mut State::new(0),
        Chunk::new(&trace, 0),
        u64::MAX,
        &mut code,
    );
    assert_eq!(stop, Stop::Full);
    assert!(decoder.take_path(Path::default()).instructions() < LAPS * LAP);

    let expected = (1..=LAPS).map(|lap| lap * LAP).collect();
    assert_eq!(laps(&trace, &mut code), (expected, Stop::Done));
}

#[test]
fn decoding_waits_for_a_space_that_is_not_known() {
    struct KnownUntil(u64, Vec<u8>);

    impl Code for KnownUntil {
        fn region(&self, _: u64) -> Option<Region<'_>> {
            Some(Region::new(0, START, &self.1))
        }

        fn select(&mut self, time: u64) -> Option<Space> {
            (time < self.0).then(|| Space::new(0, self.0))
        }
    }

    let mut options = Options::default();
    options.clock = Some(Clock::default());
    let mut encoder = Encoder::new(options);
    run(&mut encoder, 2);
    let until = encoder.now() + 10_000;
    encoder.sleep(20_000);
    run(&mut encoder, 3);
    let found = laps(&encoder.take(), &mut KnownUntil(until, code()));
    assert_eq!(found, (vec![LAP, 2 * LAP], Stop::Waiting));
}
