//! `cargo xtask package`: each crate works as a registry would hand it out.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testdata::Stage;

use crate::crates::{self, Crate};
use crate::process::{self, cargo, workspace};

/// The arguments of each example, on a [`Stage`].
const EXAMPLES: [(&str, &str); 12] = [
    ("callers", "demo.data symfs"),
    ("decode", "pt.data"),
    ("hottest", "demo.data symfs"),
    ("ids", ""),
    ("instructions", "demo.data symfs"),
    ("lookup", ""),
    ("print", ""),
    ("read", "demo.data"),
    ("record", "out.data true"),
    ("run", "demo.data empty.pl"),
    ("to_pprof", "demo.data out.pb.gz"),
    ("write", "out.data"),
];
const REPORT: &str = "report --stdio -i demo.data --symfs symfs";

pub fn run() -> Result<()> {
    let crates = crates::published(cargo())?;
    let mut package = cargo();
    package.args([
        "package",
        "--locked",
        "--no-verify",
        "--allow-dirty",
        "--target-dir",
        "target",
    ]);
    process::run(package.args(crates.iter().flat_map(|it| ["--package", &it.name])))?;

    let outside = tempfile::tempdir()?;
    let outside = outside.path();
    let mut patches = String::from("[patch.crates-io]\n");
    for each in &crates {
        let archive = workspace().join(format!("target/package/{}.crate", stem(each)));
        process::run(
            Command::new("tar")
                .arg("-xmf")
                .arg(archive)
                .current_dir(outside),
        )?;
        let directory = outside.join(stem(each));
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(
                directory.join(file).is_file(),
                "{} has no {file}",
                each.name
            );
        }
        patches += &format!("{} = {{ path = {directory:?} }}\n", each.name);
    }
    fs::write(outside.join("patches.toml"), patches)?;

    for library in crates.iter().filter(|it| it.is_library) {
        check_library(library, outside).with_context(|| library.name.clone())?;
    }
    for program in crates.iter().filter(|it| !it.is_library) {
        let mut from_package = patched(outside, "install");
        check_installation(from_package.arg("--path").arg(stem(program)), outside)?;
        let (mut from_git, url) = (
            unoptimized(outside),
            format!("file://{}", workspace().display()),
        );
        from_git.args(["install", "--locked", "--git", &url, &program.name]);
        check_installation(&mut from_git, outside)?;
    }
    println!("{} packages work", crates.len());
    Ok(())
}

fn stem(each: &Crate) -> String {
    format!("{}-{}", each.name, each.version)
}

/// What is missing from a package shows in any profile, so the quickest one serves.
fn unoptimized(outside: &Path) -> Command {
    let mut cargo = cargo();
    cargo.current_dir(outside);
    cargo.env("CARGO_TARGET_DIR", workspace().join("target/outside"));
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo
}

/// The packages take each other from `outside`, in place of the registry.
fn patched(outside: &Path, command: &str) -> Command {
    let mut cargo = unoptimized(outside);
    cargo.args([command, "--config", "patches.toml"]);
    cargo
}

fn check_library(library: &Crate, outside: &Path) -> Result<()> {
    let manifest = format!("--manifest-path={}/Cargo.toml", stem(library));
    process::run(patched(outside, "build").args([&manifest, "--no-default-features"]))?;
    ensure!(!library.examples.is_empty(), "it has no example");
    process::run(patched(outside, "build").args([&manifest, "--examples"]))?;
    for example in &library.examples {
        let known = EXAMPLES.iter().find(|(name, _)| name == example);
        let (_, arguments) = known.with_context(|| format!("add {example} to {}", file!()))?;
        let stage = Stage::new(&["demo.data", "pt.data"])?;
        fs::write(stage.path("empty.pl"), "1;")?;
        let program = workspace()
            .join("target/outside/debug/examples")
            .join(example);
        process::output(stage.command(program).args(arguments.split_whitespace()))?;
    }
    Ok(())
}

fn check_installation(install: &mut Command, outside: &Path) -> Result<()> {
    process::run(install.args(["--debug", "--force", "--root", "installed"]))?;
    let stage = Stage::new(&["demo.data"])?;
    let mut ferf = stage.command(outside.join("installed/bin/ferf"));
    let report = process::text(ferf.args(REPORT.split(' ')))?;
    ensure!(
        report.contains("[.] png::deflate::compress"),
        "the report names no function:\n{report}"
    );
    Ok(())
}
