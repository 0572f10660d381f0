//! Groups of events, and the names of events in a stream.

use std::ops::Range;

use perf_format::{EventType, Metadata};
use perf_session::{attr_name, event_name};

use super::{join, put};
use crate::compat::Compat;

/// Events that were scheduled together.
pub struct Group<'a> {
    name: &'a [u8],
    /// The indexes of the events, the leader first.
    pub members: Range<usize>,
}

impl Group<'_> {
    /// Appends `name{leader,member}`.
    pub fn write(&self, out: &mut Vec<u8>, metadata: &Metadata, compat: &Compat) {
        let name = |index| event_name(metadata, index, compat.dialect);
        put!(out, self.name, "{");
        join(out, ",", self.members.clone().map(name));
        put!(out, "}");
    }
}

/// The groups of two events or more, in order and without overlap.
pub fn groups(metadata: &Metadata) -> Result<Vec<Group<'_>>, perf_format::Error> {
    let mut groups: Vec<Group<'_>> = Vec::new();
    for group in metadata.features().groups()?.unwrap_or_default() {
        let end = group.leader.saturating_add(group.members) as usize;
        let members = group.leader as usize..end.min(metadata.events().len());
        let name = if group.name == b"{anon_group}" {
            b""
        } else {
            group.name
        };
        if members.len() > 1
            && groups
                .last()
                .is_none_or(|last| last.members.end <= members.start)
        {
            groups.push(Group { name, members });
        }
    }
    Ok(groups)
}

/// The name of a stream's event for the commands that, in perf, do not read its recorded one.
///
/// perf makes it from the attribute. Where that would say "unknown", the recorded name is used.
pub fn name_from_attr(metadata: &Metadata, index: usize, compat: &Compat) -> Vec<u8> {
    use EventType as T;
    let attr = &metadata.events()[index].attr;
    match attr.kind {
        T::HARDWARE | T::SOFTWARE | T::HW_CACHE | T::RAW | T::BREAKPOINT => {
            attr_name(attr, compat.dialect).into_bytes()
        }
        _ => event_name(metadata, index, compat.dialect),
    }
}
