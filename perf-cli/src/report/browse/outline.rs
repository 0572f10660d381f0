//! The rows and frames that are unfolded, as a list without any text.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use perf_analysis::{Aspect, CallTree, Field, Frame, Key, Place, Role, Row, Share};

use crate::report::call_graph::Shape;
use crate::report::graph::Graphs;
use crate::report::rows::{Body, Line};

/// Tells a row or frame from others, and stays the same when the rows are made again.
pub type Id = u64;

fn id(parts: impl std::hash::Hash) -> Id {
    FixedState::default().hash_one(parts)
}

fn place_id(place: &Place<'_>, by_address: bool) -> Id {
    let start = place.symbol().map(|symbol| symbol.start);
    let address = (by_address || start.is_none()).then(|| place.address());
    let line = place.line().map(|line| line.number);
    id((place.image_name(), start, place.name(), address, line))
}

fn row_id(parent: Id, row: &Row<'_>, keys: &[Key]) -> Id {
    keys.iter().fold(parent, |before, key| match *key {
        Key::Field(Field::Comm | Field::CommWithoutDigits) => id((before, row.comm())),
        Key::Field(field) => id((before, row.field(field))),
        Key::Place(role, Aspect::Image) => id((before, row.place(role).image_name())),
        Key::Place(role, aspect) => {
            id((before, place_id(&row.place(role), aspect != Aspect::Symbol)))
        }
        _ => before,
    })
}

/// What the user has opened and closed.
#[derive(Default)]
pub struct Folds {
    all: bool,
    /// For a row of the first level, the state of all below it and then the exceptions.
    rows: HashMap<Id, (Option<bool>, HashMap<Id, bool>)>,
}

impl Folds {
    pub fn all(are_open: bool) -> Self {
        Self {
            all: are_open,
            ..Self::default()
        }
    }

    pub fn set(&mut self, item: &Item<'_>, is_open: bool) {
        self.rows
            .entry(item.root)
            .or_default()
            .1
            .insert(item.id, is_open);
    }

    /// Opens or closes all of the row that the item is under.
    pub fn set_row(&mut self, item: &Item<'_>, is_open: bool) {
        self.rows
            .insert(item.root, (Some(is_open), HashMap::default()));
    }

    fn is_open(&self, root: Id, id: Id, usually: bool) -> bool {
        let chosen = self
            .rows
            .get(&root)
            .and_then(|(all, some)| some.get(&id).copied().or(*all));
        chosen.unwrap_or(self.all)
            || (usually
                && self
                    .rows
                    .get(&root)
                    .is_none_or(|it| !it.1.contains_key(&id)))
    }
}

pub enum Content<'a> {
    Row,
    /// The first frame of a branch has its share, and what that is of.
    Frame(Frame<'a>, Option<(Share, u64)>),
    /// One frame of a flat chain, or all of a folded one.
    Path(Vec<Place<'a>>, Option<(Share, u64)>),
    /// All that is below is under the limit.
    Nothing,
}

pub struct Item<'a> {
    pub id: Id,
    /// The row of the first level that it is under.
    pub root: Id,
    /// The index of the row that it is or belongs to.
    pub line: usize,
    /// How many levels of frames are above it.
    pub depth: usize,
    /// `None` if it does not fold.
    pub is_open: Option<bool>,
    pub content: Content<'a>,
}

pub struct Outline<'a> {
    pub body: &'a Body<'a>,
    pub lines: Vec<Line<'a>>,
    ids: Vec<Id>,
    /// Whether call trees are read from the other end.
    is_turned: bool,
    /// By the index of the row, once it has been opened.
    trees: HashMap<usize, CallTree<'a>>,
    pub items: Vec<Item<'a>>,
}

/// Adds the items under one row.
struct Unfolder<'a, 'b> {
    graphs: &'b Graphs<'a>,
    folds: &'b Folds,
    root: Id,
    line: usize,
    items: &'b mut Vec<Item<'a>>,
}

impl<'a> Outline<'a> {
    pub fn new(body: &'a Body<'a>, is_turned: bool) -> Self {
        let (lines, mut above) = (body.lines(), Vec::new());
        let identify = |line: &Line<'_>| {
            above.truncate(line.depth);
            let parent = above.last().copied().unwrap_or(0);
            above.push(row_id(parent, &line.row, &body.levels[line.depth].keys));
            above[line.depth]
        };
        Self {
            body,
            ids: lines.iter().map(identify).collect(),
            lines,
            is_turned,
            trees: HashMap::default(),
            items: Vec::new(),
        }
    }

    /// The code that an item stands for.
    pub fn place(&self, item: &Item<'a>) -> Place<'a> {
        match &item.content {
            Content::Frame(frame, _) => frame.place,
            Content::Path(places, _) if places.len() == 1 => places[0],
            _ => self.lines[item.line].row.place(Role::Code),
        }
    }

    pub fn unfold(&mut self, folds: &Folds) {
        self.items.clear();
        let (last, mut root, mut deepest) = (self.body.levels.len() - 1, 0, usize::MAX);
        for (index, (line, &id)) in self.lines.iter().zip(&self.ids).enumerate() {
            if line.depth > deepest {
                continue;
            }
            root = if line.depth == 0 { id } else { root };
            let graphs = self.body.graphs.as_ref();
            let graphs = graphs.filter(|it| line.depth == last && it.may_draw(&line.row));
            let is_open =
                (line.depth < last || graphs.is_some()).then(|| folds.is_open(root, id, false));
            let item = |id, depth, is_open, content| Item {
                id,
                root,
                line: index,
                depth,
                is_open,
                content,
            };
            self.items.push(item(id, 0, is_open, Content::Row));
            deepest = if is_open == Some(true) {
                usize::MAX
            } else {
                line.depth
            };
            let (before, Some(true)) = (self.items.len(), is_open) else {
                continue;
            };
            if let Some(graphs) = graphs {
                let mut unfolder = Unfolder {
                    graphs,
                    folds,
                    root,
                    line: index,
                    items: &mut self.items,
                };
                if matches!(graphs.shape, Shape::Flat | Shape::Folded) && !self.is_turned {
                    unfolder.add_paths(&line.row, id);
                } else {
                    let tree = self.trees.entry(index);
                    let tree = tree.or_insert_with(|| graphs.tree(&line.row, self.is_turned));
                    unfolder.add_branches(tree, id, 1, graphs.whole(&line.row));
                }
            }
            if line.bare || (graphs.is_some() && self.items.len() == before) {
                self.items.push(item(!id, 1, None, Content::Nothing));
            }
        }
    }
}

impl<'a> Unfolder<'a, '_> {
    fn push(&mut self, id: Id, depth: usize, is_open: Option<bool>, content: Content<'a>) {
        let (root, line) = (self.root, self.line);
        self.items.push(Item {
            id,
            root,
            line,
            depth,
            is_open,
            content,
        });
    }

    /// A branch without siblings starts open, since there is nothing to choose.
    fn add_branches(&mut self, tree: &CallTree<'a>, parent: Id, depth: usize, whole: u64) {
        let by_address = self.graphs.settings.graph.by_address;
        for branch in self.graphs.limited(&tree.children) {
            let own = id((parent, place_id(&branch.frames[0].place, by_address)));
            let folds = branch.frames.len() > 1 || !branch.children.is_empty();
            let is_open =
                folds.then(|| self.folds.is_open(self.root, own, tree.children.len() == 1));
            let share = Some((branch.total, whole));
            self.push(
                own,
                depth,
                is_open,
                Content::Frame(branch.frames[0].clone(), share),
            );
            if is_open == Some(true) {
                for (index, frame) in branch.frames.iter().enumerate().skip(1) {
                    self.push(
                        id((own, index)),
                        depth + 1,
                        None,
                        Content::Frame(frame.clone(), None),
                    );
                }
                self.add_branches(branch, own, depth + 1, self.graphs.whole_below(branch));
            }
        }
    }

    fn add_paths(&mut self, row: &Row<'a>, parent: Id) {
        let graphs = self.graphs;
        for path in graphs.limited(&graphs.paths(row)) {
            let own =
                (path.places.iter()).fold(parent, |before, it| id((before, place_id(it, true))));
            let share = Some((graphs.share(path), graphs.total));
            let (Shape::Flat, [first, rest @ ..]) = (graphs.shape, &path.places[..]) else {
                self.push(own, 1, None, Content::Path(path.places.clone(), share));
                continue;
            };
            let is_open = (!rest.is_empty()).then(|| self.folds.is_open(self.root, own, false));
            self.push(own, 1, is_open, Content::Path(vec![*first], share));
            for (index, place) in rest.iter().enumerate().filter(|_| is_open == Some(true)) {
                self.push(id((own, index)), 2, None, Content::Path(vec![*place], None));
            }
        }
    }
}
