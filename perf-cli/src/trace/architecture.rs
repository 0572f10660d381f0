//! How the kernel's interface differs between architectures.

use std::io;

use anyhow::Context as _;
use bstr::ByteSlice;
use perf_format::Metadata;
use syscalls::Errno;

/// Error numbers up to this are the same everywhere.
const LAST_COMMON_ERROR: u16 = 34;
/// From here up they are the kernel's own, which only a tracer sees.
const FIRST_KERNEL_ERROR: u16 = 512;

/// One way of making system calls.
#[derive(Clone, Copy)]
pub struct Architecture {
    name: &'static str,
    /// The name of the call with a number.
    pub call_name: fn(usize) -> Option<&'static str>,
    pub is_narrow: bool,
    /// The variants of `signatures.txt` and `constants.txt` that apply.
    pub variants: &'static [&'static str],
}

macro_rules! architecture {
    ($table:ident, $bits:literal $(, $variant:literal)*) => {
        Architecture {
            name: stringify!($table),
            call_name: |number| syscalls::$table::Sysno::new(number).map(|call| call.name()),
            is_narrow: $bits == 32,
            variants: &[$($variant),*],
        }
    };
}

const X86: Architecture = architecture!(x86, 32, "backwards");
const ARM: Architecture = architecture!(arm, 32, "arm", "backwards");
const POWERPC: Architecture = architecture!(powerpc, 32, "powerpc", "backwards");
const RISCV32: Architecture = architecture!(riscv32, 32, "backwards");
const MIPS: Architecture = architecture!(mips, 32, "unix", "backwards");
const SPARC: Architecture = architecture!(sparc, 32, "unix");

/// The starts of what `uname -m` says, the kernel's own architecture, and its 32-bit one.
const MACHINES: [(&str, Architecture, Option<Architecture>); 14] = [
    ("x86_64 amd64", architecture!(x86_64, 64), Some(X86)),
    ("x86 i386 i486 i586 i686", X86, None),
    // An arm64 kernel tells 32-bit programs that it is `armv8l`.
    (
        "aarch64 arm64 armv8",
        architecture!(aarch64, 64, "arm", "backwards"),
        Some(ARM),
    ),
    ("arm", ARM, None),
    ("s390", architecture!(s390x, 64, "s390"), None),
    (
        "ppc64 powerpc64",
        architecture!(powerpc64, 64, "powerpc", "backwards"),
        Some(POWERPC),
    ),
    ("ppc powerpc", POWERPC, None),
    ("riscv32", RISCV32, None),
    (
        "riscv",
        architecture!(riscv64, 64, "backwards"),
        Some(RISCV32),
    ),
    ("loongarch", architecture!(loongarch64, 64), None),
    (
        "mips64",
        architecture!(mips64, 64, "unix", "backwards"),
        Some(MIPS),
    ),
    ("mips", MIPS, None),
    ("sparc64", architecture!(sparc64, 64, "unix"), Some(SPARC)),
    ("sparc", SPARC, None),
];

impl Architecture {
    /// That of a recording's kernel, and that of the 32-bit programs which it also runs.
    ///
    /// `long_size` is the kernel's, which tells a 32-bit recorder on a 64-bit kernel.
    pub fn of(
        metadata: &Metadata,
        long_size: Option<usize>,
    ) -> anyhow::Result<(Self, Option<Self>)> {
        Self::named(metadata.features().architecture(), long_size)
    }

    pub fn named(name: &[u8], long_size: Option<usize>) -> anyhow::Result<(Self, Option<Self>)> {
        let found = MACHINES.iter().find(|(starts, ..)| {
            (starts.split(' ')).any(|start| name.starts_with(start.as_bytes()))
        });
        let &(_, own, narrow) = found.with_context(|| {
            format!(
                "the system calls of its architecture, `{}`, are not known",
                name.as_bstr()
            )
        })?;
        Ok(match (own.is_narrow, long_size) {
            (true, Some(8)) => {
                let is_own = |narrow: Self| narrow.name == own.name;
                let wide = MACHINES
                    .iter()
                    .find(|(.., narrow)| narrow.is_some_and(is_own));
                wide.map_or((own, None), |(_, wide, _)| (*wide, Some(own)))
            }
            (false, Some(4)) => (narrow.unwrap_or(own), None),
            _ => (own, narrow),
        })
    }

    /// MIPS and SPARC took their flags, signals and error numbers from other systems.
    pub fn has_own_numbers(&self) -> bool {
        self.variants.contains(&"unix")
    }

    /// A register as a `long`.
    #[inline]
    pub fn signed(&self, value: u64) -> i64 {
        match self.is_narrow {
            true => (value as i32).into(),
            false => value.cast_signed(),
        }
    }

    /// A register as an `unsigned long`.
    #[inline]
    pub fn unsigned(&self, value: u64) -> u64 {
        match self.is_narrow {
            true => (value as u32).into(),
            false => value,
        }
    }

    /// The name and the description of an error number.
    pub fn error(&self, number: u16) -> (String, String) {
        let is_common = number <= LAST_COMMON_ERROR || number >= FIRST_KERNEL_ERROR;
        let known = Errno::new(number.into()).name_and_description();
        let Some((name, description)) = known.filter(|_| is_common || !self.has_own_numbers())
        else {
            return (format!("E{number}"), "Unknown error".into());
        };
        if number >= FIRST_KERNEL_ERROR {
            return (name.into(), description.into());
        }
        // The C library's words are those that users know, and differ from the kernel's.
        let text = io::Error::from_raw_os_error(number.into()).to_string();
        let words = text.split(" (os error").next().unwrap_or(description);
        (name.into(), words.into())
    }
}
