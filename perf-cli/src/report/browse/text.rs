//! The text of the items that are on the screen.

use bstr::ByteSlice;
use perf_analysis::Place;

use super::outline::{Content, Item, Outline};
use crate::browser::Line;
use crate::report::columns::{Column, Label};
use crate::report::graph::Graphs;
use crate::report::paint::Tint;
use crate::report::rows::Body;
use crate::report::table::Measured;
use crate::text::put;

const INDENT: usize = 3;
/// A column of names before another is at most this wide, unless `-w` says so.
const WIDEST_INNER: usize = 48;

pub struct Columns {
    /// Those of every row.
    common: Vec<Measured>,
    /// In a hierarchy, those of each level.
    levels: Vec<Vec<Measured>>,
    /// Whether frames are followed by their binaries.
    pub names_binaries: bool,
    /// The width past which a line has its names abridged.
    pub room: usize,
}

fn sign(is_open: Option<bool>) -> &'static str {
    is_open.map_or(" ", |is_open| if is_open { "-" } else { "+" })
}

/// The most room that a name of a thread or binary takes whose bytes are not its characters.
fn escaped_width(body: &Body<'_>, column: Column) -> usize {
    let rows = body
        .levels
        .iter()
        .flat_map(|level| level.histogram.unordered_rows());
    let names = rows.map_while(|row| match column.label()? {
        Label::Comm => Some(row.comm()),
        Label::Image(role) => Some(row.place(role).image_name()),
        _ => None,
    });
    let odd = names
        .flatten()
        .filter(|name| name.iter().any(|byte| !matches!(byte, b' '..=b'~')));
    odd.map(|name| Line::new(name).width()).max().unwrap_or(0)
}

impl Columns {
    pub fn new(body: &Body<'_>, hidden: &[Column]) -> Self {
        let settings = body.table.settings;
        let (mut common, mut levels) = match settings.args.columns.hierarchy {
            true => body.hierarchy_columns(),
            false => (body.columns(hidden), Vec::new()),
        };
        for columns in levels.iter_mut().chain([&mut common]) {
            // It is there for perf's text, and has nothing to say.
            columns.retain(|it| it.column != Column::Label(Label::Ipc));
            let inner = columns.iter_mut().rev().skip(1);
            for column in
                inner.filter(|it| it.column.label().is_some() && settings.widths.is_empty())
            {
                column.width = column
                    .width
                    .max(escaped_width(body, column.column))
                    .min(WIDEST_INNER);
            }
        }
        Self {
            common,
            levels,
            names_binaries: false,
            room: usize::MAX,
        }
    }

    pub fn heading(&self) -> Line {
        let mut text = Vec::from(" ");
        for (index, column) in self.common.iter().enumerate() {
            put!(&mut text, if index == 0 { "" } else { "  " });
            column.write_heading(&mut text, false);
        }
        let level =
            |level: &Vec<Measured>| bstr::join("+", level.iter().map(|it| it.heading.trim()));
        put!(
            &mut text,
            "  ",
            bstr::join(" / ", self.levels.iter().map(level))
        );
        Line::new(text)
    }

    pub fn line<'a>(&self, outline: &Outline<'a>, item: &Item<'a>) -> Line {
        let whole = self.spell(outline, item, false);
        match whole.width() > self.room {
            true => self.spell(outline, item, true),
            false => whole,
        }
    }

    pub fn spell<'a>(&self, outline: &Outline<'a>, item: &Item<'a>, abridges: bool) -> Line {
        let (body, row) = (outline.body, &outline.lines[item.line]);
        let mut line =
            Line::new(" ".repeat(INDENT * (row.depth + item.depth)) + sign(item.is_open));
        let (mut text, settings) = (Vec::new(), body.table.settings);
        match (&item.content, &body.graphs) {
            (Content::Row, _) => {
                let own = self.levels.get(row.depth).into_iter().flatten();
                let mut columns = self.common.iter().chain(own).enumerate().peekable();
                while let Some((index, column)) = columns.next() {
                    let sources = &body.levels[row.depth].sources;
                    // Names are cut by what they take on the screen, not by their bytes.
                    let whole = column.uncut(&body.table, &row.row);
                    text.clear();
                    body.table
                        .write_cells(&mut text, &[whole], true, &row.row, sources);
                    // The name comes after a mark such as `[k] `.
                    if let Some(mark) = text.find("] ").filter(|_| {
                        abridges && matches!(column.column.label(), Some(Label::Symbol(_)))
                    }) {
                        abridge(&mut text, mark + 2);
                    }
                    let start = line.width();
                    line.push(if index == 0 {
                        &text[2..]
                    } else {
                        text.trim_ascii_end()
                    });
                    if columns.peek().is_some() {
                        line.fit(start + column.width + if index == 0 { 0 } else { 2 });
                    }
                }
            }
            (Content::Frame(_, share) | Content::Path(_, share), Some(graphs)) => {
                put!(&mut text, " ");
                if let Some((share, whole)) = share {
                    graphs.write_value(&mut text, (share.period, share.count), *whole);
                    put!(&mut text, " ");
                }
                write_frames(&mut text, graphs, &item.content, abridges);
                line.push(text.trim_ascii_end());
                self.add_binary(&mut line, &outline.place(item));
            }
            _ if row.bare => line.push(format!(" no entry >= {:.2}%", settings.row_limit)),
            _ => line.push(format!(" no entry >= {:.2}%", settings.graph.threshold)),
        }
        line
    }

    fn add_binary(&self, line: &mut Line, place: &Place<'_>) {
        if let Some(name) = place.image_name().filter(|_| self.names_binaries) {
            line.push_tinted(Tint::Source, [b"  ", name].concat());
        }
    }
}

fn write_frames(out: &mut Vec<u8>, graphs: &Graphs<'_>, content: &Content<'_>, abridges: bool) {
    let mut add = |separator: &str, write: &dyn Fn(&mut Vec<u8>)| {
        put!(out, separator);
        let start = out.len();
        write(out);
        if abridges {
            abridge(out, start);
        }
    };
    match content {
        Content::Frame(frame, _) => add("", &|out| graphs.write_frame(out, frame)),
        Content::Path(places, _) => {
            for (index, place) in places.iter().enumerate() {
                add(if index == 0 { "" } else { ";" }, &|out| {
                    graphs.write_name(out, place)
                });
            }
        }
        _ => {}
    }
}

fn abridge(text: &mut Vec<u8>, start: usize) {
    let name = text.split_off(start);
    text.extend(perf_export::abridged(&name));
}
