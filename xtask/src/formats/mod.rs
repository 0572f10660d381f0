//! `cargo xtask formats`: ferf and libtraceevent print the same random payloads.

mod explain;
mod oracle;
mod payload;
mod pieces;
mod referee;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use perf_tracepoint::{Abi, Compat, Endian, Format, Kind, Printer};

use self::oracle::Oracle;
use self::payload::Random;
use self::pieces::{Difference, Pieces};

/// The share of formats that ferf must understand.
const TARGET_PERCENT: f64 = 99.5;

#[derive(clap::Args)]
pub struct Options {
    /// Directories with `format` files anywhere below them, such as /sys/kernel/tracing/events.
    #[arg(required = true)]
    directories: Vec<PathBuf>,
    /// The Debian system whose libtraceevent is asked.
    #[arg(long, default_value = "/opt/reference-perf")]
    root: PathBuf,
    /// The payloads for each format.
    #[arg(long, default_value_t = 32, value_name = "N")]
    payloads: usize,
    /// Chooses the payloads.
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Show an example of each explained difference too, for each format.
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Default)]
struct Tally {
    /// The formats that ferf understands, and those that libtraceevent does.
    understood: [usize; 2],
    compared: usize,
    equal: usize,
    /// The formats that show each kind of difference.
    explained: BTreeMap<&'static str, BTreeSet<PathBuf>>,
    unexplained: BTreeSet<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        Abi::NATIVE.endian() == Endian::Little,
        "the payloads are little-endian"
    );
    let (oracle, mut files, mut tally) =
        (Oracle::build(&options.root)?, Vec::new(), Tally::default());
    for directory in &options.directories {
        find(directory, &mut files).with_context(|| directory.display().to_string())?;
    }
    ensure!(!files.is_empty(), "there are no format files");
    files.sort();
    for path in &files {
        compare(path, options, &oracle, &mut tally).with_context(|| path.display().to_string())?;
    }
    let (total, [ours, theirs]) = (files.len(), tally.understood);
    let percent = 100.0 * ours as f64 / total as f64;
    println!(
        "of {total} formats, ferf understands {ours} ({percent:.2}%) and {} {theirs}",
        oracle.name
    );
    println!(
        "of {} payloads, {} print alike; the others are in",
        tally.compared, tally.equal
    );
    for (reason, paths) in &tally.explained {
        println!("{:6} formats where {reason}", paths.len());
    }
    println!(
        "{:6} formats without an explanation",
        tally.unexplained.len()
    );
    ensure!(
        tally.unexplained.is_empty(),
        "there are unexplained differences"
    );
    ensure!(
        percent >= TARGET_PERCENT && ours >= theirs,
        "too few formats are understood"
    );
    Ok(())
}

fn find(directory: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            find(&entry.path(), files)?;
        } else if entry.file_name() == "format" {
            files.push(entry.path());
        }
    }
    Ok(())
}

/// The kernel's words are as large as the pointers in `header_page`, or else in the format.
fn abi(path: &Path, format: &Format) -> Abi {
    let events = path.ancestors().nth(3);
    let tracefs = events.and_then(|events| perf_tracepoint::Tracefs::open(events.parent()?).ok());
    let word = format
        .fields()
        .iter()
        .find(|field| field.kind() == Kind::Pointer || field.type_name() == "unsigned long");
    match word {
        Some(word) => Abi::new(Endian::Little, word.size()),
        None => tracefs.map_or(Abi::NATIVE, |tracefs| tracefs.abi()),
    }
}

fn compare(path: &Path, options: &Options, oracle: &Oracle, tally: &mut Tally) -> Result<()> {
    let text = fs::read(path)?;
    let parse = |text: &[u8], abi| Format::parse("any", text, abi, Compat::LATEST);
    let abi = abi(path, &parse(&text, Abi::NATIVE)?);
    let format = parse(&text, abi)?;
    let printer = Printer::new(&format);
    if let Some(error) = printer.error() {
        println!("{}: not understood: {error}", path.display());
    }
    let mut random = Random(fastrand::Rng::with_seed(options.seed << 32 ^ format.id()));
    // What libtraceevent reads outside a record is a matter of chance.
    let records = std::iter::repeat_with(|| random.record(&format)).take(8 * options.payloads);
    let is_inside = |record: &Vec<u8>| printer.write(record, &mut (), &mut Vec::new()).is_ok();
    let records: Vec<_> = records.filter(is_inside).take(options.payloads).collect();

    let pieces = Pieces::new(&text, &format);
    let theirs = oracle.print(abi, &pieces.marked, &records)?;
    tally.understood[0] += usize::from(printer.error().is_none());
    tally.understood[1] += usize::from(theirs.is_some());
    let Some(theirs) = theirs else {
        return Ok(());
    };
    let marked = Printer::new(&parse(&pieces.marked, abi)?);
    let mut by_conversion: BTreeMap<_, Vec<Difference<'_>>> = BTreeMap::new();
    for (index, record) in records.iter().enumerate().take(theirs.len() + 1) {
        let mut ours = Vec::new();
        marked.write(record, &mut (), &mut ours)?;
        let differences = pieces.differences(record, &ours, theirs.get(index).map(Vec::as_slice));
        tally.compared += 1;
        tally.equal += usize::from(differences.is_empty());
        for own in differences {
            by_conversion
                .entry((own.conversion, own.argument))
                .or_default()
                .push(own);
        }
    }
    for differences in by_conversion.values() {
        for (difference, reason) in
            differences
                .iter()
                .zip(explain::reasons(&format, &printer, differences))
        {
            let paths = reason.map_or(&mut tally.unexplained, |reason| {
                tally.explained.entry(reason).or_default()
            });
            if paths.insert(path.to_owned()) && (reason.is_none() || options.verbose) {
                println!(
                    "{}: {}: {difference}",
                    path.display(),
                    reason.unwrap_or("UNEXPLAINED")
                );
            }
        }
    }
    Ok(())
}
