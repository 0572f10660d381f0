//! Images whose symbols are in the recording itself, where simpleperf and hiperf put them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::record::Mmap;
use perf_format::vendor::{Addressing, EmbeddedFile, FileKind};
use perf_format::{Error, Reader};
use perf_symbols::{BuildId, LoaderOptions, SymbolTable};

use super::{Image, ImageId, ImageKind, Images, Source};

/// The files of a recording that have symbols.
#[derive(Default)]
pub(crate) struct Embedded {
    files: HashMap<Vec<u8>, Arc<EmbeddedFile>>,
    kernel: Option<Arc<EmbeddedFile>>,
    /// The symbol maps of JIT compilers that are yet to be mapped, by process.
    unmapped: HashMap<i32, Arc<EmbeddedFile>>,
    /// A file has an image for each shift, which is `None` where addresses are run-time ones.
    images: HashMap<(Vec<u8>, Option<u64>), ImageId>,
}

/// Symbols of a file that belong to an image.
pub(super) struct Part {
    file: Arc<EmbeddedFile>,
    within: RangeInclusive<u64>,
    /// An address in the file, less the same one in the image.
    shift: u64,
}

impl Part {
    fn whole(file: &Arc<EmbeddedFile>, shift: u64) -> Self {
        Self {
            file: Arc::clone(file),
            within: 0..=u64::MAX,
            shift,
        }
    }
}

impl Embedded {
    /// Leaves out whatever the user has named another source for.
    pub fn new(reader: &Reader, options: &LoaderOptions) -> Result<Self, Error> {
        let mut embedded = Self::default();
        if options.symfs.is_some() {
            return Ok(embedded);
        }
        let other_kernel = options.kallsyms.is_some() || options.vmlinux.is_some();
        for file in reader.embedded_symbols()? {
            match file.kind {
                _ if file.symbols.is_empty() => {}
                FileKind::Kernel if other_kernel => {}
                FileKind::Kernel => embedded.kernel = Some(Arc::new(file)),
                _ => {
                    let file = Arc::new(file);
                    let pid = symbol_map_pid(&file.path);
                    embedded
                        .unmapped
                        .extend(pid.map(|pid| (pid, Arc::clone(&file))));
                    embedded.files.insert(file.path.clone(), file);
                }
            }
        }
        Ok(embedded)
    }

    /// A process's symbol map, the first time it is asked for. No record maps its code.
    pub fn take_unmapped(&mut self, pid: i32) -> Option<Arc<EmbeddedFile>> {
        self.unmapped.remove(&pid)
    }

    /// The image of a process's mapping, if its file is here.
    pub(super) fn user(&mut self, mmap: &Mmap<'_>, images: &Images) -> Option<ImageId> {
        let file = self.files.get(mmap.path)?;
        let shift = (file.addressing_in(mmap) != Addressing::RunTime).then(|| {
            file.address_of(mmap.start, mmap)
                .wrapping_sub(mmap.file_offset)
        });
        let make = || {
            let kind = shift.map_or(ImageKind::Jit, |_| ImageKind::File);
            let source = Source::Embedded(vec![Part::whole(file, shift.unwrap_or_default())]);
            let id = file.build_id.as_deref().and_then(BuildId::new);
            images.add(Image {
                build_id: id.map(Into::into).unwrap_or_default(),
                ..Image::new(kind, mmap.path, source)
            })
        };
        Some(
            *self
                .images
                .entry((mmap.path.to_vec(), shift))
                .or_insert_with(make),
        )
    }

    pub(super) fn kernel(&self) -> Option<Source> {
        Some(Source::Embedded(vec![Part::whole(
            self.kernel.as_ref()?,
            0,
        )]))
    }

    /// A module's symbols are its file's if the recorder found that, and else among the kernel's.
    pub(super) fn module(&self, mmap: &Mmap<'_>) -> Option<Source> {
        let own = self.files.get(mmap.path);
        let own = own.map(|file| Part::whole(file, file.address_of(mmap.start, mmap)));
        let in_kernel = self.kernel.as_ref().map(|file| Part {
            within: mmap.start..=mmap.start.saturating_add(mmap.len.saturating_sub(1)),
            ..Part::whole(file, mmap.start)
        });
        let parts: Vec<_> = in_kernel.into_iter().chain(own).collect();
        (!parts.is_empty()).then_some(Source::Embedded(parts))
    }
}

fn symbol_map_pid(path: &[u8]) -> Option<i32> {
    let digits = path.strip_prefix(b"perf-")?.strip_suffix(b".map")?;
    str::from_utf8(digits).ok()?.parse().ok()
}

pub(super) fn table(parts: &[Part]) -> SymbolTable {
    SymbolTable::from_symbols(parts.iter().flat_map(|part| {
        let all = &part.file.symbols;
        let first = all.partition_point(|symbol| symbol.start < *part.within.start());
        let within = all[first..]
            .iter()
            .take_while(|s| part.within.contains(&s.start));
        within.map(|s| (s.start.wrapping_sub(part.shift), s.size, &s.name))
    }))
}
