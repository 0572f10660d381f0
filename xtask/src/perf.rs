//! The builds of real perf that are installed.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process;

/// A program on `PATH` that says it is perf.
pub struct Perf {
    pub program: String,
    /// The major and minor version, such as `6.12`.
    pub release: String,
}

/// One perf of each release among the programs named `perf`, `perf-N*` and `perf_N*`.
pub fn installed() -> Vec<Perf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let names: BTreeSet<String> = env::split_paths(&path)
        .filter_map(|directory| directory.read_dir().ok())
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| is_perf_name(name))
        .collect();
    let mut releases = BTreeSet::new();
    let found = names.into_iter().filter_map(identify);
    found
        .filter(|perf| releases.insert(perf.release.clone()))
        .collect()
}

/// The program that is the given release.
pub fn find<'a>(installed: &'a [Perf], release: &str) -> Result<&'a str> {
    let perf = installed.iter().find(|perf| perf.release == release);
    perf.map(|perf| perf.program.as_str())
        .with_context(|| format!("perf {release} is not on PATH as `perf` or `perf-{release}`"))
}

/// The variable by which a perf from another system finds the library of the Python in it. For
/// perf 7.3, `PYTHONHOME_7_3` gives its value.
pub fn python_home(release: &str) -> Option<(&'static str, OsString)> {
    let name = format!("PYTHONHOME_{}", release.replace('.', "_"));
    Some(("PYTHONHOME", env::var_os(name)?))
}

fn is_perf_name(name: &str) -> bool {
    match name.as_bytes() {
        [b'p', b'e', b'r', b'f', b'-' | b'_', first, ..] => first.is_ascii_digit(),
        _ => name == "perf",
    }
}

fn identify(program: String) -> Option<Perf> {
    let text = process::output(Command::new(&program).arg("--version")).ok()?;
    let release = release_in(str::from_utf8(&text).ok()?)?;
    Some(Perf { program, release })
}

/// ferf may be installed as `perf`, and is no reference for itself.
fn release_in(text: &str) -> Option<String> {
    let version = text.strip_prefix("perf version ")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    let release = format!("{}.{}", numbers.next()?, numbers.next()?);
    (!text.contains("ferf")).then_some(release)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_perf_is_found() {
        assert!(["perf", "perf-7", "perf_6.1"].into_iter().all(is_perf_name));
        assert!(
            !["perf-read-vdso32", "perfect"]
                .into_iter()
                .any(is_perf_name)
        );
        assert_eq!(release_in("perf version 6.12.57\n").unwrap(), "6.12");
        assert_eq!(release_in("perf version 7.3 (ferf 0.1.0)\n"), None);
    }
}
