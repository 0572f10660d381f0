//! The textbook red-black tree, over nodes numbered in advance. Only its shape is wanted.

/// Stands for a missing child or parent. It is a real, black node, as in the textbook.
const NIL: u32 = 0;
const LEFT: usize = 0;
const RIGHT: usize = 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    children: [u32; 2],
    parent: u32,
    red: bool,
}

/// A search tree of some of the keys below a bound. Key `k` is node `k + 1`.
pub(super) struct RedBlack {
    nodes: Vec<Node>,
    root: u32,
}

impl std::ops::Index<u32> for RedBlack {
    type Output = Node;

    #[inline]
    fn index(&self, node: u32) -> &Node {
        &self.nodes[node as usize]
    }
}

impl std::ops::IndexMut<u32> for RedBlack {
    #[inline]
    fn index_mut(&mut self, node: u32) -> &mut Node {
        &mut self.nodes[node as usize]
    }
}

impl RedBlack {
    pub fn new(bound: usize) -> Self {
        Self {
            nodes: vec![Node::default(); bound + 1],
            root: NIL,
        }
    }

    /// Walks down from the root. `compare` says how the target relates to a key.
    pub fn find(&self, compare: impl Fn(u32) -> std::cmp::Ordering) -> Option<u32> {
        let mut node = self.root;
        while node != NIL {
            let order = compare(node - 1);
            if order.is_eq() {
                return Some(node - 1);
            }
            node = self[node].children[usize::from(order.is_gt())];
        }
        None
    }

    /// Adds a key that the tree has never held, between the nearest keys that it holds.
    ///
    /// A search would end at the same place: just one of the two has a free child on that side.
    pub fn insert(&mut self, key: u32, below: Option<u32>, above: Option<u32>) {
        let node = key + 1;
        self[node].red = true;
        match below.map(|key| key + 1) {
            Some(below) if self[below].children[RIGHT] == NIL => self.attach(below, RIGHT, node),
            _ => self.attach(above.map_or(NIL, |key| key + 1), LEFT, node),
        }
        self.repair_red_pair(node);
    }

    /// Removes a key that the tree holds. A node with two children yields to its successor.
    pub fn remove(&mut self, key: u32) {
        let node = key + 1;
        let [left, right] = self[node].children;
        let (orphan, lost_red);
        if left == NIL || right == NIL {
            (orphan, lost_red) = (left.max(right), self[node].red);
            self.replace(node, orphan);
        } else {
            let mut heir = right;
            while self[heir].children[LEFT] != NIL {
                heir = self[heir].children[LEFT];
            }
            (orphan, lost_red) = (self[heir].children[RIGHT], self[heir].red);
            if heir == right {
                self[orphan].parent = heir;
            } else {
                self.replace(heir, orphan);
                self.attach(heir, RIGHT, right);
            }
            self.replace(node, heir);
            self.attach(heir, LEFT, left);
            self[heir].red = self[node].red;
        }
        if !lost_red {
            self.repair_missing_black(orphan);
        }
    }

    fn repair_red_pair(&mut self, mut node: u32) {
        while self[self[node].parent].red {
            let mut parent = self[node].parent;
            let grandparent = self[parent].parent;
            let side = self.side_of(parent);
            let uncle = self[grandparent].children[1 - side];
            self[grandparent].red = true;
            if self[uncle].red {
                self[parent].red = false;
                self[uncle].red = false;
                node = grandparent;
                continue;
            }
            if self.side_of(node) != side {
                self.rotate(parent, side);
                parent = node;
            }
            self[parent].red = false;
            self.rotate(grandparent, 1 - side);
            break;
        }
        let root = self.root;
        self[root].red = false;
    }

    fn repair_missing_black(&mut self, mut node: u32) {
        while node != self.root && !self[node].red {
            let (parent, side) = (self[node].parent, self.side_of(node));
            let mut sibling = self[parent].children[1 - side];
            if self[sibling].red {
                self[sibling].red = false;
                self[parent].red = true;
                self.rotate(parent, side);
                sibling = self[parent].children[1 - side];
            }
            let near = self[sibling].children[side];
            let mut far = self[sibling].children[1 - side];
            if !self[near].red && !self[far].red {
                self[sibling].red = true;
                node = parent;
                continue;
            }
            if !self[far].red {
                self.rotate(sibling, 1 - side);
                (sibling, far) = (near, sibling);
            }
            self[sibling].red = self[parent].red;
            self[parent].red = false;
            self[far].red = false;
            self.rotate(parent, side);
            node = self.root;
        }
        self[node].red = false;
    }

    /// Moves `node` down towards `side`, and its other child up into its place.
    fn rotate(&mut self, node: u32, side: usize) {
        let riser = self[node].children[1 - side];
        let middle = self[riser].children[side];
        self[node].children[1 - side] = middle;
        if middle != NIL {
            self[middle].parent = node;
        }
        self.replace(node, riser);
        self.attach(riser, side, node);
    }

    fn side_of(&self, node: u32) -> usize {
        usize::from(self[self[node].parent].children[LEFT] != node)
    }

    fn replace(&mut self, old: u32, new: u32) {
        self.attach(self[old].parent, self.side_of(old), new);
    }

    fn attach(&mut self, parent: u32, side: usize, child: u32) {
        self[child].parent = parent;
        match parent {
            NIL => self.root = child,
            _ => self[parent].children[side] = child,
        }
    }
}
