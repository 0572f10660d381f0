//! Records for what was there before the recording: the kernel tells only of changes.

mod bpf;
pub(super) mod kernel;
pub(super) mod tasks;

use perf_format::write::Encoder;
use perf_format::{Attr, Body, Endian, SampleId};

/// Made-up records, back to back. They have no time, so readers apply them at once.
#[derive(Clone)]
pub(super) struct Records {
    encoder: Encoder,
    /// That of the first event, whose trailer they have.
    attr: Attr,
    pub bytes: Vec<u8>,
}

impl Records {
    pub fn new(attr: &Attr) -> Self {
        Self {
            encoder: Encoder::new(Endian::NATIVE),
            attr: attr.clone(),
            bytes: Vec::new(),
        }
    }

    /// Leaves out what no record can hold, such as a path of 64 KiB.
    pub fn push(&mut self, body: &Body<'_>, misc: u16) {
        let trailer = Some((&self.attr, &SampleId::default()));
        if let Ok(record) = self.encoder.record(body, misc, trailer) {
            self.bytes.extend(record.bytes());
        }
    }
}

fn hex(digits: &[u8]) -> Option<u64> {
    let digits = str::from_utf8(digits).ok()?;
    u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok()
}
