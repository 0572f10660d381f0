//! The reason that is given for a stack which is not whole.

use perf_session::StackEnd;

use super::crash::Crash;

#[test]
fn a_short_copy_keeps_the_frames_that_it_holds() {
    let mut crash = Crash::new("x86_64");
    crash.stack.truncate(128);
    assert_eq!(crash.functions(""), "leaf growing rt_handler rt_return");
    assert_eq!(crash.end(), StackEnd::DumpTooSmall);
    crash.stack.clear();
    assert_eq!(crash.unwind(usize::MAX), (vec![], StackEnd::NoDump));
}

#[test]
fn a_limit_counts_only_if_it_hides_frames() {
    let crash = Crash::new("x86_64");
    assert_eq!(crash.unwind(8).1, StackEnd::DepthLimit);
    assert_eq!(crash.unwind(9).1, StackEnd::Root);
}

#[test]
fn a_missing_file_is_told_from_one_without_tables() {
    const FRAME_POINTER: usize = 6;
    let mut crash = Crash::new("x86_64-chain");
    crash.registers[FRAME_POINTER] = 1;
    assert!(matches!(crash.end(), StackEnd::NoUnwindInfo(_)));
    let mut crash = Crash::new("x86_64");
    crash.registers[FRAME_POINTER] = 1;
    crash.program.clear();
    assert!(matches!(crash.unwind(9), (frames, StackEnd::MissingBinary(_)) if frames.len() == 1));
}

#[test]
fn a_return_address_outside_all_mappings_is_the_last_frame() {
    let mut crash = Crash::new("x86_64");
    crash.stack[..8].copy_from_slice(&0x1234_u64.to_le_bytes());
    crash.registers[6] = 1;
    assert_eq!(
        (&*crash.functions(""), crash.end()),
        ("leaf [unknown]", StackEnd::Unmapped)
    );
}

#[test]
fn an_architecture_without_rules_says_so() {
    let crash = Crash {
        machine: "mips64",
        ..Crash::new("x86_64")
    };
    assert_eq!(crash.end(), StackEnd::UnknownArchitecture);
}
