//! From the registers of a sample, which the kernel numbers, to those of DWARF.

use perf_format::Metadata;
use perf_symbols::unwind::{Architecture, Registers};

/// The value of `abi` for a 32-bit process.
const ABI_32: u64 = 1;
const NONE: u16 = u16::MAX;

/// DWARF's number for each of the kernel's, where they differ.
const X86_64_NUMBERS: [u16; 24] = [
    0, 3, 2, 1, 4, 5, 6, 7, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,
    14, 15,
];
const I386_NUMBERS: [u16; 8] = [0, 3, 1, 2, 6, 7, 5, 4];
/// The floating-point registers of s390x, which come after its 16 general ones.
const S390X_FLOATING: [u16; 16] = [
    16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31,
];

/// The architecture of the recorded machine. As in perf, one that is not stated is this one's.
pub(super) fn machine(metadata: &Metadata) -> Option<Architecture> {
    Some(match metadata.features().architecture() {
        b"x86_64" | b"amd64" => Architecture::X86_64,
        b"x86" | [b'i', _, b'8', b'6'] => Architecture::I386,
        b"aarch64" | b"aarch64_be" | b"arm64" => Architecture::Aarch64,
        [b'a', b'r', b'm', ..] => Architecture::Arm,
        b"riscv64" => Architecture::Riscv64,
        b"ppc64" | b"ppc64le" | b"powerpc64" => Architecture::Ppc64,
        b"s390x" => Architecture::S390x,
        _ => return None,
    })
}

/// The architecture of a process, which may be narrower than its machine, or wider than the
/// recorder's idea of that.
pub(super) fn process(machine: Architecture, abi: u64) -> Option<Architecture> {
    use Architecture::*;
    match (machine, abi == ABI_32) {
        (X86_64 | I386, true) => Some(I386),
        (X86_64 | I386, false) => Some(X86_64),
        (Aarch64 | Arm, true) => Some(Arm),
        (Aarch64 | Arm, false) => Some(Aarch64),
        (other, is_32) => (!is_32).then_some(other),
    }
}

/// The registers of a process. `pc` stands in for a program counter that was not recorded.
#[inline]
pub(super) fn convert(
    architecture: Architecture,
    recorded: &perf_format::sample::Registers<'_>,
    mut pc: Option<u64>,
) -> Option<Registers> {
    use Architecture::*;
    let mut registers = Registers::new(architecture, 0);
    for (index, value) in recorded.iter() {
        let listed =
            |table: &[u16], first| table.get(index as usize - first).copied().unwrap_or(NONE);
        let number = match (architecture, index) {
            // A 64-bit kernel gives Arm's as that of its own processes, which comes later.
            (X86_64 | I386, 8)
            | (Arm, 15)
            | (Arm | Aarch64 | Ppc64, 32)
            | (Riscv64, 0)
            | (S390x, 33) => {
                pc = Some(value);
                continue;
            }
            (X86_64, _) => listed(&X86_64_NUMBERS, 0),
            (I386, _) => listed(&I386_NUMBERS, 0),
            (S390x, 16..) => listed(&S390X_FLOATING, 16),
            (Ppc64, 36) => 65,
            (_, ..32) | (Aarch64, 46) => index as u16,
            _ => NONE,
        };
        registers.set(number, value);
    }
    registers.set_pc(pc?);
    Some(registers)
}
