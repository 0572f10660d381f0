//! A line of coloured text that cannot act on the terminal.

use unicode_width::UnicodeWidthChar;

use crate::report::paint::{self, Tint};
use crate::terminal;

#[derive(Clone, Debug, Default)]
pub struct Line {
    characters: Vec<(char, Tint)>,
    width: usize,
}

fn width(character: char) -> usize {
    character.width().unwrap_or(0)
}

impl Line {
    /// A line of text, which [`Paint`](paint::Paint) may have coloured.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let mut line = Self::default();
        line.push(text);
        line
    }

    pub fn push(&mut self, text: impl AsRef<[u8]>) {
        for (tint, piece) in paint::pieces(text.as_ref()) {
            self.push_tinted(tint, piece);
        }
    }

    pub fn push_tinted(&mut self, tint: Tint, text: impl AsRef<[u8]>) {
        for character in terminal::one_line(text.as_ref()).chars() {
            self.width += width(character);
            self.characters.push((character, tint));
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Pads the line to this width, or cuts it and says so with an ellipsis.
    pub fn fit(&mut self, wanted: usize) {
        let mut is_cut = false;
        while self.width + usize::from(is_cut) > wanted
            && let Some((last, _)) = self.characters.pop()
        {
            self.width -= width(last);
            is_cut |= last != ' ';
        }
        if is_cut && wanted > 0 {
            self.push("…");
        }
        self.push(" ".repeat(wanted - self.width));
    }

    /// The runs of one colour from this column on.
    pub fn runs(&self, from: usize) -> Vec<(Tint, String)> {
        let (mut skipped, mut rest) = (0, &self.characters[..]);
        while skipped < from
            && let [(first, _), others @ ..] = rest
        {
            (skipped, rest) = (skipped + width(*first), others);
        }
        let half = (Tint::Plain, " ".repeat(skipped.saturating_sub(from)));
        let runs = rest.chunk_by(|a, b| a.1 == b.1);
        let runs = runs.map(|run| (run[0].1, run.iter().map(|it| it.0).collect()));
        [half].into_iter().chain(runs).collect()
    }

    pub fn text(&self) -> String {
        self.characters.iter().map(|it| it.0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_has_its_width_whatever_the_name() {
        let fitted = |name: &[u8]| {
            let mut line = Line::new(name);
            line.fit(6);
            line.text()
        };
        assert_eq!(fitted(b"ls"), "ls    ");
        assert_eq!(fitted(b"python   "), "python");
        assert_eq!(fitted(b"python3"), "pytho…");
        assert_eq!(fitted("日本語版".as_bytes()), "日本… ");
        assert_eq!(fitted(b"\n\xff"), "\\x0a\\…");
    }
}
