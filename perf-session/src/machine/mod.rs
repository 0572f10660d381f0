//! The recorded machine over time: what each side-band record does to it.

mod claims;
mod jit;
mod space;
mod task;
mod threads;
mod wine;

use std::sync::Arc;

pub use jit::JitUse;
use perf_format::record::{FileIdentity, Ksymbol, Mmap, ThreadId, misc};
use perf_format::{Body, CpuMode, Record};
pub use space::Mapping;
pub use task::{Name, Task, Thread};

use self::claims::Claims;
use self::space::AddressSpace;
use self::task::KernelSpace;
use self::threads::Threads;
use crate::image::{Catalog, is_kernel_mapping};
use crate::{ImageId, ImageKind};

/// Each CPU has its own copy of this x86-64 kernel code, at an address outside the kernel.
const ENTRY_TRAMPOLINE: &[u8] = b"__entry_SYSCALL_64_trampoline";

pub(crate) struct Machine {
    pub catalog: Catalog,
    threads: Threads,
    claims: Claims,
    jit: jit::Jit,
    kernel: Arc<KernelSpace>,
    /// Rises with every change. It stamps address spaces, and tells when a view is stale.
    version: u64,
    /// The thread, version and index of the last view, which the next sample usually needs too.
    last_view: Option<(ThreadId, u64, u32)>,
    running: i64,
    cpus: u32,
}

impl Machine {
    pub fn new(catalog: Catalog, keep_exited: bool, one_line_names: bool, cpus: u32) -> Self {
        Self {
            catalog,
            threads: Threads::new(keep_exited, one_line_names),
            claims: Claims::default(),
            jit: jit::Jit::default(),
            kernel: Arc::default(),
            version: 0,
            last_view: None,
            // No record says that the first thread is on a CPU.
            running: 1,
            cpus: cpus.max(1),
        }
    }

    /// Makes the views handed out so far stale.
    pub fn forget_views(&mut self) {
        self.version += 1;
    }

    /// A number that rises with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How many threads are on a CPU.
    pub fn parallelism(&self) -> u32 {
        self.running.clamp(1, self.cpus.into()) as u32
    }

    /// Creates a thread if it is new.
    pub fn introduce(&mut self, id: ThreadId) {
        self.threads.ensure(id);
    }

    /// The index in `views` of a current view of a thread, which is created if it is new.
    #[inline(always)]
    pub fn view(&mut self, id: ThreadId, views: &mut Vec<Task>) -> u32 {
        match self.last_view {
            Some((thread, version, index)) if (thread, version) == (id, self.version) => index,
            _ => {
                let index = self.view_of_another(id, views);
                self.last_view = Some((id, self.version, index));
                index
            }
        }
    }

    #[inline(never)]
    fn view_of_another(&mut self, id: ThreadId, views: &mut Vec<Task>) -> u32 {
        if let Some(thread) = self.threads.get_mut(id.tid)
            && let Some((version, index)) = thread.view
            && version == self.version
            && thread.pid == id.pid
        {
            return index;
        }
        let index = views.len() as u32;
        self.threads.ensure(id).view = Some((self.version, index));
        views.push(self.task(id));
        index
    }

    /// A view of a thread, which need not exist.
    pub fn task(&mut self, id: ThreadId) -> Task {
        let thread = self
            .threads
            .get_mut(id.tid)
            .filter(|_| id.tid != -1 || id.pid != -1);
        let name = thread
            .as_ref()
            .and_then(|thread| Some(thread.names.as_ref()?.1.clone()));
        let cgroup_namespace = thread.as_ref().map_or((0, 0), |own| own.cgroup_namespace);
        let (number, pid, user) = match thread {
            Some(thread) => (thread.id, thread.pid, thread.space.lock().clone()),
            None => (0, id.pid, AddressSpace::default()),
        };
        Task {
            id: number,
            pid,
            tid: id.tid,
            has_name: name.is_some(),
            comm: name.unwrap_or_else(|| self.threads.names.placeholder(id.tid)),
            parallelism: self.parallelism(),
            cgroup_namespace,
            user,
            kernel: Arc::clone(&self.kernel),
        }
    }

    pub fn apply(&mut self, record: &Record<'_>, body: &Body<'_>) {
        self.version += 1;
        match body {
            Body::Mmap(mmap) => match record.cpu_mode() {
                CpuMode::Kernel => self.map_kernel(mmap),
                CpuMode::GuestKernel | CpuMode::GuestUser => {}
                _ => self.map_user(mmap),
            },
            Body::Comm(comm) => self.threads.rename(comm.thread, comm.name),
            Body::Fork(fork) => {
                let inherits = record.misc() & misc::FORK_SYNTHESIZED == 0;
                self.threads.fork(fork.thread, fork.parent, inherits);
            }
            Body::Exit(exit) => {
                // No switch is recorded as a thread leaves the CPU for good.
                self.running -= 1;
                self.threads.exit(exit.thread.tid);
            }
            Body::Switch(_) if record.misc() & misc::SWITCH_OUT != 0 => self.running -= 1,
            Body::Switch(_) => self.running += 1,
            Body::Namespaces(namespaces) => {
                const MOUNT: usize = 5;
                const CGROUP: usize = 6;
                let mount = namespaces
                    .links
                    .get(MOUNT)
                    .map(|link| (namespaces.thread.pid, link.1));
                self.catalog.mount_namespaces.extend(mount);
                let link = namespaces.links.get(CGROUP).copied().unwrap_or_default();
                self.threads.ensure(namespaces.thread).cgroup_namespace = link;
            }
            Body::Ksymbol(symbol) => self.change_generated(symbol),
            _ => {}
        }
    }

    fn map_user(&mut self, mmap: &Mmap<'_>) {
        if let Some(file) = self.catalog.embedded.take_unmapped(mmap.thread.pid) {
            for symbol in &file.symbols {
                let code = symbol.start..symbol.start.saturating_add(symbol.size);
                self.map_user(&Mmap::new(mmap.thread, code, 0, &file.path));
            }
        }
        self.claims.mapped(mmap);
        let thread = self.threads.ensure(mmap.thread);
        let image = self.catalog.user(mmap, thread.pid);
        let mut mapping = mapping(mmap, image);
        match self.catalog.images().get(image).kind() {
            ImageKind::Jit | ImageKind::Anonymous => mapping.absolute = true,
            ImageKind::Vdso => mapping.file_offset = 0,
            _ => {}
        }
        let mut space = thread.space.lock();
        let copied = wine::copied_part(&mut self.catalog, &space, mmap, &mapping);
        for mapping in [mapping].into_iter().chain(copied) {
            space.replace(mapping.start, mapping.end, Some(mapping), self.version);
        }
    }

    fn map_kernel(&mut self, mmap: &Mmap<'_>) {
        let mapping = if is_kernel_mapping(mmap.path) {
            let core = mapping(mmap, self.catalog.kernel(mmap));
            // A recorder that may not see kernel addresses writes zeros.
            let range = if core.end == 0 {
                0..u64::MAX
            } else {
                core.start..core.end
            };
            self.kernel_mut().core = Some((core.image, range));
            return;
        } else if mmap.start == 0 {
            // The same recorder puts every module at 0, where it would hide the core.
            return;
        } else if let [b'/' | b'[', ..] = mmap.path {
            Mapping {
                file_offset: 0,
                ..mapping(mmap, self.catalog.module(mmap))
            }
        } else if let Some(core) = self
            .kernel_image()
            .filter(|_| mmap.path == ENTRY_TRAMPOLINE)
        {
            mapping(mmap, core)
        } else {
            return;
        };
        self.load_into_kernel(mapping.start, mapping.end, Some(mapping));
    }

    fn change_generated(&mut self, symbol: &Ksymbol<'_>) {
        let mut range = Mmap::default();
        (range.start, range.len) = (symbol.address, symbol.len.into());
        let added = symbol.flags & Ksymbol::REMOVED == 0;
        let mapping = added.then(|| mapping(&range, self.catalog.generated(symbol)));
        self.load_into_kernel(range.start, range.start.saturating_add(range.len), mapping);
    }

    fn load_into_kernel(&mut self, start: u64, end: u64, mapping: Option<Mapping>) {
        let stamp = self.version;
        self.kernel_mut().loaded.replace(start, end, mapping, stamp);
    }

    fn kernel_mut(&mut self) -> &mut KernelSpace {
        let kernel = Arc::make_mut(&mut self.kernel);
        kernel.stamp = self.version;
        kernel
    }

    pub fn kernel_image(&self) -> Option<ImageId> {
        self.kernel.core.as_ref().map(|(image, _)| *image)
    }

    pub fn into_threads(self) -> Vec<Thread> {
        self.threads.finish()
    }
}

fn mapping(mmap: &Mmap<'_>, image: ImageId) -> Mapping {
    Mapping {
        start: mmap.start,
        end: mmap.start.saturating_add(mmap.len),
        file_offset: mmap.file_offset,
        image,
        prot: mmap.prot,
        flags: mmap.flags,
        inode: match mmap.identity {
            FileIdentity::Inode(inode) => Some(inode),
            _ => None,
        },
        absolute: false,
    }
}
