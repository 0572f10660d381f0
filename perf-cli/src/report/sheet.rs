//! One section's samples, summed as the settings say, for any way of showing them.

use perf_analysis::{EventTotals, Profile, Totals};

use super::columns::Column;
use super::graph::Graphs;
use super::labels::Labels;
use super::layout::Layout;
use super::levels::{Level, levels};
use super::rows::Body;
use super::sections::Section;
use super::settings::Settings;
use super::table::Table;

pub struct Sheet<'a> {
    settings: &'a Settings<'a>,
    layout: Layout,
    levels: Vec<Level<'a>>,
    pub events: Vec<EventTotals>,
    /// The members that are shown.
    pub members: Vec<usize>,
}

impl<'a> Sheet<'a> {
    /// `hidden` columns do not sort.
    pub fn new(
        settings: &'a Settings<'a>,
        profile: &'a Profile,
        section: &Section,
        hidden: &[Column],
    ) -> Self {
        let (layout, events) = (
            settings.layout.of_event(section.events.start),
            section.totals(profile),
        );
        Self {
            settings,
            levels: levels(settings, &layout, profile, section, hidden),
            layout,
            members: section.members(settings, &events),
            events,
        }
    }

    /// What a member's percentages are of.
    fn whole(&self, member: usize) -> Totals {
        match self.settings.relative {
            true => self.levels[0].histogram.total(member),
            false => self.events[member].all,
        }
    }

    /// The sum of that over the members.
    pub fn period(&self) -> u64 {
        let periods = self.members.iter().map(|member| self.whole(*member).period);
        periods.fold(0, u64::saturating_add)
    }

    pub fn body(&'a self, labels: &'a Labels<'a>) -> Body<'a> {
        let (settings, total) = (self.settings, self.whole(0).period);
        let graphs = settings.graph.shape.map(|shape| Graphs {
            settings,
            shape,
            // perf's lists give call graphs absolute percentages, whatever their rows have.
            total: match settings.args.columns.hierarchy {
                true => total,
                false => self.events[0].all.period,
            },
            least: (total as f64 * (settings.graph.threshold / 100.0)) as u64,
        });
        Body {
            table: Table {
                settings,
                layout: &self.layout,
                labels,
                members: (self.members.iter().map(|it| (*it, self.whole(*it)))).collect(),
            },
            levels: &self.levels,
            graphs,
            total,
        }
    }
}
