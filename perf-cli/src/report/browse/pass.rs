//! Moving about in one set of rows, until they must be made again.

use perf_session::Images;

use super::actions::{Narrowing, Selection};
use super::outline::{Folds, Outline};
use super::text::Columns;
use super::{State, Surroundings};
use crate::annotate::browse::{Samples, Viewer};
use crate::browser::{self, Cursor, Input, Key, Leave, Line, Quit, Screen, View};
use crate::options::values;
use crate::report::columns::Column;
use crate::report::rows::Body;

const KEYS: &str = include_str!("keys.txt");
const LAST_KEYS: &str = "h ? F1\tShow these keys\nq Ctrl-C\tLeave";

/// Why a pass ends.
pub enum Change {
    Leave(Leave),
    /// The state has changed.
    Rows,
    Relative,
    /// The member of the group to sort by.
    Member(usize),
    Limit(f32),
}

pub struct Pass<'a> {
    pub screen: &'a mut Screen,
    pub viewer: &'a mut Viewer,
    pub state: &'a mut State,
    pub samples: Samples<'a>,
    pub images: &'a Images,
    pub around: &'a Surroundings<'a>,
    pub title: Line,
    /// How many events or groups there are to switch between.
    pub sections: usize,
}

impl Pass<'_> {
    pub fn run<'a>(mut self, body: &'a Body<'a>, hidden: &[Column]) -> anyhow::Result<Change> {
        let (mut outline, mut columns) = (
            Outline::new(body, self.state.is_turned),
            Columns::new(body, hidden),
        );
        self.unfold(&mut outline);
        loop {
            while self.viewer.is_open() {
                if self
                    .viewer
                    .run(self.screen, self.samples, "", self.around.deadline)?
                    == Leave::Due
                {
                    return Ok(Change::Leave(Leave::Due));
                }
            }
            columns.names_binaries = self.state.names_binaries;
            columns.room = match self.state.has_whole_names {
                true => usize::MAX,
                false => self.screen.room(0).0,
            };
            let view = self.view(&outline, &columns);
            self.screen.show(view)?;
            let mut key = match self.screen.input(self.around.deadline)? {
                Input::Key(key) => key,
                Input::Due => return Ok(Change::Leave(Leave::Due)),
                Input::Changed => continue,
            };
            if let (Key::Enter | Key::Char('m'), Some(selection)) = (key, self.selection(&outline))
            {
                let narrowings =
                    Vec::from_iter(self.state.narrowings.iter().map(|it| it.0.clone()));
                let (keys, items): (Vec<_>, Vec<_>) =
                    selection.menu(&narrowings).into_iter().unzip();
                let Some(index) = self.screen.menu("Actions", &items, 0)? else {
                    continue;
                };
                key = keys[index];
            }
            if self.moves(key, &outline) {
                continue;
            } else if self.folds(key, &outline) {
                self.unfold(&mut outline);
            } else if let Some(change) = self.obey(key, &outline, &columns)? {
                return Ok(change);
            }
        }
    }

    fn selection<'a, 'b>(&'b self, outline: &'b Outline<'a>) -> Option<Selection<'a, 'b>> {
        let item = outline.items.get(self.state.cursor.at)?;
        Some(Selection {
            outline,
            item,
            images: self.images,
        })
    }

    fn height(&self) -> usize {
        let rows_above = 1
            + usize::from(self.state.has_heading)
            + usize::from(!self.state.narrowings.is_empty());
        self.screen.room(rows_above).1
    }

    fn unfold(&mut self, outline: &mut Outline<'_>) {
        outline.unfold(&self.state.folds);
        let found =
            (self.state.selected).and_then(|id| outline.items.iter().position(|it| it.id == id));
        let (height, cursor) = (self.height(), &mut self.state.cursor);
        cursor.jump(found.unwrap_or(cursor.at), height);
    }

    fn view(&mut self, outline: &Outline<'_>, columns: &Columns) -> View {
        let (height, items) = (self.height(), &outline.items);
        let state = &mut *self.state;
        let window = state.cursor.window(items.len(), height);
        let mut lines = Vec::from_iter(
            items[window.clone()]
                .iter()
                .map(|it| columns.line(outline, it)),
        );
        if items.is_empty() {
            let is_waiting = self.around.deadline.is_some() && state.narrowings.is_empty();
            lines.push(Line::new(if is_waiting {
                "  Collecting samples..."
            } else {
                "  No rows are left"
            }));
        }
        let settings = outline.body.table.settings;
        let mut titles = vec![self.title.clone()];
        if !state.narrowings.is_empty() {
            let mut zoom = Line::new(bstr::join(
                ", ",
                state.narrowings.iter().map(|it| it.0.describe()),
            ));
            zoom.push(if settings.relative {
                "  [percent: of these]"
            } else {
                "  [percent: of all]"
            });
            titles.push(zoom);
        }
        let has_graphs = outline.body.graphs.is_some();
        let turned = if settings.reads_callers_first() == state.is_turned {
            "I callees"
        } else {
            "I callers"
        };
        let hints = [
            ("Esc zoom out", !state.narrowings.is_empty()),
            ("Tab event", self.sections > 1),
            ("+ expand", has_graphs || outline.body.levels.len() > 1),
            (turned, has_graphs),
            ("a annotate", true),
            ("/ search", true),
            ("Enter menu", true),
            ("? help  q quit", true),
        ];
        let mut hints = Vec::from_iter(hints.into_iter().filter(|it| it.1).map(|it| it.0));
        let position = format!("{}/{}", items.len().min(state.cursor.at + 1), items.len());
        // The last leads to all the others.
        while hints.len() > 1 && hints.join("  ").len() + position.len() >= self.screen.room(0).0 {
            hints.remove(hints.len() - 2);
        }
        View {
            titles,
            heading: state.has_heading.then(|| columns.heading()),
            lines,
            selected: (!items.is_empty()).then(|| state.cursor.at.saturating_sub(window.start)),
            left: state.cursor.left,
            status: [hints.join("  "), position],
        }
    }

    /// Returns whether the key is one that moves the cursor.
    fn moves(&mut self, key: Key, outline: &Outline<'_>) -> bool {
        let cursor = &mut self.state.cursor;
        let has_moved = cursor.obey(key, outline.items.len());
        if has_moved {
            // At the top, the cursor stays with whatever is hottest.
            let item = outline.items.get(cursor.at).filter(|_| cursor.at > 0);
            self.state.selected = item.map(|item| item.id);
        }
        has_moved || cursor.slide(key, self.screen.overhang())
    }

    /// Returns whether the key is one that opens or closes lines.
    fn folds(&mut self, key: Key, outline: &Outline<'_>) -> bool {
        let (state, items) = (&mut *self.state, &outline.items);
        let (Some(item), Key::Char(key)) = (items.get(state.cursor.at), key) else {
            return false;
        };
        let mut stays = item.id;
        match (key, item.is_open) {
            ('+', Some(is_open)) | ('-', Some(is_open @ true)) => state.folds.set(item, !is_open),
            ('+' | '-', _) => {
                let mut above = items[..state.cursor.at].iter().rev();
                let level = |it: &super::outline::Item<'_>| outline.lines[it.line].depth + it.depth;
                match above.find(|it| level(it) < level(item)) {
                    Some(parent) if key == '-' => {
                        state.folds.set(parent, false);
                        stays = parent.id;
                    }
                    _ if key == '-' => {}
                    _ if outline.body.graphs.is_none() => self
                        .screen
                        .notify("There are no call graphs: record with -g"),
                    _ => self
                        .screen
                        .notify("Nothing under this line reaches the limit, which L sets"),
                }
            }
            ('e', Some(true)) | ('c', _) => {
                state.folds.set_row(item, false);
                stays = item.root;
            }
            ('e', _) => state.folds.set_row(item, true),
            ('E', _) => state.folds = Folds::all(true),
            ('C', _) => (state.folds, stays) = (Folds::all(false), item.root),
            _ => return false,
        }
        state.selected = Some(stays);
        true
    }

    /// Adds a narrowing in place of any like it, or if `toggles` only takes that one away.
    fn narrow(
        &mut self,
        narrowing: Narrowing,
        toggles: bool,
        outline: &Outline<'_>,
    ) -> Option<Change> {
        let state = &mut *self.state;
        let like = state
            .narrowings
            .iter()
            .position(|it| it.0.is_like(&narrowing));
        let before = like.map(|index| state.narrowings.remove(index).1);
        let selected = outline.items.get(state.cursor.at).map(|item| item.id);
        state.cursor = Cursor::default();
        state.selected = match (before, &narrowing) {
            (Some(before), _) if toggles => before,
            (before, Narrowing::Symbols(text)) if text.is_empty() => before.flatten(),
            _ => {
                state
                    .narrowings
                    .push((narrowing, before.unwrap_or(selected)));
                None
            }
        };
        Some(Change::Rows)
    }

    fn obey(
        &mut self,
        key: Key,
        outline: &Outline<'_>,
        columns: &Columns,
    ) -> anyhow::Result<Option<Change>> {
        const NOTHING: &str = "No line is selected";
        match key {
            Key::Char('q') => return Err(Quit.into()),
            Key::Esc | Key::Left => match self.state.narrowings.last() {
                Some((last, _)) => return Ok(self.narrow(last.clone(), true, outline)),
                None => return Ok((key == Key::Esc).then_some(Change::Leave(Leave::Back))),
            },
            Key::Char(key @ ('t' | 'd' | 'k' | 'S')) => {
                match self
                    .selection(outline)
                    .map_or(Err(NOTHING), |it| it.narrowing(key))
                {
                    Ok(narrowing) => {
                        let toggles =
                            key != 'k' || self.state.narrowings.iter().any(|it| it.0 == narrowing);
                        return Ok(self.narrow(narrowing, toggles, outline));
                    }
                    Err(reason) => self.screen.notify(reason),
                }
            }
            Key::Char('/') => {
                let text = self.screen.prompt("Show the symbols that contain")?;
                return Ok(
                    text.and_then(|text| self.narrow(Narrowing::Symbols(text), false, outline))
                );
            }
            Key::Char('a') => {
                let function = self
                    .selection(outline)
                    .map_or(Err(NOTHING), |it| it.function());
                let function = function.map_err(String::from);
                if let Err(reason) =
                    function.and_then(|it| self.viewer.open(it, self.samples, self.screen))
                {
                    self.screen.notify(reason);
                }
            }
            Key::Tab | Key::BackTab if self.sections > 1 => {
                let step = if key == Key::Tab {
                    1
                } else {
                    self.sections - 1
                };
                self.state
                    .switch_to((self.state.section + step) % self.sections);
                return Ok(Some(Change::Rows));
            }
            Key::Tab | Key::BackTab => self.screen.notify("There is no other event"),
            Key::Char(digit @ '0'..='9') => match digit as usize - '0' as usize {
                member if member < self.samples.events.members.len() => {
                    return Ok(Some(Change::Member(member)));
                }
                _ => self.screen.notify("The group has no event with that index"),
            },
            Key::Char('I') => {
                self.state.is_turned ^= true;
                if let Some(item) = outline.items.get(self.state.cursor.at) {
                    let mut rows = outline.items[..=self.state.cursor.at].iter().rev();
                    let row = rows.find(|it| it.depth == 0).unwrap_or(item);
                    self.state.folds.set(row, true);
                    self.state.selected = Some(row.id);
                }
                return Ok(Some(Change::Rows));
            }
            Key::Char('F') => return Ok(Some(Change::Relative)),
            Key::Char('L') => match self
                .screen
                .prompt("The least percentage to show")?
                .as_deref()
                .map(values::percent)
            {
                Some(Ok(limit @ 0.0..=100.0)) => return Ok(Some(Change::Limit(limit))),
                Some(_) => self.screen.notify("A percentage is a number from 0 to 100"),
                None => {}
            },
            Key::Char('H') => self.state.has_heading ^= true,
            Key::Char('w') => self.state.has_whole_names ^= true,
            Key::Char('V') => self.state.names_binaries ^= true,
            Key::Char('P') => {
                let lines = outline
                    .items
                    .iter()
                    .map(|item| columns.spell(outline, item, false));
                let text = String::from_iter(lines.map(|line| line.text() + "\n"));
                self.screen
                    .notify(browser::save("perf.hist", text.as_bytes()));
            }
            Key::Char('h' | '?') | Key::F(1) => self
                .screen
                .help(&[KEYS, self.around.keys, LAST_KEYS].concat())?,
            _ => return Ok(Some(Change::Leave(Leave::Key(key)))),
        }
        Ok(None)
    }
}
