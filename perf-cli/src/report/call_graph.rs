//! The settings of `-g` and `[call-graph]`.

use anyhow::{Context, ensure};
use perf_analysis::Direction;

use super::args::Args;
use crate::config::Config;
use crate::options::values;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A tree, in shares of the whole.
    Graph,
    /// A tree, in shares of each parent.
    Fractal,
    /// Each chain on several lines.
    Flat,
    /// Each chain on one line.
    Folded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Percent,
    Period,
    Count,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallGraph {
    /// `None` hides call graphs.
    pub shape: Option<Shape>,
    /// The least percentage that is shown.
    pub threshold: f64,
    /// The most siblings or chains that are shown. 0 is no limit.
    pub limit: usize,
    pub direction: Option<Direction>,
    pub by_address: bool,
    pub by_line: bool,
    pub branches: bool,
    pub value: Value,
    /// Whether the command line asks for call graphs.
    pub requested: bool,
}

impl Default for CallGraph {
    fn default() -> Self {
        Self {
            shape: Some(Shape::Graph),
            threshold: 0.5,
            limit: 0,
            direction: None,
            by_address: false,
            by_line: false,
            branches: false,
            value: Value::Percent,
            requested: false,
        }
    }
}

/// The value of the first name that begins with `word`.
fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Option<T> {
    choices
        .iter()
        .find(|(name, _)| name.starts_with(word))
        .map(|(_, value)| *value)
}

impl CallGraph {
    pub fn new(args: &Args, config: &Config) -> anyhow::Result<Self> {
        let mut graph = Self::default();
        for key in [
            "call-graph.print-type",
            "call-graph.order",
            "call-graph.sort-key",
        ] {
            config.with(key, |word| {
                ensure!(graph.set(word), "there is no such setting");
                Ok(())
            })?;
        }
        let row_limit = config
            .with("report.percent-limit", values::percent::<f32>)?
            .map(f64::from);
        graph.threshold = row_limit
            .or(config.with("call-graph.threshold", values::percent)?)
            .unwrap_or(graph.threshold);
        graph.limit = config.parsed("call-graph.print-limit")?.unwrap_or(0);
        if args.chains.no_call_graph {
            graph.shape = None;
        }
        let (before, after) = args.chains.call_graph.split_at(args.limit_position.0);
        before.iter().try_for_each(|list| graph.apply(list))?;
        graph.threshold = args.choice.percent_limit.map_or(graph.threshold, f64::from);
        after.iter().try_for_each(|list| graph.apply(list))?;
        if args.chains.branch_history {
            (graph.by_address, graph.by_line, graph.branches) = (true, false, true);
        }
        Ok(graph)
    }

    fn apply(&mut self, list: &str) -> anyhow::Result<()> {
        self.requested = true;
        self.shape.get_or_insert(Shape::Graph);
        let mut has_threshold = false;
        for word in list.split(',').filter(|word| !word.is_empty()) {
            let unknown =
                || format!("--call-graph: `{word}` is not a setting or a number (see --help)");
            if "none".starts_with(word) {
                (self.shape, self.requested) = (None, false);
                break;
            } else if self.set(word) {
            } else if std::mem::replace(&mut has_threshold, true) {
                self.limit = word.parse().ok().with_context(unknown)?;
            } else {
                self.threshold = values::percent(word).ok().with_context(unknown)?;
            }
        }
        Ok(())
    }

    /// Returns whether the word is a setting.
    fn set(&mut self, word: &str) -> bool {
        use Direction::{CalleeFirst, CallerFirst};
        let shapes = [
            ("graph", Shape::Graph),
            ("flat", Shape::Flat),
            ("fractal", Shape::Fractal),
            ("folded", Shape::Folded),
        ];
        let values = [
            ("percent", Value::Percent),
            ("period", Value::Period),
            ("count", Value::Count),
        ];
        if let Some(shape) = choose(word, &shapes) {
            self.shape = Some(shape);
        } else if let Some(direction) =
            choose(word, &[("caller", CallerFirst), ("callee", CalleeFirst)])
        {
            self.direction = Some(direction);
        } else if let Some(by_address) = choose(word, &[("function", false), ("address", true)]) {
            (self.by_address, self.by_line) = (by_address, false);
        } else if "srcline".starts_with(word) {
            (self.by_address, self.by_line) = (false, true);
        } else if "branch".starts_with(word) {
            self.branches = true;
        } else if let Some(value) = choose(word, &values) {
            self.value = value;
        } else {
            return false;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(list: &str) -> anyhow::Result<CallGraph> {
        let mut graph = CallGraph::default();
        graph.apply(list).map(|()| graph)
    }

    #[test]
    fn settings_come_in_any_order_and_may_be_cut_short() {
        let graph = parsed("cou,2.5,fo,callee,7,a").unwrap();
        assert_eq!(
            (graph.shape, graph.value, graph.threshold, graph.limit),
            (Some(Shape::Folded), Value::Count, 2.5, 7)
        );
        assert!(graph.by_address && graph.direction == Some(Direction::CalleeFirst));
    }

    #[test]
    fn none_ends_the_list_and_other_words_are_refused() {
        assert_eq!(parsed("none,flat").unwrap().shape, None);
        assert!(
            parsed("graph,wide")
                .unwrap_err()
                .to_string()
                .contains("`wide`")
        );
    }
}
