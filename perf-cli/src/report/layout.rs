//! From `--sort` and `--fields` to the columns that are shown and those that decide the order.

use anyhow::{Context, bail, ensure};
use perf_analysis::{Field, Unit};

use super::args::ColumnArgs;
use super::columns::{self, Column, Entry, Figure, Label};
use super::columns::{BRANCH, BREAKDOWNS, COMMON, FIGURES, MEMORY};
use super::payload::{Events, FieldColumn};
use crate::compat::Release;
use crate::tracepoints;

pub const MEMORY_ORDER: &str = "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,local_ins_lat,local_p_stage_cyc";
const BRANCH_ORDER: &str = "comm,dso_from,symbol_from,symbol_to,cycles";
const SAMPLE_ORDER: &str = "comm,dso,symbol";
const HISTORY_ORDER: &str =
    "srcline,symbol,dso,callchain_branch_predicted,callchain_branch_abort,callchain_branch_cycles";
const OLD_HISTORY_ORDER: &str = "srcline,symbol,dso";

/// The processors that give the second and third weights names of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    X86,
    PowerPc,
    Other,
}

/// What a layout depends on besides the options.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub release: Release,
    pub unit: Unit,
    pub processor: Processor,
    /// Whether callers were asked for, even if the recording turns out to have none.
    pub children: bool,
    pub has_switches: bool,
    pub events: &'a Events<'a>,
    /// Whether the rows go by the payloads of tracepoints unless told otherwise.
    pub by_payload: bool,
    pub has_parent: bool,
    pub branch_history: bool,
    /// `report.sort_order`.
    pub configured_order: Option<&'a str>,
    /// The file and line that it is from.
    pub order_place: Option<&'a str>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The columns, from left to right.
    pub shown: Vec<Column>,
    /// The same, in the order that they sort by.
    pub sorted: Vec<Column>,
    /// The labels of each level of a hierarchy.
    pub levels: Vec<Vec<Label>>,
    /// Whether `--fields` gave every column, so that none is added, renamed or taken away.
    pub exact: bool,
    /// `--sort` as perf echoes it.
    pub order: Option<String>,
    /// The columns that belong to one tracepoint each.
    pub fields: Vec<FieldColumn>,
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) -> bool {
    let new = !list.contains(&item);
    if new {
        list.push(item);
    }
    new
}

impl Layout {
    pub fn new(args: &ColumnArgs, around: Circumstances<'_>) -> anyhow::Result<Self> {
        let exact = args
            .fields
            .as_ref()
            .is_some_and(|fields| !fields.starts_with('+'));
        let mut layout = Self {
            exact,
            order: given_order(args, around)?,
            ..Self::default()
        };
        let default = (!exact).then(|| default_order(around));
        if let Some(order) = layout.order.clone().as_deref().or(default) {
            if !exact {
                layout.sorted.extend(
                    leading_figures(order, args, around)
                        .into_iter()
                        .map(Column::Figure),
                );
            }
            let source = match around.order_place.filter(|_| layout.order.is_none()) {
                Some(place) => format!("{place}: report.sort_order"),
                None => "--sort".into(),
            };
            layout.read_order(order, around).context(source)?;
        }
        if around.has_parent {
            layout.sort_by(Column::Label(Label::Parent), true);
        }
        if !exact {
            layout.show_figures(args, around);
        }
        if let Some(fields) = &args.fields {
            layout
                .read_fields(fields.strip_prefix('+').unwrap_or(fields), around)
                .context("--fields")?;
        }
        for column in layout.sorted.clone() {
            add(&mut layout.shown, column);
        }
        for column in layout.shown.clone() {
            layout.sort_by(column, true);
        }
        Ok(layout)
    }

    /// Returns whether a label was added.
    fn sort_by(&mut self, column: Column, new_level: bool) -> bool {
        let Some(label) = add(&mut self.sorted, column)
            .then_some(column)
            .and_then(Column::label)
        else {
            return false;
        };
        match self.levels.last_mut() {
            Some(level) if !new_level => level.push(label),
            _ => self.levels.push(vec![label]),
        }
        true
    }

    /// Keys between braces share a level.
    fn read_order(&mut self, order: &str, around: Circumstances<'_>) -> anyhow::Result<()> {
        let tables = match around.release {
            Release::V7_3 => [COMMON, BRANCH, MEMORY, FIGURES, BREAKDOWNS],
            _ => [COMMON, FIGURES, BRANCH, MEMORY, BREAKDOWNS],
        };
        let has_stages = match around.processor {
            Processor::X86 => around.release > Release::V6_1,
            processor => processor == Processor::PowerPc,
        };
        for (index, part) in order.split(['{', '}']).enumerate() {
            let (braced, mut begun) = (index % 2 == 1, false);
            for word in words(part).filter(|word| has_stages || !word.ends_with("p_stage_cyc")) {
                for column in self.find(word, tables, around)? {
                    begun |= self.sort_by(column, !(braced && begun));
                }
            }
        }
        Ok(())
    }

    fn read_fields(&mut self, fields: &str, around: Circumstances<'_>) -> anyhow::Result<()> {
        ensure!(words(fields).next().is_some(), "the list is empty");
        let tables = match (around.release, around.unit) {
            (Release::V6_1, _) => [COMMON, FIGURES, BRANCH, MEMORY, BREAKDOWNS],
            (Release::V7_3, Unit::Access) => [FIGURES, BREAKDOWNS, COMMON, BRANCH, MEMORY],
            _ => [FIGURES, COMMON, BRANCH, MEMORY, BREAKDOWNS],
        };
        for word in words(fields) {
            for column in self.find(word, tables, around)? {
                add(&mut self.shown, column);
            }
        }
        Ok(())
    }

    /// perf's own keys come before the fields of tracepoints.
    fn find(
        &mut self,
        word: &str,
        tables: [&[Entry]; 5],
        around: Circumstances<'_>,
    ) -> anyhow::Result<Vec<Column>> {
        if let Some(column) = find(word, tables, around)? {
            return Ok(vec![column]);
        }
        match around.events.columns(word, &mut self.fields)? {
            Some(labels) => Ok(labels.into_iter().map(Column::Label).collect()),
            None => bail!("unknown key `{word}`: the keys are listed in docs/report.md"),
        }
    }

    /// The layout for the section that this event leads, without the fields of other events.
    pub fn of_event(&self, event: usize) -> Self {
        let is_own = |label: &Label| match label {
            Label::TraceField { column, .. } => self.fields[usize::from(*column)].event == event,
            _ => true,
        };
        let mut layout = self.clone();
        for columns in [&mut layout.shown, &mut layout.sorted] {
            columns.retain(|column| column.label().as_ref().is_none_or(is_own));
        }
        layout
            .levels
            .iter_mut()
            .for_each(|level| level.retain(is_own));
        layout.levels.retain(|level| !level.is_empty());
        layout
    }

    fn show_figures(&mut self, args: &ColumnArgs, around: Circumstances<'_>) {
        let mut pairs = [
            [columns::CHILDREN, columns::CHILDREN_LATENCY],
            [columns::OVERHEAD, columns::LATENCY],
        ];
        if args.latency {
            pairs.iter_mut().for_each(|pair| pair.reverse());
        }
        let usual = pairs
            .into_iter()
            .skip(usize::from(!around.children))
            .flatten();
        let always = |figure| {
            around.release < Release::V7_3
                && [columns::CHILDREN, columns::OVERHEAD].contains(&figure)
        };
        let usual = usual.map(|figure| {
            (
                figure,
                always(figure) || self.sorted.contains(&Column::Figure(figure)),
            )
        });
        let asked = [
            (columns::KERNEL_SHARE, args.show_cpu_utilization),
            (columns::USER_SHARE, args.show_cpu_utilization),
            (columns::SAMPLES, args.show_nr_samples),
            (columns::PERIOD, args.show_total_period),
        ];
        self.shown.extend(
            usual
                .chain(asked)
                .filter(|(_, wanted)| *wanted)
                .map(|(figure, _)| Column::Figure(figure)),
        );
    }

    /// Stops showing figures that the recording gives no meaning.
    pub fn withdraw(&mut self, figures: [Figure; 2]) {
        if !self.exact {
            self.shown
                .retain(|column| !figures.map(Column::Figure).contains(column));
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = Label> {
        self.levels.iter().flatten().copied()
    }
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

fn find(
    word: &str,
    tables: [&[Entry]; 5],
    around: Circumstances<'_>,
) -> anyhow::Result<Option<Column>> {
    let start = word.to_ascii_lowercase();
    let Some(&(name, _, column)) = tables
        .into_iter()
        .flatten()
        .find(|entry| entry.0.starts_with(&start))
    else {
        return Ok(None);
    };
    if column == Column::Label(Label::Trace) {
        tracepoints::ensure_built().context("the key `trace`")?;
    }
    ensure!(
        column != Column::Label(Label::Unsupported),
        "the key `{name}` is not supported yet"
    );
    match column.unit().filter(|needed| *needed != around.unit) {
        Some(Unit::Branch) => bail!("the key `{name}` needs --branch-stack"),
        Some(_) => bail!("the key `{name}` needs --mem-mode"),
        None => Ok(Some(column)),
    }
}

fn default_order(around: Circumstances<'_>) -> &str {
    match around.unit {
        _ if around.by_payload && around.events.is_raw => "trace_fields",
        _ if around.by_payload => "trace",
        Unit::Branch => BRANCH_ORDER,
        Unit::Access => MEMORY_ORDER,
        _ => around.configured_order.unwrap_or(SAMPLE_ORDER),
    }
}

fn given_order(args: &ColumnArgs, around: Circumstances<'_>) -> anyhow::Result<Option<String>> {
    let history = if around.release < Release::V7_3 {
        OLD_HISTORY_ORDER
    } else {
        HISTORY_ORDER
    };
    let Some(order) = args
        .sort
        .as_deref()
        .or(around.branch_history.then_some(history))
    else {
        return Ok(None);
    };
    ensure!(order != "+", "--sort: the list is empty");
    ensure!(
        !order.contains("ipc"),
        "--sort: the IPC column comes with `symbol`, and is no key"
    );
    // perf adds this column only if `symbol` is spelled out.
    let ipc = match around.unit {
        _ if !order.contains("symbol") => "",
        Unit::Branch => ",ipc_lbr",
        _ => ",ipc_null",
    };
    Ok(Some(match order.strip_prefix('+') {
        Some(more) => format!("{},{more}{ipc}", default_order(around)),
        None => format!("{order}{ipc}"),
    }))
}

/// The figures that sort before the given keys, unless those mention them.
fn leading_figures(order: &str, args: &ColumnArgs, around: Circumstances<'_>) -> Vec<Figure> {
    let modern = around.release == Release::V7_3;
    if modern && !args.latency && (order.contains("overhead") || order.contains("latency")) {
        return Vec::new();
    }
    let latency = args.latency || modern && around.has_switches;
    let mut pairs = [
        [
            ("overhead_children", columns::CHILDREN, around.children),
            (
                "latency_children",
                columns::CHILDREN_LATENCY,
                around.children && latency,
            ),
        ],
        [
            ("overhead", columns::OVERHEAD, true),
            ("latency", columns::LATENCY, latency),
        ],
    ];
    if args.latency {
        pairs.iter_mut().for_each(|pair| pair.reverse());
    }
    let wanted = pairs
        .into_iter()
        .flatten()
        .filter(|(name, _, wanted)| *wanted && !order.contains(name));
    wanted.map(|(_, figure, _)| figure).collect()
}

impl Processor {
    pub fn heading(self, label: Label) -> &'static str {
        match (self, label) {
            (Self::X86, Label::Weight(Field::ThirdWeight)) => "Local Retire Latency",
            (Self::X86, Label::WeightSum(Field::ThirdWeight)) => "Retire Latency",
            (Self::PowerPc, Label::Weight(Field::SecondWeight)) => "Finish Cyc",
            (Self::PowerPc, Label::WeightSum(Field::SecondWeight)) => "Global Finish_cyc",
            (Self::PowerPc, Label::Weight(Field::ThirdWeight)) => "Dispatch Cyc",
            (Self::PowerPc, Label::WeightSum(Field::ThirdWeight)) => "Global Dispatch_cyc",
            _ => Column::Label(label).heading(),
        }
    }
}
