//! The report's sections, one for each event or group, and the comments around them.

use std::ops::Range;

use anyhow::ensure;
use bstr::ByteSlice;
use perf_analysis::{EventTotals, Profile, Unit};
use perf_format::Metadata;

use super::gather::Findings;
use super::layout::MEMORY_ORDER;
use super::settings::Settings;
use crate::annotate::Events;
use crate::compat::Release;
use crate::context::Context;
use crate::text::{join, put, putf};

/// The leader that Intel's memory sampling needs only for technical reasons.
const HELPER_LEADER: &str = "mem-loads-aux";
const UNNAMED_GROUP: &[u8] = b"{anon_group}";

pub struct Section {
    pub events: Range<usize>,
    /// The name of the group, unless it is one that `--group` made.
    group: Option<Vec<u8>>,
    /// Whether its first event leads others, even if they are shown apart.
    leads: bool,
}

pub fn event_names(metadata: &Metadata, context: &Context) -> Vec<Vec<u8>> {
    let name = |index| perf_session::event_name(metadata, index, context.compat.dialect);
    (0..metadata.events().len()).map(name).collect()
}

pub fn sections(
    settings: &Settings<'_>,
    metadata: &Metadata,
    names: &[Vec<u8>],
) -> anyhow::Result<Vec<Section>> {
    let columns = &settings.args.columns;
    let sections = grouped(
        metadata,
        names,
        columns.group == Some(true),
        settings.groups,
    );
    ensure!(
        columns.group_sort_idx == 0
            || columns.group == Some(true)
            || sections.iter().any(|section| section.group.is_some()),
        "--group-sort-idx needs grouped events, or --group"
    );
    Ok(sections)
}

/// The sections that are not skipped for being empty. Those of a live run may yet be filled.
pub fn shown(
    settings: &Settings<'_>,
    findings: &Findings,
    names: &[Vec<u8>],
) -> anyhow::Result<Vec<Section>> {
    let mut sections = sections(settings, &findings.outcome.metadata, names)?;
    sections.retain(|section| match settings.args.input.is_live {
        true => !names[section.events.start].starts_with(b"dummy"),
        false => {
            !settings.skip_empty
                || section
                    .totals(&findings.profile)
                    .iter()
                    .any(|it| it.samples > 0)
        }
    });
    Ok(sections)
}

/// `is_forced` makes one group of all events if there is none, and `joins` keeps groups together.
pub fn grouped(
    metadata: &Metadata,
    names: &[Vec<u8>],
    is_forced: bool,
    joins: bool,
) -> Vec<Section> {
    let groups = metadata
        .features()
        .groups()
        .ok()
        .flatten()
        .unwrap_or_default();
    if groups.is_empty() && is_forced && !names.is_empty() {
        return vec![Section {
            events: 0..names.len(),
            group: None,
            leads: names.len() > 1,
        }];
    }
    let (mut sections, mut first) = (Vec::new(), 0);
    while let Some(name) = names.get(first) {
        let group = groups
            .iter()
            .find(|group| group.leader as usize == first && !name.contains_str(HELPER_LEADER));
        let size = group.map_or(1, |group| {
            (group.members as usize).clamp(1, names.len() - first)
        });
        let end = first + if joins { size } else { 1 };
        let name = group.map(|group| {
            if group.name == UNNAMED_GROUP {
                b"anon group"
            } else {
                group.name
            }
            .to_vec()
        });
        sections.push(Section {
            events: first..end,
            group: name,
            leads: size > 1,
        });
        first = end;
    }
    sections
}

impl Section {
    pub fn totals(&self, profile: &Profile) -> Vec<EventTotals> {
        self.events
            .clone()
            .map(|event| profile.event(event))
            .collect()
    }

    /// The name of its event, or those of these members and of their group.
    pub fn name(&self, names: &[Vec<u8>], members: &[usize]) -> Vec<u8> {
        let (names, mut name) = (&names[self.events.clone()], Vec::new());
        let group = self.group.as_ref().filter(|_| names.len() > 1);
        if let Some(group) = group {
            put!(&mut name, group, " { ");
        }
        join(
            &mut name,
            ", ",
            members.iter().map(|member| &names[*member]),
        );
        put!(&mut name, if group.is_some() { " }" } else { "" });
        name
    }

    pub fn samples(&self, settings: &Settings<'_>, totals: &[EventTotals]) -> u64 {
        let samples = |event: &EventTotals| match (settings.release, settings.relative) {
            // Older releases count each branch as a sample.
            (Release::V7_3, true) => event.shown_samples,
            (Release::V7_3, false) => event.samples,
            (_, true) => event.shown.count,
            (_, false) => event.all.count,
        };
        totals.iter().map(samples).sum()
    }

    /// The section as annotations need it, with these of its events.
    pub fn annotated(&self, metadata: &Metadata, names: &[Vec<u8>], events: Vec<usize>) -> Events {
        let members = Vec::from_iter(events.iter().map(|event| event - self.events.start));
        Events {
            name: self.name(names, &members),
            rate: metadata.events()[self.events.start].attr.sample_period,
            members: events,
        }
    }

    /// The browser's first line.
    #[cfg(feature = "tui")]
    pub fn title(
        &self,
        settings: &Settings<'_>,
        names: &[Vec<u8>],
        sheet: &super::sheet::Sheet<'_>,
    ) -> Vec<u8> {
        let (mut title, samples) = (
            Vec::new(),
            abbreviated(self.samples(settings, &sheet.events)),
        );
        let plural = if sheet.members.len() > 1 { "s" } else { "" };
        put!(
            &mut title,
            "Samples: ",
            samples.trim_end(),
            " of event",
            plural,
            " '"
        );
        put!(
            &mut title,
            self.name(names, &sheet.members),
            "', Event count (approx.): ",
            sheet.period()
        );
        title
    }

    /// The members that get a figure in each column.
    pub fn members(&self, settings: &Settings<'_>, totals: &[EventTotals]) -> Vec<usize> {
        let all = !settings.skip_empty || settings.release == Release::V6_1;
        (0..totals.len())
            .filter(|member| all || totals[*member].samples > 0)
            .collect()
    }

    /// `period` is what the percentages of all members are of.
    pub fn write_heading(
        &self,
        out: &mut Vec<u8>,
        settings: &Settings<'_>,
        names: &[Vec<u8>],
        totals: &[EventTotals],
        period: u64,
    ) {
        let args = settings.args;
        put!(
            out,
            "# Samples: ",
            abbreviated(self.samples(settings, totals)),
            if self.leads {
                " of events '"
            } else {
                " of event '"
            }
        );
        let name = self.name(names, &self.members(settings, totals));
        let borrows = args.chains.show_ref_call_graph && name.contains_str("call-graph=no");
        put!(out, name, "'");
        if let Some(time) = &args.filters.time {
            putf!(out, " (time slices: {time})");
        }
        put!(
            out,
            if borrows {
                ", show reference callgraph"
            } else {
                ""
            }
        );
        if settings.plan.unit != Unit::Access {
            put!(out, "\n# Event count (approx.): ", period);
        } else {
            put!(out, "\n# Total weight : ", period);
            let usual = (args.columns.fields.is_none() || settings.release < Release::V7_3)
                .then_some(MEMORY_ORDER);
            if let Some(order) = settings.layout.order.as_deref().or(usual) {
                put!(out, "\n# Sort order   : ", order);
            }
        }
        if let Some(socket) = args.choice.samples.socket() {
            put!(out, "\n# Processor Socket: ", socket);
        }
        put!(out, "\n#\n");
    }
}

/// A count in the largest unit that it exceeds, rounded down.
pub fn abbreviated(count: u64) -> String {
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1_000, 'K')];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| count > *size)
        .unwrap_or((1, ' '));
    format!("{}{unit}", count / size)
}
