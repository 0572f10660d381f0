//! Unwind information and stacks that make no sense.

use perf_session::StackEnd;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::crash::{Crash, functions};

#[track_caller]
fn assert_one_warning(crash: &Crash, cause: &str) {
    let run = crash.run("script --no-inline -F ip,sym");
    assert_eq!(
        (run.code, run.stderr.lines().count()),
        (Some(0), 1),
        "{run:#?}"
    );
    let expected = format!(
        "stacks may be cut short: {}: {cause}",
        crash.stage.path("crash").display()
    );
    assert!(run.stderr.contains(&expected), "{run:#?}");
    assert!(!functions(&run.stdout).is_empty());
}

#[test]
fn damaged_tables_cost_one_warning() {
    for (name, section) in [("x86_64", ".eh_frame"), ("x86_64-debug", ".debug_frame")] {
        let mut crash = Crash::new(name);
        let range = crash.section(section);
        crash.program[range].fill(0xee);
        assert_one_warning(&crash, section);
        crash.registers[6] = 1;
        assert!(matches!(crash.end(), StackEnd::BadUnwindInfo(_)));
    }
}

#[test]
fn so_does_a_file_that_is_cut_short() {
    let mut crash = Crash::new("x86_64");
    crash.program.truncate(1000);
    assert_one_warning(&crash, "");
}

#[test]
fn a_damaged_index_costs_nothing() {
    let mut crash = Crash::new("x86_64");
    let range = crash.section(".eh_frame_hdr");
    crash.program[range].fill(0xee);
    assert_eq!(crash.functions(""), super::crash::WHOLE);
}

/// The program with other instructions at the start of each frame's description.
fn with_initial_rules(instructions: [u8; 5]) -> Crash {
    /// The CFA is `rsp + 8`, and the return address lies just below.
    const USUAL: [u8; 5] = [0x0c, 7, 8, 0x90, 1];
    let mut crash = Crash::new("x86_64");
    let range = crash.section(".eh_frame");
    let section = &mut crash.program[range];
    let at = section.windows(5).position(|it| it == USUAL).unwrap();
    section[at..at + 5].copy_from_slice(&instructions);
    crash
}

#[test]
fn an_expression_that_loops_ends() {
    // The CFA is the result of a jump to itself. The return address takes the padding.
    let mut crash = with_initial_rules([0x0f, 3, 0x2f, 0xfd, 0xff]);
    let at = crash
        .program
        .windows(3)
        .position(|it| it == [0x2f, 0xfd, 0xff])
        .unwrap();
    crash.program[at + 3..at + 5].copy_from_slice(&[0x90, 1]);
    assert!(matches!(crash.unwind(99), (frames, StackEnd::BadUnwindInfo(_)) if frames.len() == 1));
}

#[test]
fn a_frame_that_is_its_own_caller_ends() {
    // The CFA is `rsp`, and the return address lies there.
    let mut crash = with_initial_rules([0x0c, 7, 0, 0x90, 0]);
    let own = crash.registers[8];
    crash.stack[..8].copy_from_slice(&own.to_le_bytes());
    assert!(matches!(crash.unwind(99), (frames, StackEnd::BadUnwindInfo(_)) if frames.len() == 1));
}

const NAMES: [&str; 9] = [
    "x86_64",
    "i386",
    "aarch64",
    "arm",
    "arm-debug",
    "arm-chain",
    "riscv64",
    "ppc64",
    "s390x",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_damage_makes_a_stack_panic_or_outgrow_its_copy(
        name in prop::sample::select(&NAMES[..]),
        in_program in prop::collection::vec(any::<(Index, u8)>(), 0..24),
        in_stack in prop::collection::vec(any::<(Index, u8)>(), 0..64),
        register in prop::option::weighted(0.3, (any::<Index>(), prop_oneof![Just(0), Just(u64::MAX), any::<u64>()])),
    ) {
        let mut crash = Crash::new(name);
        for (bytes, changes) in [(&mut crash.program, in_program), (&mut crash.stack, in_stack)] {
            for (place, byte) in changes {
                *place.get_mut(bytes) = byte;
            }
        }
        if let Some((place, value)) = register {
            *place.get_mut(&mut crash.registers) = value;
        }
        let (frames, end) = crash.unwind(usize::MAX);
        prop_assert!(frames.len() <= crash.stack.len() && end != StackEnd::DepthLimit);
    }
}
