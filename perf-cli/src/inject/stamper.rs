//! Adding build ids to a recording as it passes.

use bstr::ByteSlice;
use foldhash::HashSet;
use perf_format::record::{FileBuildId, FileIdentity, Mmap, ThreadId, misc};
use perf_format::write::Encoder;
use perf_format::{
    Attr, Body, CpuMode, Feature, Features, Metadata, Record, RecordKind, Sample, SampleId,
    SampleType,
};

use super::args::Style;
use super::files::{File, FileId, Files, recorded};
use super::locate::KERNEL;
use super::unhit::{KERNEL_SPACE, Unhit, Waiting};
use crate::rewrite::Sink;

type Done = anyhow::Result<()>;

/// The event and circumstances that a new record takes from the one that caused it.
pub type Cause<'a> = Option<(&'a Attr, SampleId)>;

pub struct Stamper {
    style: Style,
    files: Files,
    unhit: Unhit,
    hits: Vec<Waiting>,
    /// The core of the kernel, until it is hit. Its recorded range is often too small or empty.
    kernel: Option<FileId>,
    /// The input's build-id records: the mode, id and path of each.
    from_records: Vec<(CpuMode, Vec<u8>, Vec<u8>)>,
    encoder: Encoder,
}

impl Stamper {
    pub fn new(mut style: Style, files: Files, metadata: &Metadata) -> Self {
        let features = metadata.features();
        let mut attrs = metadata.events().iter().map(|event| &event.attr);
        style.only_hit &= !attrs.any(hides_addresses) && !features.contains(Feature::AUXTRACE);
        Self {
            style,
            files,
            unhit: Unhit::new(),
            hits: Vec::new(),
            kernel: None,
            from_records: Vec::new(),
            encoder: Encoder::new(metadata.endian()),
        }
    }

    /// Whether records must come in order of time.
    pub fn needs_order(&self) -> bool {
        self.style.only_hit
    }

    #[inline]
    pub fn pass(&mut self, record: &Record<'_>, metadata: &Metadata, sink: &mut Sink) -> Done {
        if record.kind() != RecordKind::SAMPLE {
            return self.side_band(record, metadata, sink);
        }
        if self.style.only_hit
            && let Ok(event) = metadata.event_for(record)
            && let Ok(sample) = event.sample(record)
        {
            self.look_up(&sample);
            if !self.hits.is_empty() {
                let cause = Some((&event.attr, circumstances(&sample)));
                self.write_hits(cause, metadata, sink)?;
            }
        }
        sink.write(record, metadata)
    }

    #[inline]
    fn look_up(&mut self, sample: &Sample<'_>) {
        let (unhit, hits) = (&mut self.unhit, &mut self.hits);
        let branches = sample.branch_stack();
        // A branch can enter the kernel in a sample that is not there.
        if (sample.cpu_mode() == CpuMode::Kernel || branches.is_some())
            && let Some(kernel) = self.kernel.take()
        {
            hits.push(whole_file(kernel));
        }
        if !unhit.enter(sample.thread().unwrap_or_default().pid) {
            return;
        }
        unhit.take(sample.ip().into_iter(), hits);
        unhit.take(sample.addr().into_iter(), hits);
        unhit.take(sample.callchain().unwrap_or_default().iter(), hits);
        if let Some(branches) = branches {
            let ends = branches.iter().flat_map(|branch| [branch.from, branch.to]);
            unhit.take(ends, hits);
        }
    }

    #[inline(never)]
    fn side_band(&mut self, record: &Record<'_>, metadata: &Metadata, sink: &mut Sink) -> Done {
        match record.body(metadata) {
            Ok(Body::Mmap(mmap)) => return self.mapping(record, &mmap, metadata, sink),
            Ok(Body::Fork(fork)) if fork.thread.pid != fork.parent.pid => {
                let inherits = record.misc() & misc::FORK_SYNTHESIZED == 0;
                let parent = inherits.then_some(fork.parent.pid);
                self.unhit.fork(fork.thread.pid, parent);
            }
            Ok(Body::DeferredCallchain(rest)) => {
                let cause = cause_of(record, metadata);
                self.unhit.enter(thread_of(cause).pid);
                self.unhit.take(rest.addresses.iter(), &mut self.hits);
                self.write_hits(cause, metadata, sink)?;
            }
            // A stream says only here that it has a trace, which may lead anywhere.
            Ok(Body::AuxtraceInfo(_)) => self.style.only_hit = false,
            Ok(Body::BuildId(entry)) if entry.machine_pid <= 0 => {
                if self.files.known(entry.path).is_some() {
                    return Ok(());
                }
                self.files.note_record(&entry);
                let copy = (entry.mode, entry.id.into(), entry.path.into());
                self.from_records.push(copy);
            }
            _ => {}
        }
        sink.write(record, metadata)
    }

    fn mapping(
        &mut self,
        record: &Record<'_>,
        mmap: &Mmap<'_>,
        metadata: &Metadata,
        sink: &mut Sink,
    ) -> Done {
        let (mode, style) = (record.cpu_mode(), self.style);
        let found = self.files.of(mmap, mode);
        // A kernel's mappings are few, and say more than where a file is.
        let waits = found.filter(|&id| match style.in_mappings {
            _ if !style.only_hit || self.files[id].is_windows_program() => false,
            true => mode == CpuMode::User,
            false => !self.files[id].listed && !self.files[id].ambiguous,
        });
        self.track(mmap, mode, waits);
        let Some(id) = found else {
            return sink.write(record, metadata);
        };
        if waits.is_some() && style.in_mappings {
            return Ok(());
        }
        let cause = cause_of(record, metadata);
        if waits.is_none() {
            self.list(id, cause, metadata, sink)?;
        }
        let file = &self.files[id];
        let rewrites = !file.self_described && (style.in_mappings || file.ambiguous);
        let Some(id) = file.id.as_ref().filter(|_| rewrites) else {
            return sink.write(record, metadata);
        };
        let mut stamped = *mmap;
        stamped.identity = FileIdentity::BuildId(recorded(id));
        let body = Body::Mmap(stamped);
        let stamped = self.encoder.record(&body, record.misc(), trailer(&cause))?;
        sink.write(&stamped, metadata)
    }

    fn track(&mut self, mmap: &Mmap<'_>, mode: CpuMode, waits: Option<FileId>) {
        let pid = match mode {
            CpuMode::User => mmap.thread.pid,
            CpuMode::Kernel if waits.is_some_and(|id| self.files[id].name == KERNEL) => {
                self.kernel = waits;
                return;
            }
            CpuMode::Kernel if waits.is_some() => KERNEL_SPACE,
            _ => return,
        };
        let (start, end) = (mmap.start, mmap.start.saturating_add(mmap.len));
        let waiting = waits.map(|file| Waiting {
            start,
            end,
            file_offset: mmap.file_offset,
            prot: mmap.prot,
            flags: mmap.flags,
            identity: match mmap.identity {
                FileIdentity::Inode(inode) => Some(inode),
                _ => None,
            },
            file,
        });
        self.unhit.replace(pid, start, end, waiting);
    }

    #[cold]
    fn write_hits(&mut self, cause: Cause<'_>, metadata: &Metadata, sink: &mut Sink) -> Done {
        for hit in std::mem::take(&mut self.hits) {
            self.list(hit.file, cause, metadata, sink)?;
            if !self.style.in_mappings {
                continue;
            }
            let (file, range) = (&self.files[hit.file], hit.start..hit.end);
            let mut mmap = Mmap::new(thread_of(cause), range, hit.file_offset, &file.name);
            (mmap.prot, mmap.flags) = (hit.prot, hit.flags);
            mmap.identity = match &file.id {
                Some(id) => FileIdentity::BuildId(recorded(id)),
                None => hit.identity.map_or(FileIdentity::None, FileIdentity::Inode),
            };
            let (body, misc) = (Body::Mmap(mmap), file.mode.to_misc());
            sink.write(
                &self.encoder.record(&body, misc, trailer(&cause))?,
                metadata,
            )?;
        }
        Ok(())
    }

    /// Gives a stream the id of a file, once. A file gets them all in its header.
    fn list(&mut self, id: FileId, cause: Cause<'_>, metadata: &Metadata, sink: &mut Sink) -> Done {
        let first_time = !std::mem::replace(&mut self.files[id].listed, true);
        let file = &self.files[id];
        let wanted = first_time && sink.is_stream() && !self.style.in_mappings;
        match file.entry() {
            Some(entry) if wanted && !file.self_described => {
                let body = Body::BuildId(entry);
                sink.write(&self.encoder.record(&body, 0, trailer(&cause))?, metadata)
            }
            _ => Ok(()),
        }
    }

    /// An entry of the input's header, with the id that the user gave if there is one.
    fn amended<'a>(&'a self, mut entry: FileBuildId<'a>) -> FileBuildId<'a> {
        let known = self.files.known(entry.path);
        if let Some(id) = known.filter(|_| entry.machine_pid <= 0) {
            entry.id = recorded(id);
        }
        entry
    }

    /// Adds the ids to those that a header has.
    pub fn complete_header(&self, features: &mut Features) -> Done {
        let original = features.clone();
        let old = original.build_ids()?.unwrap_or_default();
        let mut entries: Vec<_> = old.into_iter().map(|it| self.amended(it)).collect();
        if !self.style.in_mappings {
            let mut paths = HashSet::default();
            let from_records = self.from_records.iter().filter(|it| paths.insert(&it.2));
            let listed = || self.files.iter().filter(|file| file.listed);
            let carries_id = |file: &&File| file.self_described || file.ambiguous;
            // For a mapping without an id, a reader takes the last one that its path has here.
            let carried = listed().filter(carries_id).filter_map(|file| file.entry());
            entries.splice(..0, carried);
            let bare = listed().filter(|file| !carries_id(file));
            entries.extend(bare.filter_map(|file| file.entry()));
            entries.extend(from_records.map(|(mode, id, path)| FileBuildId::new(*mode, id, path)));
        }
        let mut seen = HashSet::default();
        entries.reverse();
        entries.retain(|entry| seen.insert((entry.machine_pid, entry.path, entry.id)));
        entries.reverse();
        if !entries.is_empty() {
            features.set_build_ids(&entries)?;
        }
        Ok(())
    }

    pub fn notes(&self, verbose: bool) -> impl Iterator<Item = String> {
        let listed = self.files.iter().filter(|file| file.listed);
        let of_files = listed.filter_map(move |file| {
            let name = file.name.as_bstr();
            match &file.id {
                None if file.replaced => Some(format!(
                    "warning: no build id for {name}: the file there is not the one that ran"
                )),
                None => verbose.then(|| format!("no build id for {name}")),
                Some(_) if file.shares_id => Some(format!(
                    "warning: {name} was more than one file, and all get the header's one id"
                )),
                Some(id) => verbose.then(|| format!("{id} {name}")),
            }
        });
        of_files.chain(self.files.unchecked_host().map(|host| {
            format!(
                "warning: it was recorded on {}: the ids are those of this machine's files, \
                 which may not be the ones that ran",
                host.as_bstr()
            )
        }))
    }
}

/// Gives a stream the ids in the header of its input, as records that come before all others.
pub fn list_header_ids(stamper: Option<&Stamper>, metadata: &Metadata, sink: &mut Sink) -> Done {
    let mut encoder = Encoder::new(metadata.endian());
    let cause = (metadata.events().first()).map(|event| (&event.attr, SampleId::default()));
    for entry in metadata.features().build_ids()?.unwrap_or_default() {
        let body = Body::BuildId(stamper.map_or(entry, |stamper| stamper.amended(entry)));
        sink.write(&encoder.record(&body, 0, trailer(&cause))?, metadata)?;
    }
    Ok(())
}

/// Whether samples lead to addresses that only an unwinder or decoder finds, or name no process.
fn hides_addresses(attr: &Attr) -> bool {
    let fields = attr.sample_type;
    fields.intersects(SampleType::STACK_USER | SampleType::AUX)
        || !fields.contains(SampleType::TID)
        || attr.is_bpf_output()
}

/// A hit that only calls for the file's id.
fn whole_file(file: FileId) -> Waiting {
    Waiting {
        start: 0,
        end: 0,
        file_offset: 0,
        prot: 0,
        flags: 0,
        identity: None,
        file,
    }
}

fn circumstances(sample: &Sample<'_>) -> SampleId {
    let mut id = SampleId::default();
    (id.thread, id.time, id.cpu) = (sample.thread(), sample.time(), sample.cpu());
    (id.id, id.stream_id) = (sample.id(), sample.stream_id());
    id
}

pub fn cause_of<'a>(record: &Record<'_>, metadata: &'a Metadata) -> Cause<'a> {
    // Records that the recorder made up can have any bytes where their trailer should be.
    let event = metadata.event_for(record).ok();
    let trailer = event.and_then(|event| event.trailer(record).ok());
    let attr = &event.or(metadata.events().first())?.attr;
    Some((attr, trailer.unwrap_or_default()))
}

fn thread_of(cause: Cause<'_>) -> ThreadId {
    cause.and_then(|(_, id)| id.thread).unwrap_or_default()
}

fn trailer<'a>(cause: &'a Cause<'a>) -> Option<(&'a Attr, &'a SampleId)> {
    cause.as_ref().map(|(attr, id)| (*attr, id))
}
