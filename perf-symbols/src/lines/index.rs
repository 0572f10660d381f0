//! Which compilation unit describes an address.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use gimli::UnitType;

use super::functions::add_ranges;
use super::rows::Rows;
use super::spans::Spans;
use super::units::Units;

pub(super) struct Index {
    /// What `.debug_aranges` says.
    listed: Spans,
    /// The units that it leaves out, which for clang is all of them.
    unlisted: Vec<usize>,
    /// What those say of themselves. They are asked when an address is not listed.
    declared: OnceLock<Spans>,
    floor: u64,
}

impl Index {
    /// Ranges that start below `floor` are of code that the linker discarded.
    pub fn new(units: &Units, floor: u64) -> Self {
        // The list only saves time, so a damaged one is passed over.
        let (ranges, is_listed) = listed(units, floor).unwrap_or_default();
        Self {
            listed: Spans::new(ranges),
            unlisted: (0..units.len())
                .filter(|index| is_listed.get(*index) != Some(&true))
                .collect(),
            declared: OnceLock::new(),
            floor,
        }
    }

    /// The index of the unit. `damaged` is told of each that cannot say what it covers.
    pub fn get(
        &self,
        units: &Units,
        address: u64,
        damaged: impl Fn(usize, gimli::Error),
    ) -> Option<usize> {
        let ask_each = || {
            let mut ranges = Vec::new();
            for &index in &self.unlisted {
                if let Err(error) = self.add_declared(units, index, &mut ranges) {
                    damaged(index, error);
                }
            }
            Spans::new(ranges)
        };
        let found = self.listed.get(address);
        let found = found.or_else(|| self.declared.get_or_init(ask_each).get(address))?;
        Some(from_the_end(units, found))
    }

    /// As [`Spans::narrow`], for an address that has been looked up.
    pub fn narrow(&self, address: u64, same: &mut RangeInclusive<u64>) {
        self.listed.narrow(address, same);
        if let Some(declared) = self.declared.get() {
            declared.narrow(address, same);
        }
    }

    fn add_declared(&self, units: &Units, index: usize, ranges: &mut Ranges) -> gimli::Result<()> {
        let kind = units.header(index)?.type_();
        if !matches!(kind, UnitType::Compilation | UnitType::Skeleton(_)) {
            return Ok(());
        }
        let (unit, number, before) = (units.read(index)?, from_the_end(units, index), ranges.len());
        // Before DWARF 5, only its tag marks a unit that dwz made, which shares another's lines.
        if unit.entry(unit.header.root_offset())?.tag() == gimli::DW_TAG_partial_unit {
            return Ok(());
        }
        add_ranges(units.dwarf.unit_ranges(&unit)?, self.floor, number, ranges)?;
        // DWARF 2 cannot declare code that is in several pieces.
        if ranges.len() == before {
            let rows = Rows::read(&unit, self.floor)?;
            ranges.extend(rows.ranges().map(|range| (range, number as u32)));
        }
        Ok(())
    }
}

type Ranges = Vec<(Range<u64>, u32)>;

/// Of the copies of a function that several units have, linkers keep the first, and some give its
/// address to them all. Numbering from the end lets that one win.
fn from_the_end(units: &Units, index: usize) -> usize {
    units.len() - 1 - index
}

fn listed(units: &Units, floor: u64) -> Option<(Ranges, Vec<bool>)> {
    let (mut ranges, mut is_listed) = (Vec::new(), vec![false; units.len()]);
    let mut headers = units.dwarf.debug_aranges.headers();
    while let Some(header) = headers.next().ok()? {
        let index = units.holding(header.debug_info_offset())?;
        if units.offset(index) != header.debug_info_offset().0 {
            return None;
        }
        is_listed[index] = true;
        let mut entries = header.entries();
        // A discarded variable can have an address so high that its end overflows.
        while let Some(entry) = entries.next_raw().ok()? {
            let range = entry.address()..entry.address().saturating_add(entry.length());
            let number = from_the_end(units, index) as u32;
            ranges.extend((range.start >= floor).then_some((range, number)));
        }
    }
    Some((ranges, is_listed))
}
