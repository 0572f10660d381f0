//! `ferf repair`.

use std::path::PathBuf;

use anyhow::Context as _;
use perf_format::salvage::{Gap, Losses};
use perf_format::{Error, EventType, Feature, Features, Metadata, RecordKind};

use crate::context::Context;
use crate::input::InputArgs;
use crate::rewrite::{Sink, Target, features_of};
use crate::terminal;

/// Further gaps are only added up.
const MOST_LISTED_GAPS: usize = 10;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The repaired recording, or - for a stream on stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let reader = args.input.open()?;
    let file_names = reader.file_names().to_vec();
    let mut salvage = reader.into_salvage();
    let target = Target::new(&args.output, &args.input)?;
    let metadata = salvage.metadata();
    let mut sink = Sink::new(target, metadata.events(), features(metadata)?)?;

    // A marker in one file of a directory says nothing about the others.
    let keeps_rounds = file_names.len() <= 1;
    let (mut records, mut samples) = (0_u64, 0_u64);
    let name = args.input.name();
    while let Some((record, metadata)) = salvage.next_record().with_context(|| name.clone())? {
        if keeps_rounds || record.kind() != RecordKind::FINISHED_ROUND {
            sink.write(&record, metadata)?;
        }
        records += 1;
        samples += u64::from(record.kind() == RecordKind::SAMPLE);
    }
    let metadata = salvage.metadata();
    anyhow::ensure!(
        !metadata.events().is_empty(),
        "{name}: no description of an event is left, without which no record can be read"
    );
    sink.finish(metadata.events(), features(metadata)?)?;
    context.timings.lap("repairing");

    let mut lines = lost(salvage.losses(), metadata, &file_names);
    if lines.is_empty() {
        lines.push("found no damage".into());
    }
    lines.push(format!("kept {records} records, {samples} of them samples"));
    for line in lines {
        terminal::message(format_args!("{name}: {line}"));
    }
    Ok(())
}

fn features(metadata: &Metadata) -> Result<Features, Error> {
    let mut features = features_of(metadata, true);
    features.add_stand_in_formats(metadata.events())?;
    Ok(features)
}

fn lost(losses: &Losses, metadata: &Metadata, file_names: &[String]) -> Vec<String> {
    let (listed, others) = losses
        .gaps
        .split_at(losses.gaps.len().min(MOST_LISTED_GAPS));
    let mut lines: Vec<String> = listed.iter().map(|gap| lost_gap(gap, file_names)).collect();
    let mut note = |applies: bool, line: String| lines.extend(applies.then_some(line));

    let (places, bytes) = (others.len(), others.iter().map(|gap| gap.size).sum::<u64>());
    note(
        places > 0,
        format!("lost {bytes} damaged bytes in {places} more places"),
    );
    let (undecodable, missing) = (losses.undecodable, losses.missing);
    note(
        undecodable > 0,
        format!("lost {undecodable} bytes of compressed records, which depend on damaged ones"),
    );
    note(
        missing > 0,
        format!("lost the last {missing} bytes of records, which were cut off"),
    );
    note(
        losses.unfinished,
        "the recorder did not finish: lost what it still held, and the header features".into(),
    );
    let features: Vec<String> = losses.features.iter().map(ToString::to_string).collect();
    note(
        !features.is_empty(),
        format!("lost damaged header features: {}", features.join(", ")),
    );
    let mut events = metadata.events().iter();
    note(
        events.any(|event| event.attr.kind == EventType::TRACEPOINT)
            && !metadata.features().contains(Feature::TRACING_DATA),
        "lost the formats of its tracepoints, whose fields cannot be decoded without them".into(),
    );
    lines.extend(losses.header.as_ref().map(|error| match error {
        Error::Truncated { missing, .. } => format!("lost {missing}"),
        other => other.to_string(),
    }));
    lines
}

fn lost_gap(gap: &Gap, file_names: &[String]) -> String {
    let file = file_names.get(gap.position.file as usize);
    format!(
        "lost {} bytes at {:#x}{}: {}",
        gap.size,
        gap.position.offset,
        file.map_or(String::new(), |name| format!(" of {name}")),
        match gap.at_end {
            true => "no whole record is left from there on",
            false => "good records begin again after them",
        }
    )
}
