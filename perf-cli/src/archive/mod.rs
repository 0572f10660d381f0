//! `ferf archive`.

mod unpack;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use bstr::ByteSlice;
use perf_buildid::BuildId;
use perf_buildid::archive::{Archive, Builder};
use perf_format::{Container, SampleType};
use perf_symbols::Miss;

use crate::context::Context;
use crate::input::InputArgs;
use crate::rewrite::Staged;
use crate::symbol_args::SymbolArgs;
use crate::text::local_time;
use crate::{options, reading, source_args, terminal};

const STDOUT: &str = "-";
const BUFFER_SIZE: usize = 1 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The recording or, with --unpack, the archive
    #[arg(value_name = "FILE", conflicts_with = "input")]
    file: Option<OsString>,
    /// Include the recording, so that every command can open the archive with -i
    #[arg(long)]
    all: bool,
    /// Put an archive's files in the build-id cache, and its recording here
    #[arg(long, conflicts_with_all = ["all", "output", "exclude_buildids", "symfs", "kallsyms", "vmlinux"])]
    unpack: bool,
    /// Leave out the files whose ids start the lines of this file
    #[arg(long, value_name = "FILE")]
    exclude_buildids: Option<PathBuf>,
    /// The archive, or - for stdout [default: FILE.tar, or perf.all-HOST-TIME.tar with --all]
    #[arg(short, long, value_name = "FILE", help_heading = options::OWN)]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    symbols: SymbolArgs,
}

/// Opens the archive at `path`.
pub fn open(path: &Path) -> anyhow::Result<Archive> {
    let open = || Archive::new(perf_buildid::open_regular(path)?);
    open().with_context(|| path.display().to_string())
}

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    args.input.input = args.file.take().or(args.input.input);
    let input = &args.input;
    ensure!(
        args.symbols.archive.is_none(),
        "an archive cannot be made from --archive"
    );
    if args.unpack {
        return unpack::run(context, input);
    }
    let is_archive = input.archive().with_context(|| input.name())?.is_some();
    ensure!(!is_archive, "{}: it is already an archive", input.name());
    let excluded = args
        .exclude_buildids
        .as_deref()
        .map(listed_ids)
        .transpose()?;
    let output = args.output.clone().unwrap_or_else(|| default_output(&args));
    let reader = input.open()?;
    let recording = whole_recording(input, reader.metadata().container());
    ensure!(
        !recording
            .as_ref()
            .is_some_and(|path| would_overwrite(&output, path)),
        "{}: the archive would overwrite the recording",
        output.display()
    );

    let mut builder = Builder::default();
    if args.all {
        let path = recording.context("--all needs a recording that is a file or directory")?;
        builder.add_recording(&path)?;
    }
    let settings = reading::settings(context, input, &args.symbols, false)?;
    let (needed, outcome) =
        perf_analysis::needed_images(perf_session::Session::new(reader, settings));
    context.progress.end();
    let mut events = outcome.metadata.events().iter();
    let unwinds = events.any(|event| event.attr.sample_type.contains(SampleType::STACK_USER));
    for id in needed {
        let image = outcome.images.get(id);
        let is_excluded = |own: &BuildId| excluded.iter().flatten().any(|id| id.matches(own));
        if image.build_id().is_some_and(is_excluded) {
            continue;
        }
        if let Some(binary) = outcome.images.binary(id) {
            binary.pack(&mut builder)?;
        } else if let Some(kernel) = outcome.images.kernel(id) {
            kernel.pack(&mut builder)?;
        } else if let Some(dump) = outcome.images.jit_dump(id) {
            dump.pack(&mut builder)?;
        } else if let Some(table) = unwinds.then(|| outcome.images.unwind_table(id)).flatten() {
            table.pack(&mut builder);
        } else if let Some(miss) = (outcome.images.miss(id)).filter(|it| !is_data(image, it)) {
            let name = image.name().as_bstr();
            terminal::message(format_args!("warning: {name} is left out: {miss}"));
        }
        if let Some(lines) = outcome.images.lines(id) {
            lines.pack(&mut builder);
        }
    }
    source_args::note_missing_lines(&outcome.images, false);
    reading::check_unchanged(input, &outcome)?;
    write(&builder, &output).with_context(|| output.display().to_string())?;
    if output != Path::new(STDOUT) {
        let mut out = context.unpaged_output()?;
        writeln!(out, "{}", output.display())?;
        out.finish()?;
    }
    reading::conclude_quietly(context, input, outcome)
}

/// Recordings for unwinding list every mapping, and those without code are not missed.
fn is_data(image: &perf_session::Image, miss: &Miss) -> bool {
    let is_other_file = matches!(miss, Miss::OtherFormat { .. });
    image.build_id().is_none() && (is_other_file || image.name().starts_with(b"[vvar"))
}

fn default_output(args: &Args) -> PathBuf {
    if args.all {
        let system = rustix::system::uname();
        let host = system.nodename().to_string_lossy().replace('/', "_");
        return format!(
            "perf.all-{host}-{}.tar",
            local_time(jiff::Timestamp::now(), "%Y%m%d-%H%M%S")
        )
        .into();
    }
    let recording = args.input.path().unwrap_or_else(|| "perf.data".into());
    recording.components().as_path().with_added_extension("tar")
}

/// The file or directory that holds all of the recording, unless it comes down a pipe.
fn whole_recording(input: &InputArgs, container: Container) -> Option<PathBuf> {
    let path = fs::canonicalize(input.path().unwrap_or_else(|| "/dev/stdin".into())).ok()?;
    match container {
        Container::Directory if path.is_file() => path.parent().map(Into::into),
        _ => (path.is_file() || path.is_dir()).then_some(path),
    }
}

fn would_overwrite(output: &Path, recording: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let output = fs::canonicalize(output).unwrap_or_default();
    output
        .ancestors()
        .any(|path| identity(path) == identity(recording))
}

/// The ids in a file with lines as `buildid-list` prints them.
fn listed_ids(path: &Path) -> anyhow::Result<Vec<BuildId>> {
    let text = fs::read(path).with_context(|| path.display().to_string())?;
    let text = String::from_utf8_lossy(&text);
    let first_words = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    Ok(first_words.filter_map(BuildId::from_hex).collect())
}

fn write(builder: &Builder, output: &Path) -> anyhow::Result<()> {
    let write_to = |out: &mut dyn Write| {
        builder
            .write(BufWriter::with_capacity(BUFFER_SIZE, out))
            .map_err(
                // A closed pipe is recognized by its type.
                |error| match error {
                    perf_buildid::archive::Error::Io(error) => anyhow::Error::from(error),
                    error => error.into(),
                },
            )
    };
    if output == Path::new(STDOUT) {
        ensure!(!io::stdout().is_terminal(), "it is a terminal");
        return write_to(&mut io::stdout());
    }
    let output = fs::canonicalize(output).unwrap_or_else(|_| output.into());
    if output.exists() && !output.is_file() {
        return write_to(&mut File::create(output)?);
    }
    let staged = Staged::new(output)?;
    write_to(&mut staged.file())?;
    Ok(staged.commit(None)?)
}
