//! The records with which each output starts, and the build ids of its header.

use foldhash::HashSet;
use perf_buildid::BuildId;
use perf_format::record::{AuxtraceInfo, FileBuildId};
use perf_format::{AttrFlags, Body, CpuMode, Endian, Features, Words};

use super::Prepared;
use super::binaries::Binaries;
use super::existing::{Records, kernel, tasks};
use super::sink::Sink;
use crate::Error;

/// The most entries that an ID_INDEX record has room for.
const MAX_INDEX: usize = 2000;

pub(super) struct Prologue {
    /// What is the same for every output.
    fixed: Records,
    kernel_ids: Vec<(Vec<u8>, BuildId)>,
    vdso_id: Option<BuildId>,
    /// Whether the kernel is sampled, but this user may not know where it is.
    pub kernel_is_hidden: bool,
}

impl Prologue {
    pub fn new(prepared: &Prepared, binaries: &Binaries) -> Self {
        let mut fixed = Records::new(&prepared.events[0].attr);
        if let Some(time) = prepared
            .buffers
            .first()
            .and_then(|it| it.ring.time_conversion())
        {
            fixed.push(&Body::TimeConv(time), 0);
        }
        for entries in prepared.index.chunks(MAX_INDEX) {
            fixed.push(&Body::IdIndex(entries.to_vec()), 0);
        }
        if let Some((kind, words)) = &prepared.trace_info {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            let mut info = AuxtraceInfo::default();
            (info.kind, info.words) = (*kind, Words::new(&bytes, Endian::NATIVE));
            fixed.push(&Body::AuxtraceInfo(info), 0);
        }
        let mut flags = prepared.events.iter().map(|event| event.attr.flags);
        let has_kernel = flags.any(|flags| !flags.contains(AttrFlags::EXCLUDE_KERNEL));
        let with_bpf = !prepared.settings.no_bpf_events;
        let kernel = has_kernel.then(|| kernel::describe(&mut fixed, with_bpf));
        let kernel_is_hidden = matches!(kernel, Some(None));
        let (kernel_ids, vdso_id) = (kernel.flatten(), perf_buildid::of_running_vdso());
        let kernel_id = kernel_ids
            .as_ref()
            .and_then(|_| perf_buildid::of_running_kernel());
        binaries.cache_system(kernel_id, vdso_id.clone());
        Self {
            fixed,
            kernel_ids: kernel_ids.unwrap_or_default(),
            vdso_id,
            kernel_is_hidden,
        }
    }

    /// Writes it for these processes or, if the whole machine is measured, for all. Those that
    /// have ended are taken out of the set.
    pub fn write(
        &self,
        prepared: &Prepared,
        processes: &mut HashSet<i32>,
        binaries: &mut Binaries,
        sink: &mut Sink,
    ) {
        let (settings, is_all) = (&prepared.settings, prepared.target.is_machine_wide());
        let flags = prepared
            .events
            .iter()
            .map(|event| event.attr.flags)
            .collect();
        let (mut records, mut describer) =
            (self.fixed.clone(), tasks::Describer::new(settings, flags));
        let mut running = crate::target::processes();
        running.retain(|pid| is_all || processes.contains(pid));
        *processes = running.iter().copied().collect();
        binaries.forget_idle();
        for pid in running {
            describer.process(pid, &mut records, |mmap| match settings.all_binaries {
                true => binaries.mapped(mmap),
                false => binaries.mapped_before(mmap),
            });
            sink.push_plain(&std::mem::take(&mut records.bytes));
        }
        if flags.contains(AttrFlags::CGROUP)
            && !settings.no_existing_cgroups
            && let Ok(root) = crate::open::cgroup::root()
        {
            tasks::cgroups(&root, &mut records);
        }
        if settings.awaits_exec && processes.is_empty() {
            for &thread in &prepared.target.threads {
                tasks::named(thread, b"perf-exec", &mut records);
            }
        }
        records.push(&Body::FinishedInit, 0);
        sink.push_plain(&records.bytes);
        sink.flush();
    }

    /// The header's features, with the ids of the system and of these binaries.
    pub fn features(
        &self,
        prepared: &Prepared,
        binaries: &[(Vec<u8>, BuildId)],
    ) -> Result<Features, Error> {
        fn entries(
            mode: CpuMode,
            files: &[(Vec<u8>, BuildId)],
        ) -> impl Iterator<Item = FileBuildId<'_>> {
            (files.iter()).map(move |(path, id)| FileBuildId::new(mode, id.as_bytes(), path))
        }
        let vdso = Vec::from_iter(self.vdso_id.clone().map(|id| (b"[vdso]".to_vec(), id)));
        let all: Vec<_> = entries(CpuMode::Kernel, &self.kernel_ids)
            .chain(entries(CpuMode::User, binaries))
            .chain(entries(CpuMode::User, &vdso))
            .collect();
        let mut features = prepared.features.clone();
        if !prepared.settings.no_ids_in_header && !all.is_empty() {
            features.set_build_ids(&all)?;
        }
        Ok(features)
    }
}
