//! Boxes over a view: a menu, a page of text, and a line to type.

use ratatui::layout::Rect;
use ratatui::widgets::{Block, BorderType, Clear, Padding, Widget};

use super::screen::Canvas;
use super::{Cursor, Input, Key, Line, Screen};
use crate::report::paint::Tint;

/// The borders and the padding.
const EXTRA_WIDTH: usize = 4;
const PROMPT_WIDTH: usize = 50;

impl Canvas<'_> {
    /// Draws a box in the middle, as large as fits, and returns its inside.
    fn frame(&mut self, title: &str, hint: &str, (width, height): (usize, usize)) -> Rect {
        let area = self.buffer.area;
        let width = (width.max(title.len() + 2).max(hint.len() + 2) + EXTRA_WIDTH)
            .min(area.width.into()) as u16;
        let height = (height + 2).min(area.height.into()) as u16;
        let outside = Rect::new(
            (area.width - width) / 2,
            (area.height - height) / 2,
            width,
            height,
        );
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .style(self.palette.of(Tint::Plain))
            .padding(Padding::horizontal(1))
            .title(format!(" {title} "))
            .title_bottom(ratatui::text::Line::from(format!(" {hint} ")).right_aligned());
        let inside = block.inner(outside);
        Clear.render(outside, self.buffer);
        block.render(outside, self.buffer);
        inside
    }
}

fn size(lines: &[Line]) -> (usize, usize) {
    (
        lines.iter().map(Line::width).max().unwrap_or(0),
        lines.len(),
    )
}

impl Screen {
    /// The index of the item that is chosen, if any is.
    pub fn menu(
        &mut self,
        title: &str,
        items: &[Line],
        first: usize,
    ) -> anyhow::Result<Option<usize>> {
        let mut cursor = Cursor::default();
        cursor.at = first;
        loop {
            self.show_under(|canvas| {
                let inside = canvas.frame(title, "Enter: choose  Esc: back", size(items));
                let window = cursor.window(items.len(), inside.height.into());
                for (index, row) in window.zip(inside.rows()) {
                    let style = (index == cursor.at).then_some(canvas.palette.selected);
                    canvas.put(row, &items[index], 0, style);
                }
            })?;
            match self.input(None)? {
                Input::Key(Key::Enter | Key::Right) if !items.is_empty() => {
                    return Ok(Some(cursor.at));
                }
                Input::Key(Key::Esc | Key::Left | Key::Char('q')) => return Ok(None),
                Input::Key(key) => drop(cursor.obey(key, items.len())),
                _ => {}
            }
        }
    }

    /// Shows text until a key is pressed that does not scroll it.
    pub fn page(&mut self, title: &str, lines: &[Line]) -> anyhow::Result<()> {
        let (mut top, mut height, mut sideways, mut hidden) = (0, 0, Cursor::default(), 0);
        loop {
            let fits = lines.len() <= self.room(1).1;
            let hint = if fits {
                "Esc: back"
            } else {
                "Up, Down: scroll  Esc: back"
            };
            self.show_under(|canvas| {
                let inside = canvas.frame(title, hint, size(lines));
                (height, hidden) = (
                    inside.height.into(),
                    size(lines).0.saturating_sub(inside.width.into()),
                );
                top = top.min(lines.len().saturating_sub(height));
                for (line, row) in lines[top..].iter().zip(inside.rows()) {
                    canvas.put(row, line, sideways.left, None);
                }
            })?;
            top = match self.input(None)? {
                Input::Key(Key::Up) => top.saturating_sub(1),
                Input::Key(Key::Down) => top + 1,
                Input::Key(Key::PageUp) => top.saturating_sub(height),
                Input::Key(Key::PageDown | Key::Char(' ')) => top + height,
                Input::Key(Key::Home) => 0,
                Input::Key(Key::End) => lines.len(),
                Input::Key(key) if !sideways.slide(key, hidden) => return Ok(()),
                _ => top,
            };
        }
    }

    /// Shows a table of keys, in which a tab comes before each meaning.
    pub fn help(&mut self, table: &str) -> anyhow::Result<()> {
        let pairs = || {
            table
                .lines()
                .map(|line| line.split_once('\t').unwrap_or((line, "")))
        };
        let width = pairs().map(|(keys, _)| keys.len()).max().unwrap_or(0);
        let line = |(keys, meaning)| {
            let mut line = Line::default();
            line.push_tinted(Tint::Source, format!("{keys:width$}  "));
            line.push(meaning);
            line
        };
        self.page("Keys", &Vec::from_iter(pairs().map(line)))
    }

    /// The text that is typed, unless it is taken back.
    pub fn prompt(&mut self, title: &str) -> anyhow::Result<Option<String>> {
        let mut text = String::new();
        loop {
            self.show_under(|canvas| {
                let inside = canvas.frame(title, "Enter: accept  Esc: back", (PROMPT_WIDTH, 1));
                let line = Line::new(format!("{text}█"));
                canvas.put(
                    inside,
                    &line,
                    line.width().saturating_sub(inside.width.into()),
                    None,
                );
            })?;
            match self.input(None)? {
                Input::Key(Key::Enter) => return Ok(Some(text)),
                Input::Key(Key::Esc) => return Ok(None),
                Input::Key(Key::Backspace) => drop(text.pop()),
                Input::Key(Key::Char(character)) => text.push(character),
                _ => {}
            }
        }
    }
}
