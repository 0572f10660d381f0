//! The decoder's log: every packet, shortly before the events that come from it.

use std::io::Write;
use std::ops::Range;

use perf_intelpt::packet::{self, ItemSize, Packet};

use super::TraceLog;
use super::buffers::Buffers;

/// Lists the packets of one buffer.
pub(super) struct PacketLog {
    sink: TraceLog,
    block: Option<ItemSize>,
}

impl PacketLog {
    pub fn new(sink: TraceLog) -> Self {
        Self { sink, block: None }
    }

    pub fn write(&mut self, buffers: &Buffers, index: usize, offsets: Range<u64>) {
        let (mut bytes, mut text) = (Vec::new(), Vec::new());
        // The decoder has just read the same bytes, and has said so if it could not.
        if buffers.read(index, offsets.clone(), &mut bytes).is_err() {
            return;
        }
        let (buffer, mut position) = (&buffers.list[index], 0);
        let _ = writeln!(text, "buffer {index} cpu {} tid {}", buffer.cpu, buffer.tid);
        while position < bytes.len() {
            let offset = offsets.start + position as u64;
            let decoded = packet::decode(&bytes[position..], self.block);
            // Writing to memory cannot fail.
            let _ = match decoded {
                Ok((Packet::Pad, _)) => Ok(()),
                Ok((packet, _)) => {
                    self.block = packet.block_after(self.block);
                    writeln!(text, "  {offset:08x}: {packet:x?}")
                }
                Err(_) => writeln!(text, "  {offset:08x}: bad byte {:02x}", bytes[position]),
            };
            position += decoded.map_or(1, |(_, size)| size);
        }
        self.sink.write(&text);
    }
}
