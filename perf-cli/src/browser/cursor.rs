//! The selected line of a list, and the part of the list that is on the screen.

use std::ops::Range;

use super::Key;

/// How many lines stay visible beyond the selected one.
const MARGIN: usize = 2;
const SIDEWAYS_STEP: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    height: usize,
    /// The columns that are scrolled off to the left.
    pub left: usize,
}

impl Cursor {
    /// The visible lines, after scrolling as little as brings the selected one among them.
    pub fn window(&mut self, count: usize, height: usize) -> Range<usize> {
        let margin = MARGIN.min(height.saturating_sub(1) / 2);
        (self.at, self.height) = (self.at.min(count.saturating_sub(1)), height);
        self.top = (self.top.min(self.at.saturating_sub(margin)))
            .max((self.at + margin + 1).saturating_sub(height.max(1)))
            .min(count.saturating_sub(height));
        self.top..count.min(self.top + height)
    }

    /// Selects a line, and puts it in the middle unless it is visible.
    pub fn jump(&mut self, to: usize, height: usize) {
        if !(self.top..self.top + height).contains(&to) {
            self.top = to.saturating_sub(height / 2);
        }
        self.at = to;
    }

    /// Returns whether the key is one that moves up or down.
    pub fn obey(&mut self, key: Key, count: usize) -> bool {
        let page = self.height.max(1);
        (self.at, self.top) = match key {
            Key::Up => (self.at.saturating_sub(1), self.top),
            Key::Down => (self.at + 1, self.top),
            Key::PageUp => (self.at.saturating_sub(page), self.top.saturating_sub(page)),
            Key::PageDown | Key::Char(' ') => (self.at + page, self.top + page),
            Key::Home => (0, 0),
            Key::End => (count, self.top),
            _ => return false,
        };
        self.at = self.at.min(count.saturating_sub(1));
        true
    }

    /// Returns whether the key scrolled sideways. `hidden` columns do not fit on the screen.
    pub fn slide(&mut self, key: Key, hidden: usize) -> bool {
        match key {
            Key::Right => self.left = (self.left + SIDEWAYS_STEP).min(hidden.max(self.left)),
            Key::Left if self.left > 0 => self.left = self.left.saturating_sub(SIDEWAYS_STEP),
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(8),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_selected_line_is_visible_and_the_screen_full(
            steps in prop::collection::vec((0..6_usize, 0..40_usize, 0..12_usize), 1..30),
        ) {
            let keys = [Key::Up, Key::Down, Key::PageUp, Key::PageDown, Key::Home, Key::End];
            let mut cursor = Cursor::default();
            for (key, count, height) in steps {
                cursor.obey(keys[key], count);
                let window = cursor.window(count, height);
                prop_assert_eq!(window.len(), count.min(height));
                prop_assert!(window.is_empty() || window.contains(&cursor.at));
            }
        }
    }
}
