//! One event to be opened.

use perf_format::{Attr, BranchSampleType, EventType};

/// An event with everything that the user said about it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Selector {
    /// The name that output shows, with its modifiers.
    pub name: String,
    /// The encoding, and the flags that modifiers set. How it is sampled or read comes later.
    pub attr: Attr,
    /// Whether it belongs to the group of the event before it. A group's first event leads it.
    pub follows: bool,
    /// On a leader, the name of its group, if that has one.
    pub group_name: Option<String>,
    /// Whether its group may be broken up if the kernel cannot open it whole (`:W`).
    pub weak_group: bool,
    /// Whether its samples carry the counts of its group (`:S`).
    pub sample_read: bool,
    /// Whether to use the highest precision that the kernel accepts (`:P`).
    pub most_precise: bool,
    /// Whether privilege levels were named, so that they must not be narrowed to get permission.
    pub fixed_privilege: bool,
    /// The PMU in sysfs that it was named through.
    pub pmu: Option<String>,
    /// The CPUs that have its PMU, if not all do.
    pub cpus: Option<Vec<u32>>,
    /// Whether it sees every task on [`cpus`](Self::cpus), whatever the target, as uncore events do.
    pub machine_wide: bool,
    /// For a tracepoint, its subsystem and name.
    pub tracepoint: Option<(String, String)>,
    /// A filter expression for the kernel to apply.
    pub filter: Option<String>,
    /// The cgroup whose tasks it sees, as a path below the root of the hierarchy.
    pub cgroup: Option<String>,
    /// The unit of its scaled counts.
    pub unit: Option<String>,
    /// The factor that turns its counts into that unit.
    pub scale: Option<f64>,
    /// What its terms say about sampling.
    pub terms: Terms,
}

impl Selector {
    /// An event with this encoding and nothing else.
    pub fn new(name: impl Into<String>, kind: EventType, config: u64) -> Self {
        let mut attr = Attr::default();
        (attr.kind, attr.config) = (kind, config);
        Self {
            name: name.into(),
            attr,
            ..Self::default()
        }
    }

    /// The event that every kernel has, and that counts nothing.
    pub(crate) fn dummy() -> Self {
        Self::new("dummy:u", EventType::SOFTWARE, 9)
    }
}

/// Terms such as `/period=1000/`, which take the place of a recording's settings for one event.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Terms {
    /// `period`: events for each sample.
    pub period: Option<u64>,
    /// The period that sysfs suggests, used when neither a term nor a setting gives a rate.
    pub(crate) default_period: Option<u64>,
    /// `freq`: samples in a second.
    pub frequency: Option<u64>,
    /// `time`: whether samples have a time.
    pub time: Option<bool>,
    /// `call-graph`, with `stack-size`.
    pub call_graph: Option<CallGraph>,
    /// `max-stack`: the most frames that the kernel walks.
    pub max_stack: Option<u16>,
    /// `branch_type`. It is empty for `no`.
    pub branches: Option<BranchSampleType>,
    /// `inherit` or `no-inherit`.
    pub inherit: Option<bool>,
    /// `overwrite` or `no-overwrite`.
    pub overwrite: Option<bool>,
}

/// How the callers of a sample are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallGraph {
    /// They are not.
    #[default]
    None,
    /// The kernel follows frame pointers.
    FramePointers,
    /// This many bytes of the stack are copied, to be unwound later.
    Dwarf(u32),
    /// The processor's branch records keep the calls.
    Lbr,
}

impl CallGraph {
    /// The size for [`Dwarf`](Self::Dwarf) that perf chooses.
    pub const USUAL_STACK: u32 = 8192;
    /// The most that a record has room for.
    pub const LARGEST_STACK: u32 = 65528;
}
