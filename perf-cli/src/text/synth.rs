//! perf's words for the events and errors that come out of a trace.

use perf_format::record::AuxtraceError;
use perf_intelpt::synth::{EventData, Synth};

use super::{Hex, put, putf};

const WIDTH: usize = 34;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// The `synth` field.
pub fn event(out: &mut Vec<u8>, event: &Synth) {
    let (start, bit) = (out.len(), u32::from);
    let hex = |value: u8| Hex(value.into());
    match *event {
        Synth::Ptwrite { value, exact } => {
            put!(out, " IP: ", bit(exact), " payload: ", Hex(value), " ");
            put!(out, as_text(&value.to_le_bytes()), " ");
        }
        Synth::Mwait(wait) => {
            put!(
                out,
                " hints: ",
                hex(wait.hints()),
                " extensions: ",
                hex(wait.extensions()),
                " "
            );
        }
        Synth::PowerEntry(entry) => {
            let (hardware, state) = (bit(entry.by_hardware()), entry.state());
            putf!(
                out,
                " hw: {hardware} cstate: {state} sub-cstate: {} ",
                entry.sub_state()
            );
        }
        Synth::ExStop { exact } => put!(out, " IP: ", bit(exact), " "),
        Synth::PowerExit(exit) => {
            let (deepest, last) = (exit.deepest_state(), exit.last_state());
            putf!(out, " deepest cstate: {deepest} last cstate: {last}");
            put!(out, " wake reason: ", hex(exit.wake_reason()), " ");
        }
        Synth::Cbr {
            ratio,
            max_non_turbo,
            kilohertz,
        } => {
            putf!(
                out,
                " cbr: {ratio:2} freq: {:4} MHz ",
                (u64::from(kilohertz) + 500) / 1000
            );
            if let Some(permille) = (1000 * u32::from(ratio)).checked_div(max_non_turbo.into()) {
                putf!(out, "({:3}%) ", (permille + 5) / 10);
            }
        }
        Synth::Psb { offset } => put!(out, " psb offs: ", Hex(offset)),
        Synth::ControlFlowEvent {
            kind,
            vector,
            exact,
            ref data,
        } => {
            control_flow_kind(out, kind);
            putf!(out, " IP: {} vector: {vector}", bit(exact));
            data.iter().for_each(|item| event_data(out, item));
        }
        Synth::InterruptFlag { enabled, branch } => {
            let way = if branch.is_some() { "via" } else { "non" };
            put!(
                out,
                " IFLAG: ",
                bit(!enabled),
                "->",
                bit(enabled),
                " ",
                way,
                " branch"
            );
        }
        _ => return,
    }
    out.resize(out.len().max(start + WIDTH), b' ');
}

/// The bytes if they are printable characters and then only zeros, and else nothing.
fn as_text(bytes: &[u8]) -> &[u8] {
    let length = bytes
        .iter()
        .take_while(|byte| (b' '..=b'~').contains(byte))
        .count();
    let (text, rest) = bytes.split_at(length);
    if rest.iter().all(|byte| *byte == 0) {
        text
    } else {
        &[]
    }
}

fn control_flow_kind(out: &mut Vec<u8>, kind: u8) {
    const NAMES: [&str; 14] = [
        "0",
        "INTR",
        "IRET",
        "SMI",
        "RSM",
        "SIPI",
        "INIT",
        "VMENTRY",
        "VMEXIT",
        "VMEXIT_INTR",
        "SHUTDOWN",
        "11",
        "UINTR",
        "UIRET",
    ];
    match NAMES.get(usize::from(kind)) {
        Some(name) => put!(out, " cfe: ", name),
        None => putf!(out, " cfe: {kind}"),
    }
}

fn event_data(out: &mut Vec<u8>, item: &EventData) {
    match ["PFA", "VMXQ", "VMXR"].get(usize::from(item.kind)) {
        Some(name) => put!(out, " ", name, ": ", Hex(item.value)),
        None => putf!(out, " EVD_{}: {}", item.kind, Hex(item.value)),
    }
}

/// A whole line.
pub fn error(out: &mut Vec<u8>, error: &AuxtraceError<'_>) {
    let source = if error.kind == 1 {
        "instruction trace"
    } else {
        "unknown AUX"
    };
    put!(out, " ", source, " error type ", error.kind, " time ");
    match error.time.unwrap_or(0) {
        0 => put!(out, "0"),
        time => putf!(
            out,
            "{}.{:09}",
            time / NANOS_PER_SECOND,
            time % NANOS_PER_SECOND
        ),
    }
    if let Some((machine, cpu)) = error.guest.filter(|(machine, _)| *machine != 0) {
        put!(out, " machine_pid ", machine, " vcpu ", cpu);
    }
    put!(
        out,
        " cpu ",
        error.cpu,
        " pid ",
        error.thread.pid,
        " tid ",
        error.thread.tid
    );
    put!(
        out,
        " ip ",
        Hex(error.ip),
        " code ",
        error.code,
        ": ",
        error.message,
        "\n"
    );
}
