//! The units of one file of DWARF, each read when it is first needed.

use std::sync::{Arc, OnceLock};

use gimli::{AttributeValue, DebugInfoOffset, Dwarf, SectionId, UnitOffset, UnitRef};

use crate::Miss;
use crate::elf::{Elf, SectionBytes};

/// The sections that lines and the names of functions come from.
const NEEDED: [SectionId; 10] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugInfo,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];
/// Compilers put a name at most three references away. The limit ends a cycle.
const MAX_REFERENCES: usize = 16;

pub(super) type Unit = gimli::Unit<SectionBytes>;

/// The section that `read` gives if it is needed, and otherwise an empty one.
pub(super) fn section(
    file: &Elf,
    id: SectionId,
    read: impl FnOnce() -> Option<Result<SectionBytes, Miss>>,
) -> Result<SectionBytes, Miss> {
    let bytes = NEEDED.contains(&id).then(read).flatten();
    bytes.unwrap_or_else(|| Ok(file.own_section(Vec::new())))
}

pub(super) struct Units {
    pub dwarf: Arc<Dwarf<SectionBytes>>,
    /// Where each starts in `.debug_info`, in order.
    offsets: Vec<usize>,
    parsed: Box<[OnceLock<gimli::Result<Box<Unit>>>]>,
    /// Why the units after these could not be found.
    pub damage: Option<gimli::Error>,
}

impl Units {
    pub fn new(dwarf: Dwarf<SectionBytes>) -> Self {
        let (mut headers, mut offsets) = (dwarf.units(), Vec::new());
        let damage = loop {
            match headers.next() {
                Ok(Some(header)) => offsets.push(header.offset().0),
                end => break end.err(),
            }
        };
        Self {
            dwarf: Arc::new(dwarf),
            parsed: offsets.iter().map(|_| OnceLock::new()).collect(),
            offsets,
            damage,
        }
    }

    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn offset(&self, index: usize) -> usize {
        self.offsets[index]
    }

    /// The index of the unit that holds this byte of `.debug_info`.
    pub fn holding(&self, offset: DebugInfoOffset) -> Option<usize> {
        let after = self.offsets.partition_point(|start| *start <= offset.0);
        after.checked_sub(1)
    }

    pub fn header(&self, index: usize) -> gimli::Result<gimli::UnitHeader<SectionBytes>> {
        let offset = DebugInfoOffset(self.offsets[index]);
        self.dwarf.debug_info.header_from_offset(offset)
    }

    /// Reads a unit without keeping it.
    pub fn read(&self, index: usize) -> gimli::Result<Unit> {
        self.dwarf.unit(self.header(index)?)
    }

    pub fn get(&self, index: usize) -> gimli::Result<UnitRef<'_, SectionBytes>> {
        let unit = self.parsed[index].get_or_init(|| self.read(index).map(Box::new));
        Ok(unit.as_ref().map_err(|error| *error)?.unit_ref(&self.dwarf))
    }

    fn entry_at(
        &self,
        offset: DebugInfoOffset,
    ) -> gimli::Result<(UnitRef<'_, SectionBytes>, UnitOffset)> {
        let absent = gimli::Error::NoEntryAtGivenOffset(offset.0 as u64);
        let unit = self.get(self.holding(offset).ok_or(absent)?)?;
        Ok((unit, offset.to_unit_offset(&unit.header).ok_or(absent)?))
    }

    /// The name of the function at `entry` in one of these units: the one that it links by, if
    /// it or a declaration that it refers to has one.
    pub fn function_name<'a>(
        &'a self,
        mut unit: UnitRef<'a, SectionBytes>,
        mut entry: UnitOffset,
        supplement: Option<&'a Self>,
    ) -> gimli::Result<Option<SectionBytes>> {
        let (mut file, mut plain) = (self, None);
        for _ in 0..MAX_REFERENCES {
            let (found, mut reference) = (unit.entry(entry)?, None);
            for field in found.attrs() {
                match (field.name(), field.value()) {
                    (_, AttributeValue::DebugStrRefSup(_)) if supplement.is_none() => {}
                    (gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name, name) => {
                        return unit.attr_string(name).map(Some);
                    }
                    (gimli::DW_AT_name, name) if plain.is_none() => {
                        plain = Some(unit.attr_string(name)?);
                    }
                    (gimli::DW_AT_abstract_origin | gimli::DW_AT_specification, target) => {
                        reference = Some(target);
                    }
                    _ => {}
                }
            }
            (unit, entry) = match (reference, supplement) {
                (Some(AttributeValue::UnitRef(target)), _) => (unit, target),
                (Some(AttributeValue::DebugInfoRef(target)), _) => file.entry_at(target)?,
                (Some(AttributeValue::DebugInfoRefSup(target)), Some(supplement)) => {
                    file = supplement;
                    file.entry_at(target)?
                }
                _ => break,
            };
        }
        Ok(plain)
    }
}
