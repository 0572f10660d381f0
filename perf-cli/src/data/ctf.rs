//! `--to-ctf`.

use std::path::Path;
use std::{fs, io};

use anyhow::Context as _;
use perf_export::ctf::{Clock, METADATA, STREAM_PREFIX, Schema, Writer};
use perf_format::Metadata;
use perf_session::Records;

use super::{Args, Conversion};
use crate::context::Context;
use crate::fatal::Scratch;
use crate::tracepoints::Tracepoints;
use crate::{reading, replay, rewrite, terminal, text};

pub(super) fn convert(path: &Path, args: &Args, context: &Context) -> anyhow::Result<()> {
    let records = match args.all {
        true => Records::Only(Schema::RECORDS.into()),
        false => Records::None,
    };
    let (conversion, session) = Conversion::open(args, records, context)?;
    let (metadata, name) = (session.metadata(), args.input.name());
    let tracepoints = Tracepoints::new(metadata);
    let formats = replay::formats(&tracepoints, metadata, &args.input, context);
    let schema = Schema::new(metadata, &formats, args.all, context.compat.dialect);
    let clock = args.tod.then(|| time_of_day(metadata)).transpose();
    let clock = clock.context(name.clone())?.unwrap_or_default();

    let written = replace_trace(path, |staged| {
        let mut writer = Writer::new(staged, &schema, session.metadata(), clock)?;
        let outcome = session.map_ordered(
            || (),
            |(), item, out| {
                if conversion.keeps(item) {
                    conversion.skipped.check(item, schema.encode(item, out));
                }
            },
            |events| writer.write(events),
        )?;
        reading::check_unchanged(&args.input, &outcome)
            .map_err(|it| io::Error::other(format!("{it:#}")))?;
        Ok((outcome, writer.finish()?))
    });
    let (outcome, moved) = written.with_context(|| path.display().to_string())?;
    if moved > 0 {
        terminal::message(format_args!(
            "{name}: warning: {moved} events are out of order, and have the time of the one before"
        ));
    }
    conversion.conclude(outcome, path)
}

fn time_of_day(metadata: &Metadata) -> anyhow::Result<Clock<'static>> {
    let data = metadata.features().clock_data()?;
    let data = data.context("--tod needs the time of day, which `perf record -k CLOCK` records")?;
    let mut clock = Clock::default();
    clock.description = text::clock_name(data.clock_id);
    clock.offset = i128::from(data.wall_clock) - i128::from(data.sample_clock);
    Ok(clock)
}

/// Has `fill` write a trace aside, and then puts that in the place of any in `directory`. Other
/// files there stay. A reader needs the metadata, so that is the first to go and the last to come.
fn replace_trace<T>(directory: &Path, fill: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let is_new = !directory.exists();
    fs::create_dir_all(directory)?;
    let replace = || {
        let description = directory.join(METADATA);
        if description.exists() && !is_description(&description)? {
            return Err(io::Error::other(
                "its file `metadata` is not that of a trace",
            ));
        }
        let staged = Scratch::within(directory)?;
        let filled = fill(staged.path())?;
        let _turn = rewrite::Turn::take(directory);
        let old = description.exists().then_some(METADATA.into());
        for name in old.into_iter().chain(streams(directory)?) {
            fs::remove_file(directory.join(name))?;
        }
        for name in streams(staged.path())?.into_iter().chain([METADATA.into()]) {
            fs::rename(staged.path().join(&name), directory.join(&name))?;
        }
        Ok(filled)
    };
    replace().inspect_err(|_| drop(is_new.then(|| fs::remove_dir(directory))))
}

fn is_description(path: &Path) -> io::Result<bool> {
    let mut start = [0; 6];
    let read = io::Read::read_exact(&mut perf_buildid::open_regular(path)?, &mut start);
    Ok(read.is_ok() && start == *b"/* CTF")
}

/// The names of the streams in a directory.
fn streams(directory: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let number = name.strip_prefix(STREAM_PREFIX).map(str::parse::<u32>);
        names.extend(matches!(number, Some(Ok(_))).then_some(name));
    }
    Ok(names)
}
