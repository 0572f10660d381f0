//! `flamegraph`, against perf and inferno.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::measure;
use super::table::{self, Role};
use super::{Options, inputs};
use crate::perf::Perf;
use crate::process;

const TARGET: f64 = 20.0;
const PIPELINE: &str = r#""$0" script -i "$1" | inferno-collapse-perf | inferno-flamegraph"#;

/// Returns the number of targets that were missed.
pub fn run(options: &Options, dir: &Path, ferf: &Path, perfs: &[Perf]) -> Result<usize> {
    process::output(Command::new("inferno-flamegraph").arg("--help"))
        .context("inferno is not on PATH: `cargo install inferno` adds it")?;
    let input = inputs::named("fp");
    input.record_if_missing(&perfs[0].program, dir, options.scale)?;
    let file = input.path(dir);

    let mut entrants = Vec::new();
    for perf in perfs {
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", PIPELINE, &perf.program])
            .arg(&file);
        entrants.push((
            format!("perf {}, inferno", perf.release),
            Role::Reference,
            command,
        ));
    }
    for format in ["svg", "html"] {
        let mut command = Command::new(ferf);
        command
            .args(["flamegraph", "--format", format, "-o", "-", "-i"])
            .arg(&file);
        entrants.push((format!("ferf, {format}"), Role::Judged, command));
    }
    let home = tempfile::tempdir()?;
    for (_, _, command) in &mut entrants {
        command
            .env("HOME", home.path())
            .env("XDG_CACHE_HOME", home.path());
        command.env("DEBUGINFOD_URLS", "").env_remove("FERF_COMPAT");
    }
    // This brings the file into memory, and fills ferf's cache of the kernel's symbols.
    measure::run(&mut entrants[perfs.len()].2)?;
    let entrants = entrants
        .into_iter()
        .map(|(name, role, command)| (name, role, Ok(command)));
    let contenders = measure::in_turn(entrants.collect(), options.runs);
    let verdict = table::judge(&contenders, TARGET)?;
    println!(
        "{}\n{}",
        super::heading(input, &file, &["flamegraph"])?,
        verdict.text
    );
    Ok(usize::from(!verdict.is_met))
}
