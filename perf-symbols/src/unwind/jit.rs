//! The frames of the functions in a jitdump file, each of which has a table of its own or none.

use super::cfi::{self, Cfi};
use super::{Architecture, NoRule, Rule, patterns};
use crate::JitDump;
use crate::elf::owned_section;

impl JitDump {
    /// As [`UnwindTable::rule`](super::UnwindTable::rule), for an offset in the dump.
    pub fn unwind_rule(
        &self,
        offset: u64,
        architecture: Architecture,
        interrupted: bool,
    ) -> Result<Rule, NoRule> {
        let function = self.function_at(offset).ok_or(NoRule::Absent)?;
        if let Some((bytes, distance)) = function.eh_frame() {
            let bytes = owned_section(bytes.into(), cfi::byte_order(self.is_big_endian()));
            let (size, address) = (architecture.abi().word, function.offset + distance);
            let section = Cfi::new(architecture, size, bytes, Some(address), None);
            if let Some(rule) = section.rule(offset).map_err(|_| NoRule::Damaged)? {
                return Ok(rule);
            }
        }
        let (before, after) = function.code.split_at((offset - function.offset) as usize);
        let edge = patterns::frame_edge(architecture, before, after);
        edge.filter(|_| interrupted).ok_or(NoRule::Absent)
    }
}
