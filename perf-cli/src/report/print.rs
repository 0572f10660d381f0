//! The whole text of a report.

use std::io::Write;

use perf_analysis::{Role, Unit};

use super::columns::{Column, Label};
use super::gather::Findings;
use super::labels::Labels;
use super::sections::{self, Section};
use super::settings::Settings;
use super::sheet::Sheet;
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
        let names = sections::event_names(metadata, self.context);
        let sections = sections::shown(settings, findings, &names)?;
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
        let settings = self.settings;
        let sheet = Sheet::new(settings, &self.findings.profile, section, self.hidden);
        self.context.timings.lap("summing and sorting rows");
        if !settings.args.quiet {
            let mut text = Vec::new();
            section.write_heading(&mut text, settings, names, &sheet.events, sheet.period());
            output.write_all(&text)?;
        }
        sheet.body(labels).write(output, self.hidden, usize::MAX)?;
        self.context.timings.lap("making call graphs and printing");
        Ok(output.write_all(b"\n\n")?)
    }
}
