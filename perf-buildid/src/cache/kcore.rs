//! Saving the kernel's code from `/proc/kcore`, with the lists that describe it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::elf::{FileHeader64, PT_LOAD, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{NativeEndian as Native, pod};

use super::layout::KCORE;
use crate::notes::from_native_notes;
use crate::{Cache, CacheError, open_regular};

type Header = FileHeader64<Native>;
type Segment = ProgramHeader64<Native>;

/// Room for the file header and 18,000 segments.
const HEADERS_SIZE: u64 = 1 << 20;
const PAGE: u64 = 4096;

impl Cache {
    /// Saves the code of the kernel and its modules from `kcore`, which is `/proc/kcore` or lies
    /// as that does, with the `kallsyms` and `modules` beside it. Gives the directory.
    ///
    /// The copy is called `name`, which by custom is the time. Unless `force` is set, an earlier
    /// copy with the same addresses serves instead.
    pub fn add_kcore(&self, kcore: &Path, name: &str, force: bool) -> Result<PathBuf, CacheError> {
        let fault = |path: &Path, problem| CacheError::Kcore {
            path: path.into(),
            problem,
        };
        let read = |path: &Path| fs::read(path).map_err(CacheError::at(path));
        let memory = open_regular(kcore).map_err(CacheError::at(kcore))?;
        let notes = kcore.with_file_name("../sys/kernel/notes");
        let id = from_native_notes(&read(&notes)?).ok_or_else(|| fault(&notes, "no build id"))?;
        let list = kcore.with_file_name("kallsyms");
        let kallsyms = read(&list)?;
        let ranges = code_ranges(&kallsyms);
        let core = ranges
            .first()
            .ok_or_else(|| fault(&list, "no addresses of code"))?;
        // A kernel built without modules has no such file.
        let modules = read(&kcore.with_file_name("modules")).unwrap_or_default();

        let is_same = |dir: &PathBuf| {
            let saved = |name| fs::read(dir.join(name)).unwrap_or_default();
            placements(&saved("modules")) == placements(&modules)
                && code_ranges(&saved("kallsyms")).first() == Some(core)
        };
        if let Some(earlier) = self
            .kcore_dirs(&id)
            .into_iter()
            .find(|dir| !force && is_same(dir))
        {
            return Ok(earlier);
        }

        let mut start = Vec::new();
        (&memory)
            .take(HEADERS_SIZE)
            .read_to_end(&mut start)
            .map_err(CacheError::at(kcore))?;
        let (header, pieces) = select(&start, &ranges)
            .ok_or_else(|| fault(kcore, "not a 64-bit core file with the kernel's code"))?;
        let parent = self.root.join(KCORE);
        let entry = parent.join(id.recorded().to_string());
        let target = entry.join(Path::new(name).file_name().unwrap_or_default());
        let save = || {
            fs::create_dir_all(&entry)?;
            let fresh = tempfile::tempdir_in(&parent)?;
            // The directory is private, as a kernel's memory must be.
            fs::set_permissions(&fresh, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
            fs::write(fresh.path().join("kallsyms"), &kallsyms)?;
            fs::write(fresh.path().join("modules"), &modules)?;
            copy(&memory, header, pieces, &fresh.path().join("kcore"))?;
            fs::rename(&fresh, &target)
        };
        save().map_err(CacheError::at(&target))?;
        Ok(target)
    }
}

/// The pages with the core's functions, then those with the functions of modules.
fn code_ranges(kallsyms: &[u8]) -> Vec<Range<u64>> {
    let mut ranges: [Option<Range<u64>>; 2] = [None, None];
    for line in String::from_utf8_lossy(kallsyms).lines() {
        let mut fields = line.split_ascii_whitespace();
        let address = fields
            .next()
            .and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let is_code = matches!(fields.next(), Some("t" | "T" | "w" | "W"));
        if let Some(address) = address.filter(|address| is_code && *address != 0) {
            // The last function runs on for a while.
            let page = address - address % PAGE;
            let pages = page..page.saturating_add(2 * PAGE);
            let range = ranges[usize::from(fields.nth(1).is_some())].get_or_insert(pages.clone());
            *range = range.start.min(pages.start)..range.end.max(pages.end);
        }
    }
    ranges.into_iter().map_while(|range| range).collect()
}

/// The name and address of each module. The other columns change while it stays loaded.
fn placements(modules: &[u8]) -> Vec<(&[u8], Option<&[u8]>)> {
    let lines = modules.split(|byte| *byte == b'\n').filter_map(|line| {
        let mut fields = line.split(|byte| *byte == b' ');
        Some((
            fields.next()?,
            fields.find(|field| field.starts_with(b"0x")),
        ))
    });
    let mut all: Vec<_> = lines.collect();
    all.sort_unstable();
    all
}

/// The file header, and the parts of segments that lie in `ranges`.
fn select(start: &[u8], ranges: &[Range<u64>]) -> Option<(Header, Vec<Segment>)> {
    let header = Header::parse(start).ok()?;
    let segments = header.program_headers(Native, start).ok()?;
    let mut pieces = Vec::new();
    for segment in segments.iter().filter(|s| s.p_type(Native) == PT_LOAD) {
        let address = segment.p_vaddr(Native);
        for range in ranges {
            let from = range.start.max(address);
            let to = range
                .end
                .min(address.saturating_add(segment.p_filesz(Native)));
            if from < to {
                let mut piece = *segment;
                piece.p_offset.set(
                    Native,
                    segment.p_offset(Native).checked_add(from - address)?,
                );
                piece.p_vaddr.set(Native, from);
                piece.p_filesz.set(Native, to - from);
                piece.p_memsz.set(Native, to - from);
                pieces.push(piece);
            }
        }
    }
    (!pieces.is_empty()).then_some((*header, pieces))
}

fn copy(
    mut memory: &File,
    mut header: Header,
    mut pieces: Vec<Segment>,
    path: &Path,
) -> io::Result<()> {
    let mut out = File::create(path)?;
    let mut offset = (size_of::<Header>() + size_of_val(&pieces[..])) as u64;
    for piece in &mut pieces {
        offset = offset.next_multiple_of(PAGE);
        memory.seek(SeekFrom::Start(piece.p_offset(Native)))?;
        out.seek(SeekFrom::Start(offset))?;
        let size = piece.p_filesz(Native);
        if io::copy(&mut memory.take(size), &mut out)? < size {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "kcore is cut short",
            ));
        }
        piece.p_offset.set(Native, offset);
        offset += size;
    }
    header.e_phoff.set(Native, size_of::<Header>() as u64);
    header
        .e_phnum
        .set(Native, pieces.len().try_into().map_err(io::Error::other)?);
    header.e_shoff.set(Native, 0);
    header.e_shnum.set(Native, 0);
    out.rewind()?;
    out.write_all(pod::bytes_of(&header))?;
    out.write_all(pod::bytes_of_slice(&pieces))?;
    out.sync_data()
}
