//! `ferf report`.

use crate::context::Context;
use crate::filter::FilterArgs;
use crate::input::InputArgs;
use crate::inspect::{self, InspectArgs, Inspection};
use crate::reading;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    filters: FilterArgs,
    #[command(flatten)]
    inspect: InspectArgs,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    if args.inspect.replaces_profile() {
        let job = Inspection {
            context,
            input: &args.input,
            filters: &args.filters,
            settings: reading::settings(context, &args.input, &args.symbols, false)?,
            quiet: false,
            skip_empty: true,
        };
        return inspect::run(&args.inspect, job);
    }
    anyhow::bail!("`report` is not built yet")
}
