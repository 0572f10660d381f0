//! `cargo xtask licences`, and the notices that go with a binary.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use spdx::{Expression, ParseMode};

use crate::{crates, process};

/// These ask for no more than MIT and Apache-2.0 do: that their notice is passed on.
const PERMISSIVE: [&str; 11] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Zlib",
];
const NOTICE_FILES: [&str; 4] = ["LICENSE", "LICENCE", "COPYING", "NOTICE"];

pub fn check() -> Result<()> {
    let crates = crates::all()?;
    let refused = (crates.iter()).filter(|it| !it.licence.as_deref().is_some_and(is_permissive));
    let refused = Vec::from_iter(refused.map(|it| {
        let licence = it.licence.as_deref().unwrap_or("no licence");
        format!("{} {}: {licence}", it.name, it.version)
    }));
    ensure!(
        refused.is_empty(),
        "not permissive:\n{}",
        refused.join("\n")
    );
    println!("{} crates, all under permissive licences", crates.len());
    Ok(())
}

fn is_permissive(licence: &str) -> bool {
    // Older crates write `MIT/Apache-2.0`.
    Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|expression| {
        expression.evaluate(|it| {
            it.license
                .id()
                .is_some_and(|id| PERMISSIVE.contains(&id.name))
        })
    })
}

/// The licence texts of the crates in the `ferf` binary, each after the crates that have it.
pub fn notices() -> Result<String> {
    let arguments = "tree --locked --package perf-cli --edges normal,no-proc-macro --prefix none";
    let linked = process::text(process::cargo().args(arguments.split(' ')))?;
    let mut users = BTreeMap::<String, Vec<String>>::new();
    for each in crates::all()?.into_iter().filter(|it| !it.is_ours) {
        let name = format!("{} v{}", each.name, each.version);
        if !linked
            .lines()
            .any(|line| line.trim_end_matches(" (*)") == name)
        {
            continue;
        }
        let mut texts = Vec::new();
        for entry in fs::read_dir(&each.directory)? {
            let entry = entry?;
            let file = entry.file_name().to_string_lossy().to_uppercase();
            if NOTICE_FILES.iter().any(|it| file.starts_with(it)) && entry.path().is_file() {
                texts.push(fs::read_to_string(entry.path())?);
            }
        }
        if texts.is_empty() {
            texts.extend(each.licence.map(|it| format!("Under the terms of {it}.")));
        }
        for text in texts {
            users
                .entry(text.trim().into())
                .or_default()
                .push(name.clone());
        }
    }
    let notice = |(text, users): (_, Vec<_>)| format!("==== {}\n\n{text}\n\n", users.join(", "));
    Ok(users.into_iter().map(notice).collect())
}

#[test]
fn a_choice_needs_one_permissive_licence_and_a_combination_all() {
    for licence in ["MIT/Apache-2.0", "GPL-2.0-only OR MIT", "ISC AND Zlib"] {
        assert!(is_permissive(licence), "{licence}");
    }
    for licence in ["GPL-2.0-only", "MIT AND LGPL-2.1-only", "ask me"] {
        assert!(!is_permissive(licence), "{licence}");
    }
}
