//! `--format parquet`: many recordings into one directory of tables.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use perf_export::parquet::{Table, Writer};
use perf_session::Item;

use super::{Args, is_stdout, name_of, refuse_terminal};
use crate::context::Context;
use crate::input::InputArgs;
use crate::rewrite::{Existing, TextFile, Turn};
use crate::stacks::Pass;
use crate::terminal::{self, Output};

/// Overlapping patterns would otherwise double the weight of a host.
pub fn distinct(mut inputs: Vec<InputArgs>) -> Vec<InputArgs> {
    let mut seen = HashSet::new();
    inputs.retain(|input| {
        let file = input.path().and_then(|path| path.metadata().ok());
        let is_new = file.is_none_or(|file| seen.insert((file.dev(), file.ino())));
        if !is_new {
            let name = input.name();
            terminal::message(format_args!(
                "{name}: warning: it is named twice, and is read once"
            ));
        }
        is_new
    });
    inputs
}

pub fn write(args: &Args, inputs: &[InputArgs], context: &Context) -> anyhow::Result<()> {
    let place = &args.output;
    if let Some(name) = &args.table {
        refuse_terminal(place)?;
        ensure!(
            place.extension().is_none_or(|it| it != "gz"),
            "{}: Parquet has its own compression, so name it .parquet",
            place.display()
        );
        let table = Table::ALL.iter().copied().filter(|it| it.name() == name);
        return write_files(table.map(|it| (it, place.clone())), args, inputs, context);
    }
    ensure!(
        !is_stdout(place),
        "parquet is several tables: name a directory with -o, or one table with --table"
    );
    let is_new = !place.is_dir();
    if is_new {
        let made = fs::create_dir_all(place);
        made.with_context(|| format!("{}: cannot make the directory", place.display()))?;
    }
    let file = |table: Table| (table, place.join(format!("{}.parquet", table.name())));
    let written = write_files(Table::ALL.iter().copied().map(file), args, inputs, context);
    if is_new && written.is_err() {
        // It stays if it holds the tables of the other recordings.
        let _ = fs::remove_dir(place);
    }
    written
}

/// One bad recording in a fleet costs only its own rows, and the exit status.
fn write_files(
    tables: impl Iterator<Item = (Table, PathBuf)>,
    args: &Args,
    inputs: &[InputArgs],
    context: &Context,
) -> anyhow::Result<()> {
    let mut files = Vec::new();
    for (table, path) in tables {
        for other in &inputs[1..] {
            TextFile::protect(&path, other)?;
        }
        let (file, output) = TextFile::create(&path, Existing::Replaced, &inputs[0], context)?;
        files.push((table, path, file, output));
    }
    let mut outputs: Vec<_> = files.iter_mut().map(|it| (it.0, &mut it.3)).collect();
    let open = |table| {
        Some(
            outputs
                .swap_remove(outputs.iter().position(|it| it.0 == table)?)
                .1,
        )
    };
    let blame = || name_of(&args.output);
    let mut writer = Writer::new(open).with_context(blame)?;

    let (mut samples, mut failures) = (0, Vec::new());
    for input in inputs {
        let (count, result) = add(&mut writer, args, input, context).with_context(blame)?;
        samples += count;
        if let (Err(error), 2..) = (&result, inputs.len()) {
            terminal::message(format_args!("{error:#}"));
        }
        failures.extend(result.err());
    }
    if samples > 0 {
        writer.finish().with_context(blame)?;
        // Old and new tables do not join, so none is replaced until all are on the disk.
        let mut written = Vec::new();
        for (_, path, file, output) in files {
            (output.finish().and_then(|()| file.sync())).with_context(|| name_of(&path))?;
            written.push(file);
        }
        let _turn = args.table.is_none().then(|| Turn::take(&args.output));
        written.into_iter().try_for_each(TextFile::commit)?;
    }
    match (failures.len(), inputs.len()) {
        (0, _) => Ok(()),
        (_, 1) => Err(failures.remove(0)),
        (bad, all) => anyhow::bail!("{bad} of {all} recordings are left out, whole or in part"),
    }
}

/// Gives the number of samples and what was wrong with the recording. Only the output can fail.
fn add(
    writer: &mut Writer<&mut Output>,
    args: &Args,
    input: &InputArgs,
    context: &Context,
) -> std::io::Result<(u64, anyhow::Result<()>)> {
    let (session, pass) = match Pass::open(input, &args.stacks, args.options(), |_| {}, context) {
        Ok(opened) => opened,
        Err(error) => return Ok((0, Err(error))),
    };
    let choosers = || {
        let mut chooser = pass.choice.chooser();
        move |item: &Item<'_>| chooser.keeps(item)
    };
    let name = input.name();
    let (samples, outcome) = writer.add(name.as_bytes(), session, &pass.options, choosers)?;
    // Rows cannot be taken back, so those that may be wrong cost the whole output.
    crate::reading::check_unchanged(input, &outcome)
        .map_err(|it| std::io::Error::other(format!("{it:#}")))?;
    let result = pass.end(outcome).and_then(|ending| match samples {
        0 => Err(ending.no_samples()),
        _ => ending.conclude_and_free(context),
    });
    Ok((samples, result))
}
