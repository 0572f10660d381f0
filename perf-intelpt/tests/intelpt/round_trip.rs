//! Random runs of random programs: the decoder must tell what the encoder was told.

use perf_intelpt::encode::{Clock, Encoder, Options};
use perf_intelpt::packet::Packet;
use perf_intelpt::synth::Synth;
use perf_intelpt::{
    Branches, Chunk, Config, Decoder, Detail, Error, Kinds, Path, Period, Region, Sampler,
    Sampling, State, Stop,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// The code straddles a boundary of 64 KiB, so that addresses take several forms.
const BASE: u64 = 0x7fff_ff80;
/// Prefixes that change nothing bring every instruction to this size.
const SIZE: u64 = 6;
const PADDING: u8 = 0x2e;

/// Direct jumps and calls go forwards, since a loop must make packets to be counted.
#[derive(Clone, Copy, Debug)]
enum Op {
    Nop,
    Conditional(Index),
    Jump(Index),
    Call(Index),
    JumpAnywhere,
    CallAnywhere,
    Return,
    SystemCall,
    Ptwrite,
}

/// What chance decides for one instruction.
#[derive(Clone, Copy, Debug)]
struct Luck {
    taken: bool,
    target: Index,
    value: u32,
    is_interrupted: bool,
    ticks: u64,
}

#[derive(Debug, Default, PartialEq)]
struct History {
    instructions: Vec<u64>,
    branches: Vec<(u64, u64)>,
    writes: Vec<(u64, u64)>,
    errors: Vec<Error>,
}

#[derive(Debug)]
struct Program(Vec<Op>);

impl Program {
    fn target(&self, ip: u64, op: Op) -> Option<u64> {
        let next = ((ip - BASE) / SIZE + 1) as usize;
        let index = match op {
            Op::Conditional(index) => index.index(self.0.len()),
            Op::Jump(index) | Op::Call(index) => next + index.index(self.0.len() - next),
            _ => return None,
        };
        Some(BASE + SIZE * index as u64)
    }

    /// The bytes, which mean the same in 32-bit and in 64-bit mode.
    fn code(&self) -> Vec<u8> {
        let mut code = Vec::new();
        for (ip, &op) in (BASE..).step_by(SIZE as usize).zip(&self.0) {
            let opcode: &[u8] = match op {
                Op::Nop => b"\x90",
                Op::Conditional(_) => b"\x0f\x85",
                Op::Jump(_) => b"\xe9",
                Op::Call(_) => b"\xe8",
                Op::JumpAnywhere => b"\xff\xe0",
                Op::CallAnywhere => b"\xff\xd0",
                Op::Return => b"\xc3",
                Op::SystemCall => b"\xcd\x80",
                Op::Ptwrite => b"\xf3\x0f\xae\xe0",
            };
            let distance = self
                .target(ip, op)
                .map(|to| to.wrapping_sub(ip + SIZE) as u32);
            let operand = distance.into_iter().flat_map(u32::to_le_bytes);
            let bytes: Vec<u8> = opcode.iter().copied().chain(operand).collect();
            code.resize(code.len() + SIZE as usize - bytes.len(), PADDING);
            code.extend(bytes);
        }
        code
    }

    fn run(&self, lucks: &[Luck], trace: &mut Encoder) -> History {
        let (mut history, mut stack, mut ip) = (History::default(), Vec::new(), BASE);
        trace.enable(ip);
        history.branches.push((0, ip));
        for luck in lucks {
            let anywhere = BASE + SIZE * luck.target.index(self.0.len()) as u64;
            trace.reach(ip);
            trace.advance(luck.ticks);
            if luck.is_interrupted {
                trace.interrupt(ip, Some(anywhere));
                history
                    .branches
                    .push((std::mem::replace(&mut ip, anywhere), anywhere));
                continue;
            }
            history.instructions.push(ip);
            let (op, next) = (self.0[((ip - BASE) / SIZE) as usize], ip + SIZE);
            let mut target = self.target(ip, op);
            if matches!(op, Op::Call(_) | Op::CallAnywhere) && target != Some(next) {
                trace.call(next);
                stack.push(next);
            }
            match op {
                Op::Nop | Op::Jump(_) | Op::Call(_) => {}
                Op::Conditional(_) => {
                    trace.conditional(luck.taken);
                    target = target.filter(|_| luck.taken);
                }
                Op::JumpAnywhere | Op::CallAnywhere => trace.indirect(*target.insert(anywhere)),
                Op::Return => trace.near_return(*target.insert(stack.pop().unwrap_or(anywhere))),
                Op::SystemCall => {
                    trace.far(None);
                    trace.enable(next);
                    history.branches.extend([(ip, 0), (0, next)]);
                }
                Op::Ptwrite => {
                    let (value, wide, fup) = (luck.value.into(), luck.taken, true);
                    trace.packet_at(Packet::Ptwrite { value, wide, fup }, ip);
                    history.writes.push((ip, value));
                }
            }
            history.branches.extend(target.map(|target| (ip, target)));
            ip = target.unwrap_or(next);
        }
        trace.interrupt(ip, None);
        history.branches.push((ip, 0));
        history
    }
}

/// Stops after every `stride` bytes, which must make no difference.
fn decode(trace: &[u8], code: &[u8], options: Options, stride: usize) -> History {
    let mut config = Config::default();
    config.return_compression = options.compress_returns;
    if let Some(clock) = options.clock {
        config.tsc_per_crystal = (clock.ticks_per_crystal.get().into(), 1);
        (config.mtc_period, config.cycles) = (clock.mtc_period.unwrap_or(0), clock.cycles);
        config.max_non_turbo = clock.base_ratio.get();
    }
    let mut sampler = Sampler::new(
        &config,
        Sampling::new(Period::Instructions(1), Branches::All),
    );
    let (mut decoder, mut state, mut path) = (Decoder::new(config), State::new(0), Path::default());
    let (mut history, regions) = (History::default(), [Region::new(0, BASE, code)]);
    for stop in (0..trace.len()).step_by(stride).chain([trace.len()]) {
        let mut stopped = Stop::Full;
        while stopped == Stop::Full {
            stopped = decoder.decode(
                &mut state,
                Chunk::new(trace, 0),
                stop as u64,
                &mut &regions[..],
            );
            path = decoder.take_path(path);
            while let Some(event) = sampler.next(&path) {
                if event.kinds.contains(Kinds::INSTRUCTION) {
                    history.instructions.push(event.from);
                }
                if event.kinds.contains(Kinds::BRANCH) {
                    history.branches.push((event.from, event.to));
                }
                for detail in event.details {
                    match *detail {
                        Detail::Synth(Synth::Ptwrite { value, .. }) => {
                            history.writes.push((event.from, value))
                        }
                        Detail::Error(error) => history.errors.push(error),
                        _ => {}
                    }
                }
            }
        }
    }
    history
}

fn program() -> impl Strategy<Value = Program> {
    let op = prop_oneof![
        4 => Just(Op::Nop),
        6 => any::<Index>().prop_map(Op::Conditional),
        1 => any::<Index>().prop_map(Op::Jump),
        2 => any::<Index>().prop_map(Op::Call),
        1 => Just(Op::JumpAnywhere),
        1 => Just(Op::CallAnywhere),
        3 => Just(Op::Return),
        1 => Just(Op::SystemCall),
        1 => Just(Op::Ptwrite),
    ];
    vec(op, 1..60).prop_map(|ops| Program([ops, vec![Op::JumpAnywhere]].concat()))
}

fn lucks() -> impl Strategy<Value = Vec<Luck>> {
    let parts = (
        any::<(bool, Index, u32)>(),
        proptest::bool::weighted(0.02),
        0..100_u64,
    );
    let luck = |((taken, target, value), is_interrupted, ticks)| Luck {
        taken,
        target,
        value,
        is_interrupted,
        ticks,
    };
    vec(parts.prop_map(luck), 0..600)
}

fn options() -> impl Strategy<Value = Options> {
    (any::<[bool; 5]>(), 60..400_usize).prop_map(
        |([compresses, is_long, defers, is_timed, counts], period)| {
            let (mut options, mut clock) = (Options::default(), Clock::default());
            clock.cycles = counts;
            (
                options.compress_returns,
                options.long_tnt,
                options.defer_tips,
            ) = (compresses, is_long, defers);
            (options.psb_period, options.clock) = (period, is_timed.then_some(clock));
            options
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_encoded_is_decoded(
        program in program(),
        lucks in lucks(),
        options in options(),
        is_64_bit: bool,
        stride in 1..2000_usize,
    ) {
        let mut trace = Encoder::new(options);
        trace.set_mode(is_64_bit, false);
        let history = program.run(&lucks, &mut trace);
        prop_assert_eq!(decode(&trace.take(), &program.code(), options, stride), history);
    }

    #[test]
    fn decoding_recovers_from_damage(
        program in program(),
        lucks in lucks(),
        options in options(),
        damage in vec(any::<(Index, u8)>(), 1..20),
    ) {
        let mut traces = [(); 2].map(|()| Encoder::new(options));
        program.run(&lucks, &mut traces[0]);
        // The way is found again at a PSB that has an address.
        traces[1].enable(BASE);
        traces[1].synchronize(BASE);
        traces[1].interrupt(BASE, None);
        let sound = program.run(&lucks, &mut traces[1]).instructions;
        let mut bytes = traces[0].take();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        // The zeros end any packet that the damage has left open.
        bytes.extend([0; 16]);
        bytes.extend(traces[1].take());
        let found = decode(&bytes, &program.code(), options, usize::MAX).instructions;
        prop_assert!(found.ends_with(&sound));
    }
}
