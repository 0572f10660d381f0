//! `inject --jit`: a file for each function of a jitdump, and a mapping of it at the right time.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use bstr::ByteSlice;
use foldhash::HashMap;
use perf_buildid::BuildId;
use perf_format::record::{FileBuildId, FileIdentity, Mmap, ThreadId};
use perf_format::write::Encoder;
use perf_format::{Attr, Body, CpuMode, Feature, Features, Metadata, Record, RecordKind, SampleId};
use perf_session::{JitAgenda, announces_jit_dump, may_hold_jit_code};
use perf_symbols::{JitDump, JitFunction, Loader, Mapper};
use rayon::prelude::*;

use crate::context::Context;
use crate::input::InputArgs;
use crate::reading;
use crate::symbol_args::SymbolArgs;

type Done = anyhow::Result<()>;

/// The file that was written for a function.
struct Written {
    /// Where the recorded process would see it.
    path: Vec<u8>,
    id: BuildId,
    mapped_size: u64,
}

/// What the mappings of one dump's functions take from the mapping of the dump.
struct Origin {
    thread: ThreadId,
    attr: Attr,
    trailer: SampleId,
    /// The index of its first function among the written ones.
    first: usize,
}

pub struct Jit {
    loader: Loader,
    agenda: JitAgenda<Origin>,
    written: Vec<Written>,
    encoder: Encoder,
    pub notes: Vec<String>,
}

impl Jit {
    pub fn new(context: &Context, input: &InputArgs, metadata: &Metadata) -> anyhow::Result<Self> {
        let settings = reading::settings(context, input, &SymbolArgs::default(), false)?;
        Ok(Self {
            loader: Loader::new(settings.symbols),
            agenda: JitAgenda::default(),
            written: Vec::new(),
            encoder: Encoder::new(metadata.endian()),
            notes: Vec::new(),
        })
    }

    /// Gives `write` the mappings that are due, and then the record unless they replace it.
    pub fn pass(
        &mut self,
        record: &Record<'_>,
        metadata: &Metadata,
        mut write: impl FnMut(&Record<'_>) -> Done,
    ) -> Done {
        let is_sample = record.kind() == RecordKind::SAMPLE;
        let time = metadata.time_of(record);
        self.release(
            time.unwrap_or(if is_sample { u64::MAX } else { 0 }),
            &mut write,
        )?;
        if is_sample || self.keeps(record, metadata)? {
            write(record)?;
        }
        Ok(())
    }

    /// Gives `write` the mappings up to this time.
    fn release(&mut self, time: u64, mut write: impl FnMut(&Record<'_>) -> Done) -> Done {
        while let Some((origin, arrival)) = self.agenda.take_due(time) {
            let file = &self.written[origin.first + arrival.function as usize];
            let range = arrival.address..arrival.address.saturating_add(file.mapped_size);
            let offset = JitFunction::ELF_CODE_OFFSET;
            let mut mmap = Mmap::new(origin.thread, range, offset, &file.path);
            mmap.identity = FileIdentity::BuildId(file.id.as_bytes());
            let mut trailer = origin.trailer;
            trailer.time = Some(arrival.time);
            let (body, misc) = (Body::Mmap(mmap), CpuMode::User.to_misc());
            write(
                &self
                    .encoder
                    .record(&body, misc, Some((&origin.attr, &trailer)))?,
            )?;
        }
        Ok(())
    }

    fn keeps(&mut self, record: &Record<'_>, metadata: &Metadata) -> anyhow::Result<bool> {
        let Ok(body) = record.body(metadata) else {
            return Ok(true);
        };
        self.agenda.observe(record, &body);
        Ok(match body {
            Body::Mmap(mmap) if announces_jit_dump(&mmap) => !self.open(record, &mmap, metadata)?,
            // A change of protection would hide the functions that are there.
            Body::Mmap(mmap) if may_hold_jit_code(mmap.path) => {
                !self.agenda.follows(mmap.thread.pid)
            }
            _ => true,
        })
    }

    /// Tells whether the dump could be read.
    fn open(
        &mut self,
        record: &Record<'_>,
        mmap: &Mmap<'_>,
        metadata: &Metadata,
    ) -> anyhow::Result<bool> {
        let (pid, name) = (mmap.thread.pid, mmap.path.as_bstr());
        if self.agenda.contains(mmap) {
            return Ok(true);
        }
        let mut mapper = Mapper::default();
        mapper.pid = Some(pid);
        if let FileIdentity::Inode(inode) = mmap.identity {
            mapper.inode = Some(inode.number);
        }
        let dump = match self.loader.jit_dump(mmap.path, &mapper) {
            Ok(dump) => dump,
            Err(miss) => {
                self.notes
                    .push(format!("warning: no JIT code for process {pid}: {miss}"));
                return Ok(false);
            }
        };
        self.notes
            .extend(dump.damage().map(|miss| format!("warning: {miss}")));

        let (attr, trailer) = super::stamper::cause_of(record, metadata).context("no events")?;
        let origin = Origin {
            thread: mmap.thread,
            attr: attr.clone(),
            trailer,
            first: self.written.len(),
        };
        self.written.extend(write_functions(&dump, mmap.path)?);
        let opened = metadata.time_of(record).unwrap_or(0);
        let clock = self.agenda.add(mmap, opened, &dump, metadata, origin);
        if !clock.is_reliable() {
            self.notes.push(format!(
                "warning: {name} has another clock, so code at reused addresses may get the wrong name; record with `-k mono`"
            ));
        }
        Ok(true)
    }

    /// Adds the new files to the header's list of build ids, if it has one.
    pub fn complete_header(&self, features: &mut Features) -> Done {
        if features.contains(Feature::BUILD_ID) && !self.written.is_empty() {
            let original = features.clone();
            let mut entries = original.build_ids()?.unwrap_or_default();
            let added = self.written.iter();
            entries.extend(
                added.map(|it| FileBuildId::new(CpuMode::User, it.id.as_bytes(), &it.path)),
            );
            features.set_build_ids(&entries)?;
        }
        Ok(())
    }
}

/// The directory for a dump's files, and that directory as the recording is to name it.
fn directories(dump: &JitDump, recorded: &[u8]) -> std::io::Result<(PathBuf, PathBuf)> {
    let (found, recorded) = (dump.source_path(), Path::new(OsStr::from_bytes(recorded)));
    // One that came out of an archive is in no directory.
    let own = match found.parent().filter(|_| found.exists()) {
        Some(_) => std::path::absolute(found)?.with_file_name(""),
        None => std::env::current_dir()?,
    };
    let named = recorded.parent().filter(|_| own.starts_with("/proc"));
    Ok((own.clone(), named.map_or(own, Into::into)))
}

fn write_functions(dump: &JitDump, recorded: &[u8]) -> anyhow::Result<Vec<Written>> {
    let (directory, named) = directories(dump, recorded)?;
    // The numbers are meant to be unique, but one file for two functions would misname the first.
    let mut uses = HashMap::<u64, u32>::default();
    let with_name = |function| {
        let JitFunction { number, .. } = function;
        let name = match *uses.entry(number).and_modify(|it| *it += 1).or_default() {
            0 => format!("jitted-{}-{number}.so", dump.pid()),
            repeat => format!("jitted-{}-{number}-{repeat}.so", dump.pid()),
        };
        (function, name)
    };
    let functions: Vec<_> = dump.functions().map(with_name).collect();
    let write = |(function, name): &(JitFunction<'_>, String)| {
        let target = directory.join(name);
        let id = write_file(function, &directory, &target);
        Ok(Written {
            path: named.join(name).into_os_string().into_vec(),
            id: id.with_context(|| target.display().to_string())?,
            mapped_size: function.mapped_size(),
        })
    };
    let results: Vec<_> = functions.par_iter().map(write).collect();
    results.into_iter().collect()
}

/// There are thousands, and all can be made again, so they are not synced.
fn write_file(
    function: &JitFunction<'_>,
    directory: &Path,
    target: &Path,
) -> std::io::Result<BuildId> {
    let (bytes, id) = function.to_elf()?;
    let mut builder = tempfile::Builder::new();
    let file = builder
        .permissions(Permissions::from_mode(0o644))
        .tempfile_in(directory);
    // The message would name a file that the user has never heard of.
    let mut file = file.map_err(|error| error.kind())?;
    file.as_file_mut().write_all(&bytes)?;
    file.persist(target)?;
    Ok(id)
}
