//! Telling why the kernel refused, and what cures it.

use std::{fs, io};

use perf_format::{AttrFlags, BranchSampleType, EventType, SampleType};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit, getuid};

use super::fallback::shows_kernel_callers;
use crate::Place;
use crate::event::Selector;
use crate::target::status;

const CAP_SYS_ADMIN: u32 = 21;
const CAP_PERFMON: u32 = 38;

/// A refusal of the kernel, in words that a user can act on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: {cause}; {cure}")]
#[non_exhaustive]
pub struct Refusal {
    /// What was refused.
    pub subject: String,
    /// Why.
    pub cause: String,
    /// What to do about it.
    pub cure: String,
}

/// What decides whether this process may open an event.
pub(super) struct Rights {
    /// `None` if the kernel has no perf events.
    pub paranoid: Option<i64>,
    pub is_capable: bool,
    pub has_seccomp: bool,
    /// Whether the thread to be measured is another user's.
    pub is_foreign: bool,
    pub has_pmu: bool,
}

impl Rights {
    fn here(place: Place) -> Self {
        let own = |key| status(std::process::id() as i32, key);
        let capabilities = own("CapEff").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        let owner = place.tid.and_then(|tid| status(tid, "Uid"));
        let is_mine = |uid: &str| uid.parse() == Ok(getuid().as_raw());
        let pmus = fs::read_dir("/sys/bus/event_source/devices").into_iter();
        let is_core =
            |pmu: fs::DirEntry| pmu.file_name() == "cpu" || pmu.path().join("cpus").exists();
        Self {
            paranoid: setting("perf_event_paranoid"),
            is_capable: capabilities.unwrap_or(0) & (1 << CAP_SYS_ADMIN | 1 << CAP_PERFMON) != 0,
            has_seccomp: own("Seccomp").is_some_and(|mode| mode != "0"),
            is_foreign: owner.is_some_and(|uids| !uids.split_whitespace().all(is_mine)),
            has_pmu: pmus.flatten().flatten().any(is_core),
        }
    }
}

/// The value of one of the kernel's settings.
pub(crate) fn setting(name: &str) -> Option<i64> {
    let text = fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
    text.trim().parse().ok()
}

/// Whether the error says that the machine does not have the event.
pub(super) fn is_unsupported(errno: Errno) -> bool {
    use Errno as E;
    matches!(
        errno,
        E::NOENT | E::NXIO | E::NODEV | E::OPNOTSUPP | E::INVAL
    )
}

fn said(cause: impl Into<String>, cure: impl Into<String>) -> (String, String) {
    (cause.into(), cure.into())
}

impl Refusal {
    pub(super) fn of_open(event: &Selector, place: Place, errno: Errno, files: usize) -> Self {
        Self::explained(event, place, errno, files, &Rights::here(place))
    }

    pub(super) fn explained(
        event: &Selector,
        place: Place,
        errno: Errno,
        files: usize,
        rights: &Rights,
    ) -> Self {
        let (cause, cure) = match errno {
            Errno::ACCESS | Errno::PERM | Errno::NOSYS => not_allowed(event, place, errno, rights),
            Errno::MFILE => {
                let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
                said(
                    format!(
                        "the events need {files} open files beside the others, and the limit is {limit}"
                    ),
                    "raise it with `ulimit -n`, or measure fewer events, threads or CPUs",
                )
            }
            Errno::SRCH => said("the task has ended", "choose one that runs"),
            Errno::BUSY => said(
                "another program has the PMU to itself",
                "end that profiler or tracer",
            ),
            Errno::NOSPC => said(
                "the processor's debug registers are all in use",
                "set fewer breakpoints",
            ),
            Errno::OVERFLOW => said(
                "it asks for more frames than the kernel walks",
                "lower the depth, or raise it with `sysctl kernel.perf_event_max_stack=N`",
            ),
            _ => not_supported(event, place, errno, rights),
        };
        Self {
            subject: format!("cannot open {}", event.name),
            cause,
            cure,
        }
    }

    pub(super) fn of_filter(event: &Selector, filter: &str, cause: &io::Error) -> Self {
        let cure = match event.tracepoint {
            Some(_) => "compare the event's own fields, as in `pid > 1 && comm ~ \"sh*\"`",
            None => "only tracepoints and instruction traces take a filter",
        };
        Self {
            subject: format!("cannot filter {}", event.name),
            cause: format!("the kernel refuses `{filter}` ({cause})"),
            cure: cure.into(),
        }
    }

    /// `bytes` is the size of all buffers together.
    pub(crate) fn of_buffers(bytes: usize, cause: &io::Error) -> Self {
        let (cause, cure) = match Errno::from_io_error(cause) {
            Some(Errno::PERM) => {
                let each = setting("perf_event_mlock_kb").unwrap_or_default();
                let more = getrlimit(Resource::Memlock).current.unwrap_or(0) >> 10;
                said(
                    format!(
                        "a user may have {each} KiB of locked memory for each CPU, and {more} KiB more"
                    ),
                    "choose less with -m, raise `ulimit -l` or `sysctl kernel.perf_event_mlock_kb`, \
                     or get CAP_IPC_LOCK",
                )
            }
            _ => said(cause.to_string(), "choose less with -m"),
        };
        Self {
            subject: format!("cannot map {} KiB of buffers", bytes >> 10),
            cause,
            cure,
        }
    }
}

fn not_allowed(event: &Selector, place: Place, errno: Errno, rights: &Rights) -> (String, String) {
    let Some(paranoid) = rights.paranoid else {
        return said(
            "this kernel has no perf events",
            "use one with CONFIG_PERF_EVENTS, outside any sandbox that stands in for it",
        );
    };
    let attr = &event.attr;
    let is_raw = attr.sample_type.contains(SampleType::RAW);
    let (most, what) = match place.tid {
        _ if is_raw && errno == Errno::PERM => (-1, "the data of tracepoints"),
        None => (0, "measuring every task"),
        _ if !attr.flags.contains(AttrFlags::EXCLUDE_KERNEL) => (1, "measuring the kernel"),
        _ if shows_kernel_callers(attr) => (1, "the kernel's part of call chains"),
        _ if attr.sample_type.contains(SampleType::PHYS_ADDR) => (1, "physical addresses"),
        _ if (attr.branch_sample_type)
            .intersects(BranchSampleType::KERNEL | BranchSampleType::HV) =>
        {
            (1, "the kernel's branches")
        }
        _ => (2, "measuring"),
    };
    // The kernel's own checks give EACCES, apart from that of tracepoint data.
    let is_own_check = errno == Errno::ACCESS || (most == -1 && errno == Errno::PERM);
    if is_own_check && paranoid > most && !rights.is_capable {
        said(
            format!("perf_event_paranoid is {paranoid}, which forbids {what}"),
            format!(
                "run `sudo sysctl kernel.perf_event_paranoid={most}`, or get the capability CAP_PERFMON"
            ),
        )
    } else if errno == Errno::ACCESS && rights.is_foreign && !rights.is_capable {
        said(
            format!("task {} is another user's", place.raw_tid()),
            "run as that user, or get the capability CAP_PERFMON",
        )
    } else if errno == Errno::ACCESS
        && attr.flags.contains(AttrFlags::NAMESPACES)
        && !rights.is_capable
    {
        said(
            "recording namespaces takes a privilege",
            "leave out --namespaces, or get the capability CAP_PERFMON",
        )
    } else if rights.has_seccomp {
        said(
            "a seccomp filter blocks perf_event_open, as those of containers do",
            "start the container with `--cap-add PERFMON`, or with a profile that allows the call",
        )
    } else {
        said(
            format!("permission is denied ({})", io::Error::from(errno)),
            "a security module, kernel lockdown or a user namespace can do that: run as the host's root",
        )
    }
}

fn not_supported(
    event: &Selector,
    place: Place,
    errno: Errno,
    rights: &Rights,
) -> (String, String) {
    use EventType as T;
    let attr = &event.attr;
    let is_hardware = [T::HARDWARE, T::HW_CACHE, T::RAW].contains(&attr.kind);
    let most = setting("perf_event_max_sample_rate").unwrap_or(i64::MAX) as u64;
    if is_hardware && !rights.has_pmu {
        said(
            "this machine has no PMU, which many virtual machines lack",
            "use a software event such as cpu-clock, or have the hypervisor pass the PMU through",
        )
    } else if attr.flags.contains(AttrFlags::FREQ) && attr.sample_period > most {
        said(
            format!("the kernel allows {most} samples in a second"),
            "lower the frequency, or raise `sysctl kernel.perf_event_max_sample_rate`",
        )
    } else if attr.sample_type.contains(SampleType::BRANCH_STACK) && errno != Errno::NOENT {
        said(
            "its PMU does not record these branches",
            "use a hardware event, or leave out -b, -j and `--call-graph lbr`",
        )
    } else if attr.precise_ip > 0 && errno != Errno::NOENT {
        said("its PMU is not that precise", "use fewer `p`, or `:P`")
    } else if event.follows && errno == Errno::INVAL {
        said(
            "it does not fit in its group",
            "split the group, or make it weak with `:W`",
        )
    } else if event.pmu.is_some() && place.tid.is_some() && errno == Errno::INVAL {
        said(
            "its PMU refuses these settings",
            "some only count, and some only measure whole CPUs (-a)",
        )
    } else {
        said(
            format!(
                "this machine does not support it ({})",
                io::Error::from(errno)
            ),
            "`list` shows the events that it has",
        )
    }
}
