//! Code that is recognized by its instructions, because it often has no unwind information.

use super::Architecture::{self, Aarch64, Arm, I386, Riscv64, S390x, X86_64};
use super::architecture::Slot;
use super::rule::{Kind, Rule, Source};

/// Stands for a saved word that is no register of interest.
const OTHER: Slot = Slot::MAX;

/// The order of the registers in each architecture's `struct sigcontext`.
const X86_64_CONTEXT: &[Slot] = &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16];
const I386_CONTEXT: &[Slot] = &[7, 6, 5, 4, 3, 2, 1, 0, OTHER, OTHER, 8];

/// The calls of `sigreturn` and `rt_sigreturn` that a signal handler returns to, each with the
/// distance from the stack pointer to the first saved register.
const TRAMPOLINES: [(Architecture, &[u8], i32); 14] = [
    (X86_64, b"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 40),
    (X86_64, b"\xb8\x0f\0\0\0\x0f\x05", 40),
    (I386, b"\x58\xb8\x77\0\0\0\xcd\x80", 20),
    (I386, b"\xb8\xad\0\0\0\xcd\x80", 176),
    (Aarch64, b"\x68\x11\x80\xd2\x01\0\0\xd4", 312),
    (Arm, b"\x77\x70\xa0\xe3\0\0\0\xef", 32),
    (Arm, b"\xad\x70\xa0\xe3\0\0\0\xef", 160),
    (Arm, b"\x77\x27\0\xdf", 32),
    (Arm, b"\xad\x27\0\xdf", 160),
    (Arm, b"\x4f\xf0\x77\x07\0\xdf", 32),
    (Arm, b"\x4f\xf0\xad\x07\0\xdf", 160),
    (Riscv64, b"\x93\x08\xb0\x08\x73\0\0\0", 304),
    (S390x, b"\x0a\x77", 184),
    (S390x, b"\x0a\xad", 344),
];

/// The rule for the frame of a signal, if `code` starts with the return from one.
pub(super) fn signal_return(architecture: Architecture, code: &[u8]) -> Option<Rule> {
    let mut trampolines = TRAMPOLINES.iter();
    let (.., start) =
        trampolines.find(|(own, bytes, _)| *own == architecture && code.starts_with(bytes))?;
    let abi = architecture.abi();
    let order: Vec<Slot> = match architecture {
        X86_64 => X86_64_CONTEXT.into(),
        I386 => I386_CONTEXT.into(),
        Riscv64 => [abi.pc].into_iter().chain(1..32).collect(),
        S390x => [abi.pc].into_iter().chain(0..16).collect(),
        _ => (0..=abi.pc).collect(),
    };
    let places = order.into_iter().zip((*start..).step_by(abi.word.into()));
    Some(Rule {
        stored: places.filter(|(slot, _)| *slot != OTHER).collect(),
        ..Rule::new(Kind::Signal, Source::Register(abi.sp, 0))
    })
}

/// The rule in a PLT, between the code `before` and `after` the address. Only bfd and gold
/// describe theirs. A stub for x86 pushes two words on its way to the dynamic linker.
pub(super) fn stub(architecture: Architecture, before: &[u8], after: &[u8]) -> Rule {
    const BND_PREFIX: &[u8] = b"\xf2";
    const PUSH_FROM_GOT: [&[u8]; 2] = [b"\xff\x35", b"\xff\xb3"];
    let is_push = |code: &[u8]| PUSH_FROM_GOT.iter().any(|push| code.starts_with(push));
    let earlier = |bytes: usize| {
        before
            .len()
            .checked_sub(bytes)
            .map_or(&[][..], |at| &before[at..])
    };
    let pushed = match after.strip_prefix(BND_PREFIX).unwrap_or(after) {
        _ if !architecture.is_x86() => 0,
        [0xff, 0x25 | 0xa3, ..] if is_push(earlier(6)) => 2,
        [0xe9, ..] if earlier(5).starts_with(b"\x68") => 1,
        code => is_push(code).into(),
    };
    Rule::on_entry(architecture, pushed)
}

/// The rule where x86 code has not yet set its frame pointer, or has given it up again.
pub(super) fn frame_edge(architecture: Architecture, before: &[u8], after: &[u8]) -> Option<Rule> {
    const PUSH_FP: u8 = 0x55;
    const RET: u8 = 0xc3;
    let pushed = match after {
        _ if !architecture.is_x86() => return None,
        [RET, ..]
        | [0xf3, 0x0f, 0x1e, 0xfa | 0xfb, ..]
        | [PUSH_FP, 0x48, 0x89, 0xe5, ..]
        | [PUSH_FP, 0x89, 0xe5, ..] => 0,
        [0x48, 0x89, 0xe5, ..] | [0x89, 0xe5, ..] if before.last() == Some(&PUSH_FP) => 1,
        _ => return None,
    };
    Some(Rule::on_entry(architecture, pushed))
}
