//! Why ferf's text is not libtraceevent's. Each reason is in docs/tracepoints.md.

use perf_tracepoint::{Format, Printer};

use super::pieces::Difference;
use super::referee;

/// The reason for each of these differences, which are all in one conversion.
pub fn reasons(
    format: &Format,
    printer: &Printer,
    differences: &[Difference<'_>],
) -> Vec<Option<&'static str>> {
    let known: Vec<_> = differences.iter().map(|own| known(format, own)).collect();
    if known.iter().all(Option::is_some) {
        return known;
    }
    let in_c = referee::texts(format, printer, differences).unwrap_or_default();
    let judge = |(index, difference): (usize, &Difference<'_>)| {
        let agrees = in_c.get(index) == Some(&difference.ours);
        known[index].or(agrees.then_some("the C compiler agrees with ferf"))
    };
    differences.iter().enumerate().map(judge).collect()
}

/// The cases that plain C cannot judge.
fn known(format: &Format, difference: &Difference<'_>) -> Option<&'static str> {
    let Difference {
        conversion,
        argument,
        ours,
        ..
    } = difference;
    let Some(theirs) = &difference.theirs else {
        return Some("libtraceevent crashes");
    };
    let letters = theirs
        .strip_prefix(ours.as_str())
        .filter(|rest| conversion.contains('p') && conversion.ends_with(rest));
    let indexed = argument
        .strip_prefix("REC->")
        .and_then(|rest| format.field(rest.split_once('[')?.0));
    Some(match (*conversion, ours.as_str(), theirs.as_str()) {
        _ if letters.is_some() => "libtraceevent prints the letters after %p",
        ("%*pbl", _, theirs) if theirs.ends_with("bl") => {
            "libtraceevent prints the letters after %p"
        }
        ("%c", "", "\0") => "libtraceevent prints a NUL, at which perf ends the line",
        (.., theirs) if theirs.starts_with("ARG TYPE NOT FIELD") => {
            "libtraceevent refuses a fixed array for %ph"
        }
        (_, ours, theirs) if conversion.ends_with('s') && ours.trim() == theirs => {
            "libtraceevent ignores the width of %s"
        }
        (_, "BLOCK_IOPOLL", "0x5") => "libtraceevent lacks an old soft interrupt's name",
        (_, "0", _)
            if indexed.is_some_and(|field| field.kind() == perf_tracepoint::Kind::Pointer) =>
        {
            "libtraceevent takes a pointer for an array in the record"
        }
        _ => return None,
    })
}
