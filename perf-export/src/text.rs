//! Names from a recording, which are bytes, as text that any viewer can show.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use perf_analysis::stacks::{Function, Tables};
use perf_format::{Feature, Metadata};

/// Control characters, what XML forbids, and what would reorder the text around it.
fn is_unfit(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}'..='\u{ffff}')
}

/// A name as the exports spell it: with `\xNN` for each byte that is not UTF-8, or is part of a
/// control character or of one that changes the direction of text.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains(is_unfit) => return text.into(),
        _ => {}
    }
    fn spell(bytes: &[u8], out: &mut String) {
        for byte in bytes {
            // Writing to memory cannot fail.
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    let mut out = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_unfit(character) {
                true => spell(character.encode_utf8(&mut [0; 4]).as_bytes(), &mut out),
                false => out.push(character),
            }
        }
        spell(chunk.invalid(), &mut out);
    }
    out.into()
}

/// What a function is called, even if it has no name.
pub(crate) fn label(tables: &Tables, function: &Function) -> String {
    text(&tables.label(function)).into_owned()
}

/// A text in the recording's header.
pub(crate) fn header(metadata: &Metadata, feature: Feature) -> Option<Cow<'_, str>> {
    metadata.features().text(feature).ok().flatten().map(text)
}

/// The command that made the recording.
pub(crate) fn command(metadata: &Metadata) -> Option<String> {
    let words = metadata.features().command_line().ok().flatten()?;
    Some(text(&words.join(&b' ')).into_owned())
}

/// Writes a JSON array, without holding its items.
pub(crate) fn array<W: Write, T>(
    out: &mut W,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"[")?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(out, item)?;
    }
    out.write_all(b"]")
}

#[inline]
pub(crate) fn integer(out: &mut impl Write, value: impl itoa::Integer) -> io::Result<()> {
    out.write_all(itoa::Buffer::new().format(value).as_bytes())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_not_text_is_spelled() {
        assert_eq!(super::text("a<é>;\"".as_bytes()), "a<é>;\"");
        assert_eq!(
            super::text(b"\x1b[2J\n\xff\xc2\x9b\xc3\xa9"),
            r"\x1b[2J\x0a\xff\xc2\x9bé"
        );
    }
}
