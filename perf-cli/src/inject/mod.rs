//! `ferf inject`.
//!
//! A record passes through up to four stages: [`Jit`] for jitdump files, [`Downgrade`] for an
//! older perf, [`Stamper`] for build ids, and the [`Sink`]. None of them loads a binary's symbols.
//! With `--itrace` the records come from a session, which does.

mod args;
mod downgrade;
mod files;
mod jit;
mod locate;
mod stamper;
mod trace;
mod unhit;

use std::sync::Arc;

use perf_format::write::Rounds;
use perf_format::{
    Body, Container, Event, Feature, Features, Metadata, Order, Reader, Record, RecordKind,
};

pub use self::args::Args;
use self::downgrade::Downgrade;
use self::files::Files;
use self::jit::Jit;
use self::stamper::Stamper;
use self::trace::Decoded;
use crate::compat::Release;
use crate::context::Context;
use crate::itrace::{Decoding, Purpose};
use crate::rewrite::{Grace, Sink, Target, features_of};
use crate::terminal;

/// How many records pass between updates of the progress bar.
const PROGRESS_STEP: u32 = 1 << 14;

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    args.check()?;
    let known = args.known_ids()?;
    let grace = args.input.path().is_none().then(Grace::begin);
    let reader = args.input.open()?;
    let target = Target::new(&args.output, &args.input)?;
    let live = reader.progress().1.is_none();
    let merged = reader.file_names().len() > 1;
    let source = Source::new(reader, &args, context)?;
    let (metadata, decodes) = match &source {
        Source::Records(reader) => (Arc::clone(reader.metadata()), false),
        Source::Trace(decoded) => (Arc::clone(&decoded.metadata), true),
    };

    let older = context.chosen_release.filter(|it| *it < Release::V7_3);
    let mut downgrade = older.map(Downgrade::new);
    let files = Files::new(metadata.features(), known, live);
    let stamper = args.style().map(|mut style| {
        style.only_hit &= !(downgrade.as_mut()).is_some_and(|it| it.reshapes_samples(&metadata));
        Stamper::new(style, files, &metadata)
    });
    let jit = (args.jit.then(|| Jit::new(context, &args.input, &metadata))).transpose()?;
    let sorted = merged
        || args.jit
        || stamper.as_ref().is_some_and(Stamper::needs_order)
        || (older.is_some() && Downgrade::needs_order(&metadata));
    // The zstd streams of a directory's files cannot be joined.
    let unpacks = merged || decodes || args.jit || stamper.is_some() || downgrade.is_some();

    let streams = metadata.container() == Container::Pipe && target.is_stream();
    let sink = if streams && downgrade.is_none() && !decodes {
        Sink::verbatim(target, &metadata)?
    } else {
        let (events, mut features) = description(&metadata, unpacks, decodes, &mut downgrade)?;
        // A stream gets these in records with trailers.
        features.remove(Feature::BUILD_ID);
        Sink::new(target, &events, features)?
    };
    let mut stages = Stages {
        jit,
        downgrade,
        output: Output { stamper, sink },
    };
    stages.output.begin(&metadata)?;
    let (metadata, damage) = match source {
        Source::Records(mut reader) => {
            reader.set_order(if sorted { Order::Time } else { Order::File });
            let rounds = sorted.then(|| Rounds::new(merged, metadata.endian()));
            let damage = copy(&mut reader, rounds, unpacks, &mut stages, context)?;
            (Arc::clone(reader.metadata()), damage)
        }
        Source::Trace(decoded) => decoded.copy(&mut stages, &args, context)?,
    };
    drop(grace);
    context.progress.end();
    let name = args.input.name();
    // What came through a pipe has no other copy, so its whole records are kept.
    if let Some(error) = damage.as_ref().filter(|_| !live) {
        anyhow::ensure!(
            !matches!(error, perf_format::Error::Changed),
            "{name}: {error}"
        );
        anyhow::bail!("{name}: {error}; `ferf repair` keeps what is left");
    }
    context.timings.lap("copying records");

    let verbose = args.verbose > 0 || context.verbose > 0;
    for note in stages.finish(&metadata, unpacks, decodes, verbose)? {
        terminal::message(format_args!("{name}: {note}"));
    }
    context.timings.lap("syncing");
    match damage {
        Some(error) => anyhow::bail!("{name}: {error}; the output has every record before that"),
        None => Ok(()),
    }
}

/// Where the records come from.
enum Source {
    Records(Box<Reader>),
    Trace(Box<Decoded>),
}

impl Source {
    fn new(reader: Reader, args: &Args, context: &Context) -> anyhow::Result<Self> {
        if args.traces.is_given() {
            args.traces.note_undecoded(&args.input, &reader);
            let decoding = Decoding::new(
                &args.traces,
                Purpose::Inject,
                context.compat.release,
                &reader,
            )?;
            if decoding.itrace.is_some() {
                return Ok(Self::Trace(
                    Decoded::new(reader, decoding, args, context)?.into(),
                ));
            }
        }
        Ok(Self::Records(reader.into()))
    }
}

/// Gives the damage that ended the input early, if any did.
fn copy(
    reader: &mut Reader,
    mut rounds: Option<Rounds>,
    unpacks: bool,
    stages: &mut Stages,
    context: &Context,
) -> anyhow::Result<Option<perf_format::Error>> {
    let (mut count, mut packed_at) = (0_u32, None);
    loop {
        if reader.may_block() {
            stages.output.sink.flush()?;
        }
        count = count.wrapping_add(1);
        if count.is_multiple_of(PROGRESS_STEP) {
            let (done, total) = reader.progress();
            context.progress.update(done, total);
        }
        let (record, metadata) = match reader.next_record() {
            Ok(Some(next)) => next,
            end => return Ok(end.err()),
        };
        if unpacks && announces_compression(&record, metadata) {
            continue;
        }
        // The reader gives a compressed record and then, at the same position, those inside it.
        if record.kind().is_compressed() {
            if unpacks {
                continue;
            }
            packed_at = Some(record.position());
        } else if packed_at == Some(record.position()) {
            continue;
        }
        let mut write = |record: &Record<'_>, metadata: &Metadata| match &mut rounds {
            Some(rounds) => rounds.pass(record, metadata, |it| stages.write(it, metadata)),
            None => stages.write(record, metadata),
        };
        let mut written = write(&record, metadata);
        if written.is_ok() && packed_at.is_none() {
            reader.visit_samples(|record, metadata| {
                written = write(record, metadata);
                // The record that updates the progress bar is left to the loop.
                count = count.wrapping_add(1);
                written.is_ok() && count % PROGRESS_STEP < PROGRESS_STEP - 1
            });
        }
        written?;
    }
}

#[inline]
fn announces_compression(record: &Record<'_>, metadata: &Metadata) -> bool {
    record.kind() == RecordKind::FEATURE
        && matches!(
            record.body(metadata),
            Ok(Body::Feature(Feature::COMPRESSED, _))
        )
}

/// The events and features of the output.
fn description(
    metadata: &Metadata,
    unpacks: bool,
    decodes: bool,
    downgrade: &mut Option<Downgrade>,
) -> anyhow::Result<(Vec<Event>, Features)> {
    let (mut events, mut features) = (metadata.events().to_vec(), features_of(metadata, unpacks));
    if decodes {
        trace::describe(&events, &mut features);
    }
    if let Some(downgrade) = downgrade {
        downgrade.describe(&mut events, &mut features)?;
    }
    Ok((events, features))
}

struct Stages {
    jit: Option<Jit>,
    downgrade: Option<Downgrade>,
    output: Output,
}

impl Stages {
    #[inline]
    fn write(&mut self, record: &Record<'_>, metadata: &Metadata) -> anyhow::Result<()> {
        let mut write = |record: &Record<'_>| match &mut self.downgrade {
            Some(downgrade) => downgrade.pass(record, metadata, &mut self.output),
            None => self.output.write(record, metadata),
        };
        match &mut self.jit {
            Some(jit) => jit.pass(record, metadata, write),
            None => write(record),
        }
    }

    /// Completes the output, and gives what there is to say about it.
    fn finish(
        mut self,
        metadata: &Metadata,
        unpacks: bool,
        decodes: bool,
        verbose: bool,
    ) -> anyhow::Result<Vec<String>> {
        if let Some(downgrade) = &mut self.downgrade {
            downgrade.release_all(metadata, &mut self.output)?;
        }
        let (events, mut features) = description(metadata, unpacks, decodes, &mut self.downgrade)?;
        let mut notes = self.downgrade.map_or(Vec::new(), Downgrade::into_notes);
        if let Some(jit) = self.jit {
            jit.complete_header(&mut features)?;
            notes.extend(jit.notes);
        }
        if let Some(stamper) = &self.output.stamper {
            stamper.complete_header(&mut features)?;
            notes.extend(stamper.notes(verbose));
        }
        self.output.sink.finish(&events, features)?;
        Ok(notes)
    }
}

/// The last two stages.
struct Output {
    stamper: Option<Stamper>,
    sink: Sink,
}

impl Output {
    fn begin(&mut self, metadata: &Metadata) -> anyhow::Result<()> {
        // A stream's own list, unlike a file's, is among its records.
        if self.sink.is_stream() && metadata.container() != Container::Pipe {
            stamper::list_header_ids(self.stamper.as_ref(), metadata, &mut self.sink)?;
        }
        Ok(())
    }

    #[inline]
    fn write(&mut self, record: &Record<'_>, metadata: &Metadata) -> anyhow::Result<()> {
        match &mut self.stamper {
            Some(stamper) => stamper.pass(record, metadata, &mut self.sink),
            None => self.sink.write(record, metadata),
        }
    }
}
