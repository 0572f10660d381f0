//! Putting the files that symbols came from into an archive, and reading them there.
//!
//! An archive keeps the result of each search, so reading it needs no search, and gives the same
//! names on every machine.

use std::fs;
use std::path::Path;

use perf_buildid::Part;
use perf_buildid::archive::{Archive, Builder, Item, Key, Kind, Member, Source};

use crate::binary::Origin;
use crate::contents::Contents;
use crate::elf::Elf;
use crate::loader::as_path;
use crate::pe::{self, Pe};
use crate::search::{NATIVE_VDSO, program};
use crate::unwind::UnwindTable;
use crate::{Binary, BuildId, Dialect, Kernel, Miss, jit};

pub(crate) const KERNEL: &str = "[kernel.kallsyms]";

pub(crate) fn kernel_key(id: Option<&BuildId>) -> Key {
    Key::new(Kind::Kernel, KERNEL.as_bytes(), id)
}

impl Binary {
    /// Adds the files that this came from, for a loader with that
    /// [`archive`](crate::LoaderOptions::archive). A module may also need its [`Kernel`] there.
    pub fn pack(&self, archive: &mut Builder) -> Result<(), Miss> {
        let name = as_path(&self.key.name);
        let mut add = |path: &Path, part| {
            // The cache has no place for a compressed module.
            let id = self
                .build_id
                .as_ref()
                .filter(|_| self.origin != Origin::PackedModule);
            archive.add_file(source(path), id.map(|id| (name, id, part)))
        };
        let main = main_part(&self.key);
        let mut item = Item::new(self.key.clone(), self.origin(), &self.source);
        item.code = self.code.as_ref().map(|path| add(path, main));
        item.symbols = match self.origin {
            Origin::Kallsyms => None,
            Origin::JitMap => Some(archive.add_file(snapshot(&self.source)?, None)),
            _ if self.code.as_ref() == Some(&self.source) => item.code,
            _ => Some(add(&self.source, Part::Debug)),
        };
        archive.add_item(item);
        Ok(())
    }
}

impl UnwindTable {
    /// As [`Binary::pack`], for a file that has no symbols to be packed with.
    pub fn pack(&self, archive: &mut Builder) {
        let (key, file) = self.origin();
        let place = (file.build_id.as_ref()).map(|id| (as_path(&key.name), id, main_part(key)));
        let mut item = Item::new(key.clone(), char::from(Origin::Itself as u8), &file.path);
        item.code = Some(archive.add_file(source(&file.path), place));
        // A vdso that was not cached has no names, though its file may.
        item.symbols = item.code.filter(|_| main_part(key) != Part::Vdso);
        archive.add_item(item);
    }
}

impl Kernel {
    /// As [`Binary::pack`].
    pub fn pack(&self, archive: &mut Builder) -> Result<(), Miss> {
        let (source, name, part) = match self.source_path() {
            Some(vmlinux) => (Source::File(vmlinux.into()), vmlinux, Part::Binary),
            None => (snapshot(&self.source)?, Path::new(KERNEL), Part::Kallsyms),
        };
        let id = self.recorded_id.as_ref();
        let mut item = Item::new(kernel_key(id), self.origin(), &self.source);
        item.symbols = Some(archive.add_file(source, id.map(|id| (name, id, part))));
        archive.add_item(item);
        Ok(())
    }
}

/// The running kernel's vdso is in no file.
pub(crate) fn source(path: &Path) -> Source {
    let is_running_vdso = path == as_path(NATIVE_VDSO);
    let image = is_running_vdso.then(perf_buildid::running_vdso).flatten();
    image.map_or_else(|| Source::File(path.into()), Source::Bytes)
}

fn main_part(key: &Key) -> Part {
    match key.kind == Kind::Binary && key.name.starts_with(b"[vdso") {
        true => Part::Vdso,
        false => Part::Binary,
    }
}

/// For text that may be growing, or whose size the kernel does not tell.
pub(crate) fn snapshot(path: &Path) -> Result<Source, Miss> {
    let read = || {
        // A pipe has been read already, and opening it again would block.
        perf_buildid::open_regular(path)?;
        fs::read(path)
    };
    read()
        .map(Source::Bytes)
        .map_err(|error| Miss::io(path, &error))
}

/// An item of an archive.
pub(crate) struct Found<'a> {
    archive: &'a Archive,
    item: &'a Item,
    pub origin: Origin,
}

impl<'a> Found<'a> {
    pub fn new(archive: &'a Archive, key: &Key) -> Result<Self, Miss> {
        let path = as_path(&key.name);
        let item = archive
            .item(key)
            .ok_or_else(|| Miss::NotArchived { path: path.into() })?;
        let origin = Origin::from_letter(item.origin).unwrap_or(Origin::Cache);
        Ok(Self {
            archive,
            item,
            origin,
        })
    }

    /// Where the symbols were on the machine that made the archive.
    pub fn source(&self) -> &'a Path {
        &self.item.source
    }

    pub fn symbols(&self) -> Result<Contents, Miss> {
        let absent = || Miss::NotArchived {
            path: self.source().into(),
        };
        self.contents(self.item.symbols.ok_or_else(absent)?)
    }

    pub fn code(&self) -> Result<Option<Contents>, Miss> {
        self.item.code.map(|code| self.contents(code)).transpose()
    }

    fn contents(&self, member: Member) -> Result<Contents, Miss> {
        let map = self.archive.map(member);
        map.map(Contents::Archived)
            .map_err(|error| Miss::io(self.source(), &error))
    }
}

pub(crate) fn binary(archive: &Archive, key: &Key, dialect: Dialect) -> Result<Binary, Miss> {
    let found = Found::new(archive, key)?;
    let (origin, path, symbols) = (found.origin, found.source(), found.symbols()?);
    let code = found.code()?;
    // Where the inode is part of the key, the recorded id is only one of those that may be right.
    let id = key.id.as_ref().filter(|_| key.inode.is_none());
    if pe::is_pe(&symbols) {
        let file = Pe::parse(symbols, path, id)?;
        let code = code.map(|code| Pe::parse(code, path, id)).transpose()?;
        return pe::program(
            origin,
            &file,
            code.as_ref().unwrap_or(&file),
            key.kind == Kind::Copied,
            dialect,
        );
    }
    let parse = |contents| Elf::parse(contents, path)?.verified(id);
    let (mut file, code) = (parse(symbols)?, code.map(parse).transpose()?);
    if origin == Origin::MiniDebugInfo {
        file = (file.mini_debug_info()).ok_or_else(|| Miss::Stripped { path: path.into() })?;
    }
    program(origin, &file, code.as_ref(), dialect)
}

pub(crate) fn jit_map(archive: &Archive, key: &Key) -> Result<Binary, Miss> {
    let found = Found::new(archive, key)?;
    let table = jit::parse_all(&found.symbols()?[..], found.source())?;
    Ok(Binary::listed(table, Origin::JitMap, found.source()))
}
