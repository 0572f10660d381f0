//! The patterns of `~`.

/// Whether all of `text` matches. Only the last `*` is ever retried, so the time is at most the
/// product of the two lengths.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            (pattern, retry) = (rest, Some((rest, text)));
        } else if pattern.is_empty() && text.is_empty() {
            return true;
        } else if let Some(rest) = text.first().and_then(|byte| step(pattern, *byte)) {
            (pattern, text) = (rest, &text[1..]);
        } else if let Some((after_star, [_, later @ ..])) = retry {
            (pattern, text, retry) = (after_star, later, Some((after_star, later)));
        } else {
            return false;
        }
    }
}

/// The pattern after its first element, if that matches `byte`.
fn step(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [b'?', rest @ ..] => Some(rest),
        [b'[', rest @ ..] if let Some((found, rest)) = class(rest, byte) => found.then_some(rest),
        [b'\\', own, rest @ ..] | [own, rest @ ..] => (*own == byte).then_some(rest),
        [] => None,
    }
}

/// Whether `byte` is in the class, and what follows its `]`. A `]` that comes first is a member.
fn class(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    let members = pattern.strip_prefix(b"!");
    let (is_negated, members) = (members.is_some(), members.unwrap_or(pattern));
    let end = 1 + members.get(1..)?.iter().position(|own| *own == b']')?;
    let (mut rest, mut found) = (&members[..end], false);
    while let [low, b'-', high, after @ ..] | [low @ high, after @ ..] = rest {
        (rest, found) = (after, found || (*low..=*high).contains(&byte));
    }
    Some((found != is_negated, &members[end + 1..]))
}
