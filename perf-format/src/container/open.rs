//! Telling the containers apart, and finding the files of a directory.

use std::fs::{self, File};
use std::io::Seek;
use std::path::Path;
use std::sync::Arc;

use super::header::{self, Magic};
use super::input::{End, Input};
use super::packing::Packing;
use super::source::{self, Source, Stream};
use super::{Container, PIPE_HEADER_SIZE};
use crate::{Error, Feature, Metadata};

/// The file of a directory that has the header.
const MAIN_FILE: &str = "data";

/// A recording whose header has been read.
pub(crate) struct Opened {
    pub metadata: Metadata,
    pub inputs: Vec<Input>,
    /// The name of each input within a directory.
    pub names: Vec<String>,
    /// The bytes that the inputs have, if that is known.
    pub size: Option<u64>,
    /// What is already known to be wrong, to be reported after the records.
    pub damage: Option<Error>,
}

pub(crate) fn open_path(path: &Path) -> Result<Opened, Error> {
    if path.is_dir() {
        return open_directory(path);
    }
    let opened = open_file(File::open(path)?)?;
    // Alone, the main file of a directory has a header and hardly any samples.
    let in_directory = opened.metadata.features().contains(Feature::DIR_FORMAT);
    match path.parent() {
        Some(parent) if in_directory && path.ends_with(MAIN_FILE) => {
            open_directory(&Path::new(".").join(parent))
        }
        _ => Ok(opened),
    }
}

pub(crate) fn open_file(mut file: File) -> Result<Opened, Error> {
    if !file.metadata()?.is_file() || file.stream_position()? != 0 {
        return open_stream(Box::new(file));
    }
    let start = source::read_start(&mut file, PIPE_HEADER_SIZE)?;
    if let Some(packing) = Packing::of(&start) {
        return open_unpacked(packing.unpack(start, Box::new(file))?);
    }
    let magic = Magic::parse(&start)?;
    if magic.is_pipe {
        let size = file.metadata()?.len();
        Ok(pipe(Source::File(Arc::new(file)), &magic, Some(size)))
    } else {
        seekable(file, &magic, Container::File)
    }
}

pub(crate) fn open_stream(mut stream: Stream) -> Result<Opened, Error> {
    let start = source::read_start(&mut stream, PIPE_HEADER_SIZE)?;
    match Packing::of(&start) {
        Some(packing) => open_unpacked(packing.unpack(start, stream)?),
        None => open_started(&start, stream),
    }
}

fn open_unpacked(mut stream: Stream) -> Result<Opened, Error> {
    let start = source::read_start(&mut stream, PIPE_HEADER_SIZE)?;
    open_started(&start, stream)
}

fn open_started(start: &[u8], rest: Stream) -> Result<Opened, Error> {
    let magic = Magic::parse(start)?;
    if magic.is_pipe {
        return Ok(pipe(Source::Stream(rest), &magic, None));
    }
    // The features, which say how to name the samples, come after them.
    let (file, failure) = source::spool(start, rest)?;
    let mut opened = seekable(file, &magic, Container::File)?;
    opened.damage = opened.damage.or(failure.map(Error::Io));
    Ok(opened)
}

fn pipe(source: Source, magic: &Magic, size: Option<u64>) -> Opened {
    Opened {
        metadata: Metadata::new(Container::Pipe, None, magic.endian),
        inputs: vec![Input::new(
            source,
            magic.endian,
            0,
            PIPE_HEADER_SIZE as u64,
            End::OfInput,
        )],
        names: Vec::new(),
        size,
        damage: None,
    }
}

fn seekable(file: File, magic: &Magic, container: Container) -> Result<Opened, Error> {
    let contents = header::read(&file, magic.endian, container)?;
    let size = file.metadata()?.len();
    let has_features = contents.metadata.features().iter().next().is_some();
    let end = contents
        .data_end
        .map_or(End::Unfinished { has_features }, End::At);
    let source = Source::File(Arc::new(file));
    let in_directory = contents.metadata.features().contains(Feature::DIR_FORMAT);
    let stray = (in_directory && container != Container::Directory).then(|| Error::Partial {
        missing: "its files data.N, which hold the samples: open their directory".into(),
    });
    Ok(Opened {
        metadata: contents.metadata,
        inputs: vec![Input::new(
            source,
            magic.endian,
            0,
            contents.data_offset,
            end,
        )],
        names: Vec::new(),
        size: Some(size),
        damage: contents.damage.or(stray),
    })
}

fn open_directory(directory: &Path) -> Result<Opened, Error> {
    let within = |name: &str| {
        let name = name.to_owned();
        move |cause| Error::InFile {
            name,
            cause: Box::new(cause),
        }
    };
    let open_main = || {
        let mut file = open_regular(&directory.join(MAIN_FILE))?;
        let magic = Magic::parse(&source::read_start(&mut file, PIPE_HEADER_SIZE)?)?;
        seekable(file, &magic, Container::Directory)
    };
    let mut opened = open_main().map_err(within(MAIN_FILE))?;
    opened.names.push(MAIN_FILE.to_owned());

    let files = numbered_files(directory)?;
    // The recorder makes a file for each buffer, and numbers them from 0.
    let gap = (0..)
        .zip(&files)
        .find(|(expected, (number, _))| expected != number);
    opened.damage = opened.damage.or(gap.map(|(number, _)| Error::Partial {
        missing: format!("{MAIN_FILE}.{number}"),
    }));
    for (_, name) in files {
        let file = open_regular(&directory.join(&name)).map_err(within(&name))?;
        let size = file.metadata()?.len();
        opened.size = opened.size.map(|sum| sum + size);
        let (endian, index) = (opened.metadata.endian(), opened.inputs.len() as u32);
        opened.inputs.push(Input::new(
            Source::File(Arc::new(file)),
            endian,
            index,
            0,
            End::OfInput,
        ));
        opened.names.push(name);
    }
    Ok(opened)
}

/// Opening a FIFO would wait for a writer.
fn open_regular(path: &Path) -> Result<File, Error> {
    if !fs::metadata(path)?.is_file() {
        return Err(std::io::Error::other("not a regular file").into());
    }
    Ok(File::open(path)?)
}

/// The files `data.N`, in order of N so that equal times always come out in the same order.
fn numbered_files(directory: &Path) -> Result<Vec<(u32, String)>, Error> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        if let Ok(name) = entry?.file_name().into_string()
            && let Some(Ok(number)) = name.strip_prefix("data.").map(str::parse)
        {
            files.push((number, name));
        }
    }
    files.sort();
    Ok(files)
}
