//! Ratios between the events of a group that was read with each sample (`{a,b}:S`).

use perf_format::{EventType, Metadata};

/// A ratio of two hardware events, by their `config`.
struct Ratio {
    part: u32,
    whole: u32,
    percent: bool,
    unit: &'static str,
}

const RATIOS: [Ratio; 5] = [
    Ratio {
        part: 1,
        whole: 0,
        percent: false,
        unit: "insn per cycle",
    },
    Ratio {
        part: 3,
        whole: 2,
        percent: true,
        unit: "of all cache refs",
    },
    Ratio {
        part: 5,
        whole: 4,
        percent: true,
        unit: "of all branches",
    },
    Ratio {
        part: 7,
        whole: 0,
        percent: true,
        unit: "frontend cycles idle",
    },
    Ratio {
        part: 8,
        whole: 0,
        percent: true,
        unit: "backend cycles idle",
    },
];

/// The rises of the hardware counters in the record that is being printed.
#[derive(Default)]
pub struct Metrics {
    time: Option<u64>,
    rises: Vec<(u32, u64)>,
}

impl Metrics {
    /// Takes in one counter's rise, and gives the text of each ratio that it completes.
    pub fn add(&mut self, sample: &perf_session::Sample<'_>, metadata: &Metadata) -> Vec<String> {
        let attr = &metadata.events()[sample.event].attr;
        if attr.kind != EventType::HARDWARE || sample.fields.counters().is_none() {
            return Vec::new();
        }
        let config = attr.config as u32;
        let repeated = self.rises.iter().any(|(seen, _)| *seen == config);
        if std::mem::replace(&mut self.time, sample.time) != sample.time || repeated {
            self.rises.clear();
        }
        self.rises.push((config, sample.period));

        let rise = |config| {
            self.rises
                .iter()
                .find(|(seen, _)| *seen == config)
                .map(|(_, rise)| *rise as f64)
        };
        let text = |ratio: &Ratio| {
            let (value, unit) = (rise(ratio.part)? / rise(ratio.whole)?, ratio.unit);
            Some(if ratio.percent {
                format!("{:7.2}% {unit}", 100.0 * value)
            } else {
                format!("{value:7.2}  {unit}")
            })
        };
        RATIOS
            .iter()
            .filter(|ratio| config == ratio.part || config == ratio.whole)
            .filter_map(text)
            .collect()
    }
}
