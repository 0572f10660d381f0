//! The text of the columns that tell rows apart.

mod width;

use foldhash::HashMap;
use perf_analysis::{Field, Place, Role, Row, Threshold};
use perf_format::CpuMode;
use perf_format::sample::BranchFlags;
use perf_symbols::SymbolKind;

use super::branch_notes::TreeSums;
use super::columns::Label;
use super::gather::Findings;
use super::paint::percent;
use super::payload::{self, FieldColumn};
use super::settings::Settings;
use super::table::pad;
use crate::compat::Release;
use crate::text::memory::{self, DataSource};
use crate::text::{Hex, put, putf};

pub const INLINED: &str = " (inlined)";
const ADDRESS_DIGITS: usize = 16;
const ADDRESS_WIDTH: usize = "0x".len() + ADDRESS_DIGITS;
const MODE_WIDTH: usize = "[k] ".len();
/// A thread id and its colon.
const ID_WIDTH: usize = 8;
const NANOSECONDS: u64 = 1_000_000_000;
const TRANSACTION_FLAGS: [&str; 8] = [
    "EL",
    "TX",
    "SYNC",
    "ASYNC",
    "RETRY",
    "CON",
    "CAP-WRITE",
    "CAP-READ",
];

pub struct Labels<'a> {
    settings: &'a Settings<'a>,
    findings: &'a Findings,
    /// The last name of each process's main thread, if processes are shown.
    leaders: HashMap<i32, &'a [u8]>,
}

/// Appends what `text` writes, cut or padded to `width`.
pub fn fitted(out: &mut Vec<u8>, width: usize, text: impl FnOnce(&mut Vec<u8>)) {
    let end = out.len() + width;
    text(out);
    out.resize(end, b' ');
}

/// Appends `text`, cut to `width`.
fn cut(out: &mut Vec<u8>, width: usize, text: &[u8]) {
    put!(out, text[..text.len().min(width)]);
}

/// An address as C's `%#.*llx` prints it.
fn put_address(out: &mut Vec<u8>, digits: usize, address: u64) {
    put!(out, if address == 0 { "" } else { "0x" });
    let text: [u8; ADDRESS_DIGITS] = std::array::from_fn(|index| {
        b"0123456789abcdef"[(address >> (60 - 4 * index)) as usize & 15]
    });
    let needed = ADDRESS_DIGITS - address.leading_zeros() as usize / 4;
    pad(out, digits.saturating_sub(ADDRESS_DIGITS), b'0');
    put!(
        out,
        text[ADDRESS_DIGITS - digits.clamp(needed, ADDRESS_DIGITS)..]
    );
}

fn put_mode(out: &mut Vec<u8>, mode: CpuMode) {
    put!(
        out,
        match mode {
            CpuMode::Kernel => "[k] ",
            CpuMode::User => "[.] ",
            _ => "[H] ",
        }
    );
}

fn without_digits(comm: &[u8]) -> Vec<u8> {
    let runs = comm.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.flat_map(|run| if run[0].is_ascii_digit() { b"<N>" } else { run })
        .copied()
        .collect()
}

impl<'a> Labels<'a> {
    pub fn new(settings: &'a Settings<'a>, findings: &'a Findings) -> Self {
        let wanted = settings
            .layout
            .labels()
            .any(|label| label == Label::Process);
        let leaders = findings
            .outcome
            .threads
            .iter()
            .filter(|thread| wanted && thread.pid == thread.tid);
        Self {
            settings,
            findings,
            leaders: leaders.map(|thread| (thread.pid, &*thread.comm)).collect(),
        }
    }

    fn last_comm(&self, row: &Row<'a>) -> &'a [u8] {
        self.findings
            .outcome
            .thread(row.task())
            .map(|thread| &*thread.comm)
            .or_else(|| row.comm())
            .unwrap_or_default()
    }

    /// perf 7.3 marks a kernel function `[.]` if it first meets it as a caller.
    fn mode(&self, row: &Row<'a>) -> CpuMode {
        match row.frame_mode() {
            Some(CpuMode::Kernel) if self.settings.release == Release::V7_3 => CpuMode::User,
            _ => row.mode(),
        }
    }

    fn cgroup(&self, id: u64) -> &'a [u8] {
        self.findings
            .cgroups
            .get(&id)
            .map_or(if id == 0 { b"N/A" } else { b"unknown" }, Vec::as_slice)
    }

    /// Appends the cell. Not every kind is padded to `width`, and not every kind is cut to it.
    pub fn write(&self, out: &mut Vec<u8>, label: Label, row: &Row<'a>, width: usize) {
        let start = out.len();
        match label.field() {
            Some(Field::Comm) => {
                fitted(out, width, |out| put!(out, row.comm().unwrap_or_default()))
            }
            Some(field) => self.write_field(out, label, row, row.field(field), width),
            None => self.write_place(out, label, row, width),
        }
        if let Some(separator) = self
            .settings
            .separator
            .and_then(|separator| separator.bytes().next())
        {
            out[start..]
                .iter_mut()
                .filter(|byte| **byte == separator)
                .for_each(|byte| *byte = b'.');
        }
    }

    fn write_field(
        &self,
        out: &mut Vec<u8>,
        label: Label,
        row: &Row<'a>,
        value: u64,
        width: usize,
    ) {
        let (id, flags, source) = (value as i32, BranchFlags(value), DataSource(value));
        let (comm, sign) = (row.comm().unwrap_or_default(), usize::from(id < 0));
        let mut exactly = |text: &[u8]| fitted(out, width, |out| put!(out, text));
        let text = match label {
            Label::CommWithoutDigits => return exactly(&without_digits(comm)),
            Label::Mispredicted if flags.predicted() => return exactly(b"N"),
            Label::Mispredicted => {
                return exactly(if flags.mispredicted() { b"Y" } else { b"N/A" });
            }
            Label::Thread | Label::Process => {
                let leader = self
                    .findings
                    .outcome
                    .thread(row.task())
                    .is_some_and(|thread| thread.tid == id);
                let name = if leader || label == Label::Thread {
                    self.last_comm(row)
                } else {
                    self.leaders.get(&id).copied().unwrap_or_default()
                };
                putf!(out, "{id:7}:");
                return fitted(out, width.saturating_sub(ID_WIDTH), |out| put!(out, name));
            }
            Label::Trace => return cut(out, width, row.text(payload::TRACE)),
            Label::TraceField { text, .. } => {
                let value = FieldColumn::value(row, text);
                pad(out, width.saturating_sub(value.len()), b' ');
                return cut(out, width, value);
            }
            Label::Cgroup => return put!(out, self.cgroup(value)),
            Label::Time => return cut(out, width, self.time(value).as_bytes()),
            Label::Locked => return cut(out, width, source.locked().as_bytes()),
            Label::Blocked => return cut(out, width, source.blocked().as_bytes()),
            Label::PhysicalAddress => {
                return fitted(out, width, |out| {
                    put_mode(out, self.mode(row));
                    put_address(out, ADDRESS_DIGITS, value);
                });
            }
            Label::Cpu => format!("{id:00$}", width + sign),
            Label::Socket => format!(
                "{:>width$}",
                format!("{id:00$}", width.saturating_sub(3) + sign)
            ),
            Label::Parallelism => format!("{value:width$}"),
            Label::WeightSum(_) => value.saturating_mul(row.own(0).count).to_string(),
            Label::Transaction => transaction(value),
            Label::PageSize(_) => memory::page_size(value),
            Label::InTransaction => if flags.in_transaction() { "T" } else { "." }.into(),
            Label::Aborted => if flags.abort() { "A" } else { "." }.into(),
            Label::Cycles if value == 0 => "-".into(),
            Label::MemoryLevel => source.level(self.settings.release),
            Label::Snoop => source.snoop(),
            Label::Tlb => source.tlb(),
            _ => value.to_string(),
        };
        putf!(out, "{text:width$}");
    }

    fn time(&self, time: u64) -> String {
        let (seconds, fraction) = (time / NANOSECONDS, time % NANOSECONDS);
        if self.settings.args.columns.ns {
            format!("{seconds}.{fraction:09}")
        } else {
            format!("{seconds}.{:06}", fraction / 1000)
        }
    }

    fn write_place(&self, out: &mut Vec<u8>, label: Label, row: &Row<'a>, width: usize) {
        let code = row.place(Role::Code);
        let size = |size: Option<u64>| size.map_or("unknown".into(), |size| size.to_string());
        let sums = || TreeSums::of(&row.call_tree(Threshold::Period(0)));
        match label {
            Label::Image(role) => fitted(out, width, |out| {
                put!(out, row.place(role).image_name().unwrap_or(b"[unknown]"))
            }),
            Label::Parent => fitted(out, width, |out| {
                put!(out, row.place(Role::Parent).name().unwrap_or(b"[other]"))
            }),
            Label::SourceLine(Role::Code) => cut(out, width, &code.line_name()),
            Label::SourceLine(role) => {
                fitted(out, width, |out| out.extend(row.place(role).line_name()))
            }
            Label::SourceFile => cut(out, width, code.file_name()),
            Label::Symbol(Role::Code) => {
                let shown = if row.is_caller() {
                    code.ip()
                } else {
                    code.address()
                };
                self.write_symbol(
                    out,
                    &code,
                    shown,
                    |out| put_mode(out, self.mode(row)),
                    width,
                );
            }
            Label::Symbol(role) => {
                let place = row.place(role);
                self.write_symbol(
                    out,
                    &place,
                    place.address(),
                    |out| put_mode(out, place.mode()),
                    width,
                );
            }
            Label::AccessSymbol(role) => {
                let place = row.place(role);
                self.write_symbol(
                    out,
                    &place,
                    place.ip(),
                    |out| put_mode(out, self.mode(row)),
                    width,
                );
            }
            Label::CacheLine => {
                let place = row.place(Role::Data);
                let line = place.address()
                    - place
                        .address()
                        .checked_rem(self.settings.cache_line.into())
                        .unwrap_or(0);
                let mode = |out: &mut Vec<u8>| {
                    if place.image().is_some() {
                        put_mode(out, self.mode(row))
                    } else {
                        put!(out, "[X] ")
                    }
                };
                self.write_symbol(out, &place, line, mode, width);
            }
            Label::SymbolOffset => write_offset(
                out,
                &code,
                self.mode(row),
                usize::MAX,
                width.saturating_sub(MODE_WIDTH),
            ),
            Label::BranchAddress(role) => {
                write_offset(
                    out,
                    &row.place(role),
                    self.mode(row),
                    width.saturating_sub(MODE_WIDTH),
                    ADDRESS_DIGITS,
                );
            }
            Label::SymbolSize => putf!(
                out,
                "{:>width$}",
                size(
                    code.symbol()
                        .map(|symbol| symbol.end.saturating_sub(symbol.start))
                )
            ),
            Label::MappingSize => putf!(
                out,
                "{:>width$}",
                size(code.image().map(|_| code.mapping_size()))
            ),
            Label::Address => putf!(out, "{:width$}", Hex(code.ip()).to_string()),
            Label::CgroupId => putf!(
                out,
                "{}/{:#x}",
                row.field(Field::CgroupDevice),
                row.field(Field::CgroupInode)
            ),
            Label::Ipc => putf!(out, "{:width$}", "-      -"),
            // Without cycles there is nothing to measure. With them it takes a disassembler.
            Label::BranchIpc
                if code.name().is_some() && self.findings.profile.branches().cycles == 0 =>
            {
                putf!(out, "{:width$}", "0.00  [  0.0%]");
            }
            Label::BranchIpc => putf!(out, "{:width$}", "-"),
            Label::ChainPredicted | Label::ChainAborts | Label::ChainCycles => {
                fitted(out, width, |out| {
                    let sums = sums();
                    match label {
                        Label::ChainPredicted => {
                            putf!(out, "{:.1}%", percent(sums.predicted, sums.passes))
                        }
                        Label::ChainAborts => put!(out, sums.aborted),
                        _ => put!(out, sums.cycles.checked_div(sums.passes).unwrap_or(0)),
                    }
                })
            }
            _ => {}
        }
    }

    /// `address` is shown if there is no symbol, and before it under `-v`.
    fn write_symbol(
        &self,
        out: &mut Vec<u8>,
        place: &Place<'_>,
        address: u64,
        mode: impl FnOnce(&mut Vec<u8>),
        width: usize,
    ) {
        let start = out.len();
        if self.settings.verbose {
            let images = &self.findings.outcome.images;
            let origin = |image| {
                images
                    .binary(image)
                    .map(|binary| binary.origin())
                    .or_else(|| Some(images.kernel(image)?.origin()))
                    .or_else(|| Some(images.jit_dump(image)?.origin()))
            };
            putf!(
                out,
                "{:ADDRESS_WIDTH$} {} ",
                Hex(address).to_string(),
                place.image().and_then(origin).unwrap_or('!')
            );
        }
        mode(out);
        match place.symbol().zip(place.name()) {
            Some((symbol, name)) if symbol.kind == SymbolKind::Object => {
                put!(out, name);
                putf!(out, "+{:#x}", place.address().wrapping_sub(symbol.start));
            }
            Some((_, name)) => cut(
                out,
                width.checked_sub(out.len() - start).unwrap_or(usize::MAX),
                name,
            ),
            None => put_address(out, ADDRESS_DIGITS, address),
        }
        put!(out, if place.is_inlined() { INLINED } else { "" });
    }
}

/// A name of at most `room` bytes and the offset into it, or else an address of so many digits.
fn write_offset(out: &mut Vec<u8>, place: &Place<'_>, mode: CpuMode, room: usize, digits: usize) {
    put_mode(out, mode);
    let Some((symbol, name)) = place.symbol().zip(place.name()) else {
        return put_address(out, digits, place.address());
    };
    cut(out, room, name);
    let offset = place.address().wrapping_sub(symbol.start);
    if offset > 0 || room == usize::MAX {
        putf!(out, "+{offset:#x}");
    }
}

fn transaction(value: u64) -> String {
    const SYNC_OR_ASYNC: u64 = 0b1100;
    let set = TRANSACTION_FLAGS
        .iter()
        .enumerate()
        .filter(|(bit, _)| value >> bit & 1 != 0)
        .map(|(_, name)| *name);
    let words = set.chain((value != 0 && value & SYNC_OR_ASYNC == 0).then_some("NEITHER"));
    let mut text: String = words.flat_map(|word| [word, " "]).collect();
    match value >> 32 & 0xff {
        0 => {}
        code => text += &format!(":{code:x}"),
    }
    text
}
