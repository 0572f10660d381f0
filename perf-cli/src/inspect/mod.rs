//! The views of `report` and `script` that show a recording itself, not a profile.

pub mod dump;
pub mod header;
mod stats;
mod tasks;

use std::io::Write;

use perf_format::{Order, Reader};
use perf_session::Settings;

use crate::context::Context;
use crate::filter::{FilterArgs, Filters};
use crate::input::InputArgs;
use crate::itrace::ItraceArgs;
use crate::reading;

pub const HEADER_HINT: &str =
    "# To display the perf.data header info, please use --header/--header-only options.\n#\n";

/// The options of `report` that choose these views.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct InspectArgs {
    /// Show the recording's header first
    #[arg(long)]
    pub header: bool,
    /// Show only the header
    #[arg(long)]
    pub header_only: bool,
    /// Show the header in full: topology, caches and memory nodes
    #[arg(short = 'I', long)]
    pub show_info: bool,
    /// Count the records of each type
    #[arg(long)]
    pub stats: bool,
    /// List the tasks
    #[arg(long)]
    pub tasks: bool,
    /// List the tasks with their mappings
    #[arg(long)]
    pub mmaps: bool,
    /// Print every record in hexadecimal and in words
    #[arg(short = 'D', long)]
    pub dump_raw_trace: bool,
    /// With -D, keep the records in the order of the file
    #[arg(long)]
    pub disable_order: bool,
}

/// The rest of what a view depends on.
pub struct Inspection<'a> {
    pub context: &'a Context,
    pub input: &'a InputArgs,
    pub filters: &'a FilterArgs,
    /// From [`reading::settings`].
    pub settings: Settings,
    /// `-q`.
    pub quiet: bool,
    pub traces: &'a ItraceArgs,
    /// Whether counts of zero are left out.
    pub skip_empty: bool,
}

impl InspectArgs {
    /// Whether [`run`] does all that was asked for, in place of a profile.
    pub fn replaces_profile(&self) -> bool {
        self.header_only || self.stats || self.tasks || self.mmaps || self.dump_raw_trace
    }
}

/// What `-D` prints.
pub fn dump(job: Inspection<'_>) -> anyhow::Result<()> {
    let view = InspectArgs {
        dump_raw_trace: true,
        ..InspectArgs::default()
    };
    run(&view, job)
}

/// Opens the recording and prints the view that `args` ask for.
pub fn run(args: &InspectArgs, job: Inspection<'_>) -> anyhow::Result<()> {
    let Inspection { context, input, .. } = job;
    let lists_tasks = args.tasks || args.mmaps;
    anyhow::ensure!(
        !(args.stats && lists_tasks),
        "--tasks and --mmaps cannot be used with --stats"
    );
    let mut reader = input.open()?;
    context.timings.lap("opening the recording");
    if args.header_only {
        return header_only(context, input, reader, args.show_info);
    }

    let (mut preamble, mut bad_feature) = (Vec::new(), Ok(()));
    if args.dump_raw_trace && !args.disable_order {
        preamble.extend(dump::order_warning(reader.metadata()).bytes());
    }
    if args.header && !job.quiet {
        bad_feature = header::write(
            &mut preamble,
            context,
            input,
            reader.metadata(),
            args.show_info,
        );
    } else if !(job.quiet || args.stats || lists_tasks) {
        preamble.extend(HEADER_HINT.bytes());
    }
    let mut out = context.output()?;
    out.write_all(&preamble)?;
    let in_file_order = args.stats || (args.dump_raw_trace && args.disable_order);
    reader.set_order(if in_file_order {
        Order::File
    } else {
        Order::Time
    });
    let outcome = if lists_tasks {
        tasks::print(&mut out, reader, &job, args.mmaps)?
    } else if args.dump_raw_trace {
        if !job.quiet {
            job.traces.note_undecoded(input, &reader);
        }
        let filters = Filters::new(job.filters, reader.metadata())?;
        dump::print(&mut out, reader, &job, &filters, !in_file_order)?
    } else {
        stats::print(&mut out, reader, &job)?
    };
    context.timings.lap("reading and printing");
    out.finish()?;
    if job.quiet {
        reading::conclude_quietly(context, input, outcome)?;
    } else if args.stats || lists_tasks {
        reading::conclude_without_losses(context, input, outcome)?;
    } else {
        reading::conclude(context, input, outcome)?;
    }
    bad_feature
}

/// All of `--header-only`. `full` is `-I`.
pub fn header_only(
    context: &Context,
    input: &InputArgs,
    reader: Reader,
    full: bool,
) -> anyhow::Result<()> {
    let mut text = Vec::new();
    let bad_feature = header::write(&mut text, context, input, reader.metadata(), full);
    let mut out = context.output()?;
    out.write_all(&text)?;
    out.finish()?;
    reading::conclude_header(context, input, reader).and(bad_feature)
}
