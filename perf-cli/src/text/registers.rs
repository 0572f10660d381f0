//! The names of sampled registers, by the numbers of each architecture's `perf_regs.h`.

use perf_format::Metadata;

const UNKNOWN: &str = "unknown";

/// Names in order of number. `r{0-3}` is a run, and `{24-31}` alone skips those numbers.
const X86: &str = "AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS R{8-15} {24-31} \
    XMM0 XMM0 XMM1 XMM1 XMM2 XMM2 XMM3 XMM3 XMM4 XMM4 XMM5 XMM5 XMM6 XMM6 XMM7 XMM7 XMM8 XMM8 \
    XMM9 XMM9 XMM10 XMM10 XMM11 XMM11 XMM12 XMM12 XMM13 XMM13 XMM14 XMM14 XMM15 XMM15";
const ARM: &str = "r{0-10} fp ip sp lr pc";
const ARM64: &str = "x{0-29} lr sp pc {33-45} vg";
const CSKY: &str = "tls lr pc {3-3} sp {5-5} a{0-3} regs{0-9} exregs{0-14} hi lo";
const LOONGARCH: &str = "PC %r{1-31}";
const MIPS: &str = "PC ${1-31}";
const POWERPC: &str = "r{0-31} nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra \
    mmcr{0-3} sier2 sier3 pmc{1-6} sdar siar";
const RISCV: &str = "pc ra sp gp tp t{0-2} s0 s1 a{0-7} s{2-11} t{3-6}";
const S390: &str = "R{0-15} FP{0-15} MASK PC";

/// Each table, with its ELF machine numbers and the starts of its `uname -m` names.
const ARCHITECTURES: [(&str, &[u32], &[&str]); 9] = [
    (
        X86,
        &[3, 62],
        &["x86", "amd64", "i386", "i486", "i586", "i686"],
    ),
    (ARM64, &[183], &["aarch64", "arm64"]),
    (ARM, &[40], &["arm", "sa110"]),
    (CSKY, &[252], &["csky"]),
    (LOONGARCH, &[258], &["loongarch"]),
    (MIPS, &[8], &["mips"]),
    (POWERPC, &[20, 21], &["ppc", "powerpc"]),
    (RISCV, &[243], &["riscv"]),
    (S390, &[22], &["s390"]),
];

/// The register names of one architecture.
#[derive(Clone, Debug)]
pub struct RegisterNames(Vec<String>);

impl RegisterNames {
    /// Those of the recorded machine or, as in perf, of this one if the recording does not say.
    pub fn new(metadata: &Metadata) -> Self {
        let features = metadata.features();
        let machine = features
            .elf_machine()
            .ok()
            .flatten()
            .map(|(machine, _)| machine);
        Self::of(machine, features.architecture())
    }

    /// Those of this machine.
    pub fn native() -> Self {
        Self::of(None, std::env::consts::ARCH.as_bytes())
    }

    fn of(machine: Option<u32>, name: &[u8]) -> Self {
        let by_number = (ARCHITECTURES.iter())
            .find(|(_, numbers, _)| machine.is_some_and(|machine| numbers.contains(&machine)));
        let by_name = (ARCHITECTURES.iter())
            .find(|(_, _, names)| names.iter().any(|start| name.starts_with(start.as_bytes())));
        let table = by_number.or(by_name).map_or("", |(table, ..)| table);
        let words = table.split_whitespace();
        Self(
            words
                .flat_map(|word| run(word).unwrap_or(vec![word.into()]))
                .collect(),
        )
    }

    #[inline]
    pub fn name(&self, number: u32) -> &str {
        self.0.get(number as usize).map_or(UNKNOWN, String::as_str)
    }
}

fn run(word: &str) -> Option<Vec<String>> {
    let (prefix, range) = word.strip_suffix('}')?.split_once('{')?;
    let (first, last) = range.split_once('-')?;
    let name = |number: u32| match prefix {
        "" => UNKNOWN.into(),
        _ => format!("{prefix}{number}"),
    };
    Some(
        (first.parse().ok()?..=last.parse().ok()?)
            .map(name)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_those_of_the_kernels_headers() {
        let cases = [
            ("x86_64", 23, "R15"),
            ("i686", 24, "unknown"),
            ("x86_64", 63, "XMM15"),
            ("armv7l", 11, "fp"),
            ("arm64", 30, "lr"),
            ("aarch64", 46, "vg"),
            ("ppc64le", 58, "siar"),
            ("riscv64", 31, "t6"),
            ("s390x", 33, "PC"),
            ("vax", 0, "unknown"),
        ];
        for (machine, number, name) in cases {
            assert_eq!(
                RegisterNames::of(None, machine.as_bytes()).name(number),
                name
            );
        }
    }
}
