//! What differs between the releases of perf whose text ferf can print.

use perf_symbols::{Demangle, Dialect};

/// A release of perf. Later ones compare greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Release {
    #[value(name = "6.1")]
    V6_1,
    #[value(name = "6.12")]
    V6_12,
    #[default]
    #[value(name = "7.3")]
    V7_3,
}

/// The layout of one release.
///
/// A difference that several places depend on gets a field. One that concerns a single line of
/// output compares `release` where that line is written.
#[derive(Clone, Copy, Debug)]
pub struct Compat {
    pub release: Release,
    /// The number in `perf version X.Y`.
    pub version: &'static str,
    /// The rules for naming addresses.
    pub dialect: Dialect,
    /// How C++ names are spelled without `-v`.
    pub demangle: Demangle,
}

impl Compat {
    pub fn new(release: Release) -> Self {
        let (version, dialect) = match release {
            Release::V6_1 => ("6.1", Dialect::V6_1),
            Release::V6_12 => ("6.12", Dialect::V6_12),
            Release::V7_3 => ("7.3", Dialect::V7_3),
        };
        Self {
            release,
            version,
            dialect,
            demangle: match release {
                Release::V6_1 => Demangle::NoParameters,
                _ => Demangle::Full,
            },
        }
    }
}

impl Default for Compat {
    fn default() -> Self {
        Self::new(Release::default())
    }
}
