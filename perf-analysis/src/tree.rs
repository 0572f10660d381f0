//! Call trees.
//!
//! A tree is made from the top down, by splitting the list of its call chains wherever they differ.
//! A part that is below the threshold is dropped at once, so the cost follows what is kept.

use std::cmp::Reverse;

use crate::rank;
use crate::{BranchHistory, Place, Profile, Row, Totals};

/// The least that a branch of a call tree must amount to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// This period.
    Period(u64),
    /// This fraction, from 0 to 1, of it and its siblings together.
    Fraction(f64),
}

/// The samples that a part of a call tree stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// The sum of their periods.
    pub period: u64,
    /// How many there are.
    pub count: u64,
}

impl Share {
    fn of(chains: &[Chain<'_>]) -> Self {
        chains.iter().fold(Self::default(), |sum, chain| Self {
            period: sum.period.saturating_add(chain.share.period),
            count: sum.count + chain.share.count,
        })
    }
}

/// One frame of a call tree.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The function or address.
    pub place: Place<'a>,
    /// The branches seen here, if [`Chains::branches`](crate::Chains::branches) is set.
    pub branches: Option<Box<BranchHistory>>,
}

/// A run of frames that no call chain enters or leaves midway, and what follows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallTree<'a> {
    /// The frames. The root has none.
    pub frames: Vec<Frame<'a>>,
    /// The chains that end after those frames.
    pub own: Share,
    /// All chains through those frames, including parts below the threshold.
    pub total: Share,
    /// The ways to go on that reach the threshold, largest first.
    pub children: Vec<CallTree<'a>>,
}

/// One whole call chain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallPath<'a> {
    /// The frames.
    pub places: Vec<Place<'a>>,
    /// The chains that are exactly this one.
    pub own: Share,
    /// The chains that begin with this one.
    pub total: Share,
}

impl<'a> Row<'a> {
    /// The row's call chains, merged where they begin alike.
    ///
    /// A sample of the row itself gives its whole chain. A sample that only passed through the row
    /// gives its chain from there on.
    pub fn call_tree(&self, threshold: Threshold) -> CallTree<'a> {
        let mut tree = self.unsorted_tree(self.chains(false), threshold);
        tree.sort();
        tree
    }

    /// The same chains read the other way: the row's callers where
    /// [`call_tree`](Self::call_tree) gives its callees, and the reverse.
    pub fn turned_tree(&self, threshold: Threshold) -> CallTree<'a> {
        let turn = |(frames, totals): (&[u32], &'a Totals)| {
            (Vec::from_iter(frames.iter().rev().copied()), totals)
        };
        let chains = Vec::from_iter(self.chains(true).map(turn));
        let chains = chains.iter().map(|(frames, totals)| (&frames[..], *totals));
        let mut tree = self.unsorted_tree(chains, threshold);
        tree.sort();
        tree
    }

    /// The row's distinct call chains that have at least this period, largest first.
    pub fn call_paths(&self, least: u64) -> Vec<CallPath<'a>> {
        let mut paths = Vec::new();
        self.unsorted_tree(self.chains(false), Threshold::Period(least))
            .flatten(least, &mut Vec::new(), &mut paths);
        paths.sort_by_key(|path| Reverse(path.own.period));
        paths
    }

    fn unsorted_tree<'c>(
        &self,
        chains: impl Iterator<Item = (&'c [u32], &'c Totals)>,
        threshold: Threshold,
    ) -> CallTree<'a> {
        let builder = Builder {
            profile: self.profile(),
            threshold,
        };
        let mut chains: Vec<_> = chains
            .map(|(rest, totals)| Chain {
                rest,
                share: Share {
                    period: totals.period,
                    count: totals.count,
                },
                next: builder.next(rest),
            })
            .collect();
        let total = Share::of(&chains);
        builder.split(Vec::new(), &mut chains, total)
    }
}

impl<'a> CallTree<'a> {
    fn sort(&mut self) {
        self.children
            .sort_by_key(|child| Reverse(child.total.period));
        self.children.iter_mut().for_each(Self::sort);
    }

    fn flatten(&self, least: u64, above: &mut Vec<Place<'a>>, paths: &mut Vec<CallPath<'a>>) {
        let depth = above.len();
        above.extend(self.frames.iter().map(|frame| frame.place));
        for child in &self.children {
            child.flatten(least, above, paths);
        }
        if self.own.period >= least.max(1) {
            paths.push(CallPath {
                places: above.clone(),
                own: self.own,
                total: self.total,
            });
        }
        above.truncate(depth);
    }
}

/// What is left of one call chain.
struct Chain<'a> {
    rest: &'a [u32],
    share: Share,
    /// The step that `rest` begins with, or [`END`].
    next: u32,
}

const END: u32 = u32::MAX;

struct Builder<'a> {
    profile: &'a Profile,
    threshold: Threshold,
}

impl<'a> Builder<'a> {
    #[inline]
    fn next(&self, rest: &[u32]) -> u32 {
        rest.first()
            .map_or(END, |place| self.profile.places.step(*place))
    }

    /// Makes the tree of chains that all take the same next step.
    fn follow(&self, chains: &mut [Chain<'_>], total: Share) -> CallTree<'a> {
        let mut frames = Vec::new();
        loop {
            frames.push(self.frame(chains));
            for chain in chains.iter_mut() {
                chain.rest = &chain.rest[1..];
                chain.next = self.next(chain.rest);
            }
            let next = chains[0].next;
            if next == END || chains.iter().any(|chain| chain.next != next) {
                return self.split(frames, chains, total);
            }
        }
    }

    fn frame(&self, chains: &[Chain<'_>]) -> Frame<'a> {
        let history = || {
            let mut history = BranchHistory::default();
            for chain in chains {
                let site = self.profile.places.site(chain.rest[0]);
                if let Some(end) = site.branch {
                    history.note(end, site.ip, chain.share.count);
                }
            }
            Box::new(history)
        };
        let wanted = self
            .profile
            .plan
            .chains
            .as_ref()
            .is_some_and(|chains| chains.branches);
        Frame {
            place: self.profile.places.get(chains[0].rest[0]),
            branches: wanted.then(history),
        }
    }

    fn split(
        &self,
        frames: Vec<Frame<'a>>,
        chains: &mut [Chain<'_>],
        total: Share,
    ) -> CallTree<'a> {
        chains.sort_unstable_by_key(|chain| chain.next);
        let (going, ended) = chains.split_at_mut(chains.partition_point(|chain| chain.next != END));
        let own = Share::of(ended);
        let least = match self.threshold {
            Threshold::Period(period) => period,
            Threshold::Fraction(part) => {
                (total.period.saturating_sub(own.period) as f64 * part).ceil() as u64
            }
        };
        let mut children = Vec::new();
        for alike in going.chunk_by_mut(|a, b| a.next == b.next) {
            let share = Share::of(alike);
            if share.period >= least {
                children.push(self.follow(alike, share));
            }
        }
        let children = in_sibling_order(children);
        CallTree {
            frames,
            own,
            total,
            children,
        }
    }
}

/// Orders trees that are already in the order of their first steps.
fn in_sibling_order(trees: Vec<CallTree<'_>>) -> Vec<CallTree<'_>> {
    let place = |index: usize| &trees[index].frames[0].place;
    if (1..trees.len()).all(|index| place(index - 1).precedes(place(index))) {
        return trees;
    }
    let order = rank::by_insertion(trees.len(), |new, old| place(new).precedes(place(old)));
    let mut trees: Vec<_> = trees.into_iter().map(Some).collect();
    order
        .iter()
        .filter_map(|index| trees[*index as usize].take())
        .collect()
}
