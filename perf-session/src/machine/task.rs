//! Immutable views of a thread: at the moment of a record, and at the end.

use std::ops::{Deref, Range};
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;

use super::space::{AddressSpace, Mapping};
use crate::{ImageId, Images};

/// The name of a thread. Within a session, equal names have equal ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    id: u32,
    bytes: Arc<[u8]>,
}

impl Name {
    /// A small number that stands for the name.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }
}

impl Deref for Name {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

#[derive(Default)]
pub(super) struct Names(HashMap<Arc<[u8]>, u32>);

impl Names {
    pub fn intern(&mut self, text: &[u8]) -> Name {
        if let Some((bytes, &id)) = self.0.get_key_value(text) {
            return Name {
                id,
                bytes: Arc::clone(bytes),
            };
        }
        let name = Name {
            id: self.0.len() as u32,
            bytes: text.into(),
        };
        self.0.insert(Arc::clone(&name.bytes), name.id);
        name
    }

    /// What perf calls a thread whose name it does not know.
    pub fn placeholder(&mut self, tid: i32) -> Name {
        self.intern(format!(":{tid}").as_bytes())
    }
}

/// The kernel's address space.
#[derive(Clone, Default)]
pub(super) struct KernelSpace {
    /// Modules and generated code. They come first, as old recordings let the core cover them.
    pub loaded: AddressSpace,
    pub core: Option<(ImageId, Range<u64>)>,
    pub stamp: u64,
}

/// A thread as it was at the moment of a record.
#[derive(Clone)]
#[non_exhaustive]
pub struct Task {
    /// A number that no other thread of the session has, even one with the same tid.
    pub id: u32,
    /// Its process, or -1.
    pub pid: i32,
    /// Its own id, or -1.
    pub tid: i32,
    /// Its name, or `:TID`.
    pub comm: Name,
    /// Whether a record has named it.
    pub has_name: bool,
    /// How many threads were on a CPU, going by context switches. At least 1.
    pub parallelism: u32,
    /// The device and inode of its cgroup namespace, or zeros.
    pub cgroup_namespace: (u64, u64),
    pub(super) user: AddressSpace,
    pub(super) kernel: Arc<KernelSpace>,
}

impl Task {
    /// A number for the mappings that addresses of this mode are looked up in. Wherever it is
    /// the same, within a session, an address has the same [`Location`](crate::Location) but for
    /// its mode.
    #[inline]
    pub fn stamp(&self, mode: CpuMode) -> u64 {
        match mode {
            CpuMode::User => self.user.stamp,
            CpuMode::Kernel => self.kernel.stamp,
            _ => 0,
        }
    }

    /// The mapping that holds `ip`. Guests and the hypervisor have none.
    #[inline]
    pub fn mapping(&self, mode: CpuMode, ip: u64, images: &Images) -> Option<Mapping> {
        match mode {
            CpuMode::User => self.user.resolve(ip),
            CpuMode::Kernel => self
                .kernel
                .loaded
                .find(ip)
                .copied()
                .or_else(|| self.core(ip, images)),
            _ => None,
        }
    }

    /// The thread, if the recording ended here.
    pub(crate) fn thread(&self) -> Thread {
        Thread {
            id: self.id,
            pid: self.pid,
            tid: self.tid,
            parent_tid: -1,
            comm: self.comm.clone(),
            first_comm: None,
            replaced: false,
            space: self.user.clone(),
        }
    }

    pub(crate) fn user_images(&self) -> impl Iterator<Item = ImageId> {
        self.user.iter().map(|mapping| mapping.image)
    }

    pub(crate) fn kernel_image(&self) -> Option<ImageId> {
        self.kernel.core.as_ref().map(|(image, _)| *image)
    }

    pub(crate) fn user_mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.user.iter()
    }

    /// The recorded range is only the kernel's text, so its symbols say how far it reaches.
    fn core(&self, ip: u64, images: &Images) -> Option<Mapping> {
        let (image, recorded) = self.kernel.core.clone()?;
        let range = images
            .kernel(image)
            .and_then(|kernel| kernel.extent())
            .unwrap_or(recorded);
        range.contains(&ip).then_some(Mapping {
            start: range.start,
            end: range.end,
            file_offset: 0,
            image,
            prot: 0,
            flags: 0,
            inode: None,
            absolute: true,
        })
    }
}

/// A thread as the recording left it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Thread {
    /// Its [`Task::id`].
    pub id: u32,
    /// Its process, or -1.
    pub pid: i32,
    /// Its own id.
    pub tid: i32,
    /// The thread that forked it, or -1.
    pub parent_tid: i32,
    /// Its last name.
    pub comm: Name,
    /// The first name that a record gave it, which perf's reports also use for earlier samples.
    pub first_comm: Option<Name>,
    /// Whether a later thread took over its tid.
    pub replaced: bool,
    pub(super) space: AddressSpace,
}

impl Thread {
    /// The mappings of its process in order of address. A replaced thread has none.
    pub fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.space.iter()
    }
}
