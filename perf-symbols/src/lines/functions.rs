//! The functions of one compilation unit, and the calls that were inlined into them.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset, UnitRef};

use super::spans::Spans;
use crate::elf::SectionBytes;

type Entry = DebuggingInformationEntry<SectionBytes>;

/// As in perf. Calls that are inlined deeper count as part of the one around them.
const MAX_NESTING: usize = 1024;

/// A function, or a call that was inlined into it.
pub(super) struct Scope {
    pub entry: UnitOffset,
    /// The index of the scope around it. The function itself has none.
    pub parent: Option<u32>,
    /// The number of the file from which it was called.
    pub call_file: Option<u32>,
    pub call_line: u32,
    pub name: OnceLock<Option<SectionBytes>>,
}

/// The scopes of one function, each before those inside it.
pub(super) struct Body {
    scopes: Box<[Scope]>,
    by_address: Spans,
}

#[derive(Default)]
pub(super) struct Functions {
    /// Where each function is described. Its body is read when an address in it is looked up.
    list: Vec<(UnitOffset, OnceLock<gimli::Result<Body>>)>,
    by_address: Spans,
}

impl Functions {
    /// Functions that start below `floor` were discarded by the linker.
    pub fn read(unit: UnitRef<'_, SectionBytes>, floor: u64) -> gimli::Result<Self> {
        let (mut list, mut ranges) = (Vec::new(), Vec::new());
        let (mut entries, mut entry) = (unit.entries_raw(None)?, Entry::null());
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(form) = entries.read_abbreviation()? else {
                continue;
            };
            let has_code = |field: &gimli::AttributeSpecification| {
                matches!(field.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges)
            };
            if form.tag() == gimli::DW_TAG_subprogram && form.attributes().iter().any(has_code) {
                entries.read_attributes(form.attributes(), &mut entry.attrs)?;
                add_ranges(unit.die_ranges(&entry)?, floor, list.len(), &mut ranges)?;
                list.push((offset, OnceLock::new()));
            } else {
                entries.skip_attributes(form.attributes())?;
            }
        }
        let by_address = Spans::new(ranges);
        Ok(Self { list, by_address })
    }

    /// The function at an address.
    pub fn get(
        &self,
        unit: UnitRef<'_, SectionBytes>,
        address: u64,
    ) -> Option<&gimli::Result<Body>> {
        let (offset, body) = &self.list[self.by_address.get(address)?];
        Some(body.get_or_init(|| Body::read(unit, *offset)))
    }

    /// As [`Spans::narrow`], for an address that has been looked up.
    pub fn narrow(&self, address: u64, same: &mut RangeInclusive<u64>) {
        self.by_address.narrow(address, same);
        let function = self.by_address.get(address);
        if let Some(Ok(body)) = function.and_then(|index| self.list[index].1.get()) {
            body.by_address.narrow(address, same);
        }
    }
}

impl Body {
    fn read(unit: UnitRef<'_, SectionBytes>, function: UnitOffset) -> gimli::Result<Self> {
        let (mut entries, mut entry) = (unit.entries_raw(Some(function))?, Entry::null());
        entries.read_entry(&mut entry)?;
        let (mut scopes, mut ranges) = (vec![Scope::new(function, None, &entry)], Vec::new());
        // The depth of each scope that is open, and its index. A nested function has none.
        let mut open = vec![(0, Some(0))];
        while entries.next_depth() > 0 {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(form) = entries.read_abbreviation()? else {
                continue;
            };
            while open.pop_if(|(own, _)| *own >= depth).is_some() {}
            let parent = open.last().and_then(|(_, index)| *index);
            if form.tag() == gimli::DW_TAG_inlined_subroutine
                && parent.is_some()
                && open.len() <= MAX_NESTING
            {
                entries.read_attributes(form.attributes(), &mut entry.attrs)?;
                add_ranges(unit.die_ranges(&entry)?, 0, scopes.len(), &mut ranges)?;
                open.push((depth, Some(scopes.len() as u32)));
                scopes.push(Scope::new(offset, parent, &entry));
            } else {
                entries.skip_attributes(form.attributes())?;
                open.extend((form.tag() == gimli::DW_TAG_subprogram).then_some((depth, None)));
            }
        }
        Ok(Self {
            scopes: scopes.into(),
            by_address: Spans::new(ranges),
        })
    }

    /// The scopes around an address, from the innermost to the function itself.
    pub fn around(&self, address: u64) -> impl Iterator<Item = &Scope> {
        let innermost = &self.scopes[self.by_address.get(address).unwrap_or(0)];
        std::iter::successors(Some(innermost), |scope| {
            Some(&self.scopes[scope.parent? as usize])
        })
    }
}

impl Scope {
    fn new(offset: UnitOffset, parent: Option<u32>, entry: &Entry) -> Self {
        let call_file = match entry.attr_value(gimli::DW_AT_call_file) {
            Some(AttributeValue::FileIndex(number)) => number.try_into().ok(),
            _ => None,
        };
        let call_line = entry.attr(gimli::DW_AT_call_line);
        Self {
            entry: offset,
            parent,
            call_file,
            call_line: call_line.and_then(|line| line.udata_value()).unwrap_or(0) as u32,
            name: OnceLock::new(),
        }
    }
}

/// Adds the ranges that start at `floor` or above, with a number.
pub(super) fn add_ranges(
    mut list: gimli::RangeIter<SectionBytes>,
    floor: u64,
    number: usize,
    ranges: &mut Vec<(Range<u64>, u32)>,
) -> gimli::Result<()> {
    while let Some(range) = list.next()? {
        ranges.extend((range.begin >= floor).then_some((range.begin..range.end, number as u32)));
    }
    Ok(())
}
