//! Judging how a chain ended that the kernel or the CPU made.

use perf_format::{AttrFlags, CpuMode};
use perf_symbols::unwind::Architecture;

use super::process::Process;
use super::rules::Question;
use super::{Frame, StackEnd};
use crate::{Item, Resolver, Task};

/// The kernel's limit on the frames of a chain, unless the event has its own.
const USUAL_MAX_STACK: usize = 127;
/// The C library's functions that call `main` or a thread's first function.
const STARTERS: [&[u8]; 3] = [b"__libc_start_", b"libc_start_main", b"start_thread"];
const C_LIBRARIES: [&[u8]; 4] = [b"libc.so", b"libc-2.", b"libpthread", b"ld-musl"];
/// The functions of Go's runtime with which a goroutine, a thread or the scheduler begins. Its
/// unwind information gives each of them a caller.
const GO_STARTERS: [&[u8]; 6] = [
    b"goexit",
    b"rt0_go",
    b"clone",
    b"mstart",
    b"mcall",
    b"morestack",
];

impl Resolver {
    /// Says more of how a [`stack`](Self::stack) ended, above all if as [`StackEnd::Recorded`],
    /// where the name or the unwind information of its last frame tells. Those are loaded if need be.
    pub fn examine(&mut self, item: &Item<'_>, frames: &[Frame], end: StackEnd) -> StackEnd {
        let last = frames.last().filter(|it| it.mode == CpuMode::User);
        let name = last.and_then(|it| self.function_at(item.task(), it.ip));
        let in_go = name.and_then(|name| name.strip_prefix(b"runtime."));
        match in_go.map(|name| name.strip_suffix(b".abi0").unwrap_or(name)) {
            Some(name) if GO_STARTERS.contains(&name) => StackEnd::Root,
            // Its callers are on the goroutine's stack, and only the thread's was copied.
            Some(b"systemstack") if !matches!(end, StackEnd::Recorded | StackEnd::DepthLimit) => {
                StackEnd::NoDump
            }
            _ => self.examine_chain(item, frames, end),
        }
    }

    fn function_at(&mut self, task: &Task, address: u64) -> Option<&[u8]> {
        let location = self.locate(task, CpuMode::User, address);
        let symbol = self
            .images
            .symbols(location.image?)?
            .get(location.symbol?)?;
        Some(symbol.raw_name())
    }

    fn examine_chain(&mut self, item: &Item<'_>, frames: &[Frame], end: StackEnd) -> StackEnd {
        let Some(sample) = item.sample().filter(|_| end == StackEnd::Recorded) else {
            return end;
        };
        let attr = sample.fields.attr();
        if super::lbr::holds_calls(attr) {
            let calls = sample.fields.branch_stack().map_or(0, |calls| calls.len());
            return match super::lbr::capacity(item.metadata()) {
                Some(most) if calls >= most && sample.older_calls.is_empty() => {
                    StackEnd::DepthLimit
                }
                _ => end,
            };
        }
        let process = Process {
            images: &self.images,
            task: item.task(),
        };
        let user = frames.iter().position(|frame| frame.mode == CpuMode::User);
        let user = &frames[user.unwrap_or(frames.len())..];
        let is_code = |frame: &&Frame| process.has_code_at(frame.ip);
        let sound = user.iter().take_while(is_code).count();
        let most = match attr.sample_max_stack {
            0 => USUAL_MAX_STACK,
            most => most.into(),
        };
        let machine = self.unwinder.machine(item.metadata());
        match (user.split_at(sound), machine) {
            ((_, []), _) if frames.len() >= most => StackEnd::DepthLimit,
            (([], [_, ..]), _) => StackEnd::Unmapped,
            // The recorder unwound it, and has not said why it stopped.
            _ if attr.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER) => end,
            (([.., inner, starter, _], _), Some(machine))
                if self.calls_main_indirectly(item.task(), starter.ip) =>
            {
                let ending = Ending {
                    last: inner.ip,
                    is_leaf: sound == 3,
                    has_nonsense: false,
                };
                self.judge(item.task(), machine, &ending)
            }
            (([.., last], rest), Some(machine)) => {
                let ending = Ending {
                    last: last.ip,
                    is_leaf: sound == 1,
                    has_nonsense: !rest.is_empty(),
                };
                self.judge(item.task(), machine, &ending)
            }
            _ => end,
        }
    }

    fn judge(&mut self, task: &Task, machine: Architecture, ending: &Ending) -> StackEnd {
        let address = ending.last - u64::from(!ending.is_leaf && ending.last > 0);
        let place = self.place(task, CpuMode::User, address);
        let Some(image) = place.image else {
            return StackEnd::Unmapped;
        };
        let table = self.images.unwind_table(image);
        let architecture = table.map_or(machine, |table| table.architecture());
        let question = Question {
            address,
            architecture,
            interrupted: ending.is_leaf,
        };
        let step = self.unwinder.rules().get(&self.images, task, question);
        let is_known = step.doubt.is_none();
        let is_break = match is_known {
            true => !step.rule.keeps_frame_pointer(architecture),
            false => ending.has_nonsense || ending.is_leaf,
        };
        let is_first = step.rule.is_outermost() || step.doubt == Some(StackEnd::Root);
        if is_first || (!ending.is_leaf && self.starts_threads(place)) {
            StackEnd::Root
        } else if is_break {
            StackEnd::NoFramePointers(image)
        } else {
            StackEnd::Recorded
        }
    }

    /// A glibc that keeps frame pointers ends every chain properly. In a whole one, the frame before
    /// this function's is `__libc_start_call_main`, so that frame is the one to judge.
    fn calls_main_indirectly(&mut self, task: &Task, return_address: u64) -> bool {
        let name = self.function_at(task, return_address.wrapping_sub(1));
        name.is_some_and(|name| name.starts_with(b"__libc_start_main"))
    }

    /// Most C libraries keep no frame pointers, which costs a whole chain only frames of their own.
    /// One that is stripped does not name these functions.
    fn starts_threads(&mut self, place: crate::Location) -> bool {
        let begins = |name: &[u8], starts: &[&[u8]]| starts.iter().any(|it| name.starts_with(it));
        let location = self.name(place);
        let Some(image) = location.image else {
            return false;
        };
        match location
            .symbol
            .and_then(|index| self.images.symbols(image)?.get(index))
        {
            Some(symbol) => begins(symbol.raw_name(), &STARTERS),
            None => begins(self.images.get(image).short_name(), &C_LIBRARIES),
        }
    }
}

/// The last frame of a chain that is in code.
struct Ending {
    last: u64,
    is_leaf: bool,
    /// Whether addresses follow that are not.
    has_nonsense: bool,
}
