//! Keeping the bytes of a recording from acting on a terminal.

/// Spells control characters, and bytes that are not UTF-8, as `\xNN`. Tabs and newlines pass.
#[derive(Default)]
pub struct Escaper {
    /// The start of a character that the next piece may complete.
    held: Vec<u8>,
}

impl Escaper {
    /// Appends the harmless form of the next piece of text to `out`.
    pub fn push(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(piece);
        let mut chunks = text.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            let mut passed = 0;
            let valid = chunk.valid();
            for (at, control) in valid.match_indices(acts_on_terminal) {
                out.extend_from_slice(&valid.as_bytes()[passed..at]);
                spell(control.as_bytes(), out);
                passed = at + control.len();
            }
            out.extend_from_slice(&valid.as_bytes()[passed..]);
            match chunks.peek() {
                Some(_) => spell(chunk.invalid(), out),
                None => self.held = chunk.invalid().into(),
            }
        }
    }

    /// Appends what was held back at the end of the text.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        spell(&std::mem::take(&mut self.held), out);
    }
}

fn acts_on_terminal(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

fn spell(bytes: &[u8], out: &mut Vec<u8>) {
    for byte in bytes {
        out.extend_from_slice(format!("\\x{byte:02x}").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_become_text_wherever_the_pieces_are_cut() {
        let text = b"a\tb\x1b[2J\r\xc3\xa9\xc2\x9b\x9b\n\xe2\x82";
        for cut in 0..=text.len() {
            let (mut escaper, mut out) = (Escaper::default(), Vec::new());
            escaper.push(&text[..cut], &mut out);
            escaper.push(&text[cut..], &mut out);
            escaper.finish(&mut out);
            let expected = "a\tb\\x1b[2J\\x0dé\\xc2\\x9b\\x9b\n\\xe2\\x82";
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
