//! Names of C++ and Rust functions, short enough to read at a glance.

use bstr::ByteSlice;

const OPERATOR: &[u8] = b"operator";
/// Those that have a bracket in them, the longest first.
const BRACKETED: [&str; 13] = [
    "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">",
];

/// The name with `…` in place of its parameters and its template arguments, and without a
/// return type.
///
/// ```
/// let name = b"void std::sort<int*, std::less<int> >(int*, int*)";
/// assert_eq!(perf_export::abridged(name), "std::sort<…>(…)".as_bytes());
/// ```
pub fn abridged(name: &[u8]) -> Vec<u8> {
    let (mut out, mut rest) = (Vec::new(), name);
    let (mut follows_name, mut after_type) = (false, 0);
    while let [byte, later @ ..] = rest {
        let operator = operator_length(rest).filter(|_| !out.last().is_some_and(is_in_word));
        if let Some(length) = operator {
            out.extend(rest[..length].trim_ascii_end());
            (rest, follows_name) = (&rest[length..], true);
        } else if (matches!(byte, b'<' | b'(') && follows_name)
            || (*byte == b'<' && out.ends_with(b"::"))
        {
            let Some(length) = group_length(rest) else {
                break;
            };
            // Only the name of a function template has a return type.
            if *byte == b'(' && out.ends_with(b">") && !name.starts_with(b"<") {
                out.drain(..std::mem::take(&mut after_type));
            }
            let inside = if length > 2 { "…" } else { "" };
            out.extend([&[*byte], inside.as_bytes(), &[rest[length - 1]]].concat());
            (rest, follows_name) = (&rest[length..], true);
        } else {
            let is_in_name = out.ends_with(b"(anonymous") || out.ends_with(OPERATOR);
            out.push(*byte);
            if *byte == b' ' && !is_in_name {
                after_type = out.len();
            }
            (rest, follows_name) = (later, is_in_word(byte) || *byte == b']');
        }
    }
    [&out, rest].concat()
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The length of a name such as `operator<<`, with the space that parts it from its arguments.
fn operator_length(text: &[u8]) -> Option<usize> {
    let sign = text.strip_prefix(OPERATOR)?;
    let length = match BRACKETED.iter().find(|it| sign.starts_with_str(it)) {
        Some(known) => known.len(),
        None => sign
            .iter()
            .take_while(|it| b"+-*/%^&|~!=,".contains(it))
            .count(),
    };
    (length > 0).then(|| OPERATOR.len() + length + usize::from(sign[length..].starts_with(b" <")))
}

/// The length up to the bracket that closes the first one, if any does.
fn group_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        let rest = &text[at..];
        at += operator_length(rest).unwrap_or(if rest.starts_with(b"->") { 2 } else { 1 });
        match rest.first()? {
            b'<' | b'(' => depth += 1,
            b'>' | b')' if depth == 1 => return Some(at),
            b'>' | b')' => depth -= 1,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_names_the_function_stays() {
        for line in [
            "main => main",
            "f() const => f() const",
            "std::less<int>::operator()(int const&) const => std::less<…>::operator()(…) const",
            "bool std::operator< <char, std::allocator<char> >(a<b> const&) => std::operator<<…>(…)",
            "long ns::operator-<int*, v<int> >(int) => ns::operator-<…>(…)",
            "std::map<int, s<c> >::operator[](s<c>&&) => std::map<…>::operator[](…)",
            "std::enable_if<a::value, void>::type std::swap<int>(int&) => std::swap<…>(…)",
            "void (anonymous namespace)::f<&a::operator<>(int) => (anonymous namespace)::f<…>(…)",
            "a::operator bool() const => a::operator bool() const",
            "<Vec<T> as Drop>::drop => <Vec<…> as Drop>::drop",
            "core::ptr::drop_in_place::<fn(u8) -> u8> => core::ptr::drop_in_place::<…>",
            "JS:*sort <anonymous> (inlined) => JS:*sort <anonymous> (inlined)",
            "a<b(c => a<b(c",
        ] {
            let (name, short) = line.split_once(" => ").unwrap();
            assert_eq!(
                String::from_utf8(super::abridged(name.as_bytes())).unwrap(),
                short
            );
        }
    }
}
