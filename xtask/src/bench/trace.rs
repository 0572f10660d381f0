//! The rows for Intel PT: two commands against perf, and the decoder alone against libipt.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use perf_format::record::misc;
use perf_format::{Body, Order, Reader};
use perf_intelpt::encode::Encoder;

use super::measure;
use super::table::{self, Contender, Role};
use crate::perf::Perf;
use crate::process;
use crate::trace::{Binary, Buffer, Setup, Walker, launch, piece};

const COMMANDS: [&[&str]; 2] = [
    &["script", "--itrace=i100us"],
    &["report", "--stdio", "--itrace=i1000i"],
];
const TARGET: f64 = 10.0;
const DECODER_TARGET: f64 = 3.0;
const PIECES: f64 = 30.0;
const INSTRUCTIONS_PER_PIECE: u64 = 10_000_000;

#[derive(clap::Args)]
#[group(id = "traces")]
pub struct Options {
    /// Time this Intel PT recording, in place of a made-up one.
    #[arg(long, value_name = "FILE", requires = "symfs")]
    trace: Option<PathBuf>,
    /// Where its binaries are.
    #[arg(long, value_name = "DIR", requires = "trace")]
    symfs: Option<PathBuf>,
    /// Time this build of perf-intelpt's `decode` example, and build none.
    #[arg(long, value_name = "PATH")]
    decoder: Option<PathBuf>,
}

/// Prints the tables, and gives the number of targets that were missed.
pub fn run(options: &super::Options, dir: &Path, ferf: &Path, perfs: &[Perf]) -> Result<usize> {
    let (file, symfs) = match options.trace.trace.clone().zip(options.trace.symfs.clone()) {
        Some(given) => given,
        None => make_if_missing(dir, options.scale)?,
    };
    let megabytes = fs::metadata(&file)?.len() as f64 / 1e6;
    let mut misses = 0;
    let mut show = |what: &str, contenders: &[Contender], target| -> Result<()> {
        let verdict = table::judge(contenders, target)?;
        println!(
            "{what} on {} ({megabytes:.0} MB)\n{}",
            file.display(),
            verdict.text
        );
        misses += usize::from(!verdict.is_met);
        Ok(())
    };
    let symfs_option = format!("--symfs={}", symfs.display());
    for words in COMMANDS {
        let arguments = [words, &["-f", &symfs_option]].concat();
        let contenders = super::race(ferf, perfs, &arguments, &file, options.runs)?;
        show(&words.join(" "), &contenders, TARGET)?;
    }
    show(
        "decoding alone",
        &race_decoders(options, &file, &symfs)?,
        DECODER_TARGET,
    )?;
    Ok(misses)
}

/// A walk through the code of this very program.
fn make_if_missing(dir: &Path, scale: f64) -> Result<(PathBuf, PathBuf)> {
    const PID: i32 = 4_190_002;
    let (file, symfs) = (dir.join("trace.pt"), dir.join("trace.symfs"));
    if file.exists() {
        return Ok((file, symfs));
    }
    eprintln!("encoding {}", file.display());
    fs::create_dir_all(&symfs)?;
    fs::copy(std::env::current_exe()?, symfs.join("walked"))?;
    let (program, setup) = (Binary::read(&symfs, "/walked")?, Setup::per_cpu());
    let (mut trace, mut thread) = (Encoder::new(setup.options), Walker::new(&program, None, 0));
    let (mut run, mut offset) = (launch(setup.begin(), PID, &program), 0);
    thread.resume(&mut trace);
    for _ in 0..(PIECES * scale).ceil() as u64 {
        thread.run(&mut trace, INSTRUCTIONS_PER_PIECE);
        thread.fault(&mut trace);
        let bytes = trace.take();
        run = piece(run, Buffer::Cpu(0), offset, trace.now(), &bytes);
        offset += bytes.len() as u64;
    }
    let unfinished = file.with_extension("part");
    fs::write(&unfinished, run.into_file()?)?;
    fs::rename(unfinished, &file)?;
    Ok((file, symfs))
}

/// Both count the instructions in the same bytes, and must agree.
fn race_decoders(options: &super::Options, file: &Path, symfs: &Path) -> Result<Vec<Contender>> {
    let scratch = tempfile::tempdir()?;
    let arguments = unwrap(file, symfs, scratch.path())?;
    let libipt = scratch.path().join("libipt-blocks");
    let source = process::workspace().join("xtask/workloads/libipt-blocks.c");
    let mut cc = Command::new("cc");
    process::run(
        cc.arg("-O2")
            .arg(source)
            .arg("-lipt")
            .arg("-o")
            .arg(&libipt),
    )
    .context("the peer needs libipt-dev")?;
    let ours = options
        .trace
        .decoder
        .clone()
        .map_or_else(build_decoder, Ok)?;

    let count = |program: &Path| -> Result<String> {
        let text = String::from_utf8(process::output(Command::new(program).args(&arguments))?)?;
        Ok(text.split_whitespace().next().unwrap_or_default().into())
    };
    let (expected, found) = (count(&libipt)?, count(&ours)?);
    ensure!(
        expected == found,
        "libipt counts {expected} instructions, and perf-intelpt {found}"
    );

    let entrants = [
        ("libipt, blocks", Role::Reference, libipt),
        ("perf-intelpt", Role::Timed, ours),
    ];
    let entrants = entrants.map(|(name, role, program)| {
        let mut command = Command::new(program);
        command.args(&arguments);
        (name.into(), role, Ok(command))
    });
    Ok(measure::in_turn(entrants.into(), options.runs))
}

/// Writes the recording's longest stream to a file of its own. Gives the decoders' arguments:
/// that file, and then the file, offset, size and address of each mapping of code.
fn unwrap(file: &Path, symfs: &Path, scratch: &Path) -> Result<Vec<OsString>> {
    let mut reader = Reader::open(file)?;
    reader.set_order(Order::File);
    let (mut sizes, mut mappings) = (BTreeMap::<PathBuf, usize>::new(), BTreeSet::new());
    while let Some((record, metadata)) = reader.next_record()? {
        match record.body(metadata)? {
            Body::Auxtrace(piece) => {
                let stream = scratch.join(piece.index.to_string());
                File::options()
                    .create(true)
                    .append(true)
                    .open(&stream)?
                    .write_all(piece.data)?;
                *sizes.entry(stream).or_default() += piece.data.len();
            }
            Body::Mmap(mmap) if record.misc() & misc::MMAP_DATA == 0 => {
                let mut path = symfs.as_os_str().to_owned();
                path.push(OsStr::from_bytes(mmap.path));
                mappings.insert((path, [mmap.file_offset, mmap.len, mmap.start]));
            }
            _ => {}
        }
    }
    let longest = sizes.into_iter().max_by_key(|(_, size)| *size);
    let mut arguments = vec![longest.context("the recording has no trace")?.0.into()];
    for (path, numbers) in mappings
        .into_iter()
        .filter(|(path, _)| Path::new(path).is_file())
    {
        arguments.push(path);
        arguments.extend(numbers.map(|number| number.to_string().into()));
    }
    Ok(arguments)
}

fn build_decoder() -> Result<PathBuf> {
    let target = process::workspace().join("target");
    let mut cargo = process::cargo();
    cargo.args([
        "build",
        "--release",
        "--package",
        "perf-intelpt",
        "--example",
        "decode",
    ]);
    process::run(cargo.arg("--target-dir").arg(&target))?;
    Ok(target.join("release/examples/decode"))
}
