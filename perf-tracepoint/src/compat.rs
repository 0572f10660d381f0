//! The releases of libtraceevent whose language can be asked for.

use std::fmt;

use crate::Error;

/// A release of libtraceevent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8, u8, u8);

impl Version {
    pub(crate) const V1_1: Self = Self(1, 1, 0);
    pub(crate) const V1_5: Self = Self(1, 5, 0);
    pub(crate) const V1_6: Self = Self(1, 6, 0);
    pub(crate) const V1_6_2: Self = Self(1, 6, 2);
    pub(crate) const V1_7: Self = Self(1, 7, 0);
    pub(crate) const V1_7_3: Self = Self(1, 7, 3);
    pub(crate) const V1_8_3: Self = Self(1, 8, 3);
    pub(crate) const V1_8_4: Self = Self(1, 8, 4);

    /// The number that perf's build compares: `major*255*255 + minor*255 + patch`.
    pub const fn code(self) -> u32 {
        (self.0 as u32 * 255 + self.1 as u32) * 255 + self.2 as u32
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

macro_rules! levels {
    ($($(#[$attribute:meta])* $level:ident $(if $feature:literal)?,)+) => {
        /// How much of the format language is accepted. Each level includes those before it.
        ///
        /// A Cargo feature only adds a variant, so a caller that names one gets the same results
        /// whatever other users of the crate enable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Compat {
            $($(#[$attribute])* $(#[cfg(feature = $feature)])? $level,)+
        }

        impl Compat {
            /// The levels that were built, lowest first.
            pub const ALL: &[Self] = &[$($(#[cfg(feature = $feature)])? Self::$level,)+];

            /// The release that this level stands for.
            pub const fn version(self) -> Version {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$level => Version::$level,)+
                }
            }
        }
    };
}

levels! {
    /// libtraceevent 1.1.0.
    V1_1,
    /// Adds `__rel_loc` fields, `__get_rel_*` and `(REC)->field`.
    V1_5 if "v1_5",
    /// Adds line breaks in a `print fmt`.
    V1_6 if "v1_6",
    /// Adds `__get_sockaddr`.
    V1_6_2 if "v1_6_2",
    /// Adds cpumask fields, `__get_cpumask`, and `sizeof` of `int`, `long` and fields.
    V1_7 if "v1_7",
    /// Adds `%c` and the `+` flag.
    V1_7_3 if "v1_7_3",
    /// Adds character constants.
    V1_8_3 if "v1_8_3",
    /// Adds `sizeof` of any type, and what libtraceevent 1.8.4 lacks, such as statement
    /// expressions, member access and `__print_dynamic_array`.
    V1_8_4 if "v1_8_4",
}

impl Compat {
    /// The highest level that was built.
    pub const LATEST: Self = Self::ALL[Self::ALL.len() - 1];

    /// The highest level that was built and is no later than `release`, such as `1.7` or `1.8.4`.
    pub fn at_most(release: &str) -> Option<Self> {
        let numbers: Result<Vec<u8>, _> = release.split('.').map(str::parse).collect();
        let version = match numbers.ok()?[..] {
            [major, minor] => Version(major, minor, 0),
            [major, minor, patch] => Version(major, minor, patch),
            _ => return None,
        };
        let mut levels = Self::ALL.iter().copied();
        levels.rfind(|level| level.version() <= version)
    }

    /// Fails if `construct`, which came with `needs`, is beyond this level.
    pub(crate) fn require(self, needs: Version, construct: &'static str) -> Result<(), Error> {
        let level = self.version();
        if level < needs {
            return Err(Error::Unsupported {
                construct,
                needs,
                level,
            });
        }
        Ok(())
    }
}
