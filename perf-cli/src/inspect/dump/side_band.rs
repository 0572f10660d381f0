//! The words of `-D` for the records that are not samples.

use perf_format::record::{CpuSet, EventUpdate, IdEntry, Read, TimeConv, misc};
use perf_format::{Body, CpuMode, Features, SampleId};
use perf_session::{Images, Item, event_name};

use super::{Dumper, sample};
use crate::compat::Release;
use crate::inspect::header::FeatureText;
use crate::text::{Hex, join, number_ranges, put, putf, record};

/// perf's remark on the records that `report` has no use for.
const UNHANDLED: &str = ": unhandled!\n";

/// The size of a TIME_CONV record before it gained the fields for short counters.
const SHORT_TIME_CONV: u16 = 32;

pub fn write(
    out: &mut Vec<u8>,
    dumper: &Dumper,
    item: &Item<'_>,
    body: &Body<'_>,
    images: &Images,
) {
    let (metadata, release) = (item.metadata(), dumper.compat.release);
    let header = || FeatureText::new(metadata, dumper.compat);
    let remark = if dumper.in_script && script_handles(body) {
        ""
    } else {
        UNHANDLED
    };
    match body {
        Body::Lost(lost) => put!(out, ": id:", lost.id, ": lost:", lost.count, "\n"),
        Body::LostSamples(count) => {
            let filtered = item.record().misc() & misc::LOST_SAMPLES_BPF != 0;
            put!(
                out,
                ": id:",
                trailer(item).id.unwrap_or(u64::MAX),
                ": lost samples :",
                count
            );
            put!(out, if filtered { " (BPF)\n" } else { "\n" });
        }
        Body::Read(values) => read(out, values, item, dumper),
        Body::DeferredCallchain(rest) => {
            let (pid, tid) = trailer(item).thread.map_or((-1, -1), |it| (it.pid, it.tid));
            putf!(
                out,
                "(IP, {:#x}): {pid}/{tid}: {}\n",
                item.record().misc(),
                Hex(rest.cookie)
            );
            sample::call_chain(out, rest.addresses, release);
            put!(out, remark);
        }
        Body::TextPoke(poke) => {
            let symbol = kernel_symbol(item, poke.address, images).unwrap_or_default();
            record::contents(out, item.record(), body, &symbol, release);
        }
        Body::Attr(attr, _) if release >= Release::V7_3 => header().write_attr(out, attr),
        Body::Feature(feature, bytes)
            if release >= Release::V7_3 && !Features::is_end_marker(*feature, bytes) =>
        {
            put!(out, ", ");
            // Its bytes are above, which is what someone who looks at a bad feature needs.
            if let Err(error) = header().write(out, *feature) {
                putf!(out, "# {error}\n");
            }
        }
        Body::Attr(..)
        | Body::Feature(..)
        | Body::EventType(..)
        | Body::TracingData(_)
        | Body::BuildId(_) => {}
        Body::FinishedRound if dumper.ordered => put!(out, "\n"),
        Body::IdIndex(entries) => id_index(out, entries),
        Body::EventUpdate(id, update) => event_update(out, *id, update),
        Body::AuxtraceInfo(info) => put!(out, " type: ", info.kind.0, "\n"),
        Body::Auxtrace(trace) => {
            put!(
                out,
                " size: ",
                Hex(trace.data.len() as u64),
                "  offset: ",
                Hex(trace.offset)
            );
            put!(out, "  ref: ", Hex(trace.reference), "  idx: ", trace.index);
            put!(out, "  tid: ", trace.tid, "  cpu: ", trace.cpu, "\n");
        }
        Body::Throttle(_) | Body::Unthrottle(_) | Body::Unknown => put!(out, remark),
        _ if item.record().kind().is_kernel() => {
            record::contents(out, item.record(), body, b"", release)
        }
        _ => {
            unused(out, item, body, release);
            put!(out, remark);
        }
    }
}

fn script_handles(body: &Body<'_>) -> bool {
    matches!(
        body,
        Body::ThreadMap(_)
            | Body::AuxtraceError(_)
            | Body::CpuMap(_)
            | Body::Stat(_)
            | Body::StatConfig(_)
            | Body::StatRound(_)
            | Body::Throttle(_)
            | Body::Unthrottle(_)
            | Body::DeferredCallchain(_)
    )
}

/// The contents of the records that perf shows and then calls unhandled.
fn unused(out: &mut Vec<u8>, item: &Item<'_>, body: &Body<'_>, release: Release) {
    match body {
        Body::ThreadMap(threads) => {
            put!(
                out,
                " nr: ",
                threads.len(),
                if threads.len() > 1 {
                    " threads: "
                } else {
                    " thread: "
                }
            );
            join(out, ", ", threads.iter().map(|(tid, _)| tid));
            put!(out, "\n");
        }
        Body::CpuMap(cpus) => put!(out, ": ", cpu_list(cpus), "\n"),
        Body::StatConfig(settings) => {
            for (key, label) in [(0, "aggr_mode"), (2, "scale    "), (1, "interval ")] {
                let setting = settings.iter().rfind(|(recorded, _)| *recorded == key);
                put!(
                    out,
                    "\n... ",
                    label,
                    " ",
                    setting.map_or(0, |(_, value)| *value)
                );
            }
            put!(out, "\n");
        }
        Body::Stat(stat) => {
            put!(
                out,
                "\n... id ",
                stat.id,
                ", cpu ",
                stat.cpu.cast_signed(),
                ", thread ",
                stat.thread.cast_signed()
            );
            put!(
                out,
                "\n... value ",
                stat.value,
                ", enabled ",
                stat.enabled,
                ", running ",
                stat.running,
                "\n"
            );
        }
        Body::StatRound(round) => {
            put!(
                out,
                "\n... time ",
                round.time,
                ", type ",
                if round.last { "FINAL\n" } else { "INTERVAL\n" }
            );
        }
        Body::TimeConv(conversion) => time_conv(out, conversion, item.record().size(), release),
        Body::BpfMetadata(_) => record::contents(out, item.record(), body, b"", release),
        Body::Schedstat(line) => {
            match line.domain {
                Some(domain) => put!(out, "\ndomain", domain, " "),
                None => put!(out, "\ncpu", line.cpu, " "),
            }
            line.counters.iter().for_each(|count| put!(out, count, " "));
        }
        _ => {}
    }
}

fn trailer(item: &Item<'_>) -> SampleId {
    let event = item.metadata().event_for(item.record());
    event
        .and_then(|event| event.trailer(item.record()))
        .unwrap_or_default()
}

fn kernel_symbol(item: &Item<'_>, address: u64, images: &Images) -> Option<Vec<u8>> {
    let mapping = item.task().mapping(CpuMode::Kernel, address, images)?;
    let address = mapping.image_address(address);
    let symbol = images.symbols(mapping.image)?.lookup(address)?;
    let mut name = images.symbol_name(mapping.image, symbol.index).into_owned();
    putf!(&mut name, "+{:#x}", address.wrapping_sub(symbol.start));
    Some(name)
}

fn read(out: &mut Vec<u8>, read: &Read<'_>, item: &Item<'_>, dumper: &Dumper) {
    let index = item.metadata().event_index(item.record()).unwrap_or(0);
    let name = event_name(item.metadata(), index, dumper.compat.dialect);
    let leader = read.counters.iter().next();
    put!(
        out,
        ": ",
        read.thread.pid,
        " ",
        read.thread.tid,
        " ",
        name,
        " "
    );
    put!(out, leader.map_or(0, |leader| leader.value), "\n");
    let details = [
        ("time enabled", read.counters.time_enabled()),
        ("time running", read.counters.time_running()),
        ("id", leader.and_then(|leader| leader.id)),
        ("lost", leader.and_then(|leader| leader.lost)),
    ];
    for (label, value) in details {
        if let Some(value) = value {
            putf!(out, "... {label:<12} : {value}\n");
        }
    }
}

fn id_index(out: &mut Vec<u8>, entries: &[IdEntry]) {
    put!(out, " nr: ", entries.len(), "\n");
    for entry in entries {
        put!(
            out,
            " ... id: ",
            entry.id,
            "  idx: ",
            entry.index,
            "  cpu: ",
            entry.cpu,
            "  tid: ",
            entry.tid
        );
        if let Some((pid, cpu)) = entry.guest {
            put!(
                out,
                "  machine_pid: ",
                pid.cast_signed(),
                "  vcpu: ",
                cpu.cast_unsigned()
            );
        }
        put!(out, "\n");
    }
}

fn event_update(out: &mut Vec<u8>, id: u64, update: &EventUpdate<'_>) {
    put!(out, "\n... id:    ", id, "\n... ");
    match update {
        EventUpdate::Unit(unit) => put!(out, "unit:  ", unit),
        EventUpdate::Scale(scale) => putf!(out, "scale: {scale:.6}"),
        EventUpdate::Name(name) => put!(out, "name:  ", name),
        EventUpdate::Cpus(cpus) => put!(out, cpu_list(cpus)),
        _ => put!(out, "unknown type"),
    }
    put!(out, "\n");
}

fn cpu_list(set: &CpuSet) -> String {
    number_ranges(set.cpus.iter().copied().map(i64::from))
}

fn time_conv(out: &mut Vec<u8>, conversion: &TimeConv, size: u16, release: Release) {
    let multiplier = if release >= Release::V7_3 {
        "Multiplier"
    } else {
        "Muliplier "
    };
    put!(
        out,
        "\n... Time Shift      ",
        conversion.shift,
        "\n... Time ",
        multiplier,
        " ",
        conversion.mult
    );
    put!(out, "\n... Time Zero       ", conversion.zero, "\n");
    if size > SHORT_TIME_CONV {
        put!(
            out,
            "... Time Cycles     ",
            conversion.cycles,
            "\n... Time Mask       ",
            Hex(conversion.mask)
        );
        put!(
            out,
            "\n... Cap Time Zero   ",
            u32::from(conversion.has_zero)
        );
        put!(
            out,
            "\n... Cap Time Short  ",
            u32::from(conversion.short_counter),
            "\n"
        );
    }
}
