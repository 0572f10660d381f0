//! OCaml names: `camlList__map_12` is `List.map_12`.

pub(super) fn demangle(name: &[u8]) -> Option<Vec<u8>> {
    // The runtime's own C functions start with `caml_`.
    let mut rest = name
        .strip_prefix(b"caml")
        .filter(|path| path.first().is_some_and(u8::is_ascii_uppercase))?;
    let mut text = Vec::with_capacity(rest.len());
    while let Some((byte, after)) = first_character(rest) {
        text.push(byte);
        rest = after;
    }
    Some(text)
}

fn first_character(path: &[u8]) -> Option<(u8, &[u8])> {
    match path {
        [b'_', b'_', rest @ ..] => Some((b'.', rest)),
        [b'$', high, low, rest @ ..] if let Some(byte) = escaped(*high, *low) => Some((byte, rest)),
        [byte, rest @ ..] => Some((*byte, rest)),
        [] => None,
    }
}

fn escaped(high: u8, low: u8) -> Option<u8> {
    u8::try_from(char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?).ok()
}
