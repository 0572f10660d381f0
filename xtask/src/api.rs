//! `cargo xtask api`: no library's public API may break against that of the baseline commit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::crates;
use crate::process::{self, cargo, git, workspace};

const BASELINE: &str = ".ci/api-baseline";

pub fn run() -> Result<()> {
    let commit = fs::read_to_string(workspace().join(BASELINE)).context(BASELINE)?;
    let root = workspace().join("target/api");
    let (tarball, old) = (root.join("baseline.tar"), root.join("baseline"));
    let _ = fs::remove_dir_all(&old);
    fs::create_dir_all(&old)?;
    process::run(
        git()
            .args(["archive", commit.trim(), "--output"])
            .arg(&tarball),
    )
    .with_context(|| format!("this clone lacks the commit in {BASELINE}"))?;
    // With the times of the commit, cargo would take an earlier baseline's results for fresh.
    process::run(
        Command::new("tar")
            .arg("-xmf")
            .arg(&tarball)
            .current_dir(&old),
    )?;

    let before = describe(&old, &root.join("before"))?;
    describe(workspace(), &root.join("after"))?;
    let mut broken = Vec::new();
    for file in &before {
        let mut check = cargo();
        // Before 1.0 a new minor version may break by custom, but here it may not.
        check.args(["semver-checks", "--release-type", "patch"]);
        for (flag, side) in [
            ("--baseline-rustdoc", "before"),
            ("--current-rustdoc", "after"),
        ] {
            check.arg(flag).arg(root.join(side).join(file));
        }
        if process::run(&mut check).is_err() {
            broken.push(file.with_extension("").display().to_string());
        }
    }
    ensure!(
        broken.is_empty(),
        "the check fails for {}",
        broken.join(", ")
    );
    println!("{} libraries keep their API", before.len());
    Ok(())
}

/// Puts rustdoc's description of each library in `out`, and gives the names of the files.
///
/// cargo-semver-checks would check each library's dependencies anew, which is slow.
fn describe(source: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let in_source = || {
        let mut cargo = cargo();
        cargo.current_dir(source);
        cargo
    };
    let mut libraries = crates::published(in_source())?;
    libraries.retain(|it| it.is_library);
    let file = |it: &crates::Crate| PathBuf::from(it.name.replace('-', "_") + ".json");
    let files = Vec::from_iter(libraries.iter().map(file));
    let target = workspace().join("target/api/build");
    let mut doc = in_source();
    doc.args([
        "doc",
        "--locked",
        "--no-deps",
        "--lib",
        "--all-features",
        "--target-dir",
    ]);
    doc.arg(&target).env("RUSTC_BOOTSTRAP", "1").env(
        "RUSTDOCFLAGS",
        "-Zunstable-options --output-format=json --document-private-items --document-hidden-items \
         --cap-lints=allow",
    );
    process::run(doc.args(libraries.iter().flat_map(|it| ["--package", &it.name])))?;
    let _ = fs::remove_dir_all(out);
    fs::create_dir_all(out)?;
    for file in &files {
        // Moving it makes cargo write it again, so one side never gets the other's.
        fs::rename(target.join("doc").join(file), out.join(file))?;
    }
    Ok(files)
}
