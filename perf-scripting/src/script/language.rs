//! The languages of scripts.

use std::fmt;
use std::path::Path;

/// The language of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Perl 5.14 or later.
    Perl,
    /// Python 3.8 or later.
    Python,
}

impl Language {
    /// Each of them.
    pub const ALL: &[Self] = &[Self::Perl, Self::Python];

    /// The one with this name or extension, in either case.
    pub fn named(name: &str) -> Option<Self> {
        let names = |it: &Self| [it.directory(), it.extension()];
        (Self::ALL.iter().copied())
            .find(|it| names(it).iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// The one that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?)
    }

    /// The extension of its files, without a dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Perl => "pl",
            Self::Python => "py",
        }
    }

    /// The program that runs it.
    pub(crate) fn interpreter(self) -> &'static str {
        match self {
            Self::Perl => "perl",
            Self::Python => "python3",
        }
    }

    /// Its directory among an installation's scripts.
    pub(super) fn directory(self) -> &'static str {
        match self {
            Self::Perl => "perl",
            Self::Python => "python",
        }
    }

    /// What stands between a tracepoint's system and its name in the name of its handler.
    pub(super) fn separator(self) -> &'static str {
        match self {
            Self::Perl => "::",
            Self::Python => "__",
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Perl => "Perl",
            Self::Python => "Python",
        })
    }
}
