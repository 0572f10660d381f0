//! The frames of the functions in a jitdump file, each of which has a table of its own or none.

use super::{Architecture, NoRule, Rule, UnwindTable, patterns};
use crate::JitDump;

impl JitDump {
    /// As [`UnwindTable::rule`], for an offset in the dump.
    pub fn unwind_rule(
        &self,
        offset: u64,
        architecture: Architecture,
        interrupted: bool,
    ) -> Result<Rule, NoRule> {
        let function = self.function_at(offset).ok_or(NoRule::Absent)?;
        let within = offset - function.offset;
        let described = function.eh_frame().map(|(bytes, distance)| {
            let table = UnwindTable::from_eh_frame(
                architecture,
                self.is_big_endian(),
                bytes.into(),
                function.offset + distance,
            );
            table.rule(offset, interrupted)
        });
        match described {
            None | Some(Err(NoRule::Absent)) => {
                let (before, after) = function.code.split_at(within as usize);
                let edge = interrupted.then(|| patterns::frame_edge(architecture, before, after));
                edge.flatten().ok_or(NoRule::Absent)
            }
            Some(found) => found,
        }
    }
}
