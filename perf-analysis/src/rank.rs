//! Ordering by a comparison that is not transitive.
//!
//! Among rows with equal cumulative periods, callers go above callees only if both were first seen
//! in one thread. No total order satisfies that, so the result depends on the sorting method. perf
//! inserts rows one at a time into a red-black tree, and doing the same gives the same order.

const NONE: u32 = u32::MAX;
const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Clone, Copy)]
struct Node {
    children: [u32; 2],
    red: bool,
}

/// Orders `0..count`, inserted in that order. `precedes(new, old)` says that `new` goes first.
pub(crate) fn by_insertion(count: usize, precedes: impl Fn(usize, usize) -> bool) -> Vec<u32> {
    let mut tree = Tree {
        nodes: vec![
            Node {
                children: [NONE; 2],
                red: true
            };
            count
        ],
        root: NONE,
    };
    let mut path = Vec::new();
    for new in 0..count {
        path.clear();
        let mut at = tree.root;
        while at != NONE {
            let side = if precedes(new, at as usize) {
                LEFT
            } else {
                RIGHT
            };
            path.push((at as usize, side));
            at = tree.nodes[at as usize].children[side];
        }
        tree.attach(path.last(), new);
        tree.rebalance(&path);
    }
    tree.in_order()
}

struct Tree {
    nodes: Vec<Node>,
    root: u32,
}

impl Tree {
    fn attach(&mut self, under: Option<&(usize, usize)>, node: usize) {
        match under {
            Some(&(parent, side)) => self.nodes[parent].children[side] = node as u32,
            None => self.root = node as u32,
        }
    }

    /// Restores the colours after a red node was added at the end of `path`.
    fn rebalance(&mut self, mut path: &[(usize, usize)]) {
        while let [above @ .., (grandparent, outer), (parent, inner)] = path
            && self.nodes[*parent].red
        {
            self.nodes[*grandparent].red = true;
            let uncle = self.nodes[*grandparent].children[1 - outer];
            if uncle != NONE && self.nodes[uncle as usize].red {
                self.nodes[uncle as usize].red = false;
                self.nodes[*parent].red = false;
                path = above;
                continue;
            }
            if inner != outer {
                self.nodes[*grandparent].children[*outer] = self.lift(*parent, *inner) as u32;
            }
            let top = self.lift(*grandparent, *outer);
            self.nodes[top].red = false;
            self.attach(above.last(), top);
            break;
        }
        self.nodes[self.root as usize].red = false;
    }

    /// Rotates the child on `side` above `node`, and returns it.
    fn lift(&mut self, node: usize, side: usize) -> usize {
        let child = self.nodes[node].children[side] as usize;
        self.nodes[node].children[side] = self.nodes[child].children[1 - side];
        self.nodes[child].children[1 - side] = node as u32;
        child
    }

    fn in_order(&self) -> Vec<u32> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut pending = Vec::new();
        let mut at = self.root;
        loop {
            while at != NONE {
                pending.push(at);
                at = self.nodes[at as usize].children[LEFT];
            }
            let Some(next) = pending.pop() else {
                return order;
            };
            order.push(next);
            at = self.nodes[next as usize].children[RIGHT];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::by_insertion;

    #[test]
    fn a_total_order_gives_a_stable_sort() {
        let values: Vec<u32> = (0..1000_u32)
            .map(|n| n.wrapping_mul(2_654_435_761) % 97)
            .collect();
        let mut expected: Vec<u32> = (0..1000).collect();
        expected.sort_by_key(|index| values[*index as usize]);
        assert_eq!(
            by_insertion(values.len(), |new, old| values[new] < values[old]),
            expected
        );
    }

    #[test]
    fn sorted_input_takes_few_comparisons() {
        let comparisons = std::cell::Cell::new(0);
        by_insertion(4096, |_, _| {
            comparisons.replace(comparisons.get() + 1) == u32::MAX
        });
        assert!(comparisons.get() < 4096 * 24, "{comparisons:?}");
    }
}
