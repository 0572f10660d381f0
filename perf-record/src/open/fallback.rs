//! Asking the kernel for less after it has refused an event.

use perf_format::{Attr, AttrFlags, BranchSampleType, EventType, ReadFormat, SampleType};
use rustix::io::Errno;

use super::{Kernel, Purpose};
use crate::Place;
use crate::counter::Call;
use crate::event::Selector;

const CPU_CYCLES: u32 = 0;
const CPU_CLOCK: u64 = 0;

/// What some kernels lack and a measurement can do without: how to ask for it, and how not to.
type Optional = (fn(&mut Attr), fn(&mut Attr));

macro_rules! flag {
    ($field:ident, $flag:expr) => {
        (|it| it.$field |= $flag, |it| it.$field -= $flag)
    };
}

const OPTIONAL: [Optional; 9] = [
    flag!(flags, AttrFlags::DEFER_CALLCHAIN | AttrFlags::DEFER_OUTPUT),
    flag!(read_format, ReadFormat::LOST),
    flag!(flags, AttrFlags::BUILD_ID),
    flag!(flags, AttrFlags::TEXT_POKE),
    flag!(flags, AttrFlags::BPF_EVENT),
    flag!(flags, AttrFlags::KSYMBOL),
    flag!(flags, AttrFlags::COMM_EXEC),
    (
        |it| it.sample_type |= SampleType::WEIGHT_STRUCT,
        |it| {
            if it.sample_type.contains(SampleType::WEIGHT_STRUCT) {
                it.sample_type ^= SampleType::WEIGHT_STRUCT | SampleType::WEIGHT;
            }
        },
    ),
    (
        |it| {
            it.flags |= AttrFlags::INHERIT;
            it.sample_type |= SampleType::READ | SampleType::TID;
        },
        |it| {
            if it.sample_type.contains(SampleType::READ) {
                it.flags -= AttrFlags::INHERIT;
            }
        },
    ),
];

pub(super) struct Failure {
    pub index: usize,
    pub place: Place,
    pub errno: Errno,
    pub purpose: Purpose,
}

/// Each one removes something from the events, so there are only so many.
pub(super) struct Concession {
    /// The first event that must be opened again.
    pub first_changed: usize,
    pub note: Option<String>,
}

impl Failure {
    /// Changes the events so that they may open, unless there is nothing left to give up.
    pub fn concede(&self, kernel: Kernel<'_>, events: &mut [Selector]) -> Option<Concession> {
        let (first_changed, event) = (self.index, &mut events[self.index]);
        let is_invalid = matches!(self.errno, Errno::INVAL | Errno::TOOBIG);
        let conceded = |first_changed, note| {
            Some(Concession {
                first_changed,
                note,
            })
        };
        if self.errno == Errno::ACCESS
            && self.place.tid.is_some()
            && (leave_out_kernel(event) || leave_out_kernel_callers(&mut event.attr))
        {
            return conceded(first_changed, None);
        }
        if is_invalid && drop_missing_features(kernel, events) {
            return conceded(0, None);
        }
        let event = &mut events[self.index];
        if (is_invalid || self.errno == Errno::OPNOTSUPP) && ask_less_of_pmu(event) {
            return conceded(first_changed, None);
        }
        if self.purpose == Purpose::Sampling && self.lacks_cycles(event) {
            let note = format!("this machine cannot sample {}: using cpu-clock", event.name);
            use_clock(event);
            return conceded(first_changed, Some(note));
        }
        if is_invalid && event.follows && event.weak_group {
            let start = events[..self.index].iter().rposition(|it| !it.follows)?;
            break_group(&mut events[start..]);
            return conceded(start, None);
        }
        None
    }

    fn lacks_cycles(&self, event: &Selector) -> bool {
        use Errno as E;
        // The upper half of the configuration names the PMU of a hybrid processor.
        event.attr.kind == EventType::HARDWARE
            && event.attr.config as u32 == CPU_CYCLES
            && !event.attr.sample_type.contains(SampleType::BRANCH_STACK)
            && matches!(self.errno, E::NOENT | E::NXIO | E::NODEV | E::OPNOTSUPP)
    }
}

fn leave_out_kernel(event: &mut Selector) -> bool {
    // Tracepoints fire in the kernel, so most would count nothing.
    let may = !event.fixed_privilege
        && event.attr.kind != EventType::TRACEPOINT
        && !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL);
    if may {
        event.attr.flags |= AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        let has_modifiers = event.name.contains([':', '/']);
        event.name.push_str(if has_modifiers { "u" } else { ":u" });
    }
    may
}

/// Linux 7.3 takes the kernel's part of a call chain for a measurement of the kernel, even where
/// only user code is sampled. It stays if the user wants no other part.
fn leave_out_kernel_callers(attr: &mut Attr) -> bool {
    let has_user_part = !attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER)
        || attr.sample_type.contains(SampleType::STACK_USER);
    let may = has_user_part
        && attr.flags.contains(AttrFlags::EXCLUDE_KERNEL)
        && shows_kernel_callers(attr);
    if may {
        attr.flags |= AttrFlags::EXCLUDE_CALLCHAIN_KERNEL;
    }
    may
}

pub(super) fn shows_kernel_callers(attr: &Attr) -> bool {
    attr.sample_type.contains(SampleType::CALLCHAIN)
        && !attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_KERNEL)
}

/// Tries each feature alone on an event that every kernel has, so none is blamed for another.
fn drop_missing_features(kernel: Kernel<'_>, events: &mut [Selector]) -> bool {
    let mut changed = false;
    for (ask, give_up) in OPTIONAL {
        let mut attr = Selector::dummy().attr;
        attr.flags = AttrFlags::DISABLED | AttrFlags::EXCLUDE_KERNEL;
        ask(&mut attr);
        let call = Call {
            attr: &attr,
            place: Place {
                cpu: None,
                tid: Some(0),
            },
            group: None,
            cgroup: None,
        };
        let errno = kernel(&call).err().as_ref().and_then(Errno::from_io_error);
        if matches!(errno, Some(Errno::INVAL | Errno::TOOBIG)) {
            for Selector { attr, .. } in events.iter_mut() {
                let before = attr.clone();
                give_up(attr);
                changed |= *attr != before;
            }
        }
    }
    changed
}

fn ask_less_of_pmu(event: &mut Selector) -> bool {
    use BranchSampleType as B;
    let (attr, hints) = (&mut event.attr, B::HW_INDEX | B::NO_FLAGS | B::NO_CYCLES);
    if event.most_precise && attr.precise_ip > 0 {
        attr.precise_ip -= 1;
    } else if attr.branch_sample_type.intersects(hints) {
        attr.branch_sample_type -= hints;
    } else if attr.flags.contains(AttrFlags::EXCLUDE_GUEST) && !event.fixed_privilege {
        attr.flags -= AttrFlags::EXCLUDE_GUEST;
    } else {
        return false;
    }
    true
}

fn use_clock(event: &mut Selector) {
    let attr = &mut event.attr;
    (attr.kind, attr.config, attr.precise_ip) = (EventType::SOFTWARE, CPU_CLOCK, 0);
    let excludes = |level| attr.flags.contains(level);
    let modifier = match excludes(AttrFlags::EXCLUDE_KERNEL) {
        true => ":u",
        false if excludes(AttrFlags::EXCLUDE_USER) => ":k",
        false => "",
    };
    (event.name, event.pmu) = (format!("cpu-clock{modifier}"), None);
}

/// Makes each member of the group at the start of `events` start and stop as its leader does.
fn break_group(events: &mut [Selector]) {
    let Some((leader, rest)) = events.split_first_mut() else {
        return;
    };
    let start = leader.attr.flags & (AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC);
    for member in rest.iter_mut().take_while(|it| it.follows) {
        member.follows = false;
        member.attr.flags |= start;
    }
}
