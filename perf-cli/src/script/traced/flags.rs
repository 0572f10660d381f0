//! The `flags` field: what kind of branch a sample is.

use perf_session::TraceFlags as Flags;

use crate::compat::Release;
use crate::text::cells::Put;

const WIDTH: usize = 21;
/// One for each flag, lowest first.
const LETTERS: &[u8] = b"bcrosyiABExghDt";
const STATE: Flags = Flags::IN_TX
    .union(Flags::INTR_DISABLE)
    .union(Flags::INTR_TOGGLE);
const EDGES: Flags = Flags::TRACE_BEGIN.union(Flags::TRACE_END);

const KINDS: [(&[Flags], &str); 13] = [
    (&[], "jmp"),
    (&[Flags::CONDITIONAL], "jcc"),
    (&[Flags::CALL], "call"),
    (&[Flags::RETURN], "return"),
    (&[Flags::CALL, Flags::INTERRUPT], "int"),
    (&[Flags::RETURN, Flags::INTERRUPT], "iret"),
    (&[Flags::CALL, Flags::SYSCALLRET], "syscall"),
    (&[Flags::RETURN, Flags::SYSCALLRET], "sysret"),
    (&[Flags::ASYNC], "async"),
    (&[Flags::CALL, Flags::ASYNC, Flags::INTERRUPT], "hw int"),
    (&[Flags::TX_ABORT], "tx abrt"),
    (&[Flags::CALL, Flags::VMENTRY], "vmentry"),
    (&[Flags::CALL, Flags::VMEXIT], "vmexit"),
];

/// The column, with the spaces around it.
pub fn column(flags: Flags, release: Release) -> Vec<u8> {
    let (mut out, text) = (Vec::new(), words(flags, release));
    out.put(b"  ").left(text.as_bytes(), WIDTH).put(b" ");
    out
}

/// The kind of branch, or else its letters.
pub fn words(flags: Flags, release: Release) -> String {
    let is_kind = |(parts, _): &(&[Flags], &str)| {
        parts.iter().fold(Flags::BRANCH, |all, part| all | *part) == flags - STATE - EDGES
    };
    let kind = KINDS.into_iter().find(is_kind).map(|(_, name)| name);
    let edge = match flags {
        _ if flags.contains(Flags::TRACE_BEGIN) => "tr strt ",
        _ if flags.contains(Flags::TRACE_END) => "tr end  ",
        _ => "",
    };
    let words = match release {
        Release::V7_3 => current(flags, edge, kind),
        _ => kind.and_then(|kind| older(flags, edge, kind)),
    };
    words.unwrap_or_else(|| letters(flags))
}

/// perf 7.3 leaves the state's letters out of their brackets, and aligns those by the last word.
fn current(flags: Flags, edge: &str, kind: Option<&str>) -> Option<String> {
    let mut text = format!("{edge}{}", kind.unwrap_or_default());
    if flags.intersects(STATE) {
        text += &format!("{:>1$}", "()", WIDTH - kind.unwrap_or(edge).len());
    }
    (!text.is_empty()).then_some(text)
}

fn older(flags: Flags, edge: &str, kind: &str) -> Option<String> {
    let kind = if kind == "jmp" && !edge.is_empty() {
        ""
    } else {
        kind
    };
    let state = match letters(flags & STATE) {
        state if state.is_empty() => state,
        state => format!("({state})"),
    };
    (!flags.contains(EDGES)).then(|| format!("{:15}{state:>6}", format!("{edge}{kind}")))
}

pub fn letters(flags: Flags) -> String {
    let set = LETTERS
        .iter()
        .enumerate()
        .filter(|(bit, _)| flags.bits() >> bit & 1 != 0);
    set.map(|(_, letter)| char::from(*letter)).collect()
}
