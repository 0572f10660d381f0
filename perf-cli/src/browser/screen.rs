//! Drawing a view, and waiting for a key.

use std::io::{self, BufWriter, Stdout};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{self, Event, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::widgets::{Clear, Widget};

use super::palette::Palette;
use super::{Key, Line, Quit};
use crate::context::Context;
use crate::report::paint::Tint;
use crate::terminal::Modes;

/// How long a change of size may go unnoticed, if its signal went to another thread.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// With no time at all, crossterm would not look for a key.
const GLANCE: Duration = Duration::from_millis(1);

/// All that is on the screen. It holds only the lines that fit.
#[derive(Default)]
pub struct View {
    /// For the bar at the top.
    pub titles: Vec<Line>,
    pub heading: Option<Line>,
    pub lines: Vec<Line>,
    pub selected: Option<usize>,
    /// The columns of the heading and lines that are scrolled off.
    pub left: usize,
    /// The bar at the bottom: its left and its right end.
    pub status: [String; 2],
}

pub enum Input {
    Key(Key),
    /// The screen must be drawn again.
    Changed,
    /// The deadline has come.
    Due,
}

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    /// After the terminal, which must write its last before the modes are restored.
    modes: Modes,
    palette: Palette,
    view: View,
    /// Shown in place of the status until the next key.
    notice: Option<String>,
}

/// What a dialogue draws with.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub palette: &'a Palette,
}

impl Canvas<'_> {
    /// Fills the top row of `area` with a line from column `left` on, in its own colours or these.
    pub fn put(&mut self, area: Rect, line: &Line, left: usize, style: Option<Style>) {
        let area = Rect { height: 1, ..area }.intersection(self.buffer.area);
        let style = |tint| style.unwrap_or_else(|| self.palette.of(tint));
        self.buffer.set_style(area, style(Tint::Plain));
        let mut x = area.x;
        for (tint, text) in line.runs(left).into_iter().filter(|_| !area.is_empty()) {
            let room = usize::from(area.right() - x);
            x = self
                .buffer
                .set_stringn(x, area.y, text, room, style(tint))
                .0;
        }
    }

    fn put_view(&mut self, view: &View, notice: Option<&str>) {
        let (area, palette) = (self.buffer.area, self.palette);
        self.buffer.set_style(area, palette.of(Tint::Plain));
        let mut rows = area.rows();
        let bottom = rows.next_back().filter(|_| area.height > 1);
        for (title, row) in view.titles.iter().zip(&mut rows) {
            self.put(row, title, 0, Some(palette.root));
        }
        for (heading, row) in view.heading.iter().zip(&mut rows) {
            let style = palette.of(Tint::Plain).add_modifier(Modifier::BOLD);
            self.put(row, heading, view.left, Some(style));
        }
        for (index, (line, row)) in view.lines.iter().zip(rows).enumerate() {
            let style = (view.selected == Some(index)).then_some(palette.selected);
            self.put(row, line, view.left, style);
        }
        let (width, Some(bottom)) = (usize::from(area.width).max(1), bottom) else {
            return;
        };
        if let Some(notice) = notice.map(Line::new) {
            // The end of a long one, which has the cure, takes rows from the view.
            let count = notice.width().div_ceil(width).max(1);
            let rows = area
                .rows()
                .skip(usize::from(area.height).saturating_sub(count));
            for (index, row) in rows.enumerate() {
                Clear.render(row, self.buffer);
                self.put(row, &notice, index * width, Some(palette.selected));
            }
        } else {
            let mut status = Line::new(&view.status[0]);
            status.fit(width.saturating_sub(view.status[1].len() + 1));
            status.push(format!(" {}", view.status[1]));
            self.put(bottom, &status, 0, Some(palette.root));
        }
    }
}

impl Screen {
    pub fn open(context: &Context) -> anyhow::Result<Self> {
        let palette = Palette::new(&context.config)?;
        context.progress.end();
        let modes = Modes::take(true).context("cannot read the terminal's keys (try --stdio)")?;
        let mut screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(BufWriter::new(io::stdout())))?,
            modes,
            palette,
            view: View::default(),
            notice: None,
        };
        screen.clear()?;
        Ok(screen)
    }

    fn clear(&mut self) -> io::Result<()> {
        let size = self.terminal.size()?;
        // `clear` would ask the terminal where its cursor is, and not every one answers.
        self.terminal.resize(size.into())
    }

    /// The columns, and the rows that are left by the status and so many others.
    pub fn room(&self, taken: usize) -> (usize, usize) {
        let size = self.terminal.size().unwrap_or_default();
        (
            size.width.into(),
            usize::from(size.height).saturating_sub(taken + 1),
        )
    }

    /// How many columns of the widest line do not fit.
    pub fn overhang(&self) -> usize {
        let widths = self.view.lines.iter().map(Line::width);
        widths.max().unwrap_or(0).saturating_sub(self.room(0).0)
    }

    pub fn show(&mut self, view: View) -> io::Result<()> {
        self.view = view;
        self.show_under(|_| {})
    }

    /// Draws the last view again, and something over it.
    pub(super) fn show_under(&mut self, above: impl FnOnce(&mut Canvas<'_>)) -> io::Result<()> {
        let Self {
            terminal,
            palette,
            view,
            notice,
            ..
        } = self;
        let drawn = terminal.draw(|frame| {
            let mut canvas = Canvas {
                buffer: frame.buffer_mut(),
                palette,
            };
            canvas.put_view(view, notice.as_deref());
            above(&mut canvas);
        });
        drawn.map(drop)
    }

    pub fn notify(&mut self, text: impl Into<String>) {
        self.notice = Some(text.into());
    }

    /// Ctrl-C fails with [`Quit`].
    pub fn input(&mut self, deadline: Option<Instant>) -> anyhow::Result<Input> {
        let mut wait = Duration::ZERO;
        loop {
            // crossterm would spin on a terminal that is gone, so it is not left to wait.
            self.modes.awaits_key(wait)?;
            if self.modes.was_stopped() {
                self.clear()?;
                return Ok(Input::Changed);
            }
            if event::poll(GLANCE)? {
                let Event::Key(key) = event::read()? else {
                    return Ok(Input::Changed);
                };
                self.notice = None;
                return match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
                    (Key::Char('c'), true) => Err(Quit.into()),
                    (Key::Char('l'), true) => Ok(self.clear().map(|()| Input::Changed)?),
                    (Key::Char('j'), true) => Ok(Input::Key(Key::Enter)),
                    (Key::Char('h'), true) => Ok(Input::Key(Key::Backspace)),
                    (Key::Char(_), true) => Ok(Input::Changed),
                    (key, _) => Ok(Input::Key(key)),
                };
            }
            wait = deadline.map_or(LONGEST_WAIT, |it| {
                it.saturating_duration_since(Instant::now())
            });
            if wait.is_zero() {
                return Ok(Input::Due);
            }
            wait = wait.min(LONGEST_WAIT);
        }
    }
}
