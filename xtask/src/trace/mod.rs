//! Made-up Intel PT recordings, for the fixtures and the benchmark.

mod binary;
mod walk;

use perf_format::feature::CpuCounts;
use perf_format::record::{Auxtrace, AuxtraceInfo, ThreadId};
use perf_format::trace::TraceKind;
use perf_format::write::Recording;
use perf_format::{Attr, AttrFlags, Body, Endian, EventType, Feature, SampleType, Words};
use perf_intelpt::encode::{Clock, Options};

pub use self::binary::Binary;
pub use self::walk::Walker;

const PMU: u32 = 8;
const DUMMY: u64 = 9;
const CPUS: u32 = 2;
/// Nanoseconds in a tick of [`Clock::default`], times two to the power of the shift.
const TIME_MULT: u64 = 894_784_853;
const TIME_SHIFT: u64 = 31;

// In the event's config.
const CYC: u64 = 1 << 1;
const MTC: u64 = 1 << 9;
const TSC: u64 = 1 << 10;
const NO_RETURN_COMPRESSION: u64 = 1 << 11;
const MTC_PERIOD: u64 = 0xf << 14;
/// Branches, power events, and `ptwrite` with its address.
const ALWAYS: u64 = 0x3031;
const EVENT_TRACE: u64 = 1 << 31;

/// How `perf record` was run. Without a clock, it had a buffer for each thread.
#[derive(Clone, Copy)]
pub struct Setup {
    pub options: Options,
    /// With event trace.
    pub kernel: bool,
    pub snapshots: bool,
}

impl Setup {
    /// As `perf record -e intel_pt//u` has it.
    pub fn per_cpu() -> Self {
        let mut options = Options::default();
        options.clock = Some(Clock::default());
        Self {
            options,
            kernel: false,
            snapshots: false,
        }
    }

    /// A recording with the trace's event and the one for side-band records.
    pub fn begin(&self) -> Recording {
        let name = if self.kernel {
            "intel_pt//"
        } else {
            "intel_pt//u"
        };
        let mut side_band = self.attr(EventType::SOFTWARE, DUMMY);
        side_band
            .flags
            .set(AttrFlags::CONTEXT_SWITCH, self.options.clock.is_some());
        let words: Vec<u8> = self
            .parameters()
            .into_iter()
            .flat_map(u64::to_le_bytes)
            .collect();
        let mut info = AuxtraceInfo::default();
        (info.kind, info.words) = (TraceKind::INTEL_PT, Words::new(&words, Endian::Little));
        Recording::new(Endian::Little)
            .event(name, self.attr(EventType(PMU), self.config()))
            .event("dummy:u", side_band)
            .features(|features| {
                features.set_text(Feature::HOSTNAME, "example")?;
                features.set_text(Feature::OSRELEASE, "6.1.0-example")?;
                features.set_text(Feature::ARCH, "x86_64")?;
                features.set_pmu_mappings(&[(PMU, b"intel_pt")])?;
                features.set_cpu_counts(CpuCounts::new(CPUS, CPUS))
            })
            .record(&Body::AuxtraceInfo(info), 0)
            .of_event(1)
    }

    pub fn attr(&self, kind: EventType, config: u64) -> Attr {
        let mut attr = Attr::new(kind, config, SampleType::empty());
        attr.sample_type = SampleType::IP | SampleType::TID | SampleType::IDENTIFIER;
        attr.sample_type.set(
            SampleType::TIME | SampleType::CPU,
            self.options.clock.is_some(),
        );
        attr.flags.set(
            AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV,
            !self.kernel,
        );
        attr.sample_period = 1;
        attr
    }

    fn config(&self) -> u64 {
        let bit = |on: bool, bits: u64| if on { bits } else { 0 };
        let timing = self.options.clock.map_or(0, |clock| {
            let period = |period| MTC | u64::from(period) << MTC_PERIOD.trailing_zeros();
            TSC | bit(clock.cycles, CYC) | clock.mtc_period.map_or(0, period)
        });
        let uncompressed = bit(!self.options.compress_returns, NO_RETURN_COMPRESSION);
        ALWAYS | timing | uncompressed | bit(self.kernel, EVENT_TRACE)
    }

    /// The words of AUXTRACE_INFO.
    fn parameters(&self) -> Vec<u64> {
        const SWITCH_RECORDS: u64 = 2;
        let (clock, per_cpu) = (Clock::default(), u64::from(self.options.clock.is_some()));
        let time = [PMU.into(), TIME_SHIFT, TIME_MULT, 0, 1];
        let modes = [
            TSC,
            NO_RETURN_COMPRESSION,
            SWITCH_RECORDS * per_cpu,
            self.snapshots.into(),
            per_cpu,
        ];
        let crystal = [
            MTC,
            MTC_PERIOD,
            clock.ticks_per_crystal.get().into(),
            1,
            CYC,
        ];
        let rest = [clock.base_ratio.get().into(), 0, self.kernel.into()];
        [&time[..], &modes, &crystal, &rest].concat()
    }
}

pub fn nanoseconds(ticks: u64) -> u64 {
    ((u128::from(ticks) * u128::from(TIME_MULT)) >> TIME_SHIFT) as u64
}

/// The process starts a program, a little before the trace's clock does.
pub fn launch(recording: Recording, pid: i32, program: &Binary) -> Recording {
    const HEAD_START: u64 = 100_000;
    let name = program.path.rsplit('/').next().unwrap_or_default();
    recording
        .thread(pid, pid)
        .at(nanoseconds(Clock::default().start) - HEAD_START)
        .exec(name)
        .mmap(program.text.clone(), program.offset, &program.path)
        .record(&Body::ItraceStart(ThreadId { pid, tid: pid }), 0)
}

/// Whose buffer a piece of trace is from.
#[derive(Clone, Copy)]
pub enum Buffer {
    Cpu(u32),
    Thread(i32),
}

/// Adds a piece that starts at `offset` in its stream, and was copied at `ticks`.
pub fn piece(
    recording: Recording,
    buffer: Buffer,
    offset: u64,
    ticks: u64,
    trace: &[u8],
) -> Recording {
    let mut padded = trace.to_vec();
    padded.resize(trace.len().next_multiple_of(8), 0);
    let mut piece = Auxtrace::default();
    (piece.offset, piece.reference, piece.data) = (offset, ticks, &padded);
    (piece.index, piece.cpu, piece.tid) = match buffer {
        Buffer::Cpu(cpu) => (cpu, cpu.cast_signed(), -1),
        Buffer::Thread(tid) => (0, -1, tid),
    };
    recording.record(&Body::Auxtrace(piece), 0)
}
