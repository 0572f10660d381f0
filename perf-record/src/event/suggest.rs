//! Guessing what a mistyped name was meant to be.

const MAX_GUESSES: usize = 3;
/// No name is this long, and comparing takes time in proportion.
const MAX_LENGTH: usize = 256;

pub(super) const NO_VENDOR_TABLES: &str = "the names in vendors' event tables are not built in, \
    so give the encoding, as in cpu/event=0xc0,umask=0x1/";

/// A question that offers the closest of the known names, if any is close.
pub(super) fn nearest(typed: &str, known: impl Iterator<Item = String>) -> Option<String> {
    if typed.len() > MAX_LENGTH {
        return None;
    }
    let (typed, tolerance) = (typed.to_lowercase(), (typed.len() / 4).clamp(1, 3));
    let distance = |name: &str| {
        // A tracepoint's subsystem is easily left out or misremembered.
        let (name, last) = (name.to_lowercase(), |name: &str| {
            name.rsplit(':').next().map(String::from)
        });
        let whole = strsim::osa_distance(&typed, &name);
        if last(&typed) == last(&name) {
            whole.min(1)
        } else {
            whole
        }
    };
    let mut close: Vec<(usize, String)> = known
        .map(|name| (distance(&name), name))
        .filter(|it| it.0 <= tolerance)
        .collect();
    close.sort_unstable();
    close.dedup();
    let best = close.first()?.0;
    let guesses = close.iter().take_while(|it| it.0 == best).take(MAX_GUESSES);
    let guesses: Vec<String> = guesses.map(|(_, name)| format!("`{name}`")).collect();
    Some(format!("did you mean {}?", guesses.join(" or ")))
}
