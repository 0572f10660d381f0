//! The built-in disassemblers, beside the text of GNU objdump 2.40.

use perf_annotate::{Disassembler, Flow, Instruction};
use perf_symbols::{Excerpt, Processor};
use proptest::prelude::*;

const I386: u16 = 3;
const X86_64: u16 = 62;
const AARCH64: u16 = 183;

fn disassemble(machine: u16, address: u64, bytes: &[u8]) -> Vec<Instruction> {
    let code = Excerpt::new(
        address,
        bytes,
        Processor::new(machine, machine != I386, false),
    );
    Disassembler::default()
        .instructions(&code, |_| None)
        .unwrap()
}

#[track_caller]
fn assert_reads(machine: u16, bytes: &[u8], text: &str, flow: Flow) {
    let found = disassemble(machine, 0x1000, bytes).into_iter();
    let found = Vec::from_iter(found.map(|it| (it.text.to_string(), it.flow)));
    assert_eq!(found, [(text.into(), flow)]);
}

#[test]
fn x86_is_spelled_as_objdump_does() {
    let cases: [(&[u8], &str, Flow); 9] = [
        (b"\x48\x8d\x14\x0e", "lea    (%rsi,%rcx,1),%rdx", Flow::Next),
        (
            b"\x48\x8b\x05\x10\0\0\0",
            "mov    0x10(%rip),%rax        # 0x1017",
            Flow::Next,
        ),
        (b"\x48\x6b\xc0\x1f", "imul   $0x1f,%rax,%rax", Flow::Next),
        (b"\xd1\xe8", "shr    %eax", Flow::Next),
        (
            b"\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0",
            "data16 cs nopw 0x0(%rax,%rax,1)",
            Flow::Next,
        ),
        (b"\xff\x54\x24\x10", "call   *0x10(%rsp)", Flow::Call),
        (b"\x75\xfe", "jne    0x1000", Flow::Jump),
        (b"\xc3", "ret", Flow::Return),
        (b"\x06", "(bad)", Flow::Next),
    ];
    for (bytes, text, flow) in cases {
        assert_reads(X86_64, bytes, text, flow);
    }
    assert_reads(I386, b"\xe8\0\0\0\0", "call   0x1005", Flow::Call);
}

#[test]
fn aarch64_is_spelled_as_objdump_does() {
    let cases = [
        (0xa9bf_7bfd_u32, "stp\tx29, x30, [sp, #-16]!", Flow::Next),
        (0x8b3b_4ebb, "add\tx27, x21, w27, uxtw #3", Flow::Next),
        (0xb000_0000, "adrp\tx0, 0x2000", Flow::Next),
        (0x37f8_0042, "tbnz\tw2, #31, 0x1008", Flow::Jump),
        (0x54ff_ffe2, "b.cs\t0xffc", Flow::Jump),
        (0x9400_0004, "bl\t0x1010", Flow::Call),
        (0xd65f_03c0, "ret", Flow::Return),
    ];
    for (word, text, flow) in cases {
        assert_reads(AARCH64, &word.to_le_bytes(), text, flow);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(8),
        cases: 64,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_byte_is_in_one_instruction(
        machine in prop::sample::select(&[I386, X86_64, AARCH64][..]),
        address in prop::sample::select(&[0, 0x40_1000, u64::MAX - 7][..]),
        bytes in prop::collection::vec(any::<u8>(), 0..4096),
    ) {
        let mut read = Vec::new();
        for instruction in disassemble(machine, address, &bytes) {
            prop_assert_eq!(instruction.address, address.wrapping_add(read.len() as u64));
            prop_assert!(!instruction.bytes.is_empty() && !instruction.parts().0.is_empty());
            read.extend(instruction.bytes);
        }
        prop_assert_eq!(read, bytes);
    }
}
