//! Side-band records, as `script --show-*-events` and `report -D` print them.

use perf_format::record::{Aux, FileIdentity, Mmap, Namespaces, TextPoke, ThreadId, misc};
use perf_format::{Body, Record, RecordKind};

use super::{Hex, put, putf};
use crate::compat::Release;

const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];

/// Appends `PERF_RECORD_` and the rest of the record's line, with its newline.
///
/// `poked_symbol` is the `name+0x10` of the address in a TEXT_POKE record, and otherwise empty.
pub fn write(
    out: &mut Vec<u8>,
    record: &Record<'_>,
    body: &Body<'_>,
    poked_symbol: &[u8],
    release: Release,
) {
    put!(out, "PERF_RECORD_", name(record.kind()));
    contents(out, record, body, poked_symbol, release);
}

pub fn name(kind: RecordKind) -> &'static str {
    kind.name().unwrap_or("UNKNOWN")
}

/// What [`write`] puts after the name of the record's type.
pub fn contents(
    out: &mut Vec<u8>,
    record: &Record<'_>,
    body: &Body<'_>,
    poked_symbol: &[u8],
    release: Release,
) {
    match body {
        Body::Comm(comm) => {
            let exec = if record.misc() & misc::COMM_EXEC == 0 {
                ""
            } else {
                " exec"
            };
            put!(
                out,
                exec,
                ": ",
                comm.name,
                ":",
                comm.thread.pid,
                "/",
                comm.thread.tid
            );
        }
        Body::Fork(task) | Body::Exit(task) => {
            put!(out, "(", task.thread.pid, ":", task.thread.tid, "):");
            put!(out, "(", task.parent.pid, ":", task.parent.tid, ")");
        }
        Body::Mmap(mapping) => mmap(out, mapping),
        Body::Namespaces(list) => namespaces(out, list),
        Body::Cgroup(cgroup) => put!(out, " cgroup: ", cgroup.id, " ", cgroup.path),
        Body::Aux(piece) => aux(out, piece, release),
        Body::ItraceStart(ThreadId { pid, tid }) => {
            put!(
                out,
                " pid: ",
                pid.cast_unsigned(),
                " tid: ",
                tid.cast_unsigned()
            );
        }
        Body::AuxOutputHwId(id) => put!(out, " hw_id: ", Hex(*id)),
        Body::Switch(other) => switch(out, record.misc(), *other),
        Body::Lost(lost) => put!(out, " lost ", lost.count),
        Body::Ksymbol(code) => {
            putf!(
                out,
                " addr {:x} len {} type {}",
                code.address,
                code.len,
                code.kind
            );
            put!(
                out,
                format_args!(" flags {:#x} name ", code.flags),
                code.name
            );
        }
        Body::BpfEvent(bpf) => put!(
            out, " type ", bpf.kind, ", flags ", bpf.flags, ", id ", bpf.id
        ),
        Body::TextPoke(poke) => text_poke(out, poke, poked_symbol),
        Body::BpfMetadata(metadata) => {
            put!(out, " prog ", metadata.program);
            for (index, (key, value)) in metadata.entries.iter().enumerate() {
                let padding = " ".repeat(20_usize.saturating_sub(key.len()));
                put!(out, "\n  entry ", index, ": ", padding, key, " = ", value);
            }
        }
        _ => {}
    }
    out.push(b'\n');
}

fn mmap(out: &mut Vec<u8>, mmap: &Mmap<'_>) {
    put!(
        out,
        " ",
        mmap.thread.pid,
        "/",
        mmap.thread.tid,
        ": [",
        Hex(mmap.start)
    );
    put!(out, "(", Hex(mmap.len), ") @ ", Hex(mmap.file_offset));
    match mmap.identity {
        FileIdentity::BuildId(id) => put!(out, " <", hex_digits(id), ">"),
        FileIdentity::Inode(inode) => {
            putf!(out, " {:02x}:{:02x}", inode.major, inode.minor);
            put!(out, " ", inode.number, " ", inode.generation);
        }
        _ => {
            let access = if mmap.prot & Mmap::PROT_EXEC == 0 {
                "r"
            } else {
                "x"
            };
            return put!(out, "]: ", access, " ", mmap.path);
        }
    }
    let access = permissions(mmap.prot, mmap.flags & Mmap::MAP_SHARED != 0);
    put!(out, "]: ", access.as_slice(), " ", mmap.path);
}

/// The `r-xp` of a mapping.
pub fn permissions(prot: u32, shared: bool) -> [u8; 4] {
    let letter = |bit: u32, letter| if prot & bit == 0 { b'-' } else { letter };
    [
        letter(Mmap::PROT_READ, b'r'),
        letter(Mmap::PROT_WRITE, b'w'),
        letter(Mmap::PROT_EXEC, b'x'),
        if shared { b's' } else { b'p' },
    ]
}

/// Two digits for each byte, as a build id is written.
pub fn hex_digits(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn namespaces(out: &mut Vec<u8>, Namespaces { thread, links, .. }: &Namespaces) {
    put!(
        out,
        " ",
        thread.pid,
        "/",
        thread.tid,
        " - nr_namespaces: ",
        links.len(),
        "\n\t\t["
    );
    for (index, &(device, inode)) in links.iter().enumerate() {
        let separator = match index {
            0 => "",
            _ if index % 4 == 0 => ", \n\t\t ",
            _ => ", ",
        };
        let name = NAMESPACES.get(index).unwrap_or(&"UNKNOWN");
        put!(
            out,
            separator,
            index,
            "/",
            name,
            ": ",
            device,
            "/",
            Hex(inode)
        );
    }
    put!(out, "]");
}

fn aux(out: &mut Vec<u8>, aux: &Aux, release: Release) {
    put!(out, " offset: ", Hex(aux.offset), " size: ", Hex(aux.size));
    put!(out, " flags: ", Hex(aux.flags), " [");
    let collision = if release >= Release::V7_3 {
        Aux::COLLISION
    } else {
        0
    };
    let bits = [Aux::TRUNCATED, Aux::OVERWRITE, Aux::PARTIAL, collision];
    let set = bits
        .iter()
        .zip(*b"TOPC")
        .filter(|(bit, _)| aux.flags & *bit != 0);
    out.extend(set.map(|(_, letter)| letter));
    put!(out, "]");
}

fn switch(out: &mut Vec<u8>, flags: u16, other: Option<ThreadId>) {
    let (direction, whose) = match (flags & misc::SWITCH_OUT, flags & misc::SWITCH_PREEMPT) {
        (0, _) => (" IN         ", "prev"),
        (_, 0) => (" OUT        ", "next"),
        _ => (" OUT preempt", "next"),
    };
    put!(out, direction);
    if let Some(ThreadId { pid, tid }) = other {
        putf!(out, "  {whose} pid/tid: {pid:5}/{tid:<5}");
    }
}

fn text_poke(out: &mut Vec<u8>, poke: &TextPoke<'_>, symbol: &[u8]) {
    put!(out, format_args!(" {:x} ", poke.address), symbol);
    put!(
        out,
        " old len ",
        poke.old.len(),
        " new len ",
        poke.new.len()
    );
    for (age, bytes) in [("Old", poke.old), ("New", poke.new)] {
        for line in bytes.chunks(16) {
            put!(out, "\n            ", age, " bytes:");
            line.iter().for_each(|byte| putf!(out, " {byte:02x}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use perf_format::Endian;

    use super::*;

    fn line(kind: RecordKind, flags: u16, body: &Body<'_>) -> String {
        let header = [&kind.0.to_le_bytes()[..], &flags.to_le_bytes(), &[8, 0]].concat();
        let record = Record::new(&header, Endian::Little, Default::default()).unwrap();
        let mut out = Vec::new();
        write(&mut out, &record, body, b"", Release::V7_3);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_mapping_shows_what_identifies_its_file() {
        let mut mmap = Mmap::default();
        (mmap.start, mmap.len, mmap.prot, mmap.path) = (0x1000, 0x20, 5, b"/a");
        let text = "PERF_RECORD_MMAP 0/0: [0x1000(0x20) @ 0]: x /a\n";
        assert_eq!(line(RecordKind::MMAP, 0, &Body::Mmap(mmap)), text);
        mmap.identity = FileIdentity::BuildId(&[0x0a, 0xf1]);
        let text = "PERF_RECORD_MMAP2 0/0: [0x1000(0x20) @ 0 <0af1>]: r-xp /a\n";
        assert_eq!(line(RecordKind::MMAP2, 0, &Body::Mmap(mmap)), text);
    }

    #[test]
    fn a_switch_names_the_other_thread() {
        let body = Body::Switch(Some(ThreadId { pid: 7, tid: 8 }));
        let flags = misc::SWITCH_OUT | misc::SWITCH_PREEMPT;
        let text = "PERF_RECORD_SWITCH_CPU_WIDE OUT preempt  next pid/tid:     7/8    \n";
        assert_eq!(line(RecordKind::SWITCH_CPU_WIDE, flags, &body), text);
    }
}
