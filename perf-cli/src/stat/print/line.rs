//! One event's count in one part, in each of the three styles.

use bstr::ByteSlice;

use super::digits::Digits;
use crate::compat::Release;
use crate::stat::metrics::Derived;
use crate::stat::tally::{Cell, Count, Event, Mean};
use crate::stat::topology::{Level, Part, Topology};
use crate::text::cells::Put;

const COUNT_WIDTH: usize = 18;
const NAME_WIDTH: usize = 32;
const CGROUP_WIDTH: usize = 16;
const THREAD_NAME_WIDTH: usize = 16;

pub enum Style {
    Text(Digits),
    /// With this between the fields.
    Fields(String),
    Json,
}

/// What the lines of one sheet share.
pub struct Layout<'a> {
    pub style: &'a Style,
    pub release: Release,
    pub topology: &'a Topology,
    pub unit_width: usize,
    pub has_cgroups: bool,
    /// The end of the interval, in nanoseconds.
    pub time: Option<u64>,
    /// Whether there were several runs.
    pub has_noise: bool,
    pub is_summary: bool,
}

pub struct Line<'a> {
    pub event: &'a Event,
    pub part: Part,
    pub cell: Cell,
    pub figures: Vec<Derived>,
}

impl Line<'_> {
    /// With `places` decimals, or by default two if the scale has any.
    fn count(&self, places: Option<usize>) -> String {
        let scale = self.event.scale;
        let places = places.unwrap_or(if scale.fract() == 0.0 { 0 } else { 2 });
        match self.cell.was_counted() {
            true => format!("{:.places$}", self.cell.mean.value * scale),
            false if self.event.is_supported => "<not counted>".into(),
            false => "<not supported>".into(),
        }
    }

    /// The share of its time that it had the hardware, if that is not all.
    fn running_percent(&self) -> Option<f64> {
        let Count {
            enabled, running, ..
        } = self.cell.latest;
        (running != enabled).then(|| 100.0 * running as f64 / enabled.max(1) as f64)
    }

    /// The same in the fields of `-x` and `-j`, where perf drops the fraction.
    fn whole_percent(&self) -> String {
        format!("{:.2}", self.running_percent().map_or(100.0, f64::trunc))
    }

    fn cgroup(&self) -> &[u8] {
        self.event.cgroup.as_deref().unwrap_or_default().as_bytes()
    }
}

impl Layout<'_> {
    /// What the number of a part's CPUs is called.
    pub fn cpus_heading(&self) -> &'static str {
        if self.release < Release::V7_3 {
            "cpus"
        } else {
            "ctrs"
        }
    }

    pub fn part_heading(&self) -> String {
        let (level, cpus) = (self.topology.level, self.cpus_heading());
        let (title, title_width) = level.column();
        match level {
            Level::Whole => String::new(),
            Level::Cpu => format!(" {title:title_width$}"),
            Level::Thread => format!(" {:>THREAD_NAME_WIDTH$}-{:7}", "comm", "pid"),
            _ => format!(" {title:title_width$} {cpus}"),
        }
    }

    /// The line above the intervals.
    pub fn headings(&self, out: &mut Vec<u8>) {
        let (part, width) = (self.part_heading(), self.unit_width);
        if matches!(self.style, Style::Text(_)) {
            out.extend(
                format!(
                    "#{:>15}{part} {:>COUNT_WIDTH$} {:>width$} events\n",
                    "time", "counts", "unit"
                )
                .bytes(),
            );
        }
    }

    pub fn put(&self, line: &Line<'_>, out: &mut Vec<u8>) {
        match self.style {
            Style::Text(digits) => self.text(line, digits, out),
            Style::Fields(separator) => self.fields(line, separator, out),
            Style::Json => self.json(line, out),
        }
    }

    fn seconds(&self) -> Option<String> {
        self.time
            .map(|time| format!("{}.{:09}", time / 1_000_000_000, time % 1_000_000_000))
    }

    /// The columns that say of which time and part a line is.
    pub fn text_start(&self, part: Part, cpus: usize) -> Vec<u8> {
        let mut start = self
            .seconds()
            .map_or(Vec::new(), |it| format!("{it:>16} ").into());
        let (level, name) = (self.topology.level, self.topology.name(part));
        if level == Level::Thread {
            let length = self.topology.thread_name(part[0]).len();
            start.left(b"", THREAD_NAME_WIDTH.saturating_sub(length));
            start.left(&name, length + 8);
        } else {
            start.left(&name, level.column().1);
        }
        match level {
            Level::Whole => {}
            Level::Cpu | Level::Thread => start.push(b' '),
            _ => start.extend(format!(" {cpus:4} ").bytes()),
        }
        start
    }

    fn text(&self, line: &Line<'_>, digits: &Digits, out: &mut Vec<u8>) {
        let start = self.text_start(line.part, line.cell.cpus);
        out.extend(&start);
        out.extend(format!("{:>COUNT_WIDTH$} ", digits.group(&line.count(None))).bytes());
        out.left(&line.event.unit, self.unit_width);
        out.push(b' ');
        let is_oldest = self.release == Release::V6_1;
        out.left(
            &line.event.name,
            if is_oldest && !line.cell.was_counted() {
                25
            } else {
                NAME_WIDTH
            },
        );
        if self.has_cgroups {
            out.push(b' ');
            out.left(line.cgroup(), CGROUP_WIDTH);
        }
        let width = if is_oldest { 35 } else { 38 };
        out.left(b"", if line.figures.is_empty() { width } else { 0 });
        for (index, Derived { text, unit, .. }) in line.figures.iter().enumerate() {
            if index > 0 {
                out.push(b'\n');
                out.left(
                    &start,
                    start.len() + COUNT_WIDTH + self.unit_width + NAME_WIDTH + 2,
                );
            }
            out.left(format!(" # {text} {unit}").as_bytes(), width);
        }
        if self.has_noise {
            out.extend(noise(&line.cell.mean).bytes());
        }
        if let Some(percent) = line.running_percent() {
            out.extend(format!("  ({percent:.2}%)").bytes());
        }
        out.push(b'\n');
    }

    pub fn fields_start(&self, part: Part, cpus: usize) -> [Option<Vec<u8>>; 3] {
        let level = self.topology.level;
        [
            self.seconds()
                .or(self.is_summary.then(|| "summary".into()))
                .map(Vec::from),
            (level != Level::Whole).then(|| self.topology.name(part)),
            level.joins_cpus().then(|| cpus.to_string().into()),
        ]
    }

    fn fields(&self, line: &Line<'_>, separator: &str, out: &mut Vec<u8>) {
        let start = self.fields_start(line.part, line.cell.cpus);
        let mut counts = [
            Some(line.count(None).into()),
            Some(line.event.unit.clone()),
            Some(line.event.name.clone()),
            self.has_cgroups.then(|| line.cgroup().into()),
            self.has_noise
                .then(|| format!("{:.2}%", line.cell.mean.error_percent()).into()),
            Some(line.cell.latest.running.to_string().into()),
            Some(line.whole_percent().into()),
        ];
        for index in 0..line.figures.len().max(1) {
            let figure = line
                .figures
                .get(index)
                .map_or(["", ""], |it| [it.digits(), &it.unit]);
            let fields = start.iter().chain(&counts).flatten().map(Vec::as_slice);
            out.extend(bstr::join(
                separator,
                fields.chain(figure.map(str::as_bytes)),
            ));
            out.push(b'\n');
            counts.iter_mut().flatten().for_each(Vec::clear);
        }
    }

    pub fn json_start(&self, part: Part, cpus: usize) -> [Option<(&str, String)>; 3] {
        let level = self.topology.level;
        let name = match level {
            Level::Cpu => part[0].to_string().into(),
            _ => self.topology.name(part),
        };
        let cpus_key = match self.release {
            Release::V7_3 => "counters",
            _ => "aggregate-number",
        };
        [
            self.seconds().map(|time| ("interval", time)),
            (level != Level::Whole).then(|| (level.column().0, quoted(name))),
            level.joins_cpus().then(|| (cpus_key, cpus.to_string())),
        ]
    }

    fn json(&self, line: &Line<'_>, out: &mut Vec<u8>) {
        let start = self.json_start(line.part, line.cell.cpus);
        let is_latest = self.release == Release::V7_3;
        let mut counts = vec![
            Some(("counter-value", quoted(line.count(Some(6))))),
            Some(("unit", quoted(&line.event.unit))),
            Some(("event", quoted(&line.event.name))),
            self.has_cgroups.then(|| ("cgroup", quoted(line.cgroup()))),
            self.has_noise
                .then(|| ("variance", format!("{:.2}", line.cell.mean.error_percent()))),
            Some(("event-runtime", line.cell.latest.running.to_string())),
            Some(("pcnt-running", line.whole_percent())),
        ];
        for index in 0..line.figures.len().max(1) {
            let figure = line.figures.get(index);
            let (value, unit) = figure.map_or((0.0, ""), |it| (it.value, &it.unit));
            let value = match format!("{value:.6}").to_lowercase() {
                number if self.release == Release::V6_1 && !value.is_nan() => number,
                number => quoted(number),
            };
            let is_shown = figure.is_some() || !is_latest;
            let verdict = figure
                .and_then(|it| it.is_good)
                .map(|it| if it { "good" } else { "bad" });
            let figure = [
                is_shown.then_some(("metric-value", value)),
                is_shown.then(|| ("metric-unit", quoted(unit))),
                verdict.map(|it| ("metric-threshold", quoted(it))),
            ];
            object(
                start
                    .iter()
                    .chain(&counts)
                    .chain(&figure)
                    .flatten()
                    .cloned(),
                out,
            );
            counts.clear();
        }
    }
}

/// How far the runs differed, unless they did not.
pub fn noise(mean: &Mean) -> String {
    match mean.error_percent() {
        0.0 => String::new(),
        percent => format!("  ( +-{percent:6.2}% )"),
    }
}

pub fn object<'a>(members: impl Iterator<Item = (&'a str, String)>, out: &mut Vec<u8>) {
    let members: Vec<String> = members
        .map(|(key, value)| format!("{} : {value}", quoted(key)))
        .collect();
    out.extend(format!("{{{}}}\n", members.join(", ")).bytes());
}

pub fn quoted(text: impl AsRef<[u8]>) -> String {
    serde_json::Value::from(text.as_ref().to_str_lossy()).to_string()
}
