//! The cycles that each stretch of code takes between two taken branches.

use std::collections::BTreeMap;

use foldhash::HashMap;
use perf_session::{ImageId, Item, Location, Resolver};

use crate::Place;

/// How many runs of a block are kept one by one.
const KEPT_RUNS: usize = 8;

/// The code that leads up to one branch of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The lowest offset in the function that it was entered at, if that was ever seen.
    pub start: Option<u64>,
    /// The offset of the branch.
    pub end: u64,
    /// How often the branch was taken.
    pub count: u64,
    /// The cycles that led up to it, over all those times.
    pub cycles: u64,
    /// The cycles of its first eight runs from `start`.
    pub first_runs: Vec<u16>,
}

impl Block {
    /// The cycles of an average run, rounded down.
    pub fn mean_cycles(&self) -> u64 {
        self.cycles / self.count.max(1)
    }

    fn add(&mut self, start: Option<u64>, cycles: u16) {
        self.count += 1;
        self.cycles += u64::from(cycles);
        if start.is_some_and(|new| self.start.is_none_or(|old| new < old)) {
            self.start = start;
            self.first_runs.clear();
        }
        if start == self.start && self.first_runs.len() < KEPT_RUNS {
            self.first_runs.push(cycles);
        }
    }
}

/// The blocks of every function, from branch stacks with cycles. Samples must come in order.
pub struct Blocks {
    resolver: Resolver,
    functions: HashMap<(ImageId, u32), BTreeMap<u64, Block>>,
}

impl Blocks {
    /// No blocks yet.
    pub fn new(resolver: Resolver) -> Self {
        Self {
            resolver,
            functions: HashMap::default(),
        }
    }

    /// Counts the branches of the item, if it is a sample that has any.
    pub fn add(&mut self, item: &Item<'_>) {
        let Some(stack) = item.sample().and_then(|it| it.fields.branch_stack()) else {
            return;
        };
        let branches: Vec<_> = stack.iter().collect();
        let mut entered = None;
        for branch in branches.iter().rev() {
            let [from, to] =
                [branch.from, branch.to].map(|ip| self.resolver.locate_anywhere(item.task(), ip));
            self.count(entered.replace(to), from, branch.flags.cycles());
        }
    }

    fn count(&mut self, entered: Option<Location>, left: Location, cycles: u16) -> Option<()> {
        let (image, symbol) = left.image.zip(left.symbol).filter(|_| cycles > 0)?;
        let base = self.resolver.images().symbols(image)?.get(symbol)?.start;
        let end = left.address.checked_sub(base)?;
        let start = entered
            .filter(|it| (it.image, it.symbol) == (left.image, left.symbol))
            .and_then(|it| it.address.checked_sub(base))
            .filter(|start| *start < end);
        let blocks = self.functions.entry((image, symbol)).or_default();
        let block = blocks.entry(end).or_default();
        block.end = end;
        block.add(start, cycles);
        Some(())
    }

    /// The blocks of the function at a place of the same recording, by start and then by end.
    pub fn of(&self, place: &Place<'_>) -> Vec<&Block> {
        let function = place.image().zip(place.site().symbol);
        let blocks = function.and_then(|function| self.functions.get(&function));
        let mut blocks: Vec<_> = blocks.into_iter().flat_map(BTreeMap::values).collect();
        blocks.sort_by_key(|block| block.start.unwrap_or(0));
        blocks
    }
}
