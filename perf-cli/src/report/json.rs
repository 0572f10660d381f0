//! `report --json`: the same rows and call graphs, as one document.

use std::io::{self, Write};

use bstr::ByteSlice;
use perf_analysis::{CallPath, CallTree, Measure, Place, Role, Row, Share, Totals};
use perf_format::CpuMode;
use serde_json::{Map, Value, json};

use super::call_graph::Shape;
use super::columns::{self, Column, Figure, Label};
use super::graph::Graphs;
use super::labels::Labels;
use super::paint::percent;
use super::print::Printer;
use super::rows::{Body, Line};
use super::sections;
use super::sheet::Sheet;
use crate::terminal::Output;
use crate::text::put;

type Object = Map<String, Value>;

/// More than any cell needs whose width does not follow its text.
const ENOUGH_WIDTH: usize = 64;

/// Names are spelled as in the exports, so that they can be joined with those.
fn text(bytes: &[u8]) -> Value {
    perf_export::printable(bytes).into()
}

/// Appends an object without its closing brace. Only a writer could fail, and a `Vec` does not.
fn open(out: &mut Vec<u8>, object: Value) {
    let _ = serde_json::to_writer(&mut *out, &object);
    out.pop();
}

/// Each row is on a line of its own, and is written as soon as it is made.
pub fn write(printer: &Printer<'_>, output: &mut Output) -> anyhow::Result<()> {
    let Printer {
        context,
        settings,
        findings,
        ..
    } = *printer;
    let metadata = &findings.outcome.metadata;
    let (names, labels) = (
        sections::event_names(metadata, context),
        Labels::new(settings, findings),
    );
    let sections = sections::shown(settings, findings, &names)?;
    write!(
        output,
        "{{\"lost_samples\":{},\"events\":[",
        findings.outcome.lost_samples
    )?;
    for (index, section) in sections.iter().enumerate() {
        let sheet = Sheet::new(settings, &findings.profile, section, printer.hidden);
        let members = Vec::from_iter(
            sheet
                .members
                .iter()
                .map(|it| text(&names[section.events.start + it])),
        );
        let mut head = Vec::from(if index == 0 { "\n" } else { ",\n" });
        open(&mut head, {
            json!({
                "name": text(&section.name(&names, &sheet.members)),
                "members": members,
                "samples": section.samples(settings, &sheet.events),
                "period": sheet.period(),
            })
        });
        put!(&mut head, ",\"rows\":[");
        output.write_all(&head)?;
        Rows(&sheet.body(&labels)).write(output)?;
        output.write_all(b"]}")?;
    }
    Ok(output.write_all(b"]}\n")?)
}

struct Rows<'a>(&'a Body<'a>);

impl<'a> Rows<'a> {
    fn write(&self, output: &mut Output) -> io::Result<()> {
        let (lines, last) = (self.0.lines(), self.0.levels.len() - 1);
        let depths = lines.iter().skip(1).map(|next| Some(next.depth));
        let pairs = Vec::from_iter(lines.iter().zip(depths.chain([None])));
        self.0.stream(output, &pairs, |out, (line, next)| {
            put!(out, "\n");
            open(out, self.row(line).into());
            put!(out, if line.depth < last { ",\"rows\":[" } else { "" });
            if *next != Some(line.depth + 1) {
                put!(out, if line.depth < last { "]}" } else { "}" });
                put!(out, "]}".repeat(line.depth - next.unwrap_or(0)));
                put!(out, if next.is_some() { "," } else { "" });
            }
        })
    }

    fn row(&self, line: &Line<'a>) -> Object {
        let (table, row) = (&self.0.table, &line.row);
        let mut members = table
            .members
            .iter()
            .map(|member| self.figures(line, member));
        let mut object = members.clone().next().unwrap_or_default();
        let levels = &table.layout.levels;
        let shown = match table.settings.args.columns.hierarchy {
            true => levels.get(line.depth).cloned().unwrap_or_default(),
            false => table
                .layout
                .shown
                .iter()
                .filter_map(|it| it.label())
                .collect(),
        };
        for label in shown {
            self.add_label(&mut object, label, row);
        }
        if members.len() > 1 {
            object.insert("members".into(), members.by_ref().collect());
        }
        if let Some(graphs) = self
            .0
            .graphs
            .as_ref()
            .filter(|_| line.depth + 1 == self.0.levels.len())
        {
            let (key, value) = match graphs.shape {
                Shape::Flat | Shape::Folded => ("call_paths", paths(graphs, &graphs.paths(row))),
                _ => (
                    "call_graph",
                    branches(graphs, &graphs.tree(row, false), graphs.whole(row)),
                ),
            };
            object.insert(key.into(), value);
        }
        object
    }

    /// The columns of figures, and the samples and period in any case.
    fn figures(&self, line: &Line<'a>, (member, whole): &(usize, Totals)) -> Object {
        let (table, row) = (&self.0.table, &line.row);
        let always = [columns::SAMPLES, columns::PERIOD].map(Column::Figure);
        let entry = |column: &Column| {
            let Column::Figure(figure) = *column else {
                return None;
            };
            let sum = row.measure(*member, figure.measure());
            let value = match figure {
                _ if figure.is_cumulative() && !table.settings.children => Value::Null,
                Figure::Share(Measure::Latency | Measure::CumulativeLatency) => {
                    percent(sum, whole.latency).into()
                }
                Figure::Share(_) => percent(sum, whole.period).into(),
                Figure::Sum(_) => sum.into(),
                Figure::Average(_) => (sum as f64 / row.own(*member).count.max(1) as f64).into(),
                Figure::Breakdown(breakdown) => {
                    let sources = &self.0.levels[line.depth].sources;
                    let part = |name| {
                        (
                            name,
                            percent(sources.period(row, breakdown, name), whole.period),
                        )
                    };
                    sources.used(breakdown).into_iter().map(part).collect()
                }
            };
            let name = if figure == columns::SAMPLES {
                "samples"
            } else {
                column.name()
            };
            Some((name.into(), value))
        };
        table
            .layout
            .shown
            .iter()
            .chain(&always)
            .filter_map(entry)
            .collect()
    }

    fn add_label(&self, object: &mut Object, label: Label, row: &Row<'a>) {
        let table = &self.0.table;
        let cell = || {
            let (mut cell, width) = (Vec::new(), table.labels.width(label, row));
            table
                .labels
                .write(&mut cell, label, row, width.max(ENOUGH_WIDTH));
            cell
        };
        let (mut name, number) = (
            Column::Label(label).name(),
            label.field().map(|it| row.field(it)),
        );
        let value = match label {
            Label::Ipc | Label::BranchIpc => return,
            Label::Comm => text(row.comm().unwrap_or_default()),
            Label::Image(role) => row.place(role).image_name().map(text).into(),
            Label::Symbol(role) => {
                let (place, suffix) = (row.place(role), &name["symbol".len()..]);
                let mode = if role == Role::Code {
                    row.mode()
                } else {
                    place.mode()
                };
                let (mut described, is_kernel) = (describe(&place), mode == CpuMode::Kernel);
                described.insert("kernel".into(), is_kernel.into());
                return object.extend(
                    described
                        .into_iter()
                        .map(|(key, value)| (key + suffix, value)),
                );
            }
            Label::Thread | Label::Process => {
                let (cell, key) = (cell(), format!("{name}_comm"));
                object.insert(name.into(), number.map(|it| it as i32).into());
                let comm = cell.split_once_str(":").unwrap_or_default().1;
                return drop(object.insert(key, text(comm.trim_ascii_end())));
            }
            Label::Cpu | Label::Socket => number.map(|it| it as i32).into(),
            Label::Time | Label::Parallelism | Label::Cycles | Label::Weight(_) => number.into(),
            Label::TraceField { column, .. } => {
                name = &table.layout.fields[usize::from(column)].name;
                let fields = object.entry("fields").or_insert_with(|| json!({}));
                return fields[name] = text(cell().trim_ascii());
            }
            _ => text(cell().trim_ascii()),
        };
        object.insert(name.into(), value);
    }
}

/// The name, or else the address; and whether it was inlined, if it was.
fn describe(place: &Place<'_>) -> Object {
    let mut object = Object::from_iter([("symbol".into(), place.name().map(text).into())]);
    if place.name().is_none() || place.address() != 0 {
        object.insert("address".into(), format!("{:#x}", place.address()).into());
    }
    if place.is_inlined() {
        object.insert("inlined".into(), true.into());
    }
    object
}

fn frame(place: &Place<'_>) -> Value {
    let mut object = describe(place);
    object.insert("dso".into(), place.image_name().map(text).into());
    if place.line().is_some() {
        object.insert("srcline".into(), text(&place.line_name()));
    }
    object.into()
}

fn part<'a>(share: Share, whole: u64, places: impl Iterator<Item = &'a Place<'a>>) -> Value {
    json!({
        "overhead": percent(share.period, whole),
        "samples": share.count,
        "period": share.period,
        "frames": Value::from_iter(places.map(frame)),
    })
}

fn paths(graphs: &Graphs<'_>, paths: &[CallPath<'_>]) -> Value {
    let path = |path: &CallPath<'_>| part(graphs.share(path), graphs.total, path.places.iter());
    graphs.limited(paths).iter().map(path).collect()
}

fn branches(graphs: &Graphs<'_>, tree: &CallTree<'_>, whole: u64) -> Value {
    let branch = |child: &CallTree<'_>| {
        let mut value = part(
            child.total,
            whole,
            child.frames.iter().map(|frame| &frame.place),
        );
        value["children"] = branches(graphs, child, graphs.whole_below(child));
        value
    };
    graphs.limited(&tree.children).iter().map(branch).collect()
}
