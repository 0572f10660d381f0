//! The names in a branch's flags.

use perf_format::sample::BranchFlags;

/// By `PERF_BR_*` value.
const TYPES: [&str; 15] = [
    "N/A",
    "COND",
    "UNCOND",
    "IND",
    "CALL",
    "IND_CALL",
    "RET",
    "SYSCALL",
    "SYSRET",
    "COND_CALL",
    "COND_RET",
    "ERET",
    "IRQ",
    "SERROR",
    "NO_TX",
];

/// By `PERF_BR_NEW_*` value, which applies when the type is the one after the last above.
const EXTENDED_TYPES: [&str; 8] = [
    "FAULT_ALGN",
    "FAULT_DATA",
    "FAULT_INST",
    "ARCH_1",
    "ARCH_2",
    "ARCH_3",
    "ARCH_4",
    "ARCH_5",
];

const SPECULATIONS: [&str; 4] = [
    "",
    "SPEC_WRONG_PATH",
    "NON_SPEC_CORRECT_PATH",
    "SPEC_CORRECT_PATH",
];

/// The type of a branch, or nothing if the CPU did not tell.
pub fn type_name(flags: BranchFlags) -> &'static str {
    match usize::from(flags.kind()) {
        0 => "",
        kind => (TYPES.get(kind))
            .or(EXTENDED_TYPES.get(usize::from(flags.extended_kind())))
            .unwrap_or(&"N/A"),
    }
}

/// How the branch was speculated, or nothing if the CPU did not tell.
pub fn speculation_name(flags: BranchFlags) -> &'static str {
    SPECULATIONS[usize::from(flags.speculation())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_kernels_numbers() {
        assert_eq!(type_name(BranchFlags(0)), "");
        assert_eq!(type_name(BranchFlags(6 << 20)), "RET");
        assert_eq!(type_name(BranchFlags(15 << 20 | 1 << 26)), "FAULT_DATA");
        assert_eq!(speculation_name(BranchFlags(3 << 24)), "SPEC_CORRECT_PATH");
    }
}
