//! Folded stacks: a line for each stack, such as `ls;main;read 42`.
//!
//! Names and the order of lines are those of `inferno-collapse-perf`.

use std::io::{self, Write};

use bstr::ByteSlice;
use perf_analysis::stacks::{Function, Kind, Stacks, Sum};
use rayon::prelude::*;

use crate::Weight;
use crate::text::{integer, text};

/// How lines are written.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Style {
    /// What the number that ends a line is the sum of.
    pub weight: Weight,
    /// Whether functions keep their parameters, and whatever follows those.
    pub parameters: bool,
    /// Whether kernel, JIT and inlined functions end in `_[k]`, `_[j]` and `_[i]`.
    pub marks: bool,
}

/// Writes the stacks of one event.
pub fn write(stacks: &Stacks, event: u32, style: Style, mut out: impl Write) -> io::Result<()> {
    // Lines compare as their pieces do, if each piece has the separator that follows it.
    let threads = stacks.threads.iter();
    let threads = threads.map(|it| text(&it.name).replace(' ', "_").replace(';', ":") + ";");
    let functions = stacks.functions.iter().map(|it| name(stacks, it, style));
    let functions = functions.flat_map(|name| [format!("{name};"), name]);
    let pieces: Vec<String> = functions.chain(threads).collect();
    let mut sorted: Vec<(&str, usize)> = pieces.iter().map(String::as_str).zip(0..).collect();
    sorted.par_sort_unstable();
    let (mut ranks, mut ranked) = (vec![0; pieces.len()], Vec::new());
    for (equals, rank) in sorted.chunk_by(|a, b| a.0 == b.0).zip(0u32..) {
        equals.iter().for_each(|(_, index)| ranks[*index] = rank);
        ranked.push(equals[0].0);
    }

    let rank = |frame: u32, is_last: bool| {
        ranks[2 * stacks.frames[frame as usize].function as usize + usize::from(is_last)]
    };
    let line = |sum: &Sum| {
        let frames = stacks.stack(sum.stack);
        let thread = ranks[2 * stacks.functions.len() + sum.thread as usize];
        let frames = (frames.iter().zip(1..)).map(|(it, count)| rank(*it, count == frames.len()));
        let pieces: Vec<u32> = std::iter::once(thread).chain(frames).collect();
        (pieces, style.weight.of(sum.samples, sum.period))
    };
    let sums = stacks.sums.par_iter().filter(|sum| sum.event == event);
    let mut lines: Vec<(Vec<u32>, u64)> = sums.map(line).collect();
    lines.par_sort_unstable();

    for equals in lines.chunk_by(|a, b| a.0 == b.0) {
        for piece in &equals[0].0 {
            out.write_all(ranked[*piece as usize].as_bytes())?;
        }
        let weight = (equals.iter()).fold(0u64, |sum, (_, weight)| sum.saturating_add(*weight));
        out.write_all(b" ")?;
        integer(&mut out, weight)?;
        out.write_all(b"\n")?;
    }
    out.flush()
}

fn name(stacks: &Stacks, function: &Function, style: Style) -> String {
    let name = match (&function.name, stacks.binary_of(function)) {
        (Some(name), _) if style.parameters => text(name).into_owned(),
        (Some(name), _) => without_parameters(&text(name)).into(),
        (None, Some(binary)) => {
            let file = binary.path.rsplit_str("/").next().unwrap_or_default();
            format!("[{}]", text(file))
        }
        (None, None) => "[unknown]".into(),
    };
    let mark = match function.kind {
        _ if !style.marks => "",
        _ if function.inlined => "_[i]",
        Kind::Kernel => "_[k]",
        Kind::Jit => "_[j]",
        _ => "",
    };
    name.replace(';', ":") + mark
}

/// Parameters begin at a parenthesis that is outside all brackets, and is neither the start of the
/// name, Go's `pkg.(*Type)` nor C++'s anonymous namespace.
fn without_parameters(name: &str) -> &str {
    let begins_parameters = |before: &str, rest: &str| {
        let count = |brackets: [char; 4]| before.matches(brackets).count();
        !before.is_empty()
            && !before.ends_with('.')
            && !rest.starts_with("(anonymous namespace)")
            && count(['(', '<', '[', '{']) == count([')', '>', ']', '}'])
    };
    let mut splits = name.match_indices('(').map(|(at, _)| name.split_at(at));
    let found = (splits.by_ref().take(MOST_PARENTHESES)).find(|it| begins_parameters(it.0, it.1));
    found.map_or(name, |(before, _)| before)
}

/// Bounds the time for a name that is all parentheses.
const MOST_PARENTHESES: usize = 256;

#[cfg(test)]
mod tests {
    #[test]
    fn parameters_are_told_from_other_parentheses() {
        for (name, expected) in [
            ("a::f(int) const", "a::f"),
            ("f<void (int)>(char)", "f<void (int)>"),
            ("(anonymous namespace)::f(int)", "(anonymous namespace)::f"),
            (
                "a::(anonymous namespace)::f()",
                "a::(anonymous namespace)::f",
            ),
            ("net/http.(*Client).Do", "net/http.(*Client).Do"),
            ("(garbage collector)", "(garbage collector)"),
        ] {
            assert_eq!(super::without_parameters(name), expected);
        }
    }
}
