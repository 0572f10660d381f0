//! Finding, for each event, the figures that it has and the events that they need.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use perf_format::{AttrFlags, EventType};
use perf_record::event::Generic;

use super::{BACK, CLOCK, ELAPSED, FRONT, Figure, Metric, OLDER, Style};
use crate::stat::tally::Event;

/// What an event counts, if that is the same on every machine. The two clocks are one.
type Role = (EventType, u64);

fn role_named(name: &str) -> Option<Role> {
    Generic::named(name).map(|it| role(it.kind, it.config))
}

fn role(kind: EventType, config: u64) -> Role {
    match (kind, config) {
        (EventType::SOFTWARE, 0) => (kind, 1),
        // The upper half names the PMU of a hybrid processor.
        _ => (kind, config & u64::from(u32::MAX)),
    }
}

impl Event {
    fn role(&self) -> Option<Role> {
        use EventType as T;
        match self.attr.kind {
            T::HARDWARE | T::SOFTWARE | T::HW_CACHE => Some(role(self.attr.kind, self.attr.config)),
            T::TRACEPOINT => None,
            // sysfs has encodings of its own for `instructions` and others.
            _ => self
                .name
                .to_str()
                .ok()?
                .split([':', '/', ','])
                .take(2)
                .find_map(role_named),
        }
    }

    pub fn counts(&self, name: &str) -> bool {
        self.role()
            .is_some_and(|role| Some(role) == role_named(name))
    }

    /// What two events must share for their ratio to mean anything. A clock goes with any.
    fn setting(&self, role: Role) -> Setting {
        use AttrFlags as F;
        let excluded =
            F::EXCLUDE_USER | F::EXCLUDE_KERNEL | F::EXCLUDE_HV | F::EXCLUDE_HOST | F::EXCLUDE_IDLE;
        match Some(role) == role_named(CLOCK) {
            true => (role, self.cgroup.clone(), None, 0),
            false => (
                role,
                self.cgroup.clone(),
                self.pmu.clone(),
                (self.attr.flags & excluded).bits(),
            ),
        }
    }
}

type Setting = (Role, Option<String>, Option<String>, u64);

/// The first event with each role and setting.
struct Partners(BTreeMap<Setting, usize>);

impl Partners {
    fn among(events: &[Event]) -> Self {
        let keyed = |(index, event): (usize, &Event)| Some((event.setting(event.role()?), index));
        Self(events.iter().enumerate().rev().filter_map(keyed).collect())
    }

    fn find(&self, event: &Event, name: &str) -> Option<usize> {
        self.0.get(&event.setting(role_named(name)?)).copied()
    }

    fn bottom(&self, event: &Event, name: &str) -> Option<Option<usize>> {
        if name == ELAPSED {
            Some(None)
        } else {
            self.find(event, name).map(Some)
        }
    }
}

/// Puts each metric beside those of the events that are `chosen` for it.
pub fn attach(events: &mut [Event], metrics: &[&Metric], chosen: impl Fn(usize) -> bool) {
    let partners = Partners::among(events);
    for (index, event) in events.iter_mut().enumerate().filter(|it| chosen(it.0)) {
        let figure = |metric: &&Metric| {
            let top = if metric.top == metric.line {
                index
            } else {
                partners.find(event, metric.top)?
            };
            // Stalls for each instruction are those of whichever end has more.
            let other = partners
                .find(event, FRONT)
                .filter(|_| metric.bottom == "instructions");
            Some(Figure {
                tops: [top].into_iter().chain(other).collect(),
                bottom: partners.bottom(event, metric.bottom)?,
                factor: metric.factor,
                style: Style::Places(if metric.unit.is_empty() { 2 } else { 1 }),
                unit: format!("{}  {}", metric.unit, metric.name)
                    .trim_start()
                    .into(),
                good: metric.good,
                is_named: true,
            })
        };
        event.figures = metrics
            .iter()
            .filter(|it| event.counts(it.line))
            .filter_map(figure)
            .collect();
    }
}

/// Gives each event that has no figure those of perf 6.
pub fn attach_older(events: &mut [Event]) {
    let partners = Partners::among(events);
    for (index, event) in events
        .iter_mut()
        .enumerate()
        .filter(|it| it.1.figures.is_empty())
    {
        let figure = |tops, bottom, style, unit: &str| {
            Some(Figure {
                tops,
                bottom: partners.bottom(event, bottom)?,
                factor: match style {
                    Style::Percent => 100.0,
                    Style::Rate => 1e9,
                    _ => 1.0,
                },
                style,
                unit: unit.into(),
                good: None,
                is_named: false,
            })
        };
        let own = OLDER.iter().find(|it| event.counts(it.0));
        let &(_, bottom, style, unit) = own.unwrap_or(&("", CLOCK, Style::Rate, "/sec"));
        let stalls = [FRONT, BACK]
            .iter()
            .filter_map(|name| partners.find(event, name));
        let stalls = (event.counts("instructions")).then(|| {
            figure(
                stalls.collect(),
                "instructions",
                Style::Ratio,
                "stalled cycles per insn",
            )
        });
        event.figures = figure(vec![index], bottom, style, unit)
            .into_iter()
            .chain(stalls.flatten())
            .collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stat::metrics::METRICS;
    use crate::stat::tally::{Adding, Count, Readings, Spot, Tally};
    use crate::stat::topology::{Part, Topology};

    #[test]
    fn figures_pair_events_of_one_kind_of_core() {
        let counts = [
            ("task-clock", None, 2_000_000),
            ("cpu-cycles", Some("cpu_atom"), 1_000_000),
            ("cpu-cycles", Some("cpu_core"), 5_000_000),
            ("instructions", Some("cpu_atom"), 700_000),
            ("instructions", Some("cpu_core"), 12_000_000),
            ("branches", Some("cpu_core"), 80_000),
            ("branch-misses", Some("cpu_core"), 1_200),
        ];
        let (mut events, mut readings) = (Vec::new(), Readings::new());
        for (name, pmu, value) in counts {
            readings.insert(
                (events.len(), Spot { cpu: -1, tid: 1 }),
                Count {
                    value,
                    enabled: 1,
                    running: 1,
                },
            );
            let mut event = Event {
                pmu: pmu.map(Into::into),
                ..Event::default()
            };
            match pmu {
                Some(pmu) => {
                    (event.name, event.attr.kind) =
                        (format!("{pmu}/{name}/").into(), EventType::RAW)
                }
                None => event.attr = Generic::named(name).unwrap().selector().attr,
            }
            events.push(event);
        }
        attach(&mut events, &METRICS.iter().collect::<Vec<_>>(), |_| true);
        let (mut tally, topology) = (Tally::default(), &Topology::default());
        tally.add(
            &Adding {
                events: &events,
                topology,
                scales: true,
            },
            &Readings::new(),
            &readings,
            4_000_000,
        );
        let figures = events
            .iter()
            .flat_map(|it| &it.figures)
            .filter_map(|it| it.of(&tally, Part::default()));
        let figures: Vec<String> = figures
            .map(|it| format!("{} {} {:?}", it.text.trim(), it.unit, it.is_good))
            .collect();
        let expected = [
            "0.5 CPUs  CPUs_utilized None",
            "0.5 GHz  cycles_frequency None",
            "2.5 GHz  cycles_frequency None",
            "0.7 instructions  insn_per_cycle Some(false)",
            "2.4 instructions  insn_per_cycle Some(true)",
            "40.0 M/sec  branch_frequency None",
            "1.5 %  branch_miss_rate Some(true)",
        ];
        assert_eq!(figures, expected);
    }
}
