//! The Firefox Profiler's processed format.
//!
//! This is version 55, in which each thread has tables of its own. The profiler upgrades it.

mod tables;

use std::io::{self, Write};

use foldhash::HashMap;
use perf_analysis::stacks::{Binary, Kind, Moment, Stacks};
use perf_format::{Feature, Metadata};
use serde_json::{Value, json};

use self::tables::ThreadTables;
use crate::text::{self, array, integer, text};
use crate::threads::{Timeline, timelines};

const PROCESSED_VERSION: u32 = 55;
const GECKO_VERSION: u32 = 24;
const MILLISECOND: u64 = 1_000_000;
/// Their names and colours. The profiler needs one that is grey.
const CATEGORIES: [(&str, &str); 4] = [
    ("Other", "grey"),
    ("User", "yellow"),
    ("Kernel", "orange"),
    ("JIT", "green"),
];

fn category(kind: Kind) -> usize {
    match kind {
        Kind::User => 1,
        Kind::Kernel => 2,
        Kind::Jit => 3,
        _ => 0,
    }
}

/// Writes the samples of one event. The stacks must have their moments.
pub fn write(
    stacks: &Stacks,
    event: u32,
    metadata: &Metadata,
    title: &str,
    mut out: impl Write,
) -> io::Result<()> {
    let (timelines, out) = (timelines(stacks, event)?, &mut out);
    let leaders = timelines.iter().map(|it| it.thread);
    let leaders = leaders.filter(|thread| thread.pid == thread.tid);
    let mut sums = stacks.sums.iter().filter(|sum| sum.event == event);
    let firsts = timelines.iter().map(|it| it.moments[0].time);
    let profile = Profile {
        stacks,
        start: firsts.min().unwrap_or(0),
        interval: interval(&timelines),
        weighted: sums.any(|sum| sum.off_cpu),
        processes: leaders.map(|it| (it.pid, &it.name[..])).collect(),
    };
    let libraries: Value = stacks.binaries.iter().map(library).collect();
    let meta = profile.meta(event, metadata, title);
    write!(out, r#"{{"meta":{meta},"libs":{libraries},"threads":"#)?;
    array(out, &timelines, |out, it| profile.write_thread(it, out))?;
    out.write_all(b"}\n")?;
    out.flush()
}

/// The median of the nanoseconds between one thread's samples.
fn interval(timelines: &[Timeline<'_>]) -> u64 {
    let pairs = timelines.iter().flat_map(|it| it.moments.windows(2));
    let gaps = pairs.map(|pair| pair[1].time - pair[0].time);
    let mut gaps: Vec<u64> = gaps.filter(|gap| *gap > 0).collect();
    match gaps.len() {
        0 => MILLISECOND,
        count => *gaps.select_nth_unstable(count / 2).1,
    }
}

fn library(binary: &Binary) -> Value {
    let (name, path) = (text(&binary.name), text(&binary.path));
    // Breakpad reads the start of a build id as a little-endian GUID.
    let mut guid = [0; 16];
    let id = binary.build_id.as_ref();
    (guid
        .iter_mut()
        .zip(id.into_iter().flat_map(|id| id.as_bytes())))
    .for_each(|(a, b)| *a = *b);
    for part in [0..4, 4..6, 6..8] {
        guid[part].reverse();
    }
    json!({
        "name": name,
        "path": path,
        "debugName": name,
        "debugPath": path,
        "breakpadId": format!("{:032X}0", u128::from_be_bytes(guid)),
        "codeId": id.map(ToString::to_string),
        "arch": null,
    })
}

struct Profile<'a> {
    stacks: &'a Stacks,
    /// The time of the first sample.
    start: u64,
    interval: u64,
    /// Whether samples count by their time, as they must if some stand for a whole sleep.
    weighted: bool,
    /// The names of main threads.
    processes: HashMap<i32, &'a [u8]>,
}

impl Profile<'_> {
    fn meta(&self, event: u32, metadata: &Metadata, title: &str) -> Value {
        let categories = CATEGORIES
            .map(|(name, color)| json!({"name": name, "color": color, "subcategories": ["Other"]}));
        let event = self.stacks.events.get(event as usize);
        let facts = [
            ("Event", event.map(|event| text(&event.name))),
            ("Host", text::header(metadata, Feature::HOSTNAME)),
            ("Kernel", text::header(metadata, Feature::OSRELEASE)),
            ("Processor", text::header(metadata, Feature::CPUDESC)),
            ("Command", text::command(metadata).map(Into::into)),
        ];
        let entry = |(label, value): (_, Option<_>)| {
            Some(json!({"label": label, "format": "string", "value": value?}))
        };
        let entries: Value = facts.into_iter().filter_map(entry).collect();
        json!({
            "preprocessedProfileVersion": PROCESSED_VERSION,
            "version": GECKO_VERSION,
            "product": text(title.as_bytes()),
            "importedFrom": "Linux perf",
            "interval": self.interval as f64 / MILLISECOND as f64,
            "startTime": crate::time_of_day(metadata, self.start).unwrap_or(0) / MILLISECOND,
            "processType": 0,
            "stackwalk": 1,
            "symbolicated": true,
            "symbolicationNotSupported": true,
            "usesOnlyOneStackType": true,
            "sourceCodeIsNotOnSearchfox": true,
            "categories": categories,
            "markerSchema": [],
            "extra": [{"label": "Recording", "entries": entries}],
        })
    }

    fn write_thread(&self, timeline: &Timeline<'_>, out: &mut impl Write) -> io::Result<()> {
        let (thread, moments) = (timeline.thread, &timeline.moments);
        let process = self.processes.get(&thread.pid).copied();
        write!(
            out,
            concat!(
                r#"{{"name":{},"processName":{},"pid":"{}","tid":{},"isMainThread":{},"#,
                r#""processType":"default","processStartupTime":0,"processShutdownTime":null,"#,
                r#""registerTime":0,"unregisterTime":null,"pausedRanges":[],"#,
                r#""markers":{{"length":0,"category":[],"data":[],"name":[],"phase":[],"#,
                r#""startTime":[],"endTime":[]}},"samples":{{"length":{},"stack":"#
            ),
            json!(text(&thread.name)),
            json!(text(process.unwrap_or(&thread.name))),
            thread.pid,
            thread.tid,
            thread.pid == thread.tid,
            moments.len(),
        )?;
        let mut tables = ThreadTables::new(self.stacks);
        let stack = |moment: &&Moment| tables.stack(self.stacks.sums[moment.sum as usize].stack);
        array(out, moments.iter().map(stack), integer)?;
        out.write_all(br#","time":"#)?;
        // Samples without a time are spaced evenly.
        let time = |(moment, index): (&&Moment, u64)| match moment.time {
            0 => index.saturating_mul(self.interval),
            time => time - self.start,
        };
        array(out, moments.iter().zip(0..).map(time), milliseconds)?;
        if self.weighted {
            out.write_all(br#","weightType":"tracing-ms","weight":"#)?;
            array(out, moments.iter().map(|it| it.period), milliseconds)?;
        } else {
            out.write_all(br#","weightType":"samples","weight":null"#)?;
        }
        out.write_all(b"},")?;
        tables.write(out)?;
        out.write_all(b"}")
    }
}

fn milliseconds(out: &mut impl Write, nanoseconds: u64) -> io::Result<()> {
    let (whole, part) = (nanoseconds / MILLISECOND, nanoseconds % MILLISECOND);
    write!(out, "{whole}.{part:06}")
}
