//! The text of fields by themselves, without a `print fmt`.

use super::program::{Content, Notation, Number, NumberNode, Span, Text, TextNode};
use super::template::Style;
use crate::{Field, Kind};

/// `name=value` for each field and its text, with spaces between them.
pub fn named(values: &[(Field, Text)]) -> Text {
    let pair = |(index, (field, text)): (usize, &(Field, Text))| {
        let lead = format!("{}{}=", if index == 0 { "" } else { " " }, field.name());
        (lead.into_bytes().into(), text.clone())
    };
    // Each piece is a small one, or part of a tree that was within the limits.
    Text::small(TextNode::Sequence(
        values.iter().enumerate().map(pair).collect(),
    ))
}

/// As libtraceevent writes it: a `long` is likely an address, and so is hexadecimal.
pub fn plain(field: &Field) -> Text {
    let load = |integer| Number::small(NumberNode::Load(field.offset(), integer));
    let element = field.element();
    let hex = || {
        let digits = TextNode::Hex(load(element.unsigned()));
        TextNode::Sequence([(b"0x"[..].into(), Text::small(digits))].into())
    };
    let raw = |content| TextNode::Bytes(Notation::Raw(content), Span::of(field));
    let is_long = field.type_name().contains("long") && !(element.signed && element.size != 4);
    Text::small(match (field.kind(), element.signed) {
        (Kind::Pointer, _) => hex(),
        (Kind::Integer, _) if is_long => hex(),
        (Kind::Integer, true) if element.size == 2 => {
            let style = Style {
                letter: b'd',
                width: 2,
                ..Style::default()
            };
            TextNode::Integer(style, [None, None], load(element))
        }
        (Kind::Integer, true) => TextNode::Signed(load(element)),
        (Kind::Integer, false) => TextNode::Unsigned(load(element)),
        (Kind::CpuMask, _) => TextNode::Bytes(Notation::BitList, Span::of(field)),
        (Kind::String, _) => raw(Content::Characters),
        _ if element.size == 1 => raw(Content::Bytes),
        _ => raw(Content::Numbers),
    })
}
