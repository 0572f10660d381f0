//! `cargo xtask lines`: inlined calls and source lines against llvm-symbolizer.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use perf_format::Reader;
use perf_session::{Resolver, Session, Settings};
use perf_symbols::{Binary, LineTable, Loader, LoaderOptions, SourceFrame, SymbolKind};

#[derive(clap::Args)]
pub struct Options {
    /// Recordings, for each address on their stacks, or ELF files, for addresses all over them.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The distance between the addresses taken from an ELF file.
    #[arg(long, default_value = "7", value_name = "BYTES")]
    step: std::num::NonZeroUsize,
    /// Ask LLVM about this build of an ELF file's code, for forms that it cannot read.
    #[arg(long, value_name = "FILE")]
    twin: Option<PathBuf>,
}

const TARGET_PERCENT: f64 = 99.9;
/// How many disagreements are shown for each binary.
const MOST_SHOWN: usize = 3;

pub fn run(options: &Options) -> Result<()> {
    let mut misses = 0;
    for path in &options.files {
        let is_binary = path.is_file() && perf_buildid::of_file(path).is_ok();
        let score = match is_binary {
            true => check_binary(path, options),
            false => check_recording(path),
        };
        let score = score.with_context(|| path.display().to_string())?;
        ensure!(score.all > 0, "{}: no address has a line", path.display());
        println!("{}: {score}", path.display());
        misses += usize::from(score.percent() < TARGET_PERCENT);
    }
    ensure!(misses == 0, "files below {TARGET_PERCENT}%: {misses}");
    Ok(())
}

/// Counts of the addresses that either program has a line for.
#[derive(Default)]
struct Score {
    all: usize,
    agreed: usize,
    inlined: usize,
}

impl Score {
    fn percent(&self) -> f64 {
        100.0 * self.agreed as f64 / self.all as f64
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (agreed, all, percent, inlined) = (self.agreed, self.all, self.percent(), self.inlined);
        write!(
            f,
            "{agreed} of {all} addresses agree ({percent:.3}%); {inlined} are in inlined calls"
        )
    }
}

fn check_binary(path: &Path, options: &Options) -> Result<Score> {
    let loader = Loader::new(LoaderOptions::default());
    let binary = loader.binary(path.canonicalize()?.as_os_str().as_bytes(), None)?;
    let functions = binary.symbols().iter();
    let functions = functions.filter(|symbol| symbol.kind != SymbolKind::Object);
    let offsets =
        functions.flat_map(|symbol| (symbol.start..symbol.end).step_by(options.step.get()));
    let mut score = Score::default();
    let table = loader.lines(&binary)?;
    let path = options.twin.as_deref().unwrap_or(path);
    compare(path, &binary, Some(&table), &offsets.collect(), &mut score)?;
    table.fault().map_or(Ok(score), |fault| Err(fault.into()))
}

fn check_recording(path: &Path) -> Result<Score> {
    let session = Session::new(Reader::open(path)?, Settings::default());
    let images = Arc::clone(session.images());
    let (mut resolver, mut frames) = (Resolver::new(Arc::clone(&images)), Vec::new());
    let mut offsets: BTreeMap<_, BTreeSet<u64>> = BTreeMap::new();
    let outcome = session.for_each(|item| {
        resolver.stack(item, usize::MAX, &mut frames);
        let sampled = item.sample().map(|sample| (sample.mode, sample.ip));
        for (mode, ip) in frames
            .iter()
            .map(|frame| (frame.mode, frame.ip))
            .chain(sampled)
        {
            let place = resolver.place(item.task(), mode, ip);
            if let Some(image) = place.image {
                offsets.entry(image).or_default().insert(place.address);
            }
        }
        anyhow::Ok(())
    })?;
    outcome.damage.map_or(Ok(()), Err)?;
    let mut score = Score::default();
    for (&id, offsets) in &offsets {
        let file = Path::new(std::ffi::OsStr::from_bytes(images.get(id).name()));
        if let Some(binary) = images.binary(id).filter(|_| file.is_file()) {
            compare(file, binary, images.lines(id), offsets, &mut score)?;
        }
    }
    Ok(score)
}

/// A function, unless it is the outermost, whose name comes from its symbol, and its line.
#[derive(Debug, PartialEq)]
struct Frame {
    function: String,
    file: PathBuf,
    line: u32,
}

impl Frame {
    fn of(frame: &SourceFrame<'_>) -> Self {
        let text =
            |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or(b"??")).into_owned();
        Self {
            function: text(frame.function),
            file: text(frame.line.map(|line| line.file)).into(),
            line: frame.line.map_or(0, |line| line.number),
        }
    }

    /// From a line with the name and one with `file:line:column`.
    fn parse(lines: &[&str]) -> Option<Self> {
        let mut place = lines.get(1)?.rsplitn(3, ':').skip(1);
        Some(Self {
            function: lines[0].into(),
            line: place.next()?.parse().ok()?,
            file: place.next()?.into(),
        })
    }

    /// LLVM 14 repeats the directory of a DWARF 5 compilation if that is relative.
    fn agrees_with(&self, theirs: &Self) -> bool {
        let path = self.file.strip_prefix(".").unwrap_or(&self.file);
        (&self.function, self.line) == (&theirs.function, theirs.line)
            && theirs.file.ends_with(path)
    }
}

fn comparable(mut frames: Vec<Frame>) -> Vec<Frame> {
    // Without DWARF, LLVM gives line 0 of the file that the symbol table names.
    if matches!(&frames[..], [only] if only.line == 0) {
        frames.clear();
    }
    if let Some(outermost) = frames.last_mut() {
        outermost.function.clear();
    }
    frames
}

fn compare(
    path: &Path,
    binary: &Binary,
    table: Option<&LineTable>,
    offsets: &BTreeSet<u64>,
    score: &mut Score,
) -> Result<()> {
    let placed = |offset: &u64| Some((*offset, binary.virtual_address(*offset)?));
    let (offsets, addresses): (Vec<u64>, Vec<u64>) = offsets.iter().filter_map(placed).unzip();
    let mut shown = 0;
    for ((offset, address), theirs) in offsets.iter().zip(&addresses).zip(ask(path, &addresses)?) {
        let ours = table.map(|table| table.frames(*offset)).unwrap_or_default();
        let (ours, theirs) = (
            comparable(ours.iter().map(Frame::of).collect()),
            comparable(theirs),
        );
        if ours.is_empty() && theirs.is_empty() {
            continue;
        }
        let mut pairs = ours.iter().zip(&theirs);
        let agrees = ours.len() == theirs.len() && pairs.all(|(a, b)| a.agrees_with(b));
        score.all += 1;
        score.agreed += usize::from(agrees);
        score.inlined += usize::from(theirs.len() > 1);
        if !agrees && shown < MOST_SHOWN {
            shown += 1;
            println!(
                "{} at {address:#x}:\n  ferf {ours:?}\n  LLVM {theirs:?}",
                path.display()
            );
        }
    }
    Ok(())
}

/// llvm-symbolizer's frames for each address.
fn ask(path: &Path, addresses: &[u64]) -> Result<Vec<Vec<Frame>>> {
    let mut input = tempfile::tempfile()?;
    let lines = addresses.iter().map(|address| format!("{address:#x}\n"));
    input.write_all(lines.collect::<String>().as_bytes())?;
    input.rewind()?;
    let mut command = Command::new("llvm-symbolizer");
    command
        .args(["--inlines", "--no-demangle", "--obj"])
        .arg(path);
    command.env("DEBUGINFOD_URLS", "").stdin(input);
    let output = command.output().context("cannot run llvm-symbolizer")?;
    ensure!(
        output.status.success(),
        "llvm-symbolizer failed: {}",
        output.status
    );
    let frames = |answer: &str| {
        let lines: Vec<&str> = answer.lines().collect();
        lines
            .chunks(2)
            .map(Frame::parse)
            .collect::<Option<Vec<_>>>()
    };
    let text = String::from_utf8_lossy(&output.stdout);
    let answers: Option<Vec<_>> = text.split_terminator("\n\n").map(frames).collect();
    (answers.filter(|answers| answers.len() == addresses.len()))
        .context("llvm-symbolizer's answers do not match the addresses")
}
