//! Where a file's machine code is, and what it runs on.

use std::ops::Range;

use object::Endianness;

use super::{Elf, kernel};
use crate::Processor;

impl Elf {
    pub fn processor(&self) -> Processor {
        Processor::new(self.machine.0, self.is_64, self.endian == Endianness::Big)
    }

    /// The name of the section of code that has this byte of the file, and the linker's addresses
    /// from there to its end.
    pub fn code_section_at(&self, offset: u64) -> Option<(&[u8], Range<u64>)> {
        let mut code = self.sections.iter().filter(|section| section.is_code());
        code.find_map(|section| {
            let start = section
                .address
                .checked_add(offset.checked_sub(section.offset)?)?;
            let rest = start..section.addresses().end;
            (!rest.is_empty()).then(|| (self.section_name(section), rest))
        })
    }

    /// The name, the place in a loaded module and the bytes of each section of lasting code.
    pub fn module_code(&self) -> impl Iterator<Item = (&[u8], u64, &[u8])> {
        let sections = self.sections.iter().zip(kernel::code_layout(self));
        sections.filter_map(|(it, place)| Some((self.section_name(it), place?, self.data(it)?)))
    }

    /// Whether its path leads to it, as that of a file from an archive may not.
    pub fn is_on_disk(&self) -> bool {
        Self::open(&self.path).is_ok_and(|found| {
            found.build_id == self.build_id && found.contents.len() == self.contents.len()
        })
    }
}
