//! `ferf flamegraph`.

mod recording;

use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use bstr::ByteSlice;
use perf_analysis::stacks::{Options, Stacks};
use perf_export::flame::{Graph, Profile, View};
use perf_format::Feature;

use self::recording::RecordingArgs;
use crate::context::Context;
use crate::input::InputArgs;
use crate::rewrite::{Existing, TextFile};
use crate::stacks::{self, Ending, StackArgs};
use crate::terminal;

/// Enough that only runaway recursion is cut.
const DEPTH: usize = 1024;

#[derive(Debug, clap::Args)]
#[command(mut_arg("max_stack", |arg| arg.help("Use only the innermost N frames of each stack; -1 is no limit [default: 1024]")))]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The file to write, or - for stdout [default: flamegraph.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What to write [default: by the file's extension; svg if it has none]
    #[arg(long)]
    format: Option<Format>,
    /// The heading [default: the command or the recording]
    #[arg(long, value_name = "TEXT")]
    title: Option<std::ffi::OsString>,
    /// Start from the functions that were running, and show their callers
    #[arg(short = 'G', long, alias = "reverse")]
    inverted: bool,
    /// Give each thread its own tower
    #[arg(long, conflicts_with = "diff")]
    per_thread: bool,
    /// Colour each box by how it differs from this recording
    #[arg(long, value_name = "BASE")]
    diff: Option<std::ffi::OsString>,
    /// With --diff, compare shares of the total and not amounts
    #[arg(long, requires = "diff")]
    normalize: bool,
    #[command(flatten)]
    stacks: StackArgs,
    #[command(flatten, next_help_heading = "Recording a command")]
    recording: RecordingArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Format {
    Svg,
    Html,
}

impl Args {
    fn destination(&self) -> anyhow::Result<(PathBuf, Format)> {
        let path = self.output.clone().unwrap_or_else(|| match self.format {
            Some(Format::Svg) => "flamegraph.svg".into(),
            _ => "flamegraph.html".into(),
        });
        let extension = path
            .extension()
            .map(|it| it.as_encoded_bytes().to_ascii_lowercase());
        let format = match (self.format, extension.as_deref()) {
            (Some(format), _) => format,
            (_, None | Some(b"svg")) => Format::Svg,
            (_, Some(b"html" | b"htm")) => Format::Html,
            _ => bail!(
                "{}: name it .svg or .html, or give --format",
                path.display()
            ),
        };
        let baseline = self
            .diff
            .as_ref()
            .and_then(|it| Path::new(it).canonicalize().ok());
        ensure!(
            !baseline.is_some_and(|it| path.canonicalize().is_ok_and(|path| path.starts_with(it))),
            "{}: it is the baseline",
            path.display()
        );
        Ok((path, format))
    }
}

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    let (path, format) = args.destination()?;
    let base_input = args.diff.clone().map(|path| InputArgs {
        input: Some(path),
        ..args.input.clone()
    });
    if args.recording.command.is_empty() {
        ensure!(
            !args.recording.has_options(),
            "-F, --call-graph, --off-cpu and --save need a COMMAND to record"
        );
        ensure!(
            args.input.path().is_some() || base_input.as_ref().is_none_or(|it| it.path().is_some()),
            "only one recording can come from standard input"
        );
        return draw(&args, base_input.as_ref(), &path, format, context);
    }
    if let [word] = &args.recording.command[..] {
        let is_data = |file: std::fs::Metadata| file.is_file() && file.mode() & 0o111 == 0;
        let (name, file) = (word.display(), Path::new(word).metadata());
        ensure!(
            !file.is_ok_and(is_data),
            "{name} is no program: to draw a recording, give -i {name}"
        );
    }
    // A mistake should not cost the time of the command.
    if let Some(file) = base_input.as_ref().filter(|input| input.path().is_some()) {
        file.open()?;
    }
    args.stacks.symbols.loader_options(context)?;
    args.stacks.check_syntax()?;
    let recorded = (args.recording).run(&args.stacks, &path, args.diff.as_deref(), context)?;
    args.stacks.event = None;
    args.input.input = Some(recorded.path.clone().into());
    draw(&args, base_input.as_ref(), &path, format, context)?;
    recorded.end()
}

fn draw(
    args: &Args,
    base_input: Option<&InputArgs>,
    path: &Path,
    format: Format,
    context: &Context,
) -> anyhow::Result<()> {
    let (file, output) = TextFile::create(path, Existing::Replaced, &args.input, context)?;
    let gather = |input, moments| {
        let mut options = Options::default();
        (options.moments, options.judge_ends, options.depth) = (moments, true, DEPTH);
        options.unnamed_addresses = false;
        stacks::gather(input, &args.stacks, options, context)
    };
    let (stacks, ending) = gather(&args.input, format == Format::Html)?;
    let event = match main_event(&stacks) {
        Some(event) => event,
        None if stacks.sums.is_empty() && !args.recording.command.is_empty() => {
            bail!("there are no samples to show: run the command for longer, or raise -F")
        }
        None => ending.one_event(&stacks)?,
    };
    let base = base_input.map(|input| gather(input, false)).transpose()?;
    let baseline = base
        .as_ref()
        .zip(base_input)
        .map(|((base, ending), input)| {
            ensure!(!base.sums.is_empty(), ending.no_samples());
            let event = counterpart(base, &stacks, event).with_context(|| input.name())?;
            Ok(Profile::new(base, event))
        });
    let graph = Graph::new(Profile::new(&stacks, event), baseline.transpose()?);
    let view = view(
        args,
        &stacks.events[event as usize].name,
        base_input,
        &ending,
    );

    let mut out = BufWriter::with_capacity(1 << 16, output);
    let written = match format {
        Format::Svg => graph.write_svg(&view, &mut out),
        Format::Html => graph.write_html(&view, &mut out),
    };
    (written.and_then(|()| out.flush()))
        .and_then(|()| out.into_parts().0.finish())
        .with_context(|| path.display().to_string())?;
    file.commit()?;
    context.timings.lap("drawing");
    if args.output.is_none() && !args.stacks.quiet {
        terminal::message(format_args!(
            "wrote {} ({} samples)",
            path.display(),
            graph.samples()
        ));
    }
    let concluded = ending.conclude(context);
    base.map_or(Ok(()), |(_, ending)| ending.conclude(context))
        .and(concluded)
}

/// The event whose graph shows every sample, if there is one.
fn main_event(stacks: &Stacks) -> Option<u32> {
    let working = stacks
        .sums
        .iter()
        .find(|sum| !sum.off_cpu)
        .map(|sum| sum.event);
    let event = working.or(stacks.main_event())?;
    let profile = Profile::new(stacks, event);
    stacks
        .sums
        .iter()
        .all(|sum| profile.has(sum))
        .then_some(event)
}

/// The baseline's event with the same name, apart from modifiers if need be, or else in the same unit.
fn counterpart(base: &Stacks, stacks: &Stacks, event: u32) -> anyhow::Result<u32> {
    let wanted = &stacks.events[event as usize];
    let stem = |name: &'_ [u8]| match name.split_once_str("/").or(name.rsplit_once_str(":")) {
        // As in `cpu_core/cycles/u`.
        Some((_, terms)) if terms.contains(&b'/') && terms[0] != b'/' && !terms.contains(&b'=') => {
            terms.iter().copied().take_while(|it| *it != b'/').collect()
        }
        Some((stem, rest))
            if rest.contains(&b'=') || rest.iter().all(|it| b"ukhIGHpPSDWe".contains(it)) =>
        {
            stem.to_vec()
        }
        _ => name.to_vec(),
    };
    let sampled = base.events.iter().zip(0..).filter(|(it, _)| it.samples > 0);
    let alike = sampled
        .filter(|(it, _)| stem(&it.name) == stem(&wanted.name) || (it.is_time && wanted.is_time));
    let nearest = alike.min_by_key(|(it, _)| it.name != wanted.name);
    let (_, index) =
        nearest.with_context(|| format!("it has no samples of {}", wanted.name.as_bstr()))?;
    Ok(index)
}

fn view(args: &Args, event: &[u8], baseline: Option<&InputArgs>, ending: &Ending<'_>) -> View {
    let command = args.recording.command.join(" ".as_ref());
    let subject = Some(command).filter(|it| !it.is_empty());
    let title = args.title.clone().or(subject);
    let host = ending.outcome.metadata.features().text(Feature::HOSTNAME);
    let mut view = View::default();
    view.title = title.map_or_else(|| args.input.name().into(), OsStringExt::into_vec);
    view.about = match host.ok().flatten() {
        Some(host) => [event, b" on ", host].concat(),
        None => event.into(),
    };
    if let Some(baseline) = baseline {
        view.about
            .extend(format!(", compared with {}", baseline.name()).bytes());
    }
    (view.inverted, view.per_thread) = (args.inverted, args.per_thread);
    view.normalized = args.normalize;
    view
}
