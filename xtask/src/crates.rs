//! What cargo knows of the workspace's crates and their dependencies.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process;

pub struct Crate {
    pub name: String,
    pub version: String,
    /// An SPDX expression.
    pub licence: Option<String>,
    pub directory: PathBuf,
    pub is_ours: bool,
    pub is_published: bool,
    pub is_library: bool,
    pub examples: Vec<String>,
}

/// The crates of the workspace that `cargo` runs in which are for others to use.
pub fn published(mut cargo: Command) -> Result<Vec<Crate>> {
    let mut crates = read(cargo.args(["metadata", "--no-deps"]))?;
    crates.retain(|it| it.is_published);
    Ok(crates)
}

/// Every crate that any build or test on this kind of machine uses.
pub fn all() -> Result<Vec<Crate>> {
    let arguments = [
        "metadata",
        "--locked",
        "--all-features",
        "--filter-platform",
    ];
    read(process::cargo().args(arguments).arg(process::host()?))
}

fn read(cargo: &mut Command) -> Result<Vec<Crate>> {
    let found: Value = serde_json::from_slice(&process::output(cargo.arg("--format-version=1"))?)?;
    let packages = found["packages"].as_array().into_iter().flatten();
    let crates: Option<_> = packages.map(describe).collect();
    crates.context("`cargo metadata` left out a field")
}

fn describe(package: &Value) -> Option<Crate> {
    let text = |value: &Value| value.as_str().map(String::from);
    let targets = package["targets"].as_array()?;
    let of_kind = |kind: &'static str| targets.iter().filter(move |it| it["kind"][0] == kind);
    Some(Crate {
        name: text(&package["name"])?,
        version: text(&package["version"])?,
        licence: text(&package["license"]),
        directory: PathBuf::from(text(&package["manifest_path"])?)
            .parent()?
            .into(),
        is_ours: package["source"].is_null(),
        is_published: package["publish"].is_null(),
        is_library: of_kind("lib").next().is_some(),
        examples: of_kind("example")
            .filter_map(|it| text(&it["name"]))
            .collect(),
    })
}
