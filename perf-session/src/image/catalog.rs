//! Deciding which image a mapping is of.
//!
//! A file is identified by its build id, and only failing that by its path and inode.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::record::{FileBuildId, FileIdentity, Inode, Ksymbol, Mmap};
use perf_format::{CpuMode, Feature, Features};
use perf_symbols::{BuildId, JitDump, KernelQuery, Mapper};

use super::{Embedded, Image, ImageId, ImageKind, Images, Source, names};

const VDSO: &[u8] = b"[vdso]";
const VDSO32: &[u8] = b"[vdso32]";
/// Each container on a machine may have its own file at one path.
const MAX_RIVALS: usize = 1024;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    BuildId(BuildId),
    Inode(Option<Inode>),
}

/// What is known about one path.
#[derive(Default)]
struct Versions {
    /// The id that the recording last listed for it.
    listed: Option<BuildId>,
    /// The ids that the header lists for it. Of several, a mapping does not say which it has.
    rivals: Vec<BuildId>,
    images: HashMap<Identity, ImageId>,
    /// The images that have no id yet.
    nameless: Vec<ImageId>,
    /// The number of the first inode that was mapped, and that mapping's image.
    first_inode: Option<(u64, ImageId)>,
    /// Whether another inode was mapped too, with no id of its own to tell them apart.
    replaced: bool,
    /// Whether the recording lists more than one id for it, which tells its files apart.
    relisted: bool,
}

pub(crate) struct Catalog {
    images: Arc<Images>,
    paths: HashMap<Box<[u8]>, Versions>,
    jit: HashMap<i32, ImageId>,
    /// For the image of a PE file, that of the copy which wine makes of it.
    copies: HashMap<ImageId, ImageId>,
    /// The inode of each process's mount namespace, where the recording has it.
    pub mount_namespaces: HashMap<i32, u64>,
    /// The listed paths of the kernel and, by their short names, of its modules.
    kernel_path: Option<Box<[u8]>>,
    module_paths: HashMap<Vec<u8>, Box<[u8]>>,
    kernel: Option<ImageId>,
    /// Whether the header lists ids that cannot be read, so that no file can be checked.
    ids_lost: bool,
    /// What the header says about the kernel.
    query: KernelQuery,
    pub embedded: Embedded,
}

impl Catalog {
    pub fn new(images: Arc<Images>, features: &Features, kcore_dir: Option<PathBuf>) -> Self {
        let text = |feature| features.text(feature).ok().flatten().map(<[u8]>::to_vec);
        let mut query = KernelQuery::default();
        (query.release, query.arch) = (text(Feature::OSRELEASE), text(Feature::ARCH));
        query.kcore_dir = kcore_dir;
        let mut catalog = Self {
            images,
            paths: HashMap::default(),
            jit: HashMap::default(),
            copies: HashMap::default(),
            mount_namespaces: HashMap::default(),
            kernel_path: None,
            module_paths: HashMap::default(),
            kernel: None,
            ids_lost: features.build_ids().is_err(),
            query,
            embedded: Embedded::default(),
        };
        for entry in features.build_ids().ok().flatten().unwrap_or_default() {
            catalog.list(&entry);
            let versions = catalog.versions(entry.path);
            let is_new =
                |id: &BuildId| versions.rivals.len() < MAX_RIVALS && !versions.rivals.contains(id);
            let id = versions.listed.clone().filter(is_new);
            versions.rivals.extend(id);
        }
        catalog
    }

    pub fn images(&self) -> &Arc<Images> {
        &self.images
    }

    /// Notes a file's build id. Gives the images that were mapped without one, for
    /// [`identify`](Self::identify).
    pub fn list(&mut self, entry: &FileBuildId<'_>) -> Vec<(ImageId, BuildId)> {
        if !matches!(entry.mode, CpuMode::Kernel | CpuMode::User) || entry.machine_pid > 0 {
            return Vec::new();
        }
        if entry.mode == CpuMode::Kernel {
            match names::module_name(entry.path) {
                Some(name) => drop(self.module_paths.insert(name, entry.path.into())),
                None => drop(self.kernel_path.get_or_insert_with(|| entry.path.into())),
            }
        }
        let Some(id) = BuildId::new(entry.id) else {
            return Vec::new();
        };
        let versions = self.versions(entry.path);
        let before = versions.listed.replace(id.clone());
        versions.relisted |= before.is_some_and(|before| !before.matches(&id));
        versions
            .nameless
            .drain(..)
            .map(|image| (image, id.clone()))
            .collect()
    }

    /// Gives an image the id that came after its mapping. No worker may be loading it meanwhile,
    /// or its names would depend on timing.
    pub fn identify(&self, image: ImageId, id: BuildId) {
        self.images.get(image).build_id.get_or_init(|| id);
    }

    fn versions(&mut self, path: &[u8]) -> &mut Versions {
        self.paths.entry(path.into()).or_default()
    }

    /// The image for a path and identity, made by `make` if it is the first of them.
    fn intern(
        &mut self,
        path: &[u8],
        given: FileIdentity<'_>,
        make: impl FnOnce() -> Image,
    ) -> ImageId {
        let (images, ids_lost) = (Arc::clone(&self.images), self.ids_lost);
        let versions = self.versions(path);
        let (id, inode) = match given {
            FileIdentity::BuildId(id) => (BuildId::new(id), None),
            FileIdentity::Inode(inode) => (None, Some(inode)),
            _ => (None, None),
        };
        let id = id.or_else(|| versions.listed.clone());
        let is_in_doubt = inode.is_some() && versions.rivals.len() > 1;
        let sure = id.clone().filter(|_| !is_in_doubt);
        let identity = sure.map_or(Identity::Inode(inode), Identity::BuildId);
        let image = *versions.images.entry(identity).or_insert_with(|| {
            let nameless = id.is_none();
            let build_id = id.map(Into::into).unwrap_or_default();
            let mut image = make();
            if nameless && ids_lost {
                image.source = Source::Nowhere;
            }
            if let Source::Binary(_, mapper) | Source::JitDump(mapper) = &mut image.source {
                mapper.inode = inode.map(|inode| inode.number);
                mapper.rivals = if is_in_doubt {
                    versions.rivals.clone()
                } else {
                    Vec::new()
                };
            }
            let image = images.add(Image {
                inode,
                build_id,
                ..image
            });
            versions.nameless.extend(nameless.then_some(image));
            image
        });
        if let Some(inode) = inode.filter(|_| !is_in_doubt) {
            let (first, _) = *versions.first_inode.get_or_insert((inode.number, image));
            versions.replaced |= first != inode.number;
        }
        image
    }

    /// The first image of each path that had several files, if its symbols were used.
    pub fn replaced(&self) -> Vec<ImageId> {
        let paths = self.paths.values().filter(|it| it.replaced && !it.relisted);
        let images = paths.filter_map(|versions| Some(versions.first_inode?.1));
        let named = |id: &ImageId| matches!(self.images.get(*id).symbols.get(), Some(Ok(_)));
        let mut images: Vec<ImageId> = images.filter(named).collect();
        images.sort_unstable();
        images
    }

    /// The image of a process's mapping.
    pub fn user(&mut self, mmap: &Mmap<'_>, pid: i32) -> ImageId {
        if let Some(image) = self.embedded.user(mmap, &self.images) {
            return image;
        }
        let path = mmap.path;
        if path == VDSO {
            return self.vdso(mmap.start);
        }
        if !mmap.is_anonymous() {
            let mut mapper = Mapper::default();
            mapper.pid = Some(pid);
            mapper.mount_namespace = self.mount_namespaces.get(&pid).copied();
            let make = || match JitDump::is_named(path) {
                true => Image::new(ImageKind::JitDump, path, Source::JitDump(mapper.into())),
                false => Image::new(
                    ImageKind::File,
                    path,
                    Source::Binary(path.into(), mapper.into()),
                ),
            };
            return self.intern(path, mmap.identity, make);
        }
        if mmap.prot & Mmap::PROT_EXEC == 0 {
            let make = || Image::new(ImageKind::Anonymous, path, Source::Nowhere);
            return self.intern(path, mmap.identity, make);
        }
        *self.jit.entry(pid).or_insert_with(|| {
            self.images.add(Image {
                short_name: format!("[JIT] tid {pid}").into_bytes().into(),
                ..Image::new(
                    ImageKind::Jit,
                    format!("/tmp/perf-{pid}.map").as_bytes(),
                    Source::JitMap,
                )
            })
        })
    }

    /// The image of a PE file as it lies in memory, given that of the file.
    pub fn copy_of(&mut self, file: ImageId) -> Option<ImageId> {
        let original = self.images.get(file);
        let Source::Binary(path, mapper) = &original.source else {
            return None;
        };
        Some(*self.copies.entry(file).or_insert_with(|| {
            let mut mapper = mapper.clone();
            mapper.is_copied = true;
            self.images.add(Image {
                inode: original.inode,
                build_id: original.build_id.clone(),
                ..Image::new(ImageKind::File, path, Source::Binary(path.clone(), mapper))
            })
        }))
    }

    pub fn has_copies(&self) -> bool {
        !self.copies.is_empty()
    }

    pub fn is_copy(&self, image: ImageId) -> bool {
        matches!(&self.images.get(image).source, Source::Binary(_, mapper) if mapper.is_copied)
    }

    fn vdso(&mut self, start: u64) -> ImageId {
        let listed = |name| {
            self.paths
                .get(name)
                .is_some_and(|versions| versions.listed.is_some())
        };
        let low = u32::try_from(start).is_ok();
        let name = if low && listed(VDSO32) { VDSO32 } else { VDSO };
        // With no id to check, the vdso of this process is right only for its own kernel and width.
        let same_kernel = || {
            let running = std::fs::read("/proc/sys/kernel/osrelease").unwrap_or_default();
            self.query
                .release
                .as_deref()
                .is_none_or(|release| release == running.trim_ascii_end())
        };
        if let Some(&image) = self
            .paths
            .get(name)
            .and_then(|known| known.images.values().next())
        {
            return image;
        }
        let trusted = listed(name) || (low == cfg!(target_pointer_width = "32") && same_kernel());
        let source = if trusted {
            Source::Binary(name.into(), Box::default())
        } else {
            Source::Nowhere
        };
        self.intern(name, FileIdentity::None, || {
            Image::new(ImageKind::Vdso, name, source)
        })
    }

    /// The image of the kernel's own mapping.
    pub fn kernel(&mut self, mmap: &Mmap<'_>) -> ImageId {
        let mut query = self.query.clone();
        // An address of 0 means that the recorder was not allowed to see it.
        let anchor = mmap.path.get(names::KERNEL.len()..).unwrap_or_default();
        query.anchor = (mmap.file_offset != 0).then(|| (anchor.to_vec(), mmap.file_offset));
        let path = self
            .kernel_path
            .clone()
            .unwrap_or_else(|| names::KERNEL.into());
        let source = self.embedded.kernel();
        let source = source.unwrap_or_else(|| Source::Kernel(Box::new(query)));
        let image = self.intern(&path, mmap.identity, || {
            let mut image = Image::new(ImageKind::Kernel, &path, source);
            if path.windows(7).any(|part| part == b"vmlinux") {
                image.short_name = b"[kernel.vmlinux]"[..].into();
            }
            image
        });
        self.kernel = Some(image);
        image
    }

    pub fn module(&mut self, mmap: &Mmap<'_>) -> ImageId {
        let short_name =
            names::module_name(mmap.path).unwrap_or_else(|| names::base_name(mmap.path).to_vec());
        let listed = self.module_paths.get(&short_name).cloned();
        let path = listed.as_deref().unwrap_or(mmap.path);
        let source = self.embedded.module(mmap).unwrap_or(Source::Module {
            mapped: mmap.start..mmap.start.saturating_add(mmap.len),
            kernel: self.kernel,
        });
        self.intern(path, mmap.identity, || Image {
            short_name: short_name[..].into(),
            long_name: path.into(),
            // perf goes by the path only if it first met the module in the list of build ids.
            ..Image::new(
                ImageKind::Module,
                listed.as_deref().unwrap_or(&short_name),
                source,
            )
        })
    }

    pub fn generated(&self, symbol: &Ksymbol<'_>) -> ImageId {
        let source = Source::Itself {
            start: symbol.address,
            size: symbol.len.into(),
        };
        self.images
            .add(Image::new(ImageKind::Generated, symbol.name, source))
    }
}
