//! Encoding the records that perf itself defines.

use super::attr;
use super::encoder::Header;
use super::kernel::BUILD_ID_SIZE;
use super::output::Output;
use crate::record::{
    AuxtraceError, BpfMetadata, CpuSet, EventUpdate, FileBuildId, IdEntry, Schedstat, TimeConv,
    misc,
};
use crate::{Body, RecordKind as K};

/// Appends the contents of a tool record, or gives `None` for any other.
pub(super) fn put<'a>(out: &mut Output, body: &Body<'a>, flags: u16) -> Option<Header<'a>> {
    let mut header = Header::new(K::default(), flags);
    (header.kind, _) = match body {
        Body::Attr(event, ids) => {
            attr::put(out, event, attr::own_size(event));
            (K::ATTR, out.words(ids.iter()))
        }
        Body::EventType(config, name) => (K::EVENT_TYPE, out.u64(*config).padded_text(name)),
        Body::TracingData(data) => {
            header.outside = data;
            let padded = data.len().next_multiple_of(8);
            (K::TRACING_DATA, out.count32(padded).zeros(4))
        }
        Body::BuildId(file) => {
            header.misc = file.mode.to_misc() | misc::BUILD_ID_SIZE;
            (K::BUILD_ID, build_id(out, file))
        }
        Body::FinishedRound => (K::FINISHED_ROUND, out),
        Body::IdIndex(entries) => (K::ID_INDEX, id_index(out, entries)),
        Body::AuxtraceInfo(info) => {
            out.u32(info.kind.0).zeros(4);
            (K::AUXTRACE_INFO, out.words(info.words.iter()))
        }
        Body::Auxtrace(trace) => {
            header.outside = trace.data;
            out.count64(trace.data.len().next_multiple_of(8));
            out.words([trace.offset, trace.reference]).u32(trace.index);
            (K::AUXTRACE, out.i32(trace.tid).i32(trace.cpu).zeros(4))
        }
        Body::AuxtraceError(error) => (K::AUXTRACE_ERROR, auxtrace_error(out, error)),
        Body::ThreadMap(threads) => {
            out.count64(threads.len());
            for (tid, name) in threads {
                out.i64((*tid).into()).field(name, 16);
            }
            (K::THREAD_MAP, out)
        }
        Body::CpuMap(cpus) => (K::CPU_MAP, cpu_set(out, cpus)),
        Body::StatConfig(terms) => {
            let words = terms.iter().flat_map(|term| [term.0, term.1]);
            (K::STAT_CONFIG, out.count64(terms.len()).words(words))
        }
        Body::Stat(stat) => {
            out.u64(stat.id).u32(stat.cpu).u32(stat.thread);
            (K::STAT, out.words([stat.value, stat.enabled, stat.running]))
        }
        Body::StatRound(round) => (K::STAT_ROUND, out.words([round.last.into(), round.time])),
        Body::EventUpdate(id, update) => (K::EVENT_UPDATE, event_update(out, *id, update)),
        Body::TimeConv(conversion) => (K::TIME_CONV, time_conv(out, conversion)),
        Body::Feature(feature, body) => (K::FEATURE, out.u64(feature.0.into()).raw(body)),
        // Every perf that reads compressed records reads this form.
        Body::Compressed(piece) => (K::COMPRESSED, out.raw(piece)),
        Body::FinishedInit => (K::FINISHED_INIT, out),
        Body::BpfMetadata(metadata) => (K::BPF_METADATA, bpf_metadata(out, metadata)),
        Body::Schedstat(line) => (schedstat(out, line), out),
        _ => return None,
    };
    Some(header)
}

fn build_id<'o>(out: &'o mut Output, file: &FileBuildId<'_>) -> &'o mut Output {
    out.i32(file.machine_pid).field(file.id, BUILD_ID_SIZE);
    out.field(&[file.id.len() as u8], 4).padded_text(file.path)
}

fn id_index<'o>(out: &'o mut Output, entries: &[IdEntry]) -> &'o mut Output {
    out.count64(entries.len());
    for entry in entries {
        out.u64(entry.id).u64(entry.index);
        out.i64(entry.cpu).i64(entry.tid);
    }
    if entries.iter().any(|entry| entry.guest.is_some()) {
        for (machine, cpu) in entries.iter().map(|entry| entry.guest.unwrap_or_default()) {
            out.u64(machine).i64(cpu);
        }
    }
    out
}

fn auxtrace_error<'o>(out: &'o mut Output, error: &AuxtraceError<'_>) -> &'o mut Output {
    let revision = match error.guest {
        Some(_) => 2,
        None => error.time.is_some().into(),
    };
    out.u32(error.kind).u32(error.code).i32(error.cpu);
    out.thread(error.thread).u32(revision).u64(error.ip);
    if revision >= 1 {
        out.u64(error.time.unwrap_or_default());
    }
    out.field(error.message, 64);
    match error.guest {
        Some((machine, cpu)) => out.i32(machine).i32(cpu),
        None => out,
    }
}

/// A list, the one form that every perf reads.
fn cpu_set<'o>(out: &'o mut Output, set: &CpuSet) -> &'o mut Output {
    out.u16(0).count16(set.cpus.len());
    for &cpu in &set.cpus {
        let cpu = if cpu < 0 { u16::MAX } else { out.narrow(cpu) };
        out.u16(cpu);
    }
    out.align()
}

fn event_update<'o>(out: &'o mut Output, id: u64, update: &EventUpdate<'_>) -> &'o mut Output {
    match update {
        EventUpdate::Unit(unit) => out.words([0, id]).padded_text(unit),
        EventUpdate::Scale(scale) => out.words([1, id, scale.to_bits()]),
        EventUpdate::Name(name) => out.words([2, id]).padded_text(name),
        EventUpdate::Cpus(cpus) => cpu_set(out.words([3, id]), cpus),
        EventUpdate::Unknown(kind) => out.words([*kind, id]),
    }
}

fn time_conv<'o>(out: &'o mut Output, time: &TimeConv) -> &'o mut Output {
    out.words([time.shift, time.mult, time.zero, time.cycles, time.mask]);
    out.field(&[time.has_zero.into(), time.short_counter.into()], 8)
}

fn bpf_metadata<'o>(out: &'o mut Output, metadata: &BpfMetadata<'_>) -> &'o mut Output {
    out.field(metadata.program, 512);
    out.count64(metadata.entries.len());
    for (key, value) in &metadata.entries {
        out.field(key, 64).field(value, 256);
    }
    out
}

fn schedstat(out: &mut Output, line: &Schedstat) -> K {
    /// A CPU's line has this many 32-bit counters, then 64-bit ones.
    const NARROW: usize = 6;
    out.u64(line.time).u32(line.cpu).u16(line.version);
    out.u16(line.domain.unwrap_or_default());
    for (index, &counter) in line.counters.iter().enumerate() {
        if line.domain.is_none() && index >= NARROW {
            out.u64(counter);
        } else {
            let counter = out.narrow(counter);
            out.u32(counter);
        }
    }
    out.align();
    line.domain
        .map_or(K::SCHEDSTAT_CPU, |_| K::SCHEDSTAT_DOMAIN)
}
