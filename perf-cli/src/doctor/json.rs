//! The diagnosis for programs.

use perf_analysis::health::{Effect, Finding};
use serde_json::{Map, Value, json};

use super::Case;
use super::advice::{Advice, effect_names};

/// It rises when a field goes, or changes its meaning.
const VERSION: u32 = 1;
const EFFECTS: [Effect; 6] = [
    Effect::Lost,
    Effect::Throttled,
    Effect::Unnamed,
    Effect::Doubtful,
    Effect::CutStack,
    Effect::UnnamedCaller,
];

pub fn document(case: &Case<'_>) -> String {
    let diagnosis = case.diagnosis;
    let total = |effect| {
        (
            effect_names(effect).0.into(),
            share(case, diagnosis.total(effect)),
        )
    };
    let causes = case
        .causes()
        .map(|(advice, findings)| cause(case, &advice, &findings));
    let document = json!({
        "version": VERSION,
        "recording": case.input.name(),
        "samples": diagnosis.samples,
        "samples_with_stacks": diagnosis.stacks,
        "affected": share(case, diagnosis.affected),
        "effects": Map::from_iter(EFFECTS.map(total)),
        "causes": Value::from_iter(causes),
    });
    format!("{document:#}\n")
}

fn percent(case: &Case<'_>, samples: u64) -> f64 {
    (case.diagnosis.percent(samples) * 100.0).round() / 100.0
}

fn share(case: &Case<'_>, samples: u64) -> Value {
    json!({ "samples": samples, "percent": percent(case, samples) })
}

fn cause(case: &Case<'_>, advice: &Advice, findings: &[&Finding]) -> Value {
    let findings = findings.iter().map(|finding| {
        let image = case.image(finding);
        json!({
            "effect": effect_names(finding.effect).0,
            "samples": finding.samples,
            "percent": percent(case, finding.samples),
            "binary": image.map(|it| String::from_utf8_lossy(it.name())),
            "build_id": image.and_then(|it| it.build_id()).map(ToString::to_string),
            "detail": case.detail(finding),
        })
    });
    let cures = advice.cures.iter();
    let cures =
        cures.map(|(text, command)| json!({ "text": text, "command": case.command(command) }));
    json!({
        "cause": advice.id,
        "title": advice.title,
        "meaning": advice.meaning,
        "findings": Value::from_iter(findings),
        "cures": Value::from_iter(cures),
    })
}
