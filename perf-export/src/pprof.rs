//! pprof's `profile.proto`, compressed with gzip.
//!
//! Each event that has samples gives two sample types: their number, and the sum of their periods.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use perf_analysis::stacks::{Kind, Stacks, Sum};
use perf_format::{Feature, Metadata};

use crate::protobuf::{Message, id};
use crate::text::{self, text};

/// The fields of `Profile`. Those of its parts are named where they are written.
const SAMPLE_TYPE: u32 = 1;
const SAMPLE: u32 = 2;
const MAPPING: u32 = 3;
const LOCATION: u32 = 4;
const FUNCTION: u32 = 5;
const STRING_TABLE: u32 = 6;
const TIME_NANOS: u32 = 9;
const DURATION_NANOS: u32 = 10;
const COMMENT: u32 = 13;
const DEFAULT_SAMPLE_TYPE: u32 = 14;

/// How much is encoded before it is compressed.
const PIECE_SIZE: usize = 64 << 10;

/// Writes the stacks of all events. `metadata` gives the host, the command and the time.
pub fn write(stacks: &Stacks, metadata: &Metadata, out: impl Write) -> io::Result<()> {
    let mut out = GzEncoder::new(out, Compression::fast());
    let mut profile = Profile {
        stacks,
        bytes: Vec::new(),
        strings: Strings(IndexSet::from_iter([String::new()])),
        events: (0..stacks.events.len() as u32)
            .filter(|event| stacks.events[*event as usize].samples > 0)
            .collect(),
        locations: IndexSet::default(),
        plain_locations: vec![0; stacks.frames.len()],
    };
    profile.describe(metadata);
    profile.sample_types();
    let labels = profile.thread_labels();
    for sum in &stacks.sums {
        profile.sample(sum, &labels[sum.thread as usize]);
        if profile.bytes.len() >= PIECE_SIZE {
            out.write_all(&profile.bytes)?;
            profile.bytes.clear();
        }
    }
    profile.mappings();
    profile.locations_and_functions();
    for string in &profile.strings.0 {
        profile.bytes.bytes(STRING_TABLE, string);
    }
    out.write_all(&profile.bytes)?;
    out.finish()?.flush()
}

struct Strings(IndexSet<String, RandomState>);

impl Strings {
    fn index(&mut self, text: &str) -> u64 {
        let known = self.0.get_index_of(text);
        known.unwrap_or_else(|| self.0.insert_full(text.into()).0) as u64
    }
}

struct Profile<'a> {
    stacks: &'a Stacks,
    bytes: Vec<u8>,
    strings: Strings,
    /// Those that have samples.
    events: Vec<u32>,
    /// Each is a frame and the calls that were inlined there.
    locations: IndexSet<&'a [u32], RandomState>,
    /// For each frame, the id of the location that has nothing else, or 0.
    plain_locations: Vec<u64>,
}

impl Profile<'_> {
    fn describe(&mut self, metadata: &Metadata) {
        let host = text::header(metadata, Feature::HOSTNAME).map(|host| format!("host: {host}"));
        let command = text::command(metadata).map(|command| format!("command: {command}"));
        for comment in host.into_iter().chain(command) {
            self.bytes.uint(COMMENT, self.strings.index(&comment));
        }
        if let Ok(Some((first, last))) = metadata.features().sample_times() {
            self.bytes.uint(DURATION_NANOS, last.saturating_sub(first));
            if let Some(time) = crate::time_of_day(metadata, first) {
                self.bytes.uint(TIME_NANOS, time);
            }
        }
    }

    fn sample_types(&mut self) {
        const TYPE: u32 = 1;
        const UNIT: u32 = 2;
        for (position, event) in self.events.iter().enumerate() {
            let event = &self.stacks.events[*event as usize];
            let name = text(&event.name);
            let samples = match self.events.len() {
                1 => "samples".into(),
                _ => format!("{name} samples"),
            };
            let unit = if event.is_time {
                "nanoseconds"
            } else {
                "count"
            };
            for names in [[&*samples, "count"], [&*name, unit]] {
                let [name, unit] = names.map(|it| self.strings.index(it));
                (self.bytes).nested(SAMPLE_TYPE, |it| _ = it.uint(TYPE, name).uint(UNIT, unit));
            }
            if position == 0 {
                (self.bytes).uint(DEFAULT_SAMPLE_TYPE, self.strings.index(&name));
            }
        }
    }

    fn thread_labels(&mut self) -> Vec<Vec<u8>> {
        let labels = self.stacks.threads.iter().map(|thread| {
            let mut out = Vec::new();
            label("thread", &text(&thread.name), &mut self.strings, &mut out);
            // pprof would print a number as an amount, and drop one that is 0.
            label("pid", &thread.pid.to_string(), &mut self.strings, &mut out);
            label("tid", &thread.tid.to_string(), &mut self.strings, &mut out);
            out
        });
        labels.collect()
    }

    fn sample(&mut self, sum: &Sum, labels: &[u8]) {
        const LOCATION_ID: u32 = 1;
        const VALUE: u32 = 2;
        let stacks = self.stacks;
        let frames = stacks.stack(sum.stack);
        let locations = frames.chunk_by(|_, inner| stacks.function_of(*inner).inlined);
        self.bytes.nested(SAMPLE, |out| {
            out.nested(LOCATION_ID, |out| {
                for frames in locations.rev() {
                    let mut number = || id(self.locations.insert_full(frames).0 as u32);
                    out.varint(match frames {
                        [frame] => match &mut self.plain_locations[*frame as usize] {
                            unknown @ 0 => {
                                *unknown = number();
                                *unknown
                            }
                            known => *known,
                        },
                        _ => number(),
                    });
                }
            });
            out.nested(VALUE, |out| {
                for is_own in self.events.iter().map(|it| u64::from(*it == sum.event)) {
                    let period = sum.period.min(i64::MAX.cast_unsigned());
                    out.varint(is_own * sum.samples).varint(is_own * period);
                }
            });
            out.extend_from_slice(labels);
            if sum.off_cpu {
                label("state", "off-cpu", &mut self.strings, out);
            }
            if stacks.end(sum.stack).is_some() {
                label("stack", "cut", &mut self.strings, out);
            }
        });
    }

    /// Addresses are offsets, as if each file were mapped whole at 0.
    fn mappings(&mut self) {
        const ID: u32 = 1;
        const MEMORY_LIMIT: u32 = 3;
        const FILENAME: u32 = 5;
        const BUILD_ID: u32 = 6;
        const HAS_FUNCTIONS: u32 = 7;
        const HAS_FILENAMES: u32 = 8;
        const HAS_LINE_NUMBERS: u32 = 9;
        let stacks = self.stacks;
        // Its limit, whether it has lines, and whether it is the program.
        let mut traits = vec![(0, false, false); stacks.binaries.len()];
        for frame in &stacks.frames {
            let function = &stacks.functions[frame.function as usize];
            let Some(index) = function.binary else {
                continue;
            };
            let (own, name) = (
                &mut traits[index as usize],
                &stacks.binaries[index as usize].name,
            );
            own.0 = own.0.max(frame.address.saturating_add(1));
            own.1 |= frame.file.is_some();
            own.2 = function.kind == Kind::User
                && !name.starts_with(b"[")
                && !bstr::ByteSlice::contains_str(&name[..], ".so");
        }
        let mut mappings: Vec<_> = stacks.binaries.iter().zip(traits).zip(0..).collect();
        // pprof takes the first for the program.
        mappings.sort_by_key(|((_, (.., is_program)), _)| !is_program);
        for ((binary, (limit, has_lines, _)), index) in mappings {
            let build_id = binary.build_id.as_ref().map(ToString::to_string);
            self.bytes.nested(MAPPING, |out| {
                out.uint(ID, id(index))
                    .uint(MEMORY_LIMIT, limit)
                    .uint(FILENAME, self.strings.index(&text(&binary.path)))
                    .uint(BUILD_ID, self.strings.index(&build_id.unwrap_or_default()))
                    .uint(HAS_FUNCTIONS, true)
                    .uint(HAS_FILENAMES, has_lines)
                    .uint(HAS_LINE_NUMBERS, has_lines);
            });
        }
    }

    /// pprof keeps the source file with the function, so one with lines in two files is two.
    fn locations_and_functions(&mut self) {
        const ID: u32 = 1;
        const MAPPING_ID: u32 = 2;
        const ADDRESS: u32 = 3;
        const LINE: u32 = 4;
        const FUNCTION_ID: u32 = 1;
        const NUMBER: u32 = 2;
        const NAME: u32 = 2;
        const FILENAME: u32 = 4;
        let (stacks, mut known) = (self.stacks, HashMap::default());
        let mut function_ids = Vec::new();
        for frame in &stacks.frames {
            let (file, next) = (frame.file.as_deref(), id(known.len() as u32));
            function_ids.push(*known.entry((frame.function, file)).or_insert_with(|| {
                let name = text::label(stacks, &stacks.functions[frame.function as usize]);
                // With a system name too, pprof would shorten the name.
                self.bytes.nested(FUNCTION, |out| {
                    out.uint(ID, next)
                        .uint(NAME, self.strings.index(&name))
                        .uint(
                            FILENAME,
                            self.strings.index(&text(file.unwrap_or_default())),
                        );
                });
                next
            }));
        }
        for (frames, index) in self.locations.iter().zip(0..) {
            self.bytes.nested(LOCATION, |out| {
                out.uint(ID, id(index))
                    .uint(
                        MAPPING_ID,
                        stacks.function_of(frames[0]).binary.map_or(0, id),
                    )
                    .uint(ADDRESS, stacks.frames[frames[0] as usize].address);
                for frame in frames.iter().rev().map(|frame| *frame as usize) {
                    out.nested(LINE, |out| {
                        out.uint(FUNCTION_ID, function_ids[frame])
                            .uint(NUMBER, stacks.frames[frame].line);
                    });
                }
            });
        }
    }
}

/// Appends a label to a sample.
fn label(key: &str, value: &str, strings: &mut Strings, sample: &mut Vec<u8>) {
    const LABEL: u32 = 3;
    const KEY: u32 = 1;
    const STR: u32 = 2;
    let [key, value] = [key, value].map(|it| strings.index(it));
    sample.nested(LABEL, |out| _ = out.uint(KEY, key).uint(STR, value));
}
