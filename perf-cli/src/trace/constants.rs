//! The sets of named constants in `constants.txt`.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::architecture::Architecture;
use crate::text::{Hex, put};

/// The sets whose values MIPS and SPARC have chosen for themselves.
const UNPORTABLE: &str =
    "eventfd fcntl ioctl_tty lease map open pipe rlimit sigmask signal socket socket_flags sol";

static SETS: LazyLock<HashMap<&str, Set>> = LazyLock::new(|| {
    let paragraphs = include_str!("constants.txt").split("\n\n");
    let sets = paragraphs.filter(|paragraph| !paragraph.starts_with('#'));
    sets.filter_map(parse).collect()
});

/// The names that one argument can have.
pub struct Set {
    /// Whether a value is any of them joined, and not just one.
    is_flags: bool,
    prefix: &'static str,
    names: Vec<(&'static str, u64)>,
}

fn parse(paragraph: &'static str) -> Option<(&'static str, Set)> {
    let mut words = paragraph.split_ascii_whitespace();
    let (name, kind, prefix) = (words.next()?, words.next()?, words.next()?);
    let entry = |word: &'static str| {
        let (name, value) = word.split_once('=')?;
        Some((name, u64::from_str_radix(value, 16).ok()?))
    };
    let set = Set {
        is_flags: kind == "any",
        prefix: prefix.trim_start_matches('-'),
        names: words.map(entry).collect::<Option<_>>()?,
    };
    Some((name, set))
}

impl Set {
    /// The set with this name, if its values on the architecture are known.
    pub fn find(name: &str, architecture: &Architecture) -> Option<&'static Self> {
        if architecture.has_own_numbers() && UNPORTABLE.split(' ').any(|set| set == name) {
            return None;
        }
        let variant = |variant| SETS.get(format!("{name}@{variant}").as_str());
        (architecture.variants.iter().find_map(variant)).or_else(|| SETS.get(name))
    }

    /// The name that has exactly this value.
    pub fn name(&self, value: u64) -> Option<&'static str> {
        let found = self.names.iter().find(|(_, known)| *known == value);
        found.map(|(name, _)| *name)
    }

    /// The value of a name, or 0.
    pub fn value(&self, name: &str) -> u64 {
        let found = self.names.iter().find(|(known, _)| *known == name);
        found.map_or(0, |(_, value)| *value)
    }

    /// Writes an `int` by its names. Bits that have none are shown in hexadecimal, last.
    pub fn write(&self, out: &mut Vec<u8>, value: u64, prefixed: bool) {
        let prefix = if prefixed { self.prefix } else { "" };
        let mut rest = u64::from(value as u32);
        if !self.is_flags || rest == 0 {
            return match self.name(rest) {
                Some(name) => put!(out, prefix, name),
                None => put!(out, value as i32),
            };
        }
        let mut separator = "";
        for &(name, bits) in &self.names {
            if bits != 0 && rest & bits == bits {
                put!(out, separator, prefix, name);
                (rest, separator) = (rest & !bits, "|");
            }
        }
        if rest != 0 {
            put!(out, separator, Hex(rest));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_paragraph_is_a_set() {
        let paragraphs = include_str!("constants.txt").split("\n\n").skip(1);
        assert_eq!(paragraphs.count(), SETS.len());
        assert!(UNPORTABLE.split(' ').all(|name| SETS.contains_key(name)));
    }

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    #[test]
    fn values_are_those_of_the_c_library() {
        macro_rules! check {
            ($($set:literal: $($name:ident)+;)+) => {$($(
                let (set, name) = (&SETS[$set], stringify!($name));
                let value = set.value(name.strip_prefix(set.prefix).unwrap());
                assert_eq!(value, libc::$name as u64, "{name}");
            )+)+};
        }
        check! {
            "open": O_CLOEXEC O_DIRECT O_DIRECTORY O_NOFOLLOW O_SYNC O_PATH O_NOATIME;
            "map": MAP_ANONYMOUS MAP_NORESERVE MAP_STACK MAP_FIXED_NOREPLACE MAP_HUGETLB;
            "signal": SIGCHLD SIGUSR1 SIGWINCH SIGSYS;
            "fcntl": F_DUPFD_CLOEXEC F_OFD_SETLK F_GET_SEALS;
            "msg": MSG_NOSIGNAL MSG_DONTWAIT MSG_CMSG_CLOEXEC;
        }
    }
}
