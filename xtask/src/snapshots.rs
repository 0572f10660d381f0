//! `cargo xtask snapshots`.

use anyhow::Result;

use crate::process;

#[derive(clap::Args)]
pub struct Options {
    /// Overwrite the snapshots that differ. Read the result with `git diff`.
    #[arg(long)]
    update: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let update = if options.update { "always" } else { "no" };
    process::run(
        process::cargo()
            .args(["test", "--workspace", "--tests", "--no-fail-fast"])
            .env("INSTA_UPDATE", update),
    )
}
