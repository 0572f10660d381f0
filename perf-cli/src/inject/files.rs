//! The files that a recording maps, and the build id of each.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use perf_buildid::BuildId;
use perf_format::record::{FileBuildId, FileIdentity, Inode, Mmap};
use perf_format::{CpuMode, Features};

use super::locate::{self, Here, KERNEL, VDSO};

/// Recordings have room for this many bytes of an id.
const RECORDED_ID_SIZE: usize = 20;

#[derive(Clone, Copy)]
pub struct FileId(usize);

/// One of the binaries that a path has had.
pub struct File {
    pub name: Vec<u8>,
    pub mode: CpuMode,
    pub id: Option<BuildId>,
    /// Whether its mappings came with this id.
    pub self_described: bool,
    /// Whether its path alone would lead a reader to another id.
    pub ambiguous: bool,
    /// Whether an earlier binary at its path has no id, and would take this one from a list.
    follows_unknown: bool,
    /// Whether another file has its path here.
    pub replaced: bool,
    /// Whether its id is that of whatever file has its path on this machine.
    pub found_here: bool,
    /// Whether it has the header's id for its path, and so has a file with another inode.
    pub shares_id: bool,
    /// Whether the output has, or will have, its id.
    pub listed: bool,
}

impl File {
    /// Whether wine may run it from a copy in anonymous memory, where its mapping gets no sample.
    pub fn is_windows_program(&self) -> bool {
        let ending = self
            .name
            .last_chunk()
            .map(|it: &[u8; 4]| it.to_ascii_lowercase());
        matches!(ending.as_deref(), Some(b".exe" | b".dll"))
    }

    /// What a header or a build-id record may say about it.
    pub fn entry(&self) -> Option<FileBuildId<'_>> {
        let id = recorded(self.id.as_ref().filter(|_| !self.follows_unknown)?);
        Some(FileBuildId::new(self.mode, id, &self.name))
    }
}

/// As much of an id as a recording holds.
pub fn recorded(id: &BuildId) -> &[u8] {
    &id.as_bytes()[..id.as_bytes().len().min(RECORDED_ID_SIZE)]
}

#[derive(PartialEq, Eq, Hash)]
enum Version {
    Id(BuildId),
    Inode(Option<Inode>, Option<(i64, i64)>),
}

impl Version {
    /// Whether both have the number of an inode, and not the same.
    fn differs(&self, other: &Self) -> bool {
        let number = |version: &Self| match version {
            Self::Inode(Some(inode), _) if inode.number != 0 => Some(inode.number),
            _ => None,
        };
        number(self).zip(number(other)).is_some_and(|(a, b)| a != b)
    }
}

#[derive(Default)]
struct History {
    /// What the input's header says.
    in_header: Option<BuildId>,
    /// Whether the input's own records give ids for the path.
    in_records: bool,
    versions: HashMap<Version, FileId>,
    /// The first and the latest of the files whose mappings came without an id.
    bare: Option<(FileId, FileId)>,
}

pub struct Files {
    list: Vec<File>,
    paths: HashMap<Vec<u8>, History>,
    known: HashMap<Vec<u8>, BuildId>,
    here: Here,
    /// Whether the recording is still going on, so that files may change under it.
    live: bool,
}

impl Files {
    pub fn new(features: &Features, known: HashMap<Vec<u8>, BuildId>, live: bool) -> Self {
        let mut paths = HashMap::<_, History>::default();
        let listed = features.build_ids().ok().flatten().unwrap_or_default();
        for entry in listed.iter().filter(|entry| entry.machine_pid <= 0) {
            paths.entry(entry.path.into()).or_default().in_header = BuildId::new(entry.id);
        }
        Self {
            list: Vec::new(),
            paths,
            known,
            here: Here::new(features),
            live,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &File> {
        self.list.iter()
    }

    /// The host that recorded, if it is another and a listed id was read from a file here.
    pub fn unchecked_host(&self) -> Option<&[u8]> {
        let any = self.iter().any(|file| file.listed && file.found_here);
        self.here.other_host.as_deref().filter(|_| any)
    }

    /// The id that the user gave for a path.
    pub fn known(&self, path: &[u8]) -> Option<&BuildId> {
        self.known.get(path)
    }

    /// Notes a build-id record of the input. It is about the latest file at its path if that has
    /// had no sample yet. Later mappings of the path are left to the input's records.
    pub fn note_record(&mut self, entry: &FileBuildId<'_>) {
        let history = self.paths.entry(entry.path.into()).or_default();
        let first_record = !std::mem::replace(&mut history.in_records, true);
        if let Some((_, latest)) = history.bare.filter(|_| first_record) {
            let file = &mut self.list[latest.0];
            (file.id, file.replaced) = (BuildId::new(entry.id), false);
            (file.listed, file.found_here) = (true, false);
        }
    }

    /// The file behind a mapping, unless there is none or the input takes care of it.
    pub fn of(&mut self, mmap: &Mmap<'_>, mode: CpuMode) -> Option<FileId> {
        let name = name_of(mmap, mode)?;
        if !self.paths.contains_key(name) {
            self.paths.insert(name.into(), History::default());
        }
        let history = self.paths.get(name).filter(|it| !it.in_records)?;
        let changed = || self.live.then(|| locate::last_change(name)).flatten();
        let version = match mmap.identity {
            FileIdentity::BuildId(id) => BuildId::new(id).map(Version::Id),
            FileIdentity::Inode(inode) => Some(Version::Inode(Some(inode), changed())),
            _ => None,
        };
        let version = version.unwrap_or_else(|| Version::Inode(None, changed()));
        match history.versions.get(&version) {
            Some(&file) => Some(file),
            None => self.add(name, version, mmap, mode),
        }
    }

    #[cold]
    fn add(
        &mut self,
        name: &[u8],
        version: Version,
        mmap: &Mmap<'_>,
        mode: CpuMode,
    ) -> Option<FileId> {
        let history = self.paths.get_mut(name)?;
        let own = match &version {
            Version::Id(id) => Some(id),
            Version::Inode(..) => None,
        };
        let given = self.known.get(name).or(own).or(history.in_header.as_ref());
        let found = match given {
            Some(id) => Ok(Some(id.clone())),
            None if mode == CpuMode::Kernel => Ok(self.here.kernel_id(name)),
            None => self.here.user_id(mmap),
        };
        let (replaced, id) = (found.is_err(), found.unwrap_or_default());
        let found_here = given.is_none() && id.is_some() && mode == CpuMode::User && name != VDSO;
        let from_header = self.known.get(name).or(own).is_none() && given.is_some();
        let shares_id = from_header && history.versions.keys().any(|it| it.differs(&version));

        let file = FileId(self.list.len());
        let self_described = own.is_some() && own == id.as_ref();
        let ambiguous = if own.is_some() {
            !self_described
        } else {
            let first = history.bare.map_or(file, |(first, _)| first);
            history.bare = Some((first, file));
            self.list.get(first.0).is_some_and(|first| first.id != id)
        };
        let first = history.bare.and_then(|(first, _)| self.list.get(first.0));
        let follows_unknown = first.is_some_and(|first| first.id.is_none());
        let listed = own.is_none() && history.in_header.is_some();
        history.versions.insert(version, file);
        self.list.push(File {
            name: name.into(),
            mode,
            id,
            self_described,
            ambiguous,
            follows_unknown,
            replaced,
            found_here,
            shares_id,
            listed,
        });
        Some(file)
    }
}

/// The name under which a mapping's build id is listed.
fn name_of<'a>(mmap: &Mmap<'a>, mode: CpuMode) -> Option<&'a [u8]> {
    let path = mmap.path;
    match (mode, path) {
        (CpuMode::Kernel, _) if path.starts_with(&KERNEL[..KERNEL.len() - 1]) => Some(KERNEL),
        (CpuMode::Kernel, [b'/' | b'[', ..]) => Some(path),
        (CpuMode::User, VDSO) => Some(path),
        (CpuMode::User, [b'[', ..]) => None,
        (CpuMode::User, [_, ..]) if !mmap.is_anonymous() => Some(path),
        _ => None,
    }
}

impl Index<FileId> for Files {
    type Output = File;

    fn index(&self, id: FileId) -> &File {
        &self.list[id.0]
    }
}

impl IndexMut<FileId> for Files {
    fn index_mut(&mut self, id: FileId) -> &mut File {
        &mut self.list[id.0]
    }
}
