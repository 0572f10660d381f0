//! Windows programs and libraries, as wine maps them.

use std::path::{Path, PathBuf};

use object::pe::{
    IMAGE_SYM_CLASS_EXTERNAL, IMAGE_SYM_CLASS_STATIC, ImageNtHeaders32, ImageNtHeaders64,
};
use object::read::coff::Symbol;
use object::read::pe::{ExportTarget, ImageNtHeaders, PeFile};
use object::{FileKind, LittleEndian, Object, ObjectSection, SectionKind};

use crate::binary::{Origin, Segment};
use crate::contents::Contents;
use crate::loader::as_path;
use crate::table::{Builder, Entry, until_zero};
use crate::{Binary, Binding, BuildId, Dialect, Miss, SymbolKind};

pub(crate) struct Pe {
    pub contents: Contents,
    pub build_id: Option<BuildId>,
    path: PathBuf,
    /// The sections with code, in order of address.
    code: Vec<Segment>,
    /// The address of the file's first byte.
    base: u64,
    has_full_table: bool,
}

/// A symbol, at the address that the linker gave it.
struct Named<'a> {
    address: u64,
    name: &'a [u8],
    binding: Binding,
    kind: SymbolKind,
}

pub(crate) fn is_pe(bytes: &[u8]) -> bool {
    matches!(FileKind::parse(bytes), Ok(FileKind::Pe32 | FileKind::Pe64))
}

impl Pe {
    /// Refuses the file unless it has the `expected` id, if one is expected.
    pub fn parse(
        contents: Contents,
        path: &Path,
        expected: Option<&BuildId>,
    ) -> Result<Self, Miss> {
        let file =
            object::File::parse(&contents[..]).map_err(|error| Miss::corrupt(path, error))?;
        let build_id = perf_buildid::from_pe(&contents);
        if let Some(expected) = expected
            && !build_id.as_ref().is_some_and(|id| id.matches(expected))
        {
            return Err(Miss::DifferentBuildId {
                path: path.into(),
                expected: expected.clone(),
                found: build_id,
            });
        }
        let sections = file.sections().filter(|s| s.kind() == SectionKind::Text);
        let mut code: Vec<Segment> = sections.filter_map(|s| segment(&s)).collect();
        code.sort_by_key(|segment| segment.address);
        let (base, has_full_table) = (
            file.relative_address_base(),
            file.symbols().next().is_some(),
        );
        Ok(Self {
            contents,
            build_id,
            path: path.into(),
            code,
            base,
            has_full_table,
        })
    }

    /// Whether this is more than a separate debug file.
    pub fn has_code(&self) -> bool {
        !self.code.is_empty()
    }

    pub fn has_full_table(&self) -> bool {
        self.has_full_table
    }

    /// The name and CRC-32 of the separate debug file.
    pub fn debug_link(&self) -> Option<(PathBuf, u32)> {
        let file = object::File::parse(&self.contents[..]).ok()?;
        let data = file.section_by_name(".gnu_debuglink")?.data().ok()?;
        let name = until_zero(data);
        let crc = data
            .get((name.len() + 1).next_multiple_of(4)..)?
            .first_chunk()?;
        Some((as_path(name).into(), u32::from_le_bytes(*crc)))
    }

    fn symbols(&self) -> Result<Vec<Named<'_>>, Miss> {
        let symbols = match FileKind::parse(&self.contents[..]) {
            Ok(FileKind::Pe32) => symbols::<ImageNtHeaders32>(&self.contents),
            _ => symbols::<ImageNtHeaders64>(&self.contents),
        };
        symbols.map_err(|error| Miss::corrupt(&self.path, error))
    }
}

fn segment(section: &object::Section<'_, '_>) -> Option<Segment> {
    let (offset, size) = section.file_range().filter(|(_, size)| *size > 0)?;
    Some(Segment {
        address: section.address(),
        offset,
        file_size: size,
        memory_size: section.size(),
        align: section.align(),
    })
}

/// The COFF symbols or, in a stripped file, the exports.
fn symbols<Headers: ImageNtHeaders>(bytes: &[u8]) -> object::Result<Vec<Named<'_>>> {
    let file = PeFile::<Headers>::parse(bytes)?;
    let (base, table) = (
        file.relative_address_base(),
        file.nt_headers().symbols(bytes)?,
    );
    let mut all = Vec::new();
    for (_, symbol) in table.iter() {
        let binding = match symbol.storage_class() {
            IMAGE_SYM_CLASS_EXTERNAL => Binding::Global,
            IMAGE_SYM_CLASS_STATIC => Binding::Local,
            _ => continue,
        };
        let section = symbol
            .section()
            .and_then(|index| file.section_table().section(index).ok());
        // The names of sections and the assembler's labels start with a dot.
        let name = symbol
            .name(table.strings())
            .ok()
            .filter(|name| !name.starts_with(b"."));
        if let Some((section, name)) = section.zip(name) {
            let start = u64::from(section.virtual_address.get(LittleEndian));
            let is_function = symbol.derived_type() == object::pe::IMAGE_SYM_DTYPE_FUNCTION;
            all.push(Named {
                address: base.wrapping_add(start + u64::from(symbol.value())),
                name,
                binding,
                kind: if is_function {
                    SymbolKind::Function
                } else {
                    SymbolKind::Label
                },
            });
        }
    }
    if all.is_empty()
        && let Some(exports) = file.export_table()?
    {
        for export in exports.exports()? {
            if let (Some(name), ExportTarget::Address(start)) = (export.name, export.target) {
                all.push(Named {
                    address: base.wrapping_add(start.into()),
                    name,
                    binding: Binding::Global,
                    kind: SymbolKind::Function,
                });
            }
        }
    }
    Ok(all)
}

/// The program whose symbols are in `file`, by offset in `layout`, the file that ran, or by
/// offset from its start in memory if it was `copied` there.
pub(crate) fn program(
    origin: Origin,
    file: &Pe,
    layout: &Pe,
    copied: bool,
    dialect: Dialect,
) -> Result<Binary, Miss> {
    let mut segments = layout.code.clone();
    for segment in segments.iter_mut().filter(|_| copied) {
        segment.offset = segment.address.wrapping_sub(layout.base);
    }
    let mut symbols = file.symbols()?;
    symbols.sort_by_key(|symbol| (symbol.address, symbol.kind == SymbolKind::Label));
    // The linker leaves the bounds of its empty sections on the first function.
    symbols.dedup_by(|later, first| {
        let is_on_function = first.kind == SymbolKind::Function && later.address == first.address;
        is_on_function && later.kind == SymbolKind::Label
    });
    let mut builder = Builder::new(dialect, true);
    for symbol in &symbols {
        let earlier = segments.partition_point(|code| code.address <= symbol.address);
        let Some(code) = segments[..earlier].last() else {
            continue;
        };
        let within = symbol.address - code.address;
        let Some(room) = code.file_size.checked_sub(within).filter(|room| *room > 0) else {
            continue;
        };
        // PE has no sizes, so a symbol runs to the next one or to the end of its section.
        let next = symbols.get(symbols.partition_point(|other| other.address <= symbol.address));
        let size = next.map_or(room, |next| room.min(next.address - symbol.address));
        let entry = Entry::new(code.offset + within, size, 0, symbol.binding, symbol.kind);
        (builder.push_named(entry, symbol.name)).map_err(|full| full.miss(&file.path))?;
    }
    if builder.is_empty() {
        return Err(Miss::Stripped {
            path: file.path.clone(),
        });
    }
    builder.settle();
    Ok(Binary {
        build_id: layout.build_id.clone(),
        segments,
        code: Some(layout.path.clone()),
        ..Binary::listed(builder.finish(), origin, &file.path)
    })
}
