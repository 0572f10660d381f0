//! Summing a section's samples into its histograms.

use perf_analysis::{Criterion, Grouping, Histogram, Key, Profile};

use super::breakdown::Sources;
use super::columns::{Column, Label};
use super::layout::Layout;
use super::sections::Section;
use super::settings::Settings;

/// One level of a hierarchy, or the only one.
pub struct Level<'a> {
    pub histogram: Histogram<'a>,
    pub keys: Vec<Key>,
    pub sources: Sources,
}

/// Sums a section's samples by the keys down to each level. `hidden` columns do not sort.
pub fn levels<'a>(
    settings: &Settings<'_>,
    layout: &Layout,
    profile: &'a Profile,
    section: &Section,
    hidden: &[Column],
) -> Vec<Level<'a>> {
    let all = &layout.levels;
    let first = if settings.args.columns.hierarchy {
        all.len().min(1)
    } else {
        all.len()
    };
    let level = |depth: usize| {
        let labels = all[..depth].concat();
        let mut grouping = Grouping::new(0, settings.keys(labels.iter().copied()));
        grouping.events = section.events.clone();
        grouping.children = settings.children;
        grouping.trees = settings.graph.shape.is_some() && depth == all.len();
        grouping.functions = settings.functions.clone();
        grouping.zoom = settings.zoom.clone();
        let sorts = |column: &&Column| {
            !hidden.contains(column) && column.label().is_none_or(|label| labels.contains(&label))
        };
        let columns = layout.sorted.iter().filter(sorts);
        let criteria: Vec<_> = columns
            .flat_map(|column| criteria(settings, *column, &grouping))
            .collect();
        let sources = settings
            .breakdowns()
            .next()
            .map(|_| Sources::new(profile, grouping.clone()));
        Level {
            keys: grouping.keys.clone(),
            sources: sources.unwrap_or_default(),
            histogram: Histogram::new(profile, grouping, &criteria),
        }
    };
    (first..=all.len()).map(level).collect()
}

fn criteria(settings: &Settings<'_>, column: Column, grouping: &Grouping) -> Vec<Criterion> {
    let members = grouping.events.len();
    match column {
        Column::Label(Label::Ipc | Label::BranchIpc) => Vec::new(),
        Column::Label(label) => settings
            .keys([label])
            .into_iter()
            .map(Criterion::Key)
            .collect(),
        Column::Figure(figure) if figure.is_cumulative() => {
            let both = [Criterion::Measure(0, figure.measure()), Criterion::Callers];
            both.into_iter()
                .take(if settings.children {
                    1 + usize::from(grouping.trees)
                } else {
                    0
                })
                .collect()
        }
        Column::Figure(figure) => {
            let first = Some(settings.sort_member)
                .filter(|index| *index < members)
                .unwrap_or(0);
            let order = [first]
                .into_iter()
                .chain((1..members).filter(|member| *member != first));
            order
                .map(|member| Criterion::Measure(member, figure.measure()))
                .collect()
        }
    }
}
