//! Rust names, legacy and v0, without their hashes.

use std::io::Write;

use super::Demangle;

/// How the last part of a legacy name starts: its length, and `h` for hash.
const HASH_START: &[u8] = b"17h";
const HASH_DIGITS: usize = 16;

pub(super) fn demangle(name: &[u8], style: Demangle) -> Option<Vec<u8>> {
    // rustc-demangle also takes names without the underscore, which would turn the C function
    // `RC4_init` into `init`.
    let end = match name {
        [b'_', b'R', ..] => Some(memchr::memchr(b'.', name).unwrap_or(name.len())),
        // A C++ function has parameters after its last `E`, and can be turned down cheaply.
        [b'_', b'Z', b'N', b'0'..=b'9', ..] if name.ends_with(b"E") || name.contains(&b'.') => {
            legacy_end(name)
        }
        _ => return None,
    };
    let name = if style == Demangle::NoParameters {
        &name[..end?]
    } else {
        name
    };
    let parsed = rustc_demangle::try_demangle(str::from_utf8(name).ok()?).ok()?;
    let mut text = Vec::with_capacity(name.len());
    match end {
        Some(_) => write!(text, "{parsed:#}").ok()?,
        // perf 7.3 prints C++ variables by Rust's rules. One called `h` is no hash to drop, though.
        None => write!(text, "{parsed}").ok()?,
    }
    Some(text)
}

/// Where a legacy name ends and marks such as `.cold` begin, if it has a hash.
fn legacy_end(name: &[u8]) -> Option<usize> {
    memchr::memmem::rfind_iter(name, HASH_START).find_map(|start| {
        let (digits, rest) = name[start + HASH_START.len()..].split_at_checked(HASH_DIGITS)?;
        let is_hash =
            digits.iter().all(u8::is_ascii_hexdigit) && matches!(rest, [b'E'] | [b'E', b'.', ..]);
        is_hash.then(|| name.len() - rest.len() + 1)
    })
}
