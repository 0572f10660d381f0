//! `ferf list`.

mod entries;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Context as _;
use glob::{MatchOptions, Pattern};
use perf_record::event::Catalog;

use self::entries::{Entry, Kind};
use crate::context::Context;
use crate::rewrite::TextFile;
use crate::terminal;

const NAME_WIDTH: usize = 50;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Describe each event [default]
    #[arg(short, long)]
    desc: Option<bool>,
    /// List each copy of an uncore PMU
    #[arg(short = 'v', long)]
    long_desc: bool,
    /// Show how each event is encoded
    #[arg(long)]
    details: bool,
    /// Print a JSON array
    #[arg(short, long, conflicts_with = "raw_dump")]
    json: bool,
    /// Print only the names, on one line
    #[arg(long)]
    raw_dump: bool,
    /// List only the events of this PMU
    #[arg(long, value_name = "PMU")]
    unit: Option<String>,
    /// Print to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    // Only vendors' tables have deprecated events and messages for debugging.
    #[arg(long, hide = true)]
    deprecated: bool,
    #[arg(long, hide = true)]
    debug: bool,
    /// hw, sw, cache, tracepoint, pmu, metric, metricgroup, SUBSYSTEM:GLOB, or a part of a name
    #[arg(value_name = "KIND|GLOB")]
    wanted: Vec<String>,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (catalog, mut entries) = (Catalog::running(), Vec::new());
    if args.wanted.is_empty() {
        entries = collect(&catalog, &Kind::ALL, &args)?;
    }
    for word in &args.wanted {
        entries.extend(select(&catalog, word, &args)?);
    }
    if let Some(unit) = &args.unit {
        entries.retain(|entry| {
            entry.pmu.starts_with(unit) || entry.pmu.starts_with(&format!("uncore_{unit}"))
        });
    }
    let text = match (args.json, args.raw_dump) {
        (true, _) => json(&entries),
        (_, true) => entries
            .iter()
            .filter(|it| !it.kind.is_syntax())
            .flat_map(|it| [&it.name, " "])
            .chain(["\n"])
            .collect(),
        _ => plain(&entries, &args),
    };
    let Some(path) = &args.output else {
        let mut out = context.output()?;
        out.write_all(text.as_bytes())?;
        return Ok(out.finish()?);
    };
    TextFile::write(path, text.as_bytes(), context)
}

fn select(catalog: &Catalog, word: &str, args: &Args) -> anyhow::Result<Vec<Entry>> {
    use Kind as K;
    let (kinds, glob): (&[Kind], String) = match word {
        "hw" | "hardware" => (&[K::Hardware], "*".into()),
        "cache" | "hwcache" => (&[K::Cache], "*".into()),
        "sw" | "software" => (&[K::Software, K::Tool], "*".into()),
        "tool" => (&[K::Tool], "*".into()),
        "tracepoint" => (&[K::Tracepoint], "*".into()),
        "pmu" => (&[K::Sysfs, K::Tool], "*".into()),
        "metric" | "metrics" => (&[K::Metric], "*".into()),
        "metricgroup" | "metricgroups" => (&[K::MetricGroup], "*".into()),
        "sdt" => {
            anyhow::bail!("ferf does not list SDT markers: `readelf -n` shows those of a program")
        }
        _ if word.contains(':') => (&[K::Tracepoint], word.into()),
        _ => (
            &Kind::ALL,
            format!("*{}*", word.trim_matches('*')).replace("**", "*"),
        ),
    };
    let pattern = Pattern::new(&glob).with_context(|| format!("`{word}` is not a glob"))?;
    let any_case = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    let is_match = |entry: &Entry| {
        [&entry.name]
            .into_iter()
            .chain(&entry.alias)
            .any(|name| pattern.matches_with(name, any_case))
    };
    Ok(collect(catalog, kinds, args)?
        .into_iter()
        .filter(is_match)
        .collect())
}

/// Tracepoints that cannot be read are an error only if nothing else is asked for.
fn collect(catalog: &Catalog, kinds: &[Kind], args: &Args) -> anyhow::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for kind in kinds {
        match kind.entries(catalog, args.long_desc, args.json || args.details) {
            Ok(found) => entries.extend(found),
            Err(error) if kinds.len() == 1 => return Err(error.into()),
            Err(error) => terminal::message(format_args!("warning: no tracepoints: {error}")),
        }
    }
    Ok(entries)
}

fn plain(entries: &[Entry], args: &Args) -> String {
    let (mut text, mut topic) = (String::new(), "");
    for entry in entries {
        let heading = entry.kind.topic();
        if std::mem::replace(&mut topic, heading) != heading {
            text += &if heading.is_empty() {
                "\n".into()
            } else {
                format!("\n{heading}:\n")
            };
        }
        let name = match &entry.alias {
            Some(alias) => format!("{} OR {alias}", entry.name),
            None => entry.name.clone(),
        };
        text += &match heading {
            "" => format!("  {name:NAME_WIDTH$} [{}]\n", entry.kind.label()),
            _ => format!("  {name}\n"),
        };
        if let Some(description) = entry
            .description
            .as_ref()
            .filter(|_| args.desc != Some(false))
        {
            text += &format!("       [{description}]\n");
        }
        if let Some(encoding) = entry.encoding.as_ref().filter(|_| args.details) {
            text += &format!("        {encoding}\n");
        }
    }
    text
}

fn json(entries: &[Entry]) -> String {
    let object = |entry: &Entry| {
        let [name, encoding] = match entry.kind {
            Kind::Metric => ["MetricName", "MetricExpr"],
            Kind::MetricGroup => ["MetricGroup", ""],
            _ => ["EventName", "Encoding"],
        };
        let members = [
            ("Unit", Some(entry.pmu.as_str())),
            (
                "Topic",
                Some(entry.kind.topic()).filter(|_| name == "EventName"),
            ),
            (name, Some(&entry.name)),
            ("EventAlias", entry.alias.as_deref()),
            ("ScaleUnit", entry.scale.as_deref()),
            ("EventType", Some(entry.kind.label())),
            ("BriefDescription", entry.description.as_deref()),
            (encoding, entry.encoding.as_deref()),
        ];
        let member = |(key, value): (&str, Option<&str>)| {
            let value = serde_json::Value::from(value.filter(|it| !it.is_empty())?);
            Some(format!("\t\"{key}\": {value}"))
        };
        let members: Vec<String> = members.into_iter().filter_map(member).collect();
        format!("{{\n{}\n}}", members.join(",\n"))
    };
    let objects: Vec<String> = entries
        .iter()
        .filter(|it| !it.kind.is_syntax())
        .map(object)
        .collect();
    format!("[\n{}\n]\n", objects.join(",\n"))
}
