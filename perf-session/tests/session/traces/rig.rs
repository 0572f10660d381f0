//! A program to trace, a recording to put the trace in, and a way to read that.

use std::convert::Infallible;
use std::io::{Cursor, Write};
use std::path::Path;

use perf_format::record::{Auxtrace, AuxtraceInfo};
use perf_format::trace::TraceKind;
use perf_format::write::Recording;
use perf_format::{Attr, AttrFlags, Body, Endian, EventType, Reader, SampleType, Words};
use perf_intelpt::encode::{Clock, Encoder, Options};
use perf_session::{Itrace, Period, Session, Settings};

pub const TEXT: u64 = 0x40_0000;
const PMU: u32 = 8;
const HEADERS: usize = 0x100;

/// An ELF file with no symbols, and one segment that has `code` at `address`.
pub fn elf(address: u64, code: &[u8]) -> Vec<u8> {
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x3e\0\x01\0\0\0".to_vec();
    let sizes = 64 << 32 | 56 << 48;
    let (loadable, size) = (1 | 5 << 32, code.len() as u64);
    let words = [
        0,
        64,
        0,
        sizes,
        1,
        loadable,
        HEADERS as u64,
        address,
        address,
        size,
        size,
        1,
    ];
    file.extend(words.into_iter().flat_map(u64::to_le_bytes));
    file.resize(HEADERS, 0);
    [&file, code].concat()
}

/// Some `nop`s, then `jz +1; nop; jmp *%rax`, which goes back to the start.
#[derive(Clone, Copy)]
pub struct Loop {
    pub nops: u64,
}

impl Loop {
    /// Writes the binary, and has the current thread execute it.
    pub fn launch(self, recording: Recording, symfs: &Path) -> Recording {
        let name = format!("loop{}", self.nops);
        let code = [&vec![0x90; self.nops as usize][..], b"\x74\x01\x90\xff\xe0"].concat();
        std::fs::write(symfs.join(&name), elf(TEXT, &code)).unwrap();
        recording
            .exec(&name)
            .mmap(TEXT..TEXT + 0x1000, HEADERS as u64, format!("/{name}"))
    }

    /// Goes round, and gives the address of every instruction.
    pub fn run(self, trace: &mut Encoder, laps: usize, rng: &mut fastrand::Rng) -> Vec<u64> {
        let (branch, mut ran) = (TEXT + self.nops, Vec::new());
        for _ in 0..laps {
            let taken = rng.bool();
            trace.reach(TEXT);
            trace.advance(20);
            trace.conditional(taken);
            trace.indirect(TEXT);
            ran.extend(
                (TEXT..=branch)
                    .chain((!taken).then_some(branch + 2))
                    .chain([branch + 3]),
            );
        }
        ran
    }
}

/// How the recorder was run. A tick is a nanosecond.
#[derive(Clone, Copy, Default)]
pub struct Recorder {
    pub is_timed: bool,
    pub snapshots: bool,
    pub traces_kernel: bool,
}

impl Recorder {
    pub fn encoder(self) -> Encoder {
        let mut options = Options::default();
        (options.psb_period, options.clock) = (512, self.is_timed.then(Clock::default));
        Encoder::new(options)
    }

    pub fn attr(self, kind: EventType, config: u64) -> Attr {
        let mut attr = Attr::new(kind, config, SampleType::CPU);
        attr.sample_type
            .set(SampleType::TIME | SampleType::CPU, self.is_timed);
        attr.flags
            .set(AttrFlags::EXCLUDE_KERNEL, !self.traces_kernel);
        attr
    }

    pub fn begin(self) -> Recording {
        let (tsc, mtc, mtc_period, timed) = (1 << 10, 1 << 9, 0xf << 14, u64::from(self.is_timed));
        let modes = [
            PMU.into(),
            0,
            1,
            0,
            1,
            tsc,
            1 << 11,
            3 * timed,
            self.snapshots.into(),
            timed,
        ];
        let words = modes.into_iter().chain([mtc, mtc_period, 100, 1, 2, 24]);
        let words: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
        let mut info = AuxtraceInfo::default();
        (info.kind, info.words) = (TraceKind::INTEL_PT, Words::new(&words, Endian::Little));
        let attr = self.attr(EventType(PMU), (tsc | mtc | 3 << 14) * timed);
        Recording::new(Endian::Little)
            .event("intel_pt//", attr)
            .record(&Body::AuxtraceInfo(info), 0)
    }

    /// Adds a piece from the buffer of this CPU or, without time, of this thread.
    pub fn piece(self, recording: Recording, owner: i32, trace: &[u8]) -> Recording {
        let mut padded = trace.to_vec();
        padded.resize(trace.len().next_multiple_of(8), 0);
        let mut piece = Auxtrace::default();
        (piece.index, piece.data) = (owner.cast_unsigned(), &padded);
        (piece.cpu, piece.tid) = if self.is_timed {
            (owner, -1)
        } else {
            (-1, owner)
        };
        recording.record(&Body::Auxtrace(piece), 0)
    }
}

/// Every instruction, and errors.
pub fn settings(symfs: &Path) -> Settings {
    let (mut settings, mut itrace) = (Settings::default(), Itrace::default());
    (itrace.instructions, itrace.errors, itrace.period) = (true, true, Period::Instructions(1));
    (settings.symbols.symfs, settings.itrace) = (Some(symfs.into()), Some(itrace));
    settings
}

/// A sample or, with no period, an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    pub tid: i32,
    pub ip: u64,
    pub time: u64,
    pub period: u64,
}

pub fn read(bytes: &[u8], settings: &Settings, threads: usize) -> Vec<Seen> {
    let (reader, mut out) = (
        Reader::from_stream(Cursor::new(bytes.to_vec())).unwrap(),
        Vec::new(),
    );
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap();
    let Ok(outcome) = pool.install(|| {
        Session::new(reader, settings.clone()).map_ordered(
            || (),
            |(), item, out| {
                let (ip, time, period) = match (item.sample(), item.record().body(item.metadata()))
                {
                    (Some(sample), _) => (sample.ip, sample.time, sample.period),
                    (_, Ok(Body::AuxtraceError(error))) => (error.ip, error.time, 0),
                    (_, other) => panic!("{other:?}"),
                };
                for word in [item.task().tid as u64, ip, time.unwrap_or(0), period] {
                    out.write_all(&word.to_le_bytes()).unwrap();
                }
            },
            |bytes| {
                out.extend(Words::new(bytes, Endian::Little).iter());
                Ok::<(), Infallible>(())
            },
        )
    });
    assert!(outcome.damage.is_none(), "{:?}", outcome.damage);
    let seen = out.as_chunks().0.iter();
    seen.map(|&[tid, ip, time, period]| Seen {
        tid: tid as i32,
        ip,
        time,
        period,
    })
    .collect()
}

pub fn addresses(seen: &[Seen], tid: i32) -> Vec<u64> {
    assert_eq!(seen.iter().find(|it| it.period == 0), None);
    seen.iter()
        .filter(|it| it.tid == tid)
        .map(|it| it.ip)
        .collect()
}
