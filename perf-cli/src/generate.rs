//! `ferf generate`: what a package installs beside the program.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::cli;
use crate::context::Context;
use crate::rewrite::TextFile;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    product: Product,
}

#[derive(Debug, clap::Subcommand)]
enum Product {
    /// Write a man page for each command
    Man {
        /// Where they go, such as /usr/local/share/man/man1
        directory: PathBuf,
    },
    /// Print the script that completes commands and options
    Completions { shell: Shell },
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    match args.product {
        Product::Man { directory } => {
            let made = std::fs::create_dir_all(&directory);
            made.with_context(|| directory.display().to_string())?;
            let mut definition = cli::documented().disable_help_subcommand(true);
            definition.build();
            write_pages(&definition, &directory, context)
        }
        Product::Completions { shell } => {
            let (mut script, mut output) = (Vec::new(), context.unpaged_output()?);
            let mut definition = cli::offered().disable_help_subcommand(true);
            clap_complete::generate(shell, &mut definition, "ferf", &mut script);
            output.write_all(&script)?;
            Ok(output.finish()?)
        }
    }
}

fn write_pages(command: &clap::Command, directory: &Path, context: &Context) -> anyhow::Result<()> {
    let page = Man::new(command.clone()).source(concat!("ferf ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    page.render(&mut text)?;
    TextFile::write(&directory.join(page.get_filename()), &text, context)?;
    let mut shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    shown.try_for_each(|command| write_pages(command, directory, context))
}
