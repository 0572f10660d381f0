//! Tracing data for tracepoints whose own formats are lost.

use std::collections::BTreeSet;

use super::output::Output;
use crate::{Endian, Error, Event, EventType, Feature, Features};

const PAGE_SIZE: u32 = 4096;
const PAGE_HEADER: &str = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
    \tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n\
    \tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";
/// What the payload of every tracepoint starts with.
const COMMON_FIELDS: &str = "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
    \tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n\
    \tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n\
    \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n";

impl Features {
    /// If there are tracepoints but no tracing data, which perf refuses, adds a format named
    /// `unknown:id_N` for each, with no fields of its own. Tells whether it did.
    pub fn add_stand_in_formats(&mut self, events: &[Event]) -> Result<bool, Error> {
        let attrs = events.iter().map(|event| &event.attr);
        let tracepoints = attrs.filter(|attr| attr.kind == EventType::TRACEPOINT);
        let ids: BTreeSet<u64> = tracepoints.map(|attr| attr.config).collect();
        if ids.is_empty() || self.contains(Feature::TRACING_DATA) {
            return Ok(false);
        }
        let mut out = Output::new(self.endian());
        let is_big = u8::from(self.endian() == Endian::Big);
        out.raw(b"\x17\x08\x44tracing0.6\0").raw(&[is_big, 8]);
        out.u32(PAGE_SIZE).raw(b"header_page\0");
        out.count64(PAGE_HEADER.len()).raw(PAGE_HEADER.as_bytes());
        // No formats of ftrace's own, then one system.
        out.raw(b"header_event\0").u64(0).u32(0).u32(1);
        out.raw(b"unknown\0").count32(ids.len());
        for id in ids {
            let format =
                format!("name: id_{id}\nID: {id}\nformat:\n{COMMON_FIELDS}\n\nprint fmt: \"\"\n");
            out.count64(format.len()).raw(format.as_bytes());
        }
        // No kernel symbols, printk formats or process names.
        self.insert(Feature::TRACING_DATA, out.u32(0).u32(0).u64(0).checked()?);
        Ok(true)
    }
}
