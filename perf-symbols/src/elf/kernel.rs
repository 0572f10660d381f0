//! The tables of a vmlinux and of a module.

use std::ops::Range;

use object::elf::SHT_SYMTAB;

use super::Elf;
use super::select::{Found, Source};
use crate::kernel::{Anchor, is_noise};
use crate::table::Builder;
use crate::{Miss, SymbolTable};

/// The symbols of a vmlinux at the addresses of the recording, the addresses that it spans, and
/// how far those are from the ones that it was linked at.
pub(crate) fn vmlinux_table(
    file: &Elf,
    anchor: Option<Anchor<'_>>,
    mut builder: Builder,
) -> Result<(SymbolTable, Option<Range<u64>>, u64), Miss> {
    let source = full_table(&mut builder, file)?;
    let table = &source.table;
    let shift = match anchor {
        Some(anchor) => {
            let symbol = table
                .iter()
                .find(|symbol| table.name(symbol) == anchor.name);
            anchor.shift(symbol.map(|symbol| symbol.value), &file.path)?
        }
        None => 0,
    };
    // perf gives each section a table of its own, and it is that of `.text` whose shape matters.
    let text = file.section_index(".text");
    for in_text in [true, false] {
        let place = |found: &Found<'_>| {
            let wanted = (Some(found.section_index) == text) == in_text;
            let wanted = wanted && !is_noise(table.name_onward(&found.raw));
            wanted.then(|| found.raw.value.wrapping_add(shift))
        };
        source.add_to(&mut builder, place)?;
        if in_text {
            builder.settle();
            builder.end_history();
        }
    }
    builder.settle();
    let extent = span(file).map(|s| s.start.wrapping_add(shift)..s.end.wrapping_add(shift));
    Ok((finish(builder, file)?, extent, shift))
}

/// From the first code on. Per-CPU variables, which may be linked at zero, lie before it.
fn span(file: &Elf) -> Option<Range<u64>> {
    let loaded = file.sections.iter().filter(|section| section.is_loaded());
    let code = loaded.clone().filter(|section| section.is_code());
    let start = code.map(|section| section.address).min()?;
    Some(start..loaded.map(|section| section.addresses().end).max()?)
}

/// The symbols in the code of a module, by offset from the start of its mapping.
pub(crate) fn module_table(file: &Elf, mut builder: Builder) -> Result<SymbolTable, Miss> {
    let source = full_table(&mut builder, file)?;
    let places = code_layout(file);
    source.add_to(&mut builder, |found| {
        let section_start = places[found.section_index]?;
        let is_wanted = !is_noise(source.table.name_onward(&found.raw));
        is_wanted.then(|| section_start.wrapping_add(found.raw.value))
    })?;
    builder.settle();
    finish(builder, file)
}

/// Where the kernel puts each section of lasting code: one after another, each aligned. Sections
/// named `.init*` go elsewhere, and so do `.exit*` ones on some architectures, so nothing after
/// one of those has a certain place.
pub(super) fn code_layout(file: &Elf) -> Vec<Option<u64>> {
    let mut free = Some(0u64);
    let places = file.sections.iter().map(|section| {
        let name = file.section_name(section);
        if !section.is_code() || name.starts_with(b".init") {
            return None;
        }
        let start = free.filter(|_| !name.starts_with(b".exit"));
        let start = start.and_then(|free| free.checked_next_multiple_of(section.align.max(1)));
        free = start.and_then(|start| start.checked_add(section.size));
        start
    });
    places.collect()
}

fn full_table<'a>(builder: &mut Builder, file: &'a Elf) -> Result<Source<'a>, Miss> {
    let section = file.table(SHT_SYMTAB).ok_or_else(|| stripped(file))?;
    let source = Source::new(builder, file, section, file)?;
    builder.reserve(source.table.len());
    Ok(source)
}

fn finish(builder: Builder, file: &Elf) -> Result<SymbolTable, Miss> {
    file.contents.release();
    match builder.is_empty() {
        true => Err(stripped(file)),
        false => Ok(builder.finish()),
    }
}

fn stripped(file: &Elf) -> Miss {
    Miss::Stripped {
        path: file.path.clone(),
    }
}
