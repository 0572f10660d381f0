//! The start and end of a command's pass over a recording.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context as _;
use perf_format::{Error, Metadata, RecordKind};
use perf_session::{ImageKind, Outcome, Settings};
use perf_symbols::Miss;

use crate::context::Context;
use crate::input::InputArgs;
use crate::symbol_args::SymbolArgs;
use crate::terminal;

/// perf mentions lost samples from this share up.
const NOTABLE_LOSS_PERCENT: f64 = 5.0;

/// The settings that the shared options ask for, to be adjusted and given to `Session::new`.
///
/// `verbose` is whether the command has `-v`.
pub fn settings(
    context: &Context,
    input: &InputArgs,
    symbols: &SymbolArgs,
    verbose: bool,
) -> anyhow::Result<Settings> {
    let mut settings = Settings::default();
    settings.symbols = symbols.loader_options(context)?;
    if symbols.archive.is_none() {
        let archive = input.archive().with_context(|| input.name())?;
        settings.symbols.archive = archive.map(Arc::new);
    }
    settings.symbols.recording_dir = input.directory();
    settings.demangle = symbols.style(context, verbose);
    settings.one_line_names = context.shows_names;
    let kcore_dir = input.path().map(|path| path.join("kcore_dir"));
    settings.kcore_dir = kcore_dir.filter(|path| path.is_dir());
    let progress = context.progress.clone();
    settings.progress = Some(Arc::new(move |done, total| progress.update(done, total)));
    Ok(settings)
}

/// Says on stderr what was lost or skipped, and fails if the recording is damaged.
///
/// Call it last, after `Output::finish`: everything that could be read is then printed.
pub fn conclude(context: &Context, input: &InputArgs, outcome: Outcome) -> anyhow::Result<()> {
    warn_of_losses(context, input, &outcome);
    conclude_without_losses(context, input, outcome)
}

pub fn warn_of_losses(context: &Context, input: &InputArgs, outcome: &Outcome) {
    warn(context, input, losses(outcome));
    let replaced = outcome
        .replaced
        .iter()
        .map(|image| outcome.images.get(*image).name());
    let replaced = listed(
        "names may be wrong where one path had several files (`perf record --buildid-mmap` tells them apart)",
        replaced.map(|name| name.escape_ascii().to_string()),
    );
    warn(context, input, replaced);
    warn(context, input, bad_jit_dumps(outcome));
    warn(context, input, oversized_jit_maps(outcome));
    warn(context, input, missing_code(outcome));
    let faults = outcome.images.unwind_faults();
    warn(
        context,
        input,
        faults.map(|(_, miss)| format!("stacks may be cut short: {miss}")),
    );
}

/// As [`conclude`], for commands that do not depend on the recorder having kept up.
pub fn conclude_without_losses(
    context: &Context,
    input: &InputArgs,
    outcome: Outcome,
) -> anyhow::Result<()> {
    warn_of_unknowns(context, input, &outcome);
    conclude_quietly(context, input, outcome)
}

pub fn warn_of_unknowns(context: &Context, input: &InputArgs, outcome: &Outcome) {
    let unknown = outcome
        .unknown
        .iter()
        .map(|(kind, count)| format!("{count} of type {kind}"));
    let records = listed("skipped records that ferf does not know", unknown);
    warn(
        context,
        input,
        records
            .into_iter()
            .chain(unknown_features(&outcome.metadata)),
    );
}

/// As [`conclude`] under `--quiet`: only damage is reported.
pub fn conclude_quietly(
    context: &Context,
    input: &InputArgs,
    mut outcome: Outcome,
) -> anyhow::Result<()> {
    let result = check_damage(context, input, &mut outcome);
    // Freeing every symbol table and mapping would only delay the exit.
    std::mem::forget(outcome);
    result
}

/// Notes the session's timings, and fails if its recording is damaged or a binary has changed.
pub fn check_damage(
    context: &Context,
    input: &InputArgs,
    outcome: &mut Outcome,
) -> anyhow::Result<()> {
    context.progress.end();
    context.timings.part(
        "ordering and applying records, on one thread",
        outcome.serial_time,
    );
    context.timings.part(
        "loading symbols, over all threads",
        outcome.images.load_time(),
    );
    check_unchanged(input, outcome)?;
    let (damage, malformed) = (outcome.damage.take(), outcome.malformed);
    damage.map_or(Ok(()), Err).with_context(|| match malformed {
        0 | 1 => input.name(),
        _ => format!("{} ({malformed} bad records were skipped)", input.name()),
    })
}

/// Fails if the recording or a binary was written over during the pass. What came of a damaged
/// recording is worth keeping, but not this, so call it before an output is committed.
pub fn check_unchanged(input: &InputArgs, outcome: &Outcome) -> anyhow::Result<()> {
    let name = match (&outcome.damage, outcome.images.changed_file()) {
        (Some(Error::Changed), _) => input.name(),
        (_, Some(binary)) => binary.display().to_string(),
        _ => return Ok(()),
    };
    Err(Error::Changed).context(name)
}

/// As [`conclude`], for a command that reads only the header.
pub fn conclude_header(
    context: &Context,
    input: &InputArgs,
    reader: perf_format::Reader,
) -> anyhow::Result<()> {
    warn(context, input, unknown_features(reader.metadata()));
    let damage = reader.into_header_damage();
    damage.map_or(Ok(()), Err).with_context(|| input.name())
}

pub fn warn(context: &Context, input: &InputArgs, warnings: impl IntoIterator<Item = String>) {
    context.progress.end();
    for warning in warnings {
        terminal::message(format_args!("{}: warning: {warning}", input.name()));
    }
}

fn listed(what: &str, items: impl Iterator<Item = String>) -> Option<String> {
    const MOST_LISTED: usize = 8;
    let items: Vec<String> = items.collect();
    let shown = items[..items.len().min(MOST_LISTED)].join(", ");
    match items.len() {
        0 => None,
        1..=MOST_LISTED => Some(format!("{what}: {shown}")),
        all => Some(format!("{what}: {shown} and {} more", all - MOST_LISTED)),
    }
}

/// The binaries without which a hardware trace could not be followed.
pub fn missing_code(outcome: &Outcome) -> Option<String> {
    let name = |id: &_| outcome.images.get(*id).name().escape_ascii().to_string();
    let names: BTreeSet<_> = outcome.untraced.iter().map(name).collect();
    listed(
        "the trace is left out where code was not found (--symfs and -k say where it is)",
        names.into_iter(),
    )
}

/// One that is merely missing is no more remarkable than a missing binary.
fn bad_jit_dumps(outcome: &Outcome) -> BTreeSet<String> {
    let images = &outcome.images;
    let fault = |id| match images.miss(id) {
        Some(Miss::NotFound { .. } | Miss::NotArchived { .. }) => None,
        Some(miss) => Some(miss.to_string()),
        None => Some(images.jit_dump(id)?.damage()?.to_string()),
    };
    outcome
        .jit_dumps
        .iter()
        .filter_map(|dump| fault(dump.image))
        .collect()
}

fn oversized_jit_maps(outcome: &Outcome) -> BTreeSet<String> {
    let images = &outcome.images;
    let maps = images.iter().filter(|(_, it)| it.kind() == ImageKind::Jit);
    maps.filter_map(|(id, _)| images.miss(id))
        .filter(|miss| matches!(miss, Miss::TooLarge { .. }))
        .map(Miss::to_string)
        .collect()
}

fn unknown_features(metadata: &Metadata) -> Option<String> {
    let features = metadata.features().iter().map(|(feature, _)| feature);
    let unknown: Vec<_> = features.filter(|feature| !feature.is_known()).collect();
    let what = format!(
        "skipped header features that ferf does not know ({})",
        unknown.len()
    );
    listed(
        &what,
        unknown.iter().map(|feature| format!("number {feature}")),
    )
}

fn losses(outcome: &Outcome) -> Vec<String> {
    let mut lines = Vec::new();
    let mut note = |count: u64, line: String| lines.extend((count > 0).then_some(line));

    let (all, chunks) = (
        outcome.counts.values().sum::<u64>(),
        outcome.count(RecordKind::LOST),
    );
    note(
        chunks,
        format!("processed {all} events and lost {chunks} chunks; check for I/O or CPU overload"),
    );
    let samples = outcome
        .count(RecordKind::SAMPLE)
        .saturating_add(outcome.lost_samples);
    let share = 100.0 * outcome.lost_samples as f64 / samples as f64;
    let notable = share > NOTABLE_LOSS_PERCENT;
    note(
        notable.into(),
        format!("processed {samples} samples and lost {share:.2}%"),
    );

    let pieces = outcome.count(RecordKind::AUX);
    let faults = outcome.aux_faults;
    for (count, fault) in [
        (faults.truncated, "lost"),
        (faults.partial, "had gaps"),
        (faults.collided, "collided"),
    ] {
        note(
            count,
            format!("AUX data {fault} {count} times out of {pieces}"),
        );
    }
    let counted = [
        (
            outcome.unknown_ids,
            "samples with an id that is not in the header",
        ),
        (outcome.late, "out of order events recorded"),
        (
            outcome.unlisted_maps,
            "processes lack mappings; raise `perf record --proc-map-timeout`",
        ),
    ];
    for (count, what) in counted {
        note(count, format!("{count} {what}"));
    }
    lines
}
