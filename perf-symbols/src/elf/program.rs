//! The table of a program or library, by file offset.

use object::elf::{SHT_DYNSYM, SHT_SYMTAB};

use super::select::{Found, Source};
use super::{Elf, plt};
use crate::table::Builder;
use crate::{Dialect, Miss, SymbolTable};

/// Reads the symbols in `file`, placed by the segments of `layout`, the file that ran.
///
/// A `partial` file leaves out what the dynamic table of `layout` already says.
pub(crate) fn program_table(
    file: &Elf,
    layout: &Elf,
    partial: bool,
    dialect: Dialect,
) -> Result<SymbolTable, Miss> {
    let mut builder = Builder::new(dialect, true);
    let wanted = [(file, SHT_SYMTAB), (file, SHT_DYNSYM)]
        .into_iter()
        .chain(partial.then_some((layout, SHT_DYNSYM)));
    let sources: Vec<Source<'_>> = wanted
        .filter_map(|(file, kind)| Some(Source::new(&mut builder, file, file.table(kind)?, layout)))
        .collect::<Result<_, _>>()?;
    builder.reserve(sources.iter().map(|source| source.table.len()).sum());
    for source in &sources {
        let any = source.add_to(&mut builder, |found| Some(file_offset(found, layout)))?;
        file.contents.release();
        if any {
            builder.settle();
        }
    }
    if builder.is_empty() {
        return Err(Miss::Stripped {
            path: file.path.clone(),
        });
    }
    plt::add_stubs(&mut builder, layout, dialect).map_err(|full| full.miss(&layout.path))?;
    file.contents.release();
    layout.contents.release();
    Ok(builder.finish())
}

#[inline]
fn file_offset(found: &Found<'_>, layout: &Elf) -> u64 {
    // The files that `perf inject --jit` writes have sections but no segments.
    layout.file_offset(found.raw.value).unwrap_or_else(|| {
        let within = found.raw.value.wrapping_sub(found.section.address);
        within.wrapping_add(found.section.offset)
    })
}
