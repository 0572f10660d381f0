//! The whole text of a report.

use std::io::Write;

use perf_analysis::{EventTotals, Role, Unit};

use super::columns::{Column, Label};
use super::gather::Findings;
use super::graph::Graphs;
use super::labels::Labels;
use super::rows::{self, Body};
use super::sections::{self, Section};
use super::settings::Settings;
use super::table::Table;
use super::{branch_notes, counts};
use crate::context::Context;
use crate::filter::Filters;
use crate::terminal::Output;
use crate::text::put;

/// perf ends with a tip, and scripts that read its reports skip these three lines.
const TIP: &str =
    "#\n# (Tip: `ferf report --help` lists the ways to sort, filter and fold this table.)\n#\n";

/// Says which columns a filter leaves only one value, and returns those that are therefore hidden.
pub fn write_fixed_columns(
    out: &mut Vec<u8>,
    settings: &Settings<'_>,
    filters: &Filters,
) -> Vec<Column> {
    let mut hidden = Vec::new();
    for label in settings
        .layout
        .shown
        .iter()
        .filter_map(|column| column.label())
    {
        let (name, list) = match label {
            Label::Comm | Label::CommWithoutDigits => ("comm", &filters.comms),
            Label::Image(Role::Code) => ("dso", &filters.dsos),
            Label::Symbol(Role::Code) => ("symbol", &filters.symbols),
            _ => continue,
        };
        if let Some(only) = list.as_ref().and_then(|list| list.only()) {
            put!(out, "# ", name, ": ", only, "\n");
            hidden.push(Column::Label(label));
        }
    }
    if settings.args.columns.hierarchy || hidden.len() == settings.layout.labels().count() {
        hidden.clear();
    }
    hidden
}

pub struct Printer<'a> {
    pub context: &'a Context,
    pub settings: &'a Settings<'a>,
    pub findings: &'a Findings,
    pub hidden: &'a [Column],
}

impl Printer<'_> {
    pub fn write(&self, output: &mut Output) -> anyhow::Result<()> {
        let Self {
            settings, findings, ..
        } = *self;
        let (args, metadata) = (settings.args, &findings.outcome.metadata);
        let name = |index| perf_session::event_name(metadata, index, self.context.compat.dialect);
        let names: Vec<Vec<u8>> = (0..metadata.events().len()).map(name).collect();
        let sections = sections::sections(settings, metadata, &names)?;
        if !args.quiet {
            writeln!(
                output,
                "#\n# Total Lost Samples: {}\n#",
                findings.outcome.lost_samples
            )?;
        }
        let labels = Labels::new(settings, findings);
        for section in &sections {
            self.write_section(output, section, &names, &labels)?;
        }
        let mut text = Vec::from(if args.quiet { "" } else { TIP });
        if args.views.threads {
            counts::write(
                &mut text,
                &findings.readings,
                &names,
                args.views.pretty.as_deref() == Some("raw"),
            );
        }
        if settings.plan.unit == Unit::Branch {
            branch_notes::write_statistics(&mut text, findings.profile.branches());
        }
        Ok(output.write_all(&text)?)
    }

    fn write_section(
        &self,
        output: &mut Output,
        section: &Section,
        names: &[Vec<u8>],
        labels: &Labels<'_>,
    ) -> anyhow::Result<()> {
        let (settings, profile) = (self.settings, &self.findings.profile);
        let events: Vec<EventTotals> = section
            .events
            .clone()
            .map(|event| profile.event(event))
            .collect();
        if settings.skip_empty && events.iter().all(|event| event.samples == 0) {
            return Ok(());
        }
        let layout = &settings.layout.of_event(section.events.start);
        let levels = rows::levels(settings, layout, profile, section, self.hidden);
        self.context.timings.lap("summing and sorting rows");
        let whole = |member: usize| {
            if settings.relative {
                levels[0].histogram.total(member)
            } else {
                events[member].all
            }
        };
        let members: Vec<_> = section
            .members(settings, &events)
            .into_iter()
            .map(|member| (member, whole(member)))
            .collect();
        if !settings.args.quiet {
            let (mut text, period) = (
                Vec::new(),
                members
                    .iter()
                    .map(|(_, whole)| whole.period)
                    .fold(0, u64::saturating_add),
            );
            section.write_heading(&mut text, settings, names, &events, period);
            output.write_all(&text)?;
        }
        let (total, hierarchy) = (whole(0).period, settings.args.columns.hierarchy);
        let graphs = settings.graph.shape.map(|shape| Graphs {
            settings,
            shape,
            // perf's lists give call graphs absolute percentages, whatever their rows have.
            total: if hierarchy {
                total
            } else {
                events[0].all.period
            },
            least: (total as f64 * (settings.graph.threshold / 100.0)) as u64,
        });
        let body = Body {
            table: Table {
                settings,
                layout,
                labels,
                members,
            },
            levels: &levels,
            graphs,
            total,
        };
        if hierarchy {
            body.write_hierarchy(output)?
        } else {
            body.write_list(output, self.hidden)?
        }
        self.context.timings.lap("making call graphs and printing");
        Ok(output.write_all(b"\n\n")?)
    }
}
