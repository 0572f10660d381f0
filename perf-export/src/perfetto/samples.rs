//! Samples, each after whatever part of its stack is new.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use perf_analysis::stacks::{Kind, Sample, Tables};
use perf_session::StackEnd;

use super::schema::{IID, callstack, defaults, frame, interned, mapping, packet, sample};
use super::tracks::{TRACK_SEQUENCE, Trace, Who, intern};
use crate::protobuf::{Message, id};
use crate::text::{self, text};

/// Perfetto tells events apart by their sequences, which do not share what they intern.
#[derive(Default)]
pub(super) struct Samples(HashMap<u32, Sequence>);

#[derive(Default)]
struct Sequence {
    stacks: Seen,
    frames: Seen,
    functions: Seen,
    binaries: HashSet<Option<u32>>,
    files: HashMap<Arc<[u8]>, u64>,
    /// The sum of the periods so far on each CPU, which is what a sample holds.
    counts: HashMap<u32, u64>,
}

/// A set of small numbers.
#[derive(Default)]
struct Seen(Vec<bool>);

impl Seen {
    /// Whether it is new.
    #[inline]
    fn insert(&mut self, number: u32) -> bool {
        if self.0.len() <= number as usize {
            self.0.resize(number as usize + 1, false);
        }
        !std::mem::replace(&mut self.0[number as usize], true)
    }
}

impl Samples {
    pub fn add(&mut self, tables: &Tables, it: &Sample, who: Who, time: u64, trace: &mut Trace) {
        let number = TRACK_SEQUENCE + id(it.event);
        let sequence = self.0.entry(it.event).or_insert_with(|| {
            let name = text(&tables.events[it.event as usize].name);
            trace.packet(number, |out| begin_sequence(&name, out));
            Sequence::default()
        });
        let leaf = tables.stack(it.stack).last();
        let mode = match leaf.map(|frame| tables.function_of(*frame).kind) {
            Some(Kind::Kernel) => sample::MODE_KERNEL,
            _ => sample::MODE_USER,
        };
        let cpu = it.cpu.unwrap_or(0);
        trace.packet(number, |out| {
            if sequence.stacks.insert(it.stack) {
                out.nested(packet::INTERNED_DATA, |out| {
                    sequence.stack(tables, it.stack, out)
                });
            }
            let count = sequence.counts.entry(cpu).or_default();
            *count = count.saturating_add(it.period);
            (out.uint(packet::TIMESTAMP, time)).nested(packet::PERF_SAMPLE, |out| {
                out.uint(sample::CPU, cpu)
                    .uint(sample::PID, who.pid)
                    .uint(sample::TID, who.tid)
                    .uint(sample::CALLSTACK_IID, id(it.stack))
                    .uint(sample::CPU_MODE, mode)
                    .uint(sample::TIMEBASE_COUNT, *count);
                if let Some(end) = tables.end(it.stack) {
                    out.uint(sample::UNWIND_ERROR, unwind_error(end));
                }
            });
        });
    }
}

fn begin_sequence(event: &str, out: &mut Vec<u8>) {
    out.uint(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
    out.nested(packet::DEFAULTS, |out| {
        out.nested(defaults::PERF_SAMPLE, |out| {
            out.nested(defaults::TIMEBASE, |out| {
                _ = out.bytes(defaults::NAME, event)
            });
        });
    });
}

fn unwind_error(end: StackEnd) -> u8 {
    match end {
        StackEnd::DepthLimit => sample::ERROR_MAX_FRAMES,
        StackEnd::DumpTooSmall | StackEnd::NoDump => sample::ERROR_MEMORY_INVALID,
        StackEnd::Unmapped | StackEnd::MissingBinary(_) => sample::ERROR_INVALID_MAP,
        _ => sample::ERROR_UNWIND_INFO,
    }
}

impl Sequence {
    fn stack(&mut self, tables: &Tables, stack: u32, out: &mut Vec<u8>) {
        for frame in tables.stack(stack) {
            if self.frames.insert(*frame) {
                self.frame(tables, *frame, out);
            }
        }
        out.nested(interned::CALLSTACKS, |out| {
            out.uint(IID, id(stack));
            for frame in tables.stack(stack) {
                out.uint(callstack::FRAME_IDS, id(*frame));
            }
        });
    }

    fn frame(&mut self, tables: &Tables, index: u32, out: &mut Vec<u8>) {
        let (own, function) = (&tables.frames[index as usize], tables.function_of(index));
        if self.functions.insert(own.function) {
            let name = text::label(tables, function);
            intern(
                interned::FUNCTION_NAMES,
                id(own.function),
                name.as_bytes(),
                out,
            );
        }
        // Every frame needs a mapping, so the first stands for none.
        let mapping = 1 + function.binary.map_or(0, id);
        if self.binaries.insert(function.binary) {
            let binary = tables.binary_of(function);
            let path = binary.map_or("[unknown]".into(), |binary| text(&binary.path));
            let build_id = binary.and_then(|binary| binary.build_id.as_ref());
            let build_id = build_id.map_or(&[][..], |id| id.as_bytes());
            // Perfetto puts a slash before each part of a path.
            let path = path.strip_prefix('/').unwrap_or(&path);
            intern(interned::MAPPING_PATHS, mapping, path.as_bytes(), out);
            intern(interned::BUILD_IDS, mapping, build_id, out);
            out.nested(interned::MAPPINGS, |out| {
                out.uint(IID, mapping)
                    .uint(mapping::BUILD_ID, mapping)
                    .uint(mapping::PATH_STRING_IDS, mapping);
            });
        }
        let next = id(self.files.len() as u32);
        let file = own.file.as_ref().map(|file| {
            *self.files.entry(Arc::clone(file)).or_insert_with(|| {
                intern(interned::SOURCE_PATHS, next, text(file).as_bytes(), out);
                next
            })
        });
        out.nested(interned::FRAMES, |out| {
            out.uint(IID, id(index))
                .uint(frame::FUNCTION_NAME_ID, id(own.function))
                .uint(frame::MAPPING_ID, mapping)
                .uint(frame::REL_PC, own.address);
            if let Some(file) = file {
                (out.uint(frame::SOURCE_PATH_IID, file)).uint(frame::LINE_NUMBER, own.line);
            }
        });
    }
}
