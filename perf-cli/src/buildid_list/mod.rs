//! `ferf buildid-list`.

pub mod missing;
mod running;

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Context as _;
use clap::ArgAction;
use foldhash::{HashMap, HashSet};
use perf_format::{Container, CpuMode, Feature, Metadata, Reader};
use perf_session::{ImageId, Outcome, Session};

use crate::compat::Release;
use crate::context::Context;
use crate::input::InputArgs;
use crate::reading;
use crate::symbol_args::SymbolArgs;
use crate::text::record::hex_digits;
use crate::text::{put, putf};

/// How deep perf looks into a call chain for files with hits.
const MAX_STACK: usize = 127;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// List only the files that have samples
    #[arg(short = 'H', long)]
    with_hits: bool,
    /// Show the build id of the running kernel
    #[arg(short, long)]
    kernel: bool,
    /// Show the build ids and addresses of the running kernel and its modules
    #[arg(short = 'm', long)]
    kernel_maps: bool,
    /// Accepted as in perf, where it changes nothing on stdout
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

/// One line of the list.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct File {
    /// The guest that has it. The host comes first.
    guest: Option<i32>,
    path: Vec<u8>,
    id: String,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let print = |text: Vec<u8>| {
        let mut out = context.output()?;
        out.write_all(&text)?;
        anyhow::Ok(out.finish()?)
    };
    let (input, release) = (&args.input, context.compat.release);
    if args.kernel {
        return print(running::kernel_id()?);
    }
    if args.kernel_maps {
        return print(running::kernel_maps(release)?);
    }
    if let Some(Ok(id)) = input.path().map(|path| perf_buildid::of_file(&path)) {
        let id = id.with_context(|| format!("{}: this binary has no build id", input.name()))?;
        return print(format!("{id}\n").into_bytes());
    }

    let reader = input.open()?;
    let features = reader.metadata().features();
    let has_list = features.contains(Feature::BUILD_ID);
    // Any mapped file may have hits in a trace, which only decoding it would tell.
    let traced =
        features.contains(Feature::AUXTRACE) && reader.metadata().container() != Container::Pipe;
    let listed = listed(reader.metadata()).with_context(|| input.name())?;
    if has_list && (traced || !args.with_hits) {
        print(lines(listed, release))?;
        return reading::conclude_header(context, input, reader);
    }
    let (hits, outcome) = find_hits(context, input, reader)?;
    let images = outcome
        .images
        .iter()
        .filter(|(id, _)| traced || hits.contains(id));
    let mut files: Vec<File> = images
        .map(|(_, image)| File {
            guest: None,
            path: image.recorded_name().into(),
            id: image
                .build_id()
                .map(ToString::to_string)
                .unwrap_or_default(),
        })
        .collect();
    let places: HashMap<&[u8], usize> = listed.iter().map(|file| &file.path[..]).zip(0..).collect();
    // A stream's file is two images if it is mapped both before and after its id comes.
    let mut seen = HashSet::default();
    files.retain(|file| seen.insert((file.path.clone(), file.id.clone())));
    files.sort_by_key(|file| places.get(&file.path[..]).copied().unwrap_or(usize::MAX));
    print(lines(files, release))?;
    reading::conclude(context, input, outcome)
}

/// The files in the header. Of several ids for one path, the last counts.
fn listed(metadata: &Metadata) -> Result<Vec<File>, perf_format::Error> {
    let (mut files, mut places) = (Vec::new(), HashMap::default());
    for entry in metadata.features().build_ids()?.unwrap_or_default() {
        if matches!(entry.mode, CpuMode::Unknown | CpuMode::Hypervisor) {
            continue;
        }
        let guest = Some(entry.machine_pid).filter(|pid| *pid != -1);
        let file = File {
            guest,
            path: entry.path.into(),
            id: hex_digits(entry.id),
        };
        let place = *places.entry((guest, entry.path)).or_insert(files.len());
        match files.get_mut(place) {
            Some(earlier) => *earlier = file,
            None => files.push(file),
        }
    }
    Ok(files)
}

fn find_hits(
    context: &Context,
    input: &InputArgs,
    reader: Reader,
) -> anyhow::Result<(BTreeSet<ImageId>, Outcome)> {
    let settings = reading::settings(context, input, &SymbolArgs::default(), false)?;
    let depth = if context.compat.release >= Release::V7_3 {
        MAX_STACK
    } else {
        0
    };
    let found = perf_analysis::sampled_images(Session::new(reader, settings), depth);
    context.timings.lap("finding files with samples");
    Ok(found)
}

fn lines(mut files: Vec<File>, release: Release) -> Vec<u8> {
    match release {
        Release::V6_1 => files.sort_by_key(|file| file.guest),
        _ => files.sort(),
    }
    let mut out = Vec::new();
    for file in files {
        putf!(&mut out, "{:40} ", file.id);
        put!(&mut out, file.path, "\n");
    }
    out
}
