//! `ferf evlist`.

use std::io::Write;

use anyhow::{Context as _, ensure};
use perf_format::{Attr, AttrFlags, Container, EventType, Metadata};
use perf_session::event_name;

use crate::compat::{Compat, Release};
use crate::context::Context;
use crate::input::InputArgs;
use crate::reading;
use crate::text::attr::AttrText;
use crate::text::events::{self, Group};
use crate::text::{join, put};

const FIELDS_TIP: &str =
    "# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n";
const GROUP_TIP: &str = "# Tip: use 'perf evlist -g' to show group information\n";

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Show the sample frequency or period
    #[arg(short = 'F', long)]
    freq: bool,
    /// Show every field of each event's attribute
    #[arg(short, long)]
    verbose: bool,
    /// Show groups of events
    #[arg(short, long)]
    group: bool,
    /// Show the fields of tracepoints
    #[arg(long)]
    trace_fields: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    ensure!(
        !(args.group && (args.verbose || args.freq)),
        "--group cannot be used with --verbose or --freq"
    );
    let reader = args.input.open()?;
    let text = listing(&args, reader.metadata(), &context.compat);
    let mut out = context.unpaged_output()?;
    out.write_all(&text.with_context(|| args.input.name())?)?;
    out.finish()?;
    reading::conclude_header(context, &args.input, reader)
}

fn listing(args: &Args, metadata: &Metadata, compat: &Compat) -> anyhow::Result<Vec<u8>> {
    let is_stream = metadata.container() == Container::Pipe;
    let attrs = AttrText::new(metadata, compat.release);
    let groups = events::groups(metadata)?;
    let mut out = Vec::new();
    for (index, event) in metadata.events().iter().enumerate() {
        match group_of(&groups, index).filter(|_| args.group) {
            Some(group) if group.members.start == index => group.write(&mut out, metadata, compat),
            Some(_) => continue,
            None if is_stream => put!(&mut out, events::name_from_attr(metadata, index, compat)),
            None => put!(&mut out, event_name(metadata, index, compat.dialect)),
        }
        let details = details(args, &event.attr, &attrs);
        if !details.is_empty() && !args.group {
            put!(&mut out, ": ");
            join(&mut out, ", ", details);
        }
        out.push(b'\n');
    }
    let mut kinds = metadata.events().iter().map(|event| event.attr.kind);
    if !args.trace_fields && kinds.any(|kind| kind == EventType::TRACEPOINT) {
        put!(&mut out, FIELDS_TIP);
    }
    if !args.group && !groups.is_empty() && !is_stream && compat.release > Release::V6_1 {
        put!(&mut out, GROUP_TIP);
    }
    Ok(out)
}

fn group_of<'a>(groups: &'a [Group<'a>], index: usize) -> Option<&'a Group<'a>> {
    let next = groups.get(groups.partition_point(|group| group.members.end <= index));
    next.filter(|group| group.members.contains(&index))
}

fn details(args: &Args, attr: &Attr, attrs: &AttrText<'_>) -> Vec<Vec<u8>> {
    let mut details = Vec::new();
    if args.verbose {
        let fields = attrs.fields(attr).into_iter();
        details.extend(fields.map(|(name, value)| format!("{name}: {value}").into_bytes()));
    } else if args.freq {
        let unit = if attr.flags.contains(AttrFlags::FREQ) {
            "freq"
        } else {
            "period"
        };
        details.push(format!("sample_{unit}={}", attr.sample_period).into_bytes());
    }
    if args.trace_fields {
        details.push(match attr.kind {
            EventType::TRACEPOINT => match attrs.tracepoints.field_names(attr) {
                Ok(names) if names.is_empty() => b"(no trace field)".into(),
                Ok(names) => format!("trace_fields: {}", names.join(",")).into(),
                Err(cause) => format!("({cause})").into(),
            },
            _ => b"(not a tracepoint)".into(),
        });
    }
    details
}
