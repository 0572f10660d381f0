//! The call graph under a row.

use perf_analysis::{CallPath, CallTree, Frame, Measure, Place, Row, Share, Threshold};

use super::branch_notes;
use super::call_graph::{Shape, Value};
use super::labels::INLINED;
use super::paint::{percent, put_percent};
use super::settings::Settings;
use crate::text::{Hex, put};

const MARGIN: &str = "            ";
const STEM: &str = "---";
const INDENT: &str = "          ";
/// perf cuts the name of a frame to this many bytes.
const LONGEST_NAME: usize = 1023;

/// Prints the call graphs of one histogram.
pub struct Graphs<'a> {
    pub settings: &'a Settings<'a>,
    pub shape: Shape,
    /// The period that is 100%.
    pub total: u64,
    /// The least period that is shown.
    pub least: u64,
}

/// Where a branch of a tree is drawn.
#[derive(Clone, Copy)]
struct Position {
    /// The spaces after the margin.
    inset: usize,
    depth: u32,
    /// A bit for each level that has a line running down. As in perf, they repeat every 32.
    lines: u32,
}

fn level(depth: u32) -> u32 {
    1_u32.rotate_left(depth)
}

impl Position {
    fn begin(self, out: &mut Vec<u8>) {
        out.resize(out.len() + MARGIN.len() + self.inset, b' ');
    }

    /// Begins a line, up to and including the mark of the innermost level.
    fn lead(self, out: &mut Vec<u8>) {
        self.begin(out);
        for depth in 0..self.depth {
            put!(
                out,
                if depth == 0 { "" } else { INDENT },
                if self.lines & level(depth) == 0 {
                    " "
                } else {
                    "|"
                }
            );
        }
    }

    fn closed(self) -> Self {
        Self {
            lines: self.lines & !level(self.depth - 1),
            ..self
        }
    }
}

impl Graphs<'_> {
    /// The period of all of a row's chains.
    fn own(&self, row: &Row<'_>) -> u64 {
        row.measure(
            0,
            if self.settings.children {
                Measure::CumulativePeriod
            } else {
                Measure::Period
            },
        )
    }

    /// Whether any of a row's chains can reach the threshold.
    pub fn may_draw(&self, row: &Row<'_>) -> bool {
        row.has_chains() && (self.shape == Shape::Fractal || self.own(row) >= self.least)
    }

    pub fn tree<'r>(&self, row: &Row<'r>, is_turned: bool) -> CallTree<'r> {
        let threshold = match self.shape {
            Shape::Fractal => Threshold::Fraction(self.settings.graph.threshold / 100.0),
            _ => Threshold::Period(self.least),
        };
        match is_turned {
            true => row.turned_tree(threshold),
            false => row.call_tree(threshold),
        }
    }

    pub fn paths<'r>(&self, row: &Row<'r>) -> Vec<CallPath<'r>> {
        row.call_paths(self.least)
    }

    /// What the percentages of the first branches under a row are of.
    pub fn whole(&self, row: &Row<'_>) -> u64 {
        match self.shape {
            Shape::Fractal => self.own(row),
            _ => self.total,
        }
    }

    /// The same under a branch.
    pub fn whole_below(&self, branch: &CallTree<'_>) -> u64 {
        match self.shape {
            Shape::Fractal => branch.total.period.saturating_sub(branch.own.period),
            _ => self.total,
        }
    }

    pub fn share(&self, path: &CallPath<'_>) -> Share {
        match self.shape {
            Shape::Flat => path.total,
            _ => path.own,
        }
    }

    pub fn write(&self, out: &mut Vec<u8>, row: &Row<'_>) {
        match self.shape {
            _ if !self.may_draw(row) => {}
            Shape::Graph | Shape::Fractal => {
                self.write_tree(out, &self.tree(row, false), self.own(row), self.whole(row))
            }
            Shape::Flat | Shape::Folded => {
                self.limited(&self.paths(row))
                    .iter()
                    .for_each(|path| self.write_path(out, path));
            }
        }
    }

    pub fn limited<'t, T>(&self, items: &'t [T]) -> &'t [T] {
        items
            .get(..self.settings.graph.limit)
            .filter(|kept| !kept.is_empty())
            .unwrap_or(items)
    }

    fn write_path(&self, out: &mut Vec<u8>, path: &CallPath<'_>) {
        let flat = self.shape == Shape::Flat;
        let share = self.share(path);
        put!(out, if flat { "           " } else { "" });
        self.write_value(out, (share.period, share.count), self.total);
        for (index, place) in path.places.iter().enumerate() {
            put!(
                out,
                match index {
                    _ if flat => "\n                ",
                    0 => " ",
                    _ => self.settings.separator.unwrap_or(";"),
                }
            );
            self.write_name(out, place);
        }
        put!(out, if flat { "\n\n" } else { "\n" });
    }

    /// A single trunk that has all of the row's period is drawn without a percentage.
    fn write_tree(&self, out: &mut Vec<u8>, mut tree: &CallTree<'_>, own: u64, total: u64) {
        let start = out.len();
        let mut position = Position {
            inset: 0,
            depth: 1,
            lines: 1,
        };
        if let [trunk] = tree.children.as_slice()
            && trunk.total.period == own
        {
            // perf leaves out the first frame if the row begins with the symbol.
            let by_symbol = self
                .settings
                .layout
                .order
                .as_ref()
                .is_some_and(|order| order.starts_with("sym"));
            let skipped = usize::from(by_symbol && self.settings.args.columns.fields.is_none());
            for frame in self.limited(&trunk.frames[skipped..]) {
                position.begin(out);
                if position.inset == 0 {
                    put!(out, "|\n", MARGIN, STEM);
                    position.inset = STEM.len();
                }
                self.write_frame(out, frame);
            }
            tree = trunk;
        }
        self.write_children(out, tree, total, position);
        if out.len() > start {
            put!(out, "\n");
        }
    }

    fn write_children(
        &self,
        out: &mut Vec<u8>,
        tree: &CallTree<'_>,
        total: u64,
        position: Position,
    ) {
        let fractal = self.shape == Shape::Fractal;
        let (mut rest, mut rest_count) = (total, tree.total.count - tree.own.count);
        for (index, child) in self.limited(&tree.children).iter().enumerate() {
            let Share { period, count, .. } = child.total;
            (rest, rest_count) = (rest.saturating_sub(period), rest_count - count);
            let last = index + 1 == tree.children.len() && !(fractal && rest > 0);
            let own = if last { position.closed() } else { position };
            position.lead(out);
            put!(out, INDENT, "\n");
            for (index, frame) in child.frames.iter().enumerate() {
                own.lead(out);
                match index {
                    0 => self.write_fork(out, (period, count), total),
                    _ => put!(out, INDENT),
                }
                self.write_frame(out, frame);
            }
            let below = Position {
                depth: own.depth + 1,
                lines: own.lines | level(own.depth),
                ..own
            };
            self.write_children(
                out,
                child,
                if fractal {
                    period.saturating_sub(child.own.period)
                } else {
                    total
                },
                below,
            );
        }
        if fractal
            && rest > 0
            && rest != total
            && (rest_count > 0 || self.settings.graph.value != Value::Count)
        {
            position.closed().lead(out);
            self.write_fork(out, (rest, rest_count), total);
            put!(
                out,
                if self.settings.branch_notes {
                    "[...] (calltrace)\n"
                } else {
                    "[...]\n"
                }
            );
        }
    }

    fn write_fork(&self, out: &mut Vec<u8>, share: (u64, u64), total: u64) {
        put!(out, "--");
        self.write_value(out, share, total);
        put!(out, "--");
    }

    pub fn write_value(&self, out: &mut Vec<u8>, (period, count): (u64, u64), total: u64) {
        match self.settings.graph.value {
            Value::Period => put!(out, period),
            Value::Count => put!(out, count),
            Value::Percent => {
                let percent = percent(period, total);
                self.settings
                    .paint
                    .with(out, percent, |out| put_percent(out, 0, percent));
            }
        }
    }

    pub fn write_frame(&self, out: &mut Vec<u8>, frame: &Frame<'_>) {
        self.write_name(out, &frame.place);
        if let Some(history) = frame
            .branches
            .as_ref()
            .filter(|_| self.settings.branch_notes)
        {
            branch_notes::write_history(out, history);
        }
        put!(out, "\n");
    }

    pub fn write_name(&self, out: &mut Vec<u8>, place: &Place<'_>) {
        let Some(name) = place.name() else {
            return put!(out, Hex(place.ip()));
        };
        let start = out.len();
        put!(out, name);
        let graph = &self.settings.graph;
        match place.line() {
            _ if !graph.by_address && !graph.by_line => {}
            Some(line) => {
                put!(out, " ");
                line.write(self.settings.plan.source_paths, out);
            }
            None if graph.by_line => put!(out, " ??:0"),
            None => {
                let start = place.symbol().map_or(0, |symbol| symbol.start);
                put!(out, " +", place.address().wrapping_sub(start));
            }
        }
        put!(out, if place.is_inlined() { INLINED } else { "" });
        out.truncate(start + LONGEST_NAME);
    }
}
