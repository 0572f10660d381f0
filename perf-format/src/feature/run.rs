//! The features that describe what was recorded, and how.

use nom::bytes::complete::take;

use super::grammar::{Grammar as G, Parsed, reject};
use super::{Decoded, Feature, Features};
use crate::Attr;
use crate::cursor::Cursor;
use crate::record::{FileBuildId, HEADER_SIZE};
use crate::vendor::Vendor;

/// An event with its name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventDescription<'a> {
    /// How it was set up.
    pub attr: Attr,
    /// What the user called it.
    pub name: &'a [u8],
    /// The ids that its records carry.
    pub ids: Vec<u64>,
}

/// Events that were scheduled together. They are next to each other in the list of events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group<'a> {
    /// The name, which is `{anon_group}` if the user gave none.
    pub name: &'a [u8],
    /// The index of the first event.
    pub leader: u32,
    /// The number of events, that one included.
    pub members: u32,
}

impl<'a> Group<'a> {
    /// The group of `members` events that starts at index `leader`.
    pub fn new(name: &'a [u8], leader: u32, members: u32) -> Self {
        Self {
            name,
            leader,
            members,
        }
    }
}

/// How the records were compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compression {
    /// The version of this feature.
    pub version: u32,
    /// 1 for zstd.
    pub method: u32,
    /// The compressor's level.
    pub level: u32,
    /// How many times smaller the records became.
    pub ratio: u32,
    /// The most that one compressed record expands to.
    pub buffer_size: u32,
}

/// One instant on both the wall clock and the clock of the samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClockData {
    /// The `CLOCK_*` number of the samples' clock.
    pub clock_id: u32,
    /// Nanoseconds since 1970.
    pub wall_clock: u64,
    /// Nanoseconds on the samples' clock.
    pub sample_clock: u64,
}

/// A BPF program that was loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BpfProgram<'a> {
    /// Which of the arrays that `info` points to are in `data`.
    pub arrays: u64,
    /// The kernel's `struct bpf_prog_info`, whose pointers are offsets into `data`.
    pub info: &'a [u8],
    /// The arrays.
    pub data: &'a [u8],
}

impl Features {
    /// BUILD_ID: the files that have samples.
    pub fn build_ids(&self) -> Decoded<Vec<FileBuildId<'_>>> {
        let list = |has_pid| {
            let entry = move |g, input| build_id(g, input, has_pid);
            self.decode(Feature::BUILD_ID, |g, input| g.until_end(input, entry))
        };
        // Without the pid, reading the path four bytes late gives the kernel's entry away.
        let entries = list(true)?;
        let late = |entry: &FileBuildId<'_>| entry.path.starts_with(b"nel.kallsyms]");
        if entries.iter().flatten().any(late) {
            list(false)
        } else {
            Ok(entries)
        }
    }

    /// CMDLINE: the arguments of the recorder.
    pub fn command_line(&self) -> Decoded<Vec<&[u8]>> {
        self.decode(Feature::CMDLINE, |g, input| match self.vendor() {
            // hiperf has joined them with spaces.
            Some(Vendor::Hiperf) => g.text(input).map(|(rest, line)| (rest, vec![line])),
            _ => g.texts(input),
        })
    }

    /// EVENT_DESC.
    pub fn event_descriptions(&self) -> Decoded<Vec<EventDescription<'_>>> {
        self.decode(Feature::EVENT_DESC, |g, input| {
            let (input, (count, attr_size)) = g.pair(input, G::u32, G::u32)?;
            g.repeat(input, count.into(), |g, input| {
                event_description(g, input, attr_size)
            })
        })
    }

    /// GROUP_DESC.
    pub fn groups(&self) -> Decoded<Vec<Group<'_>>> {
        self.decode(Feature::GROUP_DESC, |g, input| {
            g.list(input, |g, input| {
                let (input, name) = g.text(input)?;
                let (input, (leader, members)) = g.pair(input, G::u32, G::u32)?;
                Ok((
                    input,
                    Group {
                        name,
                        leader,
                        members,
                    },
                ))
            })
        })
    }

    /// AUXTRACE: the offset and size of each AUXTRACE record.
    pub fn auxtrace_index(&self) -> Decoded<Vec<(u64, u64)>> {
        self.decode(Feature::AUXTRACE, |g, input| {
            // simpleperf leaves out the count.
            let (input, count) = match input.len() % 16 {
                0 => (input, input.len() as u64 / 16),
                _ => g.u64(input)?,
            };
            g.repeat(input, count, |g, input| g.pair(input, G::u64, G::u64))
        })
    }

    /// SAMPLE_TIME: the times of the first and last samples.
    pub fn sample_times(&self) -> Decoded<(u64, u64)> {
        self.decode(Feature::SAMPLE_TIME, |g, input| {
            g.pair(input, G::u64, G::u64)
        })
    }

    /// BPF_PROG_INFO.
    pub fn bpf_programs(&self) -> Decoded<Vec<BpfProgram<'_>>> {
        self.decode(Feature::BPF_PROG_INFO, |g, input| {
            g.list(input, |g, input| {
                let (input, (info_size, data_size)) = g.pair(input, G::u32, G::u32)?;
                let (input, arrays) = g.u64(input)?;
                let (input, info) = take(info_size)(input)?;
                let (input, data) = take(data_size)(input)?;
                Ok((input, BpfProgram { arrays, info, data }))
            })
        })
    }

    /// BPF_BTF: the id and bytes of each set of type information.
    pub fn bpf_types(&self) -> Decoded<Vec<(u32, &[u8])>> {
        self.decode(Feature::BPF_BTF, |g, input| {
            g.list(input, |g, input| g.pair(input, G::u32, G::sized))
        })
    }

    /// COMPRESSED.
    pub fn compression(&self) -> Decoded<Compression> {
        self.decode(Feature::COMPRESSED, |g, input| {
            let (input, (version, method)) = g.pair(input, G::u32, G::u32)?;
            let (input, (level, ratio)) = g.pair(input, G::u32, G::u32)?;
            let (input, buffer_size) = g.u32(input)?;
            Ok((
                input,
                Compression {
                    version,
                    method,
                    level,
                    ratio,
                    buffer_size,
                },
            ))
        })
    }

    /// CLOCK_DATA.
    pub fn clock_data(&self) -> Decoded<ClockData> {
        self.decode(Feature::CLOCK_DATA, |g, input| {
            let (input, (version, clock_id)) = g.pair(input, G::u32, G::u32)?;
            let (input, ()) = G::version_one(input, version)?;
            let (input, (wall_clock, sample_clock)) = g.pair(input, G::u64, G::u64)?;
            Ok((
                input,
                ClockData {
                    clock_id,
                    wall_clock,
                    sample_clock,
                },
            ))
        })
    }
}

fn build_id(g: G, input: &[u8], has_pid: bool) -> Parsed<'_, FileBuildId<'_>> {
    let (rest, _kind) = g.u32(input)?;
    let (rest, (flags, size)) = g.pair(rest, G::u16, G::u16)?;
    let (rest, body) = take(usize::from(size).saturating_sub(HEADER_SIZE))(rest)?;
    let mut fields = Cursor::new(body, g.0);
    let pid = if has_pid { fields.i32() } else { Some(-1) };
    let entry = pid.and_then(|pid| FileBuildId::parse(pid, flags, fields));
    Ok((rest, entry.ok_or_else(|| reject(input))?))
}

fn event_description(g: G, input: &[u8], attr_size: u32) -> Parsed<'_, EventDescription<'_>> {
    let (rest, slot) = take(attr_size)(input)?;
    let attr = Attr::parse(slot, g.0).ok_or_else(|| reject(input))?;
    let (rest, (count, name)) = g.pair(rest, G::u32, G::text)?;
    let (rest, ids) = g.repeat(rest, count.into(), G::u64)?;
    Ok((rest, EventDescription { attr, name, ids }))
}
