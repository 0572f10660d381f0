//! The first member: a line for each item and each file of the recording, in fields with spaces
//! between. Other members go by their number among the regular files that follow.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::{Error, Item, Key, Kind, Member};
use crate::BuildId;

pub(super) const NAME: &str = ".ferf/manifest";
/// The name of the recording, be it a file or a directory.
pub(super) const RECORDING: &str = "perf.data";

const MAGIC: &str = "ferf-archive";
const VERSION: u32 = 1;
const ABSENT: &str = "-";
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
const KINDS: [(Kind, &str); 7] = [
    (Kind::Binary, "binary"),
    (Kind::Copied, "copied"),
    (Kind::Kernel, "kernel"),
    (Kind::Module, "module"),
    (Kind::JitMap, "jit"),
    (Kind::JitDump, "jitdump"),
    (Kind::Debug, "debug"),
];

#[derive(Debug, Default)]
pub(super) struct Manifest {
    /// The number of members after the manifest, which shows whether any are missing.
    pub members: usize,
    pub items: BTreeMap<Key, Item>,
    /// The files of the recording, whose paths start with [`RECORDING`].
    pub recording: BTreeMap<PathBuf, Member>,
}

impl Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn optional(value: Option<impl Display>) -> String {
            value.map_or(ABSENT.into(), |value| value.to_string())
        }
        let escaped =
            |path: &Path| percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string();
        writeln!(f, "{MAGIC} {VERSION}\nmembers {}", self.members)?;
        for (key, item) in &self.items {
            let kind = KINDS.iter().find(|(kind, _)| *kind == key.kind);
            let fields = [
                optional(kind.map(|(_, word)| word)),
                percent_encode(&key.name, ESCAPED).to_string(),
                optional(key.id.as_ref()),
                optional(key.inode),
                item.origin.to_string(),
                escaped(&item.source),
                optional(item.symbols.map(|member| member.0)),
                optional(item.code.map(|member| member.0)),
            ];
            writeln!(f, "{}", fields.join(" "))?;
        }
        for (path, member) in &self.recording {
            writeln!(f, "recording {} {}", escaped(path), member.0)?;
        }
        Ok(())
    }
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut lines = text.lines();
        let version = lines
            .next()
            .and_then(|line| line.strip_prefix(MAGIC)?.trim().parse().ok());
        match version.ok_or(Error::Manifest { line: 1 })? {
            VERSION => {}
            found => {
                return Err(Error::Version {
                    found,
                    known: VERSION,
                });
            }
        }
        let mut manifest = Self::default();
        for (line, text) in (2..).zip(lines) {
            manifest.add_line(text).ok_or(Error::Manifest { line })?;
        }
        Ok(manifest)
    }

    fn add_line(&mut self, line: &str) -> Option<()> {
        const MOST_FIELDS: usize = 8;
        let bytes = |field| percent_decode_str(field).collect::<Vec<u8>>();
        let path = |field| PathBuf::from(OsStr::from_bytes(&bytes(field)));
        let count = self.members;
        let member = |field: &str| field.parse().ok().filter(|n| *n < count).map(Member);
        match line.splitn(MOST_FIELDS, ' ').collect::<Vec<_>>()[..] {
            ["members", number] if count == 0 => self.members = number.parse().ok()?,
            ["recording", name, number] => {
                let name = path(name);
                let stays_inside = name.components().all(|c| matches!(c, Component::Normal(_)));
                (stays_inside && name.starts_with(RECORDING)).then_some(())?;
                self.recording.insert(name, member(number)?);
            }
            [kind, name, id, inode, origin, source, symbols, code] => {
                let key = Key {
                    kind: KINDS.iter().find(|(_, word)| *word == kind)?.0,
                    name: bytes(name),
                    id: optional(id, BuildId::from_hex)?,
                    inode: optional(inode, |field| field.parse().ok())?,
                };
                let item = Item {
                    key: key.clone(),
                    origin: origin.parse().ok()?,
                    source: path(source),
                    symbols: optional(symbols, member)?,
                    code: optional(code, member)?,
                };
                self.items.insert(key, item);
            }
            _ => return None,
        }
        Some(())
    }
}

/// The outer `None` is for a field that is there but not valid.
fn optional<T>(field: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Option<T>> {
    match field {
        ABSENT => Some(None),
        _ => parse(field).map(Some),
    }
}
