//! `-D`: every record in hexadecimal and in words.

mod sample;
mod side_band;
mod trace;

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use perf_format::{AttrFlags, Container, CpuMode, Event, Metadata, Reader, RecordKind, SampleType};
use perf_session::{Images, Item, Outcome, Records, Session, Settings, event_name};

use self::trace::Trace;
pub use self::trace::print_with_trace;
use super::Inspection;
use super::stats::{self, EventCounts, SampleCounts};
use crate::compat::Compat;
use crate::filter::Filters;
use crate::input::InputArgs;
use crate::itrace::ItraceArgs;
use crate::terminal::Output;
use crate::text::registers::RegisterNames;
use crate::text::{Hex, put, putf, record};

const BYTES_PER_LINE: usize = 16;
/// perf counts a stream's offsets from the end of its header.
const STREAM_HEADER_SIZE: u64 = 16;

/// Turns the items of a session into the text of `-D`.
pub struct Dumper {
    compat: Compat,
    /// What each file of the recording is called.
    files: Vec<String>,
    first_offset: u64,
    registers: RegisterNames,
    ordered: bool,
    in_script: bool,
    trace: Trace,
}

impl Dumper {
    /// Also makes `settings` deliver every record as it was written.
    ///
    /// `ordered` is whether `reader` is set to the order of time.
    pub fn new(
        input: &InputArgs,
        reader: &Reader,
        settings: &mut Settings,
        compat: Compat,
        ordered: bool,
        traces: &ItraceArgs,
    ) -> Self {
        settings.itrace = None;
        (settings.records, settings.merge_deferred) = (Records::All, false);
        let (name, metadata) = (input.name(), reader.metadata());
        let is_stream = metadata.container() == Container::Pipe;
        let files = match reader.file_names() {
            _ if is_stream => vec!["pipe".into()],
            [] => vec![name],
            parts => parts.iter().map(|part| format!("{name}/{part}")).collect(),
        };
        Self {
            compat,
            files,
            first_offset: if is_stream { STREAM_HEADER_SIZE } else { 0 },
            registers: RegisterNames::new(metadata),
            ordered,
            in_script: false,
            trace: Trace::of(reader, traces),
        }
    }

    /// `script` has a use for some records that `report` calls unhandled.
    pub fn for_script(self) -> Self {
        Self {
            in_script: true,
            ..self
        }
    }

    /// Whether the items must go through [`print_with_trace`].
    pub fn has_trace(&self) -> bool {
        self.trace != Trace::Absent
    }

    /// Appends the item's record, unless an earlier item had it.
    pub fn record(&self, out: &mut Vec<u8>, item: &Item<'_>, images: &Images) {
        let record = item.record();
        let is_part = item
            .sample()
            .is_some_and(|sample| sample.fields.counters().is_some());
        let Ok(body) = record.body(item.metadata()) else {
            return;
        };
        if is_part || record.kind().is_compressed() || record.kind() > RecordKind::SCHEDSTAT_DOMAIN
        {
            return;
        }
        let (position, size) = (record.position(), record.size());
        let offset = Hex(position.offset.saturating_sub(self.first_offset));
        let file = self
            .files
            .get(position.file as usize)
            .map_or("", String::as_str);
        putf!(
            out,
            "\n{offset}@{file} [{size:#x}]: event: {}\n",
            record.kind().0
        );
        raw_bytes(
            out,
            record.bytes().get(..size.into()).unwrap_or(record.bytes()),
        );
        cpu_and_time(out, item);
        putf!(
            out,
            "{offset} [{size:#x}]: PERF_RECORD_{}",
            record::name(record.kind())
        );
        match &body {
            perf_format::Body::Sample(fields) => sample::write(out, self, item, fields),
            body => side_band::write(out, self, item, body, images),
        }
    }

    /// Appends the thread and the binary of the item's sample, if it has one.
    pub fn location(out: &mut Vec<u8>, item: &Item<'_>, images: &Images) {
        let (Some(sample), task) = (item.sample(), item.task()) else {
            return;
        };
        let binary: &[u8] = match task.mapping(sample.mode, sample.ip, images) {
            Some(mapping) => images.get(mapping.image).long_name(),
            None if sample.mode == CpuMode::Hypervisor => b"[hypervisor]",
            None => b"<not found>",
        };
        put!(
            out,
            " ... thread: ",
            task.comm[..],
            ":",
            task.tid,
            "\n ...... dso: ",
            binary,
            "\n"
        );
    }
}

/// What perf prints before all else if it is asked for an order of time that it cannot give.
pub fn order_warning(metadata: &Metadata) -> &'static str {
    match metadata.container() == Container::Pipe || has_trailers(metadata.events()) {
        true => "",
        false => "WARNING: No sample_id_all support, falling back to unordered processing\n",
    }
}

fn has_trailers(events: &[Event]) -> bool {
    events
        .first()
        .is_some_and(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL))
}

/// All of `report -D`.
pub(super) fn print(
    out: &mut Output,
    reader: Reader,
    job: &Inspection<'_>,
    filters: &Filters,
    ordered: bool,
) -> anyhow::Result<Outcome> {
    let (compat, mut settings) = (job.context.compat, job.settings.clone());
    settings.keep_exited = true;
    let dumper = Dumper::new(
        job.input,
        &reader,
        &mut settings,
        compat,
        ordered,
        job.traces,
    );
    let session = Session::new(reader, settings);
    let images = Arc::clone(session.images());
    let counts = Mutex::new(SampleCounts::default());
    let format = |(): &mut (), item: &Item<'_>, out: &mut Vec<u8>| {
        dumper.record(out, item, &images);
        let timely = item
            .sample()
            .filter(|sample| filters.keeps_time(sample.time.unwrap_or(0)));
        let Some(sample) = timely else { return };
        Dumper::location(out, item, &images);
        if filters.keeps_cpu(sample.cpu) {
            counts
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .add(sample.event);
        }
    };
    let outcome = match dumper.has_trace() {
        true => print_with_trace(
            session,
            &dumper,
            |item, text| format(&mut (), item, text),
            out,
        )?,
        false => session.map_ordered(|| (), format, |text| out.write_all(text))?,
    };

    let counts = counts.into_inner().unwrap_or_else(PoisonError::into_inner);
    let events = (0..outcome.metadata.events().len()).map(|index| EventCounts {
        name: event_name(&outcome.metadata, index, compat.dialect),
        samples: counts.of(index),
        lost: 0,
        dropped: 0,
    });
    out.write_all(&stats::table(&outcome, events, job))?;
    Ok(outcome)
}

/// The two digits of each byte.
const DIGITS: [[u8; 2]; 256] = {
    let (mut table, mut byte) = ([[0; 2]; 256], 0);
    while byte < 256 {
        table[byte] = [
            b"0123456789abcdef"[byte >> 4],
            b"0123456789abcdef"[byte & 15],
        ];
        byte += 1;
    }
    table
};

/// Most of a dump is these lines, so each is filled in place.
fn raw_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    const NUMBERS: usize = 10;
    const CHARACTERS: usize = NUMBERS + 3 * BYTES_PER_LINE + 1;
    const END: usize = CHARACTERS + BYTES_PER_LINE;
    put!(out, ".\n. ... raw event: size ", bytes.len(), " bytes\n");
    for (index, chunk) in bytes.chunks(BYTES_PER_LINE).enumerate() {
        let mut line = [b' '; END + 1];
        let [high, low] = ((index * BYTES_PER_LINE) as u16)
            .to_be_bytes()
            .map(|byte| DIGITS[usize::from(byte)]);
        line[..8].copy_from_slice(&[b'.', b' ', b' ', high[0], high[1], low[0], low[1], b':']);
        for (column, &byte) in chunk.iter().enumerate() {
            line[NUMBERS + 3 * column..][..2].copy_from_slice(&DIGITS[usize::from(byte)]);
            line[CHARACTERS + column] = if (b' '..=b'~').contains(&byte) {
                byte
            } else {
                b'.'
            };
        }
        line[END] = b'\n';
        out.extend_from_slice(&line);
    }
    out.push(b'\n');
}

/// perf shows each of these if any event samples it, with all ones where this record's does not.
fn cpu_and_time(out: &mut Vec<u8>, item: &Item<'_>) {
    let (record, metadata) = (item.record(), item.metadata());
    let events = metadata.events_before(record);
    let event = metadata.event_for(record).ok().or(events.first());
    let (cpu, time) = match record.kind() {
        RecordKind::SAMPLE => {
            let sample = event.and_then(|event| event.sample(record).ok());
            sample.map_or((None, None), |sample| (sample.cpu(), sample.time()))
        }
        _ if !has_trailers(events) => return put!(out, "-1 -1 "),
        kind if kind.is_kernel() => {
            let trailer = event.and_then(|event| event.trailer(record).ok());
            trailer.map_or((None, None), |trailer| (trailer.cpu, trailer.time))
        }
        _ => (Some(0), Some(0)),
    };
    let any_event_samples = |field| {
        events
            .iter()
            .any(|event| event.attr.sample_type.contains(field))
    };
    if any_event_samples(SampleType::CPU) {
        put!(out, cpu.unwrap_or(u32::MAX), " ");
    }
    if any_event_samples(SampleType::TIME) {
        put!(out, time.unwrap_or(u64::MAX), " ");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_short_last_line_is_padded() {
        let mut out = Vec::new();
        super::raw_bytes(&mut out, b"\x44\0\0\0\0\0\x08\0");
        let line = ".  0000:  44 00 00 00 00 00 08 00                          D.......        ";
        let expected = format!(".\n. ... raw event: size 8 bytes\n{line}\n\n");
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
