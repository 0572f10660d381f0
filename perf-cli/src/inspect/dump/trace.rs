//! The parameters and packets of an Intel PT trace.

use std::io::{self, Write};

use bstr::ByteSlice;
use perf_format::{Body, Reader, Words};
use perf_intelpt::packet::{Ip, Packet, Packets};
use perf_intelpt::synth::{Mwait, PowerEntry, PowerExit};
use perf_session::{Item, Outcome, Session};

use super::{DIGITS, Dumper};
use crate::compat::Release;
use crate::itrace::{self, ItraceArgs};
use crate::text::{Hex, put, putf};

/// Zeros after a packet are shown on its line, up to this many bytes in all.
const PADDED_SIZE: usize = 8;
const BYTE_COLUMNS: usize = 16;
/// The text of a piece is some 50 times its size, so it is written whenever there is this much.
const MAX_TEXT: usize = 64 << 10;

/// How much of an Intel PT trace a dump shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    /// The recording has none.
    Absent,
    Parameters,
    Packets,
}

impl Trace {
    pub fn of(reader: &Reader, args: &ItraceArgs) -> Self {
        match (itrace::has_intel_pt(reader), args.no_itrace) {
            (false, _) => Self::Absent,
            (true, true) => Self::Parameters,
            (true, false) => Self::Packets,
        }
    }
}

/// The name of each word of AUXTRACE_INFO, and whether it is a mask.
const PARAMETERS: [(&str, bool); 17] = [
    ("PMU Type", false),
    ("Time Shift", false),
    ("Time Multiplier", false),
    ("Time Zero", false),
    ("Cap Time Zero", false),
    ("TSC bit", true),
    ("NoRETComp bit", true),
    ("Have sched_switch", false),
    ("Snapshot mode", false),
    ("Per-cpu maps", false),
    ("MTC bit", true),
    ("MTC freq bits", true),
    ("TSC:CTC numerator", false),
    ("TSC:CTC denominator", false),
    ("CYC bit", true),
    ("Max non-turbo ratio", false),
    ("Filter string len.", false),
];

/// Writes the text that `format` makes of each item, and then what the item holds of the trace.
pub fn print_with_trace(
    session: Session,
    dumper: &Dumper,
    mut format: impl FnMut(&Item<'_>, &mut Vec<u8>),
    out: &mut impl Write,
) -> io::Result<Outcome> {
    let (text, release) = (&mut Vec::new(), dumper.compat.release);
    let shows_packets = dumper.trace == Trace::Packets;
    session.for_each(|item| {
        format(item, text);
        match item.record().body(item.metadata()) {
            Ok(Body::AuxtraceInfo(info)) => parameters(text, info.words, release),
            Ok(Body::Auxtrace(piece)) if shows_packets => {
                put!(text, ".\n");
                packets(piece.data, text, out)?;
            }
            // A sample with counters comes once alone, and then once for each of them.
            Ok(Body::Sample(sample)) if sample.counters().is_none() || item.sample().is_none() => {
                if let Some(trace) = sample.aux().filter(|it| shows_packets && !it.is_empty()) {
                    put!(text, "\n");
                    packets(trace, text, out)?;
                }
            }
            _ => {}
        }
        out.write_all(text).map(|()| text.clear())
    })
}

fn parameters(out: &mut Vec<u8>, words: Words<'_>, release: Release) {
    for ((name, is_mask), value) in PARAMETERS.into_iter().zip(words.iter()) {
        let name = match name {
            "Time Multiplier" if release < Release::V7_3 => "Time Muliplier",
            _ => name,
        };
        putf!(out, "  {name:20}");
        match is_mask {
            true => put!(out, Hex(value), "\n"),
            false => put!(out, value, "\n"),
        }
    }
    let Some(length) = words.get(PARAMETERS.len() - 1) else {
        return;
    };
    let mut rest = words.iter().skip(PARAMETERS.len());
    let filter_words = if length == 0 { 0 } else { length / 8 + 1 };
    let filter = rest.by_ref().take(filter_words as usize);
    let filter: Vec<u8> = filter.flat_map(u64::to_le_bytes).collect();
    let end = filter.find_byte(0).unwrap_or(filter.len());
    put!(out, "  Filter string       ", filter[..end], "\n");
    if let Some(capable) = rest.next() {
        put!(out, "  Cap Event Trace     ", u32::from(capable != 0), "\n");
    }
}

/// A line for each packet, and for each byte that opens none.
fn packets(trace: &[u8], out: &mut Vec<u8>, file: &mut impl Write) -> io::Result<()> {
    put!(
        out,
        ". ... Intel Processor Trace data: size ",
        trace.len(),
        " bytes\n"
    );
    let (mut packets, mut start) = (Packets::new(trace), 0);
    while let Some(packet) = packets.next() {
        let pads =
            |at: usize| packet.is_ok() && at < start + PADDED_SIZE && trace.get(at) == Some(&0);
        while pads(packets.offset()) {
            packets.next();
        }
        let bytes = &trace[start..packets.offset()];
        offset_and_bytes(out, start, bytes);
        match packet {
            Ok(packet) => describe(out, packet, bytes),
            Err(_) => put!(out, "Bad packet!"),
        }
        out.push(b'\n');
        start = packets.offset();
        if out.len() >= MAX_TEXT {
            file.write_all(out)?;
            out.clear();
        }
    }
    Ok(())
}

fn offset_and_bytes(out: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    const FIRST_BYTE: usize = 14;
    let mut line = [b' '; FIRST_BYTE + 3 * BYTE_COLUMNS];
    let offset = (offset as u32)
        .to_be_bytes()
        .map(|byte| DIGITS[usize::from(byte)]);
    (line[0], line[11]) = (b'.', b':');
    line[3..11].copy_from_slice(offset.as_flattened());
    for (column, &byte) in line[FIRST_BYTE..].chunks_mut(3).zip(bytes) {
        column[..2].copy_from_slice(&DIGITS[usize::from(byte)]);
    }
    out.extend_from_slice(&line);
}

fn describe(out: &mut Vec<u8>, packet: Packet, bytes: &[u8]) {
    let bit = u8::from;
    match packet {
        Packet::Pad => put!(out, "PAD"),
        Packet::Psb => put!(out, "PSB"),
        Packet::PsbEnd => put!(out, "PSBEND"),
        Packet::Overflow => put!(out, "OVF"),
        Packet::TraceStop => put!(out, "TraceSTOP"),
        Packet::Tnt(tnt) => {
            put!(out, "TNT ");
            out.extend(tnt.outcomes().map(|taken| if taken { b'T' } else { b'N' }));
            put!(out, " (", tnt.len(), ")");
        }
        Packet::Tip(ip) => address(out, "TIP", ip),
        Packet::TipEnable(ip) => address(out, "TIP.PGE", ip),
        Packet::TipDisable(ip) => address(out, "TIP.PGD", ip),
        Packet::Fup(ip) => address(out, "FUP", ip),
        Packet::ModeExec {
            long,
            default_32,
            interrupts,
        } => {
            let width = if long {
                64
            } else if default_32 {
                32
            } else {
                16
            };
            putf!(out, "MODE.Exec IF:{} {width}", bit(interrupts));
        }
        Packet::ModeTsx {
            in_transaction,
            aborted,
        } => {
            putf!(
                out,
                "MODE.TSX TXAbort:{} InTX:{}",
                bit(aborted),
                bit(in_transaction)
            );
        }
        Packet::Pip { cr3, non_root } => putf!(out, "PIP {:#x} (NR={})", cr3 >> 5, bit(non_root)),
        Packet::Vmcs(address) => putf!(out, "VMCS {:#x}", address >> 12),
        Packet::Tsc(ticks) => putf!(out, "TSC {ticks:#x}"),
        Packet::Tma { crystal, fast } => putf!(out, "TMA CTC {crystal:#x} FC {fast:#x}"),
        Packet::Mtc(bits) => putf!(out, "MTC {bits:#x}"),
        Packet::Cyc(count) => putf!(out, "CYC {count:#x}"),
        // perf shows the reserved byte as part of the ratio.
        Packet::Cbr(ratio) => putf!(out, "CBR {:#x}", u16::from_le_bytes([ratio, bytes[3]])),
        Packet::Maintenance(value) => putf!(out, "MNT {value:#x}"),
        _ => describe_event(out, packet),
    }
}

fn describe_event(out: &mut Vec<u8>, packet: Packet) {
    let bit = u8::from;
    match packet {
        Packet::Ptwrite { value, fup, .. } => putf!(out, "PTWRITE {value:#x} IP:{}", bit(fup)),
        Packet::ExStop { fup } => putf!(out, "EXSTOP IP:{}", bit(fup)),
        Packet::Mwait(bits) => {
            let (hints, extensions) = (Mwait(bits).hints(), Mwait(bits).extensions());
            putf!(
                out,
                "MWAIT {bits:#x} Hints {hints:#x} Extensions {extensions:#x}"
            );
        }
        Packet::PowerEntry(bits) => {
            let entry = PowerEntry(bits.into());
            putf!(out, "PWRE {bits:#x} HW:{}", bit(entry.by_hardware()));
            putf!(
                out,
                " CState:{} Sub-CState:{}",
                entry.state(),
                entry.sub_state()
            );
        }
        Packet::PowerExit(bits) => {
            let exit = PowerExit(bits);
            putf!(out, "PWRX {bits:#x} Last CState:{}", exit.last_state());
            putf!(out, " Deepest CState:{}", exit.deepest_state());
            putf!(out, " Wake Reason {:#x}", exit.wake_reason());
        }
        Packet::BlockBegin { kind, size } => {
            putf!(out, "BBP SZ {}-byte Type {kind:#x}", size as u8)
        }
        Packet::BlockItem { id, value, .. } => putf!(out, "BIP ID {id:#04x} Value {value:#x}"),
        Packet::BlockEnd { fup } => putf!(out, "BEP IP:{}", bit(fup)),
        Packet::ControlFlowEvent { kind, vector, fup } => {
            putf!(
                out,
                "CFE IP:{} Type {kind:#04x} Vector {vector:#x}",
                bit(fup)
            );
        }
        Packet::EventData { kind, value } => putf!(out, "EVD Type {kind:#04x} Payload {value:#x}"),
        _ => putf!(out, "{packet:?}"),
    }
}

fn address(out: &mut Vec<u8>, name: &str, ip: Ip) {
    match ip.bits() {
        Some(bits) => putf!(out, "{name} {bits:#x}"),
        None => put!(out, name, " no ip"),
    }
}
