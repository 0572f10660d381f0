//! Java methods as a JVM reports them: `Ljava/lang/String;charAt(I)C` is
//! `java.lang.String.charAt(int)`.

pub(super) fn demangle(name: &[u8]) -> Option<Vec<u8>> {
    let (class, rest) = split_once(name.strip_prefix(b"L")?, b';')?;
    let (method, rest) = split_once(rest, b'(')?;
    let (mut parameters, _result) = split_once(rest, b')')?;
    if method.iter().any(|byte| b"/;[)".contains(byte)) {
        return None;
    }
    let mut text = Vec::with_capacity(name.len() * 2);
    class_name(class, &mut text)?;
    // perf leaves the dot out before `<init>`, and before any other name that starts with a sign.
    if method.first().is_some_and(u8::is_ascii_alphabetic) {
        text.push(b'.');
    }
    text.extend_from_slice(method);
    text.push(b'(');
    while !parameters.is_empty() {
        parameters = parameter(parameters, &mut text)?;
        if !parameters.is_empty() {
            text.extend_from_slice(b", ");
        }
    }
    text.push(b')');
    Some(text)
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(separator, bytes)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

fn class_name(class: &[u8], text: &mut Vec<u8>) -> Option<()> {
    text.extend(
        class
            .iter()
            .map(|&byte| if byte == b'/' { b'.' } else { byte }),
    );
    (!class.iter().any(|byte| b"[()".contains(byte))).then_some(())
}

/// Writes the first of `parameters` and returns the others.
fn parameter<'a>(parameters: &'a [u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
    let dimensions = parameters.iter().take_while(|&&byte| byte == b'[').count();
    let (&code, mut rest) = parameters[dimensions..].split_first()?;
    if code == b'L' {
        let class;
        (class, rest) = split_once(rest, b';')?;
        class_name(class, text)?;
    } else {
        text.extend_from_slice(primitive(code)?.as_bytes());
    }
    // perf moves the brackets of an array of objects to the next primitive, or loses them.
    text.extend(b"[]".repeat(dimensions));
    Some(rest)
}

fn primitive(code: u8) -> Option<&'static str> {
    Some(match code {
        b'B' => "byte",
        b'C' => "char",
        b'D' => "double",
        b'F' => "float",
        b'I' => "int",
        b'J' => "long",
        b'S' => "short",
        b'Z' => "boolean",
        _ => return None,
    })
}
