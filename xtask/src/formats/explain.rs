use std::fmt;

use perf_tracepoint::Format;

/// The two texts of one conversion, each with the literal text that follows it.
pub struct Difference<'a> {
    pub format: &'a Format,
    pub record: &'a [u8],
    /// Empty if the texts could not be split alike.
    pub conversion: &'a str,
    pub argument: &'a str,
    pub ours: String,
    /// `None` if libtraceevent crashed.
    pub theirs: Option<String>,
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let theirs = self.theirs.as_deref().unwrap_or("(a crash)");
        let Self {
            conversion,
            argument,
            ours,
            ..
        } = self;
        write!(
            f,
            "{conversion:?} of `{argument:.200}`: ferf {ours:?}, libtraceevent {theirs:?}"
        )
    }
}

pub fn reason(_: &Difference<'_>) -> Option<&'static str> {
    None
}
