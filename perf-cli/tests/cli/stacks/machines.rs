//! Every architecture, and every source of rules.

use perf_format::sample::context;
use perf_session::StackEnd;

use super::crash::{Crash, WHOLE};

const WITHOUT_SIGNALS: &str = "leaf growing rt_handler main _start";

#[track_caller]
fn assert_whole(name: &str, expected: &str) {
    let crash = Crash::new(name);
    assert_eq!(
        (name, &*crash.functions(""), crash.end()),
        (name, expected, StackEnd::Root)
    );
}

#[test]
fn eh_frame_leads_through_signal_frames_to_the_start() {
    for name in ["x86_64", "i386", "aarch64", "riscv64", "s390x"] {
        assert_whole(name, WHOLE);
    }
    assert_whole("ppc64", WITHOUT_SIGNALS);
}

#[test]
fn so_does_debug_frame() {
    assert_whole("x86_64-debug", WHOLE);
    assert_whole("arm-debug", WHOLE);
}

#[test]
fn so_does_the_exception_index_of_arm() {
    assert_whole("arm", WHOLE);
    assert_whole("arm-thumb", WHOLE);
}

#[test]
fn so_do_frame_pointers_and_back_chains() {
    for name in ["x86_64", "i386", "aarch64", "riscv64", "s390x"] {
        assert_whole(&format!("{name}-chain"), WHOLE);
    }
    assert_whole("ppc64-chain", WITHOUT_SIGNALS);
    // For Arm, Clang gives a leaf no frame even so.
    assert_whole("arm-chain", &WHOLE.replace("growing ", ""));
}

#[test]
fn without_tables_the_link_register_has_the_caller_of_a_leaf() {
    let mut crash = Crash::new("aarch64");
    for name in [".eh_frame", ".eh_frame_hdr"] {
        let range = crash.section(name);
        crash.program[range].fill(0);
    }
    assert!(crash.functions("").starts_with("leaf growing rt_handler"));
}

#[test]
fn a_narrow_process_is_unwound_on_a_wide_machine() {
    for (name, machine) in [("i386", "x86_64"), ("arm", "aarch64")] {
        let crash = Crash {
            machine,
            ..Crash::new(name)
        };
        assert_eq!(crash.functions(""), WHOLE);
    }
}

#[test]
fn the_kernels_frames_come_first_and_have_a_limit_of_their_own() {
    let mut crash = Crash::new("x86_64");
    let kernel = [
        0xffff_ffff_8100_0010,
        0xffff_ffff_8100_0020,
        0xffff_ffff_8100_0030,
    ];
    let (user, _) = crash.unwind(usize::MAX);
    crash.chain = [&[context::KERNEL][..], &kernel].concat();
    assert_eq!(crash.unwind(usize::MAX).0, [&kernel[..], &user].concat());
    assert_eq!(crash.unwind(2).0, [&kernel[..2], &user[..2]].concat());
}

/// The crash as the kernel would have listed it, given which unwound frames it sees.
fn listed(name: &str, seen: &[usize]) -> Crash {
    let mut crash = Crash::new(name);
    let (frames, _) = crash.unwind(usize::MAX);
    let addresses = seen
        .iter()
        .map(|index| frames[*index] + u64::from(*index > 0));
    crash.chain = [context::USER].into_iter().chain(addresses).collect();
    crash
}

#[test]
fn on_aarch64_the_caller_of_a_leaf_is_taken_from_the_link_register() {
    assert_eq!(
        listed("aarch64", &[0, 2]).functions(""),
        "leaf growing rt_handler"
    );
    // `growing` has saved the register, and what is in it now is stale.
    let crash = listed("aarch64", &[1, 2]);
    assert_eq!(crash.functions(""), "growing rt_handler");
    assert_eq!(
        crash.functions("--compat 6.1"),
        "growing growing rt_handler"
    );
}

#[test]
fn on_power_a_stale_link_register_is_dropped() {
    assert_eq!(
        listed("ppc64", &[0, 1, 2]).functions(""),
        "leaf growing rt_handler"
    );
    assert_eq!(
        listed("ppc64", &[1, 1, 2]).functions(""),
        "growing rt_handler"
    );
}

#[test]
fn an_archive_holds_a_program_that_has_tables_but_no_symbols() {
    let mut crash = Crash::new("x86_64");
    let symbols = crash.section(".symtab");
    crash.program[symbols].fill(0);
    let before = crash.run("script -F ip");
    assert_eq!(
        before.text().split_whitespace().count(),
        WHOLE.split(' ').count()
    );
    crash.run("archive").text();
    std::fs::remove_file(crash.stage.path("crash")).unwrap();
    crash.program.clear();
    assert_eq!(
        crash.run("script -F ip --archive perf.data.tar").text(),
        before.text()
    );
    assert_ne!(crash.run("script -F ip").text(), before.text());
}
