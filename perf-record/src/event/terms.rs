//! What the terms between an event's slashes do to it.

use perf_format::{Attr, AttrFlags, BranchSampleType};

use super::pmu::{Alias, CONFIG_WORDS, Format, Pmu};
use super::syntax::{self, Term};
use super::{CallGraph, Selector, parse_branch_filter, suggest};

const COMMON: &str = "name config config1 config2 config3 config4 period freq time call-graph \
    stack-size max-stack branch_type inherit no-inherit overwrite no-overwrite aux-output aux-action";
const LACKING: &str = "nr percore aux-sample-size metric-id cpu ratio-to-prev";

impl Term<'_> {
    /// A term without a value stands for 1.
    fn at_most(&self, max: u64) -> Result<u64, String> {
        let (name, text) = (self.name, self.value.unwrap_or("1"));
        let value = syntax::number(text).filter(|value| *value <= max);
        value.ok_or_else(|| format!("`{name}` takes a number from 0 to {max}, not `{text}`"))
    }

    fn switch(&self) -> Result<bool, String> {
        Ok(self.at_most(1)? == 1)
    }

    fn rate(&self) -> Result<u64, String> {
        // The kernel refuses a period whose top bit is set.
        self.at_most(i64::MAX as u64)
    }

    fn text(&self) -> Result<&str, String> {
        self.value
            .ok_or_else(|| format!("`{}` needs a value", self.name))
    }

    fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, String> {
        let (name, text) = (self.name, self.text()?);
        choices
            .iter()
            .find(|it| it.0 == text)
            .map(|it| it.1)
            .ok_or_else(|| {
                let words: Vec<&str> = choices.iter().map(|it| it.0).collect();
                format!("`{name}` is one of {}, not `{text}`", words.join(", "))
            })
    }
}

/// Gives an event of `pmu` that PMU's defaults, and then what an alias says.
///
/// A term of the user's takes the place of the alias's own, so `given` is needed here.
pub(super) fn start(
    event: &mut Selector,
    pmu: &Pmu,
    alias: Option<Alias>,
    given: &[Term<'_>],
) -> Result<(), String> {
    let is_given = |name: &str| given.iter().any(|term| term.name == name);
    for (name, value) in pmu.default_terms() {
        if let Some(format) = pmu.format(name).filter(|_| !is_given(name)) {
            set(&mut event.attr, format, value);
        }
    }
    let Some(alias) = alias else {
        return Ok(());
    };
    let in_file = |problem| format!("{}/events/{}: {problem}", pmu.path.display(), alias.name);
    let mut terms = syntax::bare_terms(&alias.terms).map_err(in_file)?;
    terms.retain(|term| !is_given(term.name));
    if let Some(Term { name, .. }) = terms.iter().find(|term| term.value == Some("?")) {
        return Err(format!("`{}` needs the term `{name}=N`", alias.name));
    }
    apply(event, Some(pmu), &terms).map_err(in_file)?;
    event.terms.default_period = event.terms.period.take();
    (event.unit, event.scale) = (alias.unit, alias.scale);
    Ok(())
}

/// Applies the terms that every event has, and those that its PMU describes.
pub(super) fn apply(
    event: &mut Selector,
    pmu: Option<&Pmu>,
    terms: &[Term<'_>],
) -> Result<(), String> {
    let (mut own, mut stack_copy) = (Vec::new(), None);
    for term in terms {
        let (attr, sampling) = (&mut event.attr, &mut event.terms);
        match term.name {
            "name" => event.name = term.text()?.into(),
            "period" => (sampling.period, sampling.frequency) = (Some(term.rate()?), None),
            "freq" => (sampling.period, sampling.frequency) = (None, Some(term.rate()?)),
            "time" => sampling.time = Some(term.switch()?),
            "inherit" | "no-inherit" => {
                sampling.inherit = Some(term.switch()? == (term.name == "inherit"))
            }
            "overwrite" | "no-overwrite" => {
                sampling.overwrite = Some(term.switch()? == (term.name == "overwrite"))
            }
            "max-stack" => sampling.max_stack = Some(term.at_most(u16::MAX.into())? as u16),
            "stack-size" => {
                let size = term.at_most(CallGraph::LARGEST_STACK.into())?;
                stack_copy = Some(size.next_multiple_of(8) as u32);
            }
            "call-graph" => {
                sampling.call_graph = Some(term.choice(&[
                    ("fp", CallGraph::FramePointers),
                    ("dwarf", CallGraph::Dwarf(CallGraph::USUAL_STACK)),
                    ("lbr", CallGraph::Lbr),
                    ("no", CallGraph::None),
                ])?);
            }
            "branch_type" => {
                sampling.branches = Some(match term.text()? {
                    "no" => BranchSampleType::empty(),
                    list => parse_branch_filter(list).map_err(|error| error.to_string())?,
                });
            }
            "aux-output" => attr.flags.set(AttrFlags::AUX_OUTPUT, term.switch()?),
            "aux-action" => {
                attr.aux_action |=
                    term.choice(&[("start-paused", 1), ("pause", 2), ("resume", 4)])?
            }
            name => match CONFIG_WORDS.iter().position(|it| *it == name) {
                Some(index) => *word(attr, index) = term.at_most(u64::MAX)?,
                None => own.push(term),
            },
        }
    }
    // These add to a whole `config`, wherever that stands.
    for term in own {
        let whole = |config| {
            (
                Format {
                    word: 0,
                    mask: u64::MAX,
                },
                config,
            )
        };
        let (format, value) = match pmu.and_then(|pmu| pmu.format(term.name)) {
            Some(format) => (format, term.at_most(format.max())?),
            None => (pmu
                .and(raw_config(term.name))
                .filter(|_| term.value.is_none()))
            .map(whole)
            .ok_or_else(|| unknown(term.name, pmu))?,
        };
        set(&mut event.attr, format, value);
    }
    match (&mut event.terms.call_graph, stack_copy) {
        (graph @ (None | Some(CallGraph::Dwarf(_))), Some(bytes)) => {
            *graph = Some(CallGraph::Dwarf(bytes))
        }
        (_, Some(_)) => return Err("`stack-size` goes with `call-graph=dwarf`".into()),
        (_, None) => {}
    }
    Ok(())
}

/// The number in `r1a8` or `r0x1a8`.
pub(super) fn raw_config(name: &str) -> Option<u64> {
    let digits = name.strip_prefix('r')?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}

/// A term that is given twice has the bits of both values, as in perf.
fn set(attr: &mut Attr, format: Format, value: u64) {
    *word(attr, format.word) |= format.spread(value);
}

fn word(attr: &mut Attr, index: usize) -> &mut u64 {
    match index {
        0 => &mut attr.config,
        1 => &mut attr.config1,
        2 => &mut attr.config2,
        3 => &mut attr.config3,
        _ => &mut attr.config4,
    }
}

fn unknown(name: &str, pmu: Option<&Pmu>) -> String {
    if LACKING.split(' ').any(|it| it == name) {
        return format!("the term `{name}` is not supported");
    }
    let common = COMMON.split_whitespace().map(String::from);
    let Some(pmu) = pmu else {
        let hint = suggest::nearest(name, common).unwrap_or(format!("the terms are {COMMON}"));
        return format!("`{name}` is not a term: {hint}");
    };
    let own: Vec<String> = pmu.terms().into_iter().map(|it| it.0).collect();
    let known = common.chain(own.clone()).chain(pmu.alias_names());
    let hint = suggest::nearest(name, known).unwrap_or_else(|| match name.contains('.') {
        true => suggest::NO_VENDOR_TABLES.into(),
        false if own.is_empty() => "it has no terms of its own".into(),
        false => format!("its own terms are {}", own.join(", ")),
    });
    format!("{} has no term or event `{name}`: {hint}", pmu.name)
}
