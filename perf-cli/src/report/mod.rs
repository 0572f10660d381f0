//! `ferf report`.

use crate::context::Context;
use crate::filter::FilterArgs;
use crate::input::InputArgs;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: Args, _context: &Context) -> anyhow::Result<()> {
    args.input.open()?;
    anyhow::bail!("`report` is not built yet")
}
