//! speedscope's JSON: a sampled profile for each thread, in order of time.

use std::io::{self, Write};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use perf_analysis::stacks::{Moment, Stacks};
use serde_json::json;

use crate::Weight;
use crate::text::{self, array, integer, text};
use crate::threads::{Timeline, timelines};

/// The format is known by this name, which is not fetched.
const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

/// Writes the samples of one event. The stacks must have their moments.
pub fn write(
    stacks: &Stacks,
    event: u32,
    weight: Weight,
    title: &str,
    mut out: impl Write,
) -> io::Result<()> {
    let (timelines, out) = (timelines(stacks, event)?, &mut out);
    // speedscope sums by frame, so the addresses in a function must be one.
    let mut frames = IndexSet::<_, RandomState>::default();
    let number = |frame: &perf_analysis::stacks::Frame| {
        let function = &stacks.functions[frame.function as usize];
        let binary = stacks.binary_of(function).map(|binary| &binary.path[..]);
        let file = frame.file.as_deref().or(binary).map(text);
        let file = file.map(|file| file.into_owned());
        let (index, _) = frames.insert_full((text::label(stacks, function), file, frame.line));
        index.to_string()
    };
    let numbers: Vec<String> = stacks.frames.iter().map(number).collect();

    let weigh = |moment: &&Moment| weight.of(1, moment.period);
    let total = |it: &Timeline<'_>| it.moments.iter().map(weigh).fold(0, u64::saturating_add);
    let busiest = (0..timelines.len()).max_by_key(|index| total(&timelines[*index]));
    write!(
        out,
        r#"{{"$schema":"{SCHEMA}","exporter":"ferf","name":{},"activeProfileIndex":{},"shared":{{"frames":"#,
        json!(text(title.as_bytes())),
        busiest.unwrap_or(0)
    )?;
    array(out, &frames, |out, (name, file, line)| {
        write!(out, r#"{{"name":{}"#, json!(name))?;
        if let Some(file) = file {
            write!(out, r#","file":{}"#, json!(file))?;
        }
        if *line > 0 {
            write!(out, r#","line":{line}"#)?;
        }
        out.write_all(b"}")
    })?;
    out.write_all(br#"},"profiles":"#)?;
    let is_time = (stacks.events.get(event as usize)).is_some_and(|event| event.is_time);
    let unit = match weight {
        Weight::Period if is_time => "nanoseconds",
        _ => "none",
    };
    array(out, &timelines, |out, timeline| {
        let thread = timeline.thread;
        let name = format!("{} {}/{}", text(&thread.name), thread.pid, thread.tid);
        write!(
            out,
            r#"{{"type":"sampled","name":{},"unit":"{unit}","startValue":0,"endValue":{},"samples":"#,
            json!(name),
            total(timeline)
        )?;
        array(out, &timeline.moments, |out, moment| {
            let frames = stacks.stack(stacks.sums[moment.sum as usize].stack);
            array(out, frames, |out, frame| {
                out.write_all(numbers[*frame as usize].as_bytes())
            })
        })?;
        out.write_all(br#","weights":"#)?;
        array(out, timeline.moments.iter().map(weigh), integer)?;
        out.write_all(b"}")
    })?;
    out.write_all(b"}\n")?;
    out.flush()
}
