//! The words that choose which branches are recorded.

use perf_format::BranchSampleType as B;

use crate::Error;

const WORDS: [(&str, B); 20] = [
    ("any", B::ANY),
    ("any_call", B::ANY_CALL),
    ("any_ret", B::ANY_RETURN),
    ("call", B::CALL),
    ("ind_call", B::IND_CALL),
    ("ind_jmp", B::IND_JUMP),
    ("cond", B::COND),
    ("stack", B::CALL_STACK),
    ("abort_tx", B::ABORT_TX),
    ("in_tx", B::IN_TX),
    ("no_tx", B::NO_TX),
    ("u", B::USER),
    ("k", B::KERNEL),
    ("hv", B::HV),
    ("no_flags", B::NO_FLAGS),
    ("no_cycles", B::NO_CYCLES),
    ("save_type", B::TYPE_SAVE),
    ("hw_index", B::HW_INDEX),
    ("priv", B::PRIV_SAVE),
    ("counter", B::COUNTERS),
];

/// Reads a list such as `any_call,u`, which is what perf's `-j` takes.
///
/// A list of privilege levels alone means every branch at those levels.
pub fn parse_branch_filter(list: &str) -> Result<B, Error> {
    let mut filter = B::empty();
    for word in list.split(',') {
        let known = WORDS.iter().find(|it| it.0.eq_ignore_ascii_case(word));
        let unknown = || {
            let words = WORDS.map(|it| it.0).join(", ");
            Error::Invalid(format!("`{word}` is not a branch filter: use {words}"))
        };
        filter |= known.ok_or_else(unknown)?.1;
    }
    filter.set(
        B::ANY,
        filter.contains(B::ANY) || (B::USER | B::KERNEL | B::HV).contains(filter),
    );
    Ok(filter)
}
