//! The diagnosis for people.

use perf_analysis::health::{Effect, Finding};

use super::Case;
use super::advice::{Advice, effect_names};

const WIDTH: usize = 80;
const MOST_ROWS: usize = 5;
const MARGIN: &str = "  ";
/// The room for a share, and for the longest name of an effect.
const SHARE_WIDTH: usize = 8;
const EFFECT_WIDTH: usize = 14;

pub fn page(case: &Case<'_>, every_row: bool) -> String {
    let mut lines = summary(case);
    for (advice, findings) in case.causes() {
        let (first, rest) = advice.title.split_at(1);
        lines.extend([String::new(), first.to_uppercase() + rest]);
        let shown = if every_row {
            findings.len()
        } else {
            findings.len().min(MOST_ROWS)
        };
        lines.extend(
            findings[..shown]
                .iter()
                .flat_map(|finding| rows(case, finding)),
        );
        if shown < findings.len() {
            let more = findings.len() - shown;
            lines.push(format!(
                "{:SHARE_WIDTH$}  and {more} more, which -v lists",
                ""
            ));
        }
        lines.push(String::new());
        lines.extend(treatment(case, &advice));
    }
    // No name from a recording can start a line of its own.
    lines
        .iter()
        .map(|line| line.trim_end().replace('\n', "\\n") + "\n")
        .collect()
}

fn summary(case: &Case<'_>) -> Vec<String> {
    let (diagnosis, name) = (case.diagnosis, case.input.name());
    let missing = diagnosis
        .total(Effect::Lost)
        .saturating_add(diagnosis.total(Effect::Throttled));
    let all = diagnosis.samples.saturating_add(missing);
    if all == 0 {
        return vec![format!("{name}: there are no samples to examine.")];
    }
    let samples = format!("{} sample{}", grouped(all), if all == 1 { "" } else { "s" });
    let verdict = match diagnosis.affected {
        0 if case.outcome.damage.is_some() => format!("{samples} could be read, and all are sound"),
        0 => format!("{samples}, all sound"),
        affected => format!("{samples}, of which {} are affected", share(case, affected)),
    };
    let has_stacks = diagnosis.stacks > 0;
    let unless_none = |effect| diagnosis.total(effect) > 0;
    let totals = [
        (Effect::Lost, "lost", true),
        (Effect::Throttled, "throttled", true),
        (Effect::Unnamed, "unnamed", true),
        (
            Effect::Doubtful,
            "with a name that may be wrong",
            unless_none(Effect::Doubtful),
        ),
        (Effect::CutStack, "with a cut stack", has_stacks),
        (
            Effect::UnnamedCaller,
            "with an unnamed caller, which alone does not count",
            unless_none(Effect::UnnamedCaller),
        ),
    ];
    let shown = totals.into_iter().filter(|(.., is_shown)| *is_shown);
    let rows = shown.map(|(effect, words, _)| {
        format!(
            "{:>SHARE_WIDTH$}  {words}",
            share(case, diagnosis.total(effect))
        )
    });
    [format!("{name}: {verdict}."), String::new()]
        .into_iter()
        .chain(rows)
        .collect()
}

fn rows(case: &Case<'_>, finding: &Finding) -> impl Iterator<Item = String> + use<> {
    let (share, effect) = (share(case, finding.samples), effect_names(finding.effect).1);
    let name = case
        .image(finding)
        .map(|image| String::from_utf8_lossy(image.name()));
    let texts = name
        .map(String::from)
        .into_iter()
        .chain(case.detail(finding));
    let mut texts = texts.collect::<Vec<_>>().into_iter();
    let row = |share: &str, effect: &str, text| {
        format!("{share:>SHARE_WIDTH$}  {effect:EFFECT_WIDTH$}  {text}")
    };
    let first = row(&share, effect, texts.next().unwrap_or_default());
    [first]
        .into_iter()
        .chain(texts.map(move |text| row("", "", text)))
}

fn treatment(case: &Case<'_>, advice: &Advice) -> Vec<String> {
    let mut lines = wrapped(advice.meaning);
    for (text, command) in advice.cures {
        lines.extend(wrapped(&format!("{text}:")));
        lines.push(format!("{MARGIN}    {}", case.command(command)));
    }
    lines
}

fn wrapped(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines
            .last_mut()
            .filter(|line| line.len() + word.len() < WIDTH)
        {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{MARGIN}{word}")),
        }
    }
    lines
}

/// Only none is 0%, and only all is 100%.
fn share(case: &Case<'_>, samples: u64) -> String {
    match case.diagnosis.percent(samples) {
        0.0 => "0%".into(),
        ..0.05 => "<0.1%".into(),
        100.0.. => "100%".into(),
        percent => format!("{:.1}%", percent.min(99.9)),
    }
}

fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
