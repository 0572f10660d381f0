//! `ferf stat`: counting events.

mod args;
mod choice;
mod live;
pub mod metrics;
mod print;
mod record;
mod report;
mod run;
mod schedule;
mod settings;
mod steering;
mod tally;
mod times;
mod topology;

use self::args::Action;
pub use self::args::Args;
use crate::context::Context;

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    match args.action {
        None => live::run(&args.count, false, context),
        Some(Action::Record(args)) => live::run(&args, true, context),
        Some(Action::Report(args)) => report::run(&args, context),
    }
}
