//! The first view as plain SVG shapes.

use std::io::{self, Write};

use perf_analysis::{Change, Totals};

use super::graph::Entry;
use super::label::{self, Colour, Kind, Label, Xml, printable};
use super::{Graph, View};

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 12.0;
const ROW: f64 = 17.0;
/// The room for the headings, and for the legend.
const TOP: f64 = 56.0;
const BOTTOM: f64 = 34.0;
const NARROWEST: f64 = 0.1;
const PADDING: f64 = 3.0;
/// The width of a letter in any common monospaced font of 11 pixels.
const LETTER: f64 = 6.65;
const TITLE_LETTERS: usize = 125;
const ABOUT_LETTERS: usize = 170;

/// One box.
struct Shape {
    /// The root has none.
    label: Option<u32>,
    depth: usize,
    x: f64,
    /// The sums of the profile, and of the baseline.
    sums: [Totals; 2],
    is_waiting: bool,
}

impl Shape {
    fn new(label: Option<u32>, depth: usize, x: f64, entries: &[&Entry]) -> Self {
        let mut sums = [Totals::default(); 2];
        for entry in entries {
            let sum = &mut sums[usize::from(entry.in_baseline)];
            sum.count += entry.samples;
            sum.period = sum.period.saturating_add(entry.weight);
        }
        let is_waiting = entries.iter().all(|entry| entry.off_cpu);
        Self {
            label,
            depth,
            x,
            sums,
            is_waiting,
        }
    }
}

pub(super) struct Picture<'a> {
    graph: &'a Graph,
    view: &'a View,
    /// The root is first.
    shapes: Vec<Shape>,
    rows: usize,
    /// Pixels for each unit of weight.
    scale: f64,
}

impl<'a> Picture<'a> {
    /// Splits the entries from the root outwards, as far as their boxes are wide enough to see.
    pub fn new(graph: &'a Graph, view: &'a View) -> Self {
        let mut entries: Vec<&Entry> = graph.entries.iter().collect();
        let root = Shape::new(None, 0, MARGIN, &entries);
        let scale = (WIDTH - 2.0 * MARGIN) / root.sums[0].period.max(1) as f64;
        let mut picture = Self {
            graph,
            view,
            shapes: Vec::new(),
            rows: 0,
            scale,
        };
        let mut pending = vec![(root, &mut entries[..])];
        while let Some((shape, entries)) = pending.pop() {
            let step = |entry: &&Entry| picture.step(entry, shape.depth);
            entries.sort_by_key(step);
            let mut x = shape.x;
            for alike in entries.chunk_by_mut(|a, b| step(a) == step(b)) {
                let child = Shape::new(step(&alike[0]), shape.depth + 1, x, alike);
                if child.label.is_some() {
                    x += picture.width(&child);
                    pending.extend((picture.width(&child) >= NARROWEST).then_some((child, alike)));
                }
            }
            picture.rows = picture.rows.max(shape.depth + 1);
            picture.shapes.push(shape);
        }
        picture
    }

    /// The label that an entry has so many boxes from the root.
    #[inline]
    fn step(&self, entry: &Entry, depth: usize) -> Option<u32> {
        let path = self.graph.path(entry);
        match (self.view.per_thread, self.view.inverted, depth) {
            (true, _, 0) => Some(entry.thread),
            (false, false, 0) => Some(entry.name),
            (_, false, _) => path.get(depth - 1).copied(),
            (true, true, _) => path.iter().nth_back(depth - 1).copied(),
            (false, true, _) if depth == path.len() => Some(entry.name),
            (false, true, _) => path.iter().nth_back(depth).copied(),
        }
    }

    fn width(&self, shape: &Shape) -> f64 {
        shape.sums[0].period as f64 * self.scale
    }

    pub fn size(&self) -> (f64, f64) {
        (WIDTH, TOP + self.rows as f64 * ROW + BOTTOM)
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let about = format!(
            "{} · {} samples",
            printable(&self.view.about),
            self.graph.samples()
        );
        let title = printable(&self.view.title);
        writeln!(
            out,
            r##"<title>{}</title>
<g id="still" font-family="ui-monospace, 'DejaVu Sans Mono', monospace" font-size="11" fill="#1b1b1b">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{MARGIN}" y="24" font-size="15" font-weight="bold">{}</text>
<text x="{MARGIN}" y="42" fill="#6a7078">{}</text>"##,
            Xml(&title),
            Xml(&fit(&title, TITLE_LETTERS)),
            Xml(&fit(&about, ABOUT_LETTERS)),
        )?;
        for shape in &self.shapes {
            self.write_shape(out, shape)?;
        }
        self.write_legend(out)?;
        writeln!(out, "</g>")
    }

    fn write_shape(&self, out: &mut impl Write, shape: &Shape) -> io::Result<()> {
        let root = Label::new(b"all", Kind::Thread);
        let label = shape
            .label
            .map_or(&root, |it| &self.graph.labels[it as usize]);
        let row = if self.view.inverted {
            shape.depth
        } else {
            self.rows - 1 - shape.depth
        };
        let (x, y, width) = (shape.x, TOP + row as f64 * ROW, self.width(shape));
        let share = 100.0 * width / (WIDTH - 2.0 * MARGIN);
        write!(out, "<g><title>{}", Xml(&label.name))?;
        if matches!(label.kind, Kind::Inlined | Kind::Kernel | Kind::Jit) {
            write!(out, " [{}]", label.kind.traits().1)?;
        }
        write!(out, " ({} samples, {share:.2}%", shape.sums[0].count)?;
        let fill = match self.change(shape) {
            Some(change) => {
                write_change(out, &change)?;
                change_colour(&change)
            }
            None if shape.is_waiting && label.kind < Kind::OffCpu => label::WAITING,
            None => label.colour(),
        };
        let (drawn, height) = (if width > 3.0 { width - 1.0 } else { width }, ROW - 1.0);
        write!(
            out,
            r#")</title><rect x="{x:.2}" y="{y}" width="{drawn:.2}" height="{height}" rx="2" fill="{fill}"/>"#
        )?;
        if let room @ 3.. = ((width - 2.0 * PADDING) / LETTER) as usize {
            let (x, y, text) = (
                x + PADDING,
                y + 12.0,
                match label.name.len() > room {
                    true => fit(&label.abridged(), room),
                    false => label.name.clone(),
                },
            );
            write!(out, r#"<text x="{x:.2}" y="{y}">{}</text>"#, Xml(&text))?;
        }
        writeln!(out, "</g>")
    }

    fn change(&self, shape: &Shape) -> Option<Change> {
        let whole = self.shapes[0].sums;
        let sides = |[new, mut old]: [Totals; 2]| {
            if self.view.normalized {
                let scale = whole[0].period as f64 / whole[1].period.max(1) as f64;
                old.period = (old.period as f64 * scale).round() as u64;
            }
            [old, new]
        };
        self.graph
            .has_baseline
            .then(|| Change::new(sides(shape.sums), sides(whole)))
    }

    fn write_legend(&self, out: &mut impl Write) -> io::Result<()> {
        let is_used = |kind: &Kind| self.graph.labels.iter().any(|label| label.kind == *kind);
        let kinds = Kind::ALL.into_iter().filter(is_used);
        let keys: Vec<_> = match self.graph.has_baseline {
            true => vec![
                ("more than in the baseline", label::MORE),
                ("less", label::LESS),
                ("within sampling noise", label::SAME),
            ],
            false => kinds
                .map(|kind| (kind.traits().1, kind.colour(128)))
                .collect(),
        };
        let (mut x, y) = (MARGIN, self.size().1 - 22.0);
        for (text, fill) in keys {
            writeln!(
                out,
                r#"<rect x="{x:.0}" y="{y}" width="10" height="10" rx="2" fill="{fill}"/><text x="{:.0}" y="{}">{text}</text>"#,
                x + 15.0,
                y + 9.0
            )?;
            x += 32.0 + text.len() as f64 * LETTER;
        }
        Ok(())
    }
}

fn write_change(out: &mut impl Write, change: &Change) -> io::Result<()> {
    match change.before {
        0 => write!(out, "; new")?,
        before => write!(
            out,
            "; {:+.1}%",
            100.0 * change.growth() as f64 / before as f64
        )?,
    }
    write!(
        out,
        "{}",
        if change.is_noise() {
            ", within noise"
        } else {
            ""
        }
    )
}

/// Stronger as more of the box has come or gone.
fn change_colour(change: &Change) -> Colour {
    let strength = change.growth().abs() as f64 / change.before.max(change.after) as f64;
    let pale = (215.0 - 110.0 * strength).round() as u8;
    match change.growth() {
        _ if change.is_noise() => label::SAME,
        1.. => Colour([255, pale, pale]),
        _ => Colour([pale, pale + 25, 255]),
    }
}

fn fit(text: &str, room: usize) -> String {
    match text.chars().nth(room) {
        Some(_) => text.chars().take(room - 1).chain(['…']).collect(),
        None => text.into(),
    }
}
