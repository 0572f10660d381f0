//! The report's sections, one for each event or group, and the comments around them.

use std::ops::Range;

use anyhow::ensure;
use bstr::ByteSlice;
use perf_analysis::{EventTotals, Unit};
use perf_format::Metadata;

use super::layout::MEMORY_ORDER;
use super::settings::Settings;
use crate::compat::Release;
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

pub fn sections(
    settings: &Settings<'_>,
    metadata: &Metadata,
    names: &[Vec<u8>],
) -> anyhow::Result<Vec<Section>> {
    let groups = metadata
        .features()
        .groups()
        .ok()
        .flatten()
        .unwrap_or_default();
    let columns = &settings.args.columns;
    if groups.is_empty() && columns.group == Some(true) && !names.is_empty() {
        return Ok(vec![Section {
            events: 0..names.len(),
            group: None,
            leads: names.len() > 1,
        }]);
    }
    ensure!(
        columns.group_sort_idx == 0 || !groups.is_empty(),
        "--group-sort-idx needs grouped events, or --group"
    );
    let (mut sections, mut first) = (Vec::new(), 0);
    while let Some(name) = names.get(first) {
        let group = groups
            .iter()
            .find(|group| group.leader as usize == first && !name.contains_str(HELPER_LEADER));
        let size = group.map_or(1, |group| {
            (group.members as usize).clamp(1, names.len() - first)
        });
        let end = first + if settings.groups { size } else { 1 };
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
    Ok(sections)
}

impl Section {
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
        let samples = |event: &EventTotals| match (settings.release, settings.relative) {
            // Older releases count each branch as a sample.
            (Release::V7_3, true) => event.shown_samples,
            (Release::V7_3, false) => event.samples,
            (_, true) => event.shown.count,
            (_, false) => event.all.count,
        };
        put!(
            out,
            "# Samples: ",
            abbreviated(totals.iter().map(samples).sum()),
            if self.leads {
                " of events '"
            } else {
                " of event '"
            }
        );
        let names = &names[self.events.clone()];
        let group = self.group.as_ref().filter(|_| names.len() > 1);
        let start = out.len();
        if let Some(group) = group {
            put!(out, group, " { ");
        }
        join(
            out,
            ", ",
            self.members(settings, totals)
                .into_iter()
                .map(|member| &names[member]),
        );
        let borrows = args.chains.show_ref_call_graph && out[start..].contains_str("call-graph=no");
        put!(out, if group.is_some() { " }'" } else { "'" });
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
        if let Some(socket) = args.choice.socket_filter.filter(|socket| *socket >= 0) {
            put!(out, "\n# Processor Socket: ", socket);
        }
        put!(out, "\n#\n");
    }
}

/// A count in the largest unit that it exceeds, rounded down.
fn abbreviated(count: u64) -> String {
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1_000, 'K')];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| count > *size)
        .unwrap_or((1, ' '));
    format!("{}{unit}", count / size)
}
