//! `ferf tracepoint`: what ferf makes of `format` files.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use perf_tracepoint::{Abi, Compat, Field, Format, Kind, Printer, Storage};

use crate::context::Context;
use crate::options;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A tracepoint's `format` file, or - for standard input
    #[arg(required = true, value_name = "FORMAT_FILE")]
    files: Vec<PathBuf>,
    /// Accept only what this release of libtraceevent does [default: the latest]
    #[arg(long, value_name = "RELEASE", value_parser = level, help_heading = options::OWN)]
    level: Option<Compat>,
}

fn level(release: &str) -> anyhow::Result<Compat> {
    Compat::at_most(release).context("expected a release from 1.1.0 on, such as 1.5")
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let mut out = context.output()?;
    let (total, mut understood, mut incomplete) = (args.files.len(), 0, 0);
    for path in &args.files {
        match read(path, args.level.unwrap_or(Compat::LATEST)) {
            Ok(format) => {
                let printer = Printer::new(&format);
                describe(&mut out, path, &format, &printer)?;
                understood += usize::from(printer.error().is_none());
                incomplete += usize::from(printer.kernel_names().len() > 0);
            }
            Err(error) => writeln!(out, "{}: not understood: {error}", path.display())?,
        }
        writeln!(out)?;
    }
    writeln!(
        out,
        "{incomplete} name a constant or function known only to the kernel"
    )?;
    writeln!(out, "{understood} of {total} formats understood")?;
    out.finish()?;
    ensure!(understood == total, "not every format is understood");
    Ok(())
}

fn read(path: &Path, level: Compat) -> anyhow::Result<Format> {
    let file: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path)?),
    };
    let mut text = Vec::new();
    file.take(Format::MAX_SIZE as u64 + 1)
        .read_to_end(&mut text)?;
    // In tracefs, the path is `events/SYSTEM/NAME/format`.
    let system = path
        .ancestors()
        .nth(2)
        .and_then(Path::file_name)
        .unwrap_or_default();
    let parse = |abi| Format::parse(&system.to_string_lossy(), &text, abi, level);
    let format = parse(Abi::NATIVE)?;
    // A file does not say how large the kernel's words are, but a pointer or a `long` in it does.
    let is_word = |field: &&Field| {
        field.kind() == Kind::Pointer || matches!(field.type_name(), "long" | "unsigned long")
    };
    match format.fields().iter().find(is_word) {
        Some(word) if word.size() == 4 => Ok(parse(Abi::new(Abi::NATIVE.endian(), word.size()))?),
        _ => Ok(format),
    }
}

fn describe(
    out: &mut impl Write,
    path: &Path,
    format: &Format,
    printer: &Printer,
) -> io::Result<()> {
    writeln!(
        out,
        "{}: {}, id {}",
        path.display(),
        format.name(),
        format.id()
    )?;
    let fields = || format.common_fields().iter().chain(format.fields());
    let widest = |text: fn(&Field) -> &str| {
        fields()
            .map(|field| text(field).len())
            .max()
            .unwrap_or(0)
            .min(40)
    };
    let (names, types) = (widest(Field::name), widest(Field::type_name));
    for field in fields() {
        let (name, kind, offset, size) = (
            field.name(),
            field.type_name(),
            field.offset(),
            field.size(),
        );
        writeln!(
            out,
            "  {name:names$}  {kind:types$}  offset {offset:<4} size {size:<4} {}",
            sort(field)
        )?;
    }
    match printer.error() {
        Some(error) => writeln!(out, "  print fmt: not understood: {error}")?,
        None => writeln!(out, "  print fmt: understood")?,
    }
    let names: Vec<&str> = printer.kernel_names().collect();
    if !names.is_empty() {
        writeln!(out, "  only the kernel knows: {}", names.join(", "))?;
    }
    Ok(())
}

fn sort(field: &Field) -> String {
    let storage = match field.storage() {
        Storage::Dynamic => "dynamic ",
        Storage::Relative => "relative ",
        Storage::Trailing => "trailing ",
        _ => "",
    };
    let kind = match field.kind() {
        Kind::Integer if field.is_signed() => "signed",
        Kind::Integer => "unsigned",
        Kind::Pointer => "pointer",
        Kind::String => "string",
        Kind::CpuMask => "cpumask",
        _ => "array",
    };
    [storage, kind].concat()
}
