//! `cargo xtask fuzz`: runs the targets in `fuzz` under libFuzzer, with a stable compiler.

mod seeds;

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::process::{self, cargo, workspace};

#[derive(clap::Args)]
pub struct Options {
    /// The targets to run. [default: all]
    targets: Vec<String>,
    /// How long each runs, unless it finds a fault.
    #[arg(long, default_value_t = 600, value_name = "N")]
    seconds: u32,
}

/// The coverage that libFuzzer steers by.
const RUSTFLAGS: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
const LIMITS: [&str; 3] = ["-timeout=10", "-rss_limit_mb=1024", "-max_len=32768"];

pub fn run(options: &Options) -> Result<()> {
    let mut seeds = seeds::by_target()?;
    for name in &options.targets {
        let all = Vec::from_iter(seeds.keys().copied()).join(", ");
        ensure!(
            seeds.contains_key(&**name),
            "there is no target '{name}': choose from {all}"
        );
    }
    seeds.retain(|name, _| {
        options.targets.is_empty() || options.targets.iter().any(|it| it == name)
    });

    let root = workspace().join("target/fuzz");
    let host = process::host()?;
    let mut build = cargo();
    // With a target named, build scripts are not instrumented.
    build.args([
        "build",
        "--release",
        "--manifest-path=fuzz/Cargo.toml",
        "--target",
        &host,
    ]);
    process::run(
        build
            .arg("--target-dir")
            .arg(&root)
            .env("RUSTFLAGS", RUSTFLAGS),
    )?;
    let programs = root.join(host).join("release");

    let faults = seeds.iter().par_bridge().map(|(name, seeds)| {
        let is_sound = fuzz(
            &programs.join(name),
            &root.join(name),
            seeds,
            options.seconds,
        );
        Ok(usize::from(!is_sound.context(*name)?))
    });
    let faults = faults.sum::<Result<usize>>()?;
    ensure!(faults == 0, "{faults} targets found a fault");
    Ok(())
}

/// The corpus in `directory` grows from run to run. The log and any failing input are beside it.
fn fuzz(program: &Path, directory: &Path, seeds: &[Vec<u8>], seconds: u32) -> Result<bool> {
    let (corpus, log) = (directory.join("corpus"), directory.join("log"));
    fs::create_dir_all(&corpus)?;
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed)?;
    }
    let status = Command::new(program)
        .args(LIMITS)
        .arg(format!("-max_total_time={seconds}"))
        .arg(corpus)
        .current_dir(directory)
        .stderr(File::create(&log)?)
        .status()?;
    let text = fs::read(&log)?;
    let text = String::from_utf8_lossy(&text);
    let last = text.lines().last().unwrap_or_default();
    let verdict = if status.success() { last } else { "FAULT" };
    println!("{}: {verdict}", log.display());
    Ok(status.success())
}
