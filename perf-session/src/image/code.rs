//! The machine code of images.

use std::ops::Range;

use perf_format::CpuMode;
use perf_symbols::{Code, Excerpt, Miss};

use super::{ImageId, ImageKind, Images, Source};
use crate::{Mapping, Task};

/// ELF's number for 32-bit x86.
const I386: u16 = 3;

/// Code as it lay in memory.
#[derive(Clone, Copy)]
pub(crate) struct MappedCode<'a> {
    /// The address of the first byte.
    pub start: u64,
    pub bytes: &'a [u8],
    pub is_64_bit: bool,
}

impl Images {
    /// The bytes of a binary, or the part of `kernel`'s memory that an image took.
    fn code(&self, id: ImageId, kernel: Option<ImageId>) -> Option<&Code> {
        let image = self.get(id);
        let load = || {
            let kernel = || self.kernel(kernel?);
            match &image.source {
                Source::Binary(path, mapper) => {
                    self.loader.code(path, image.build_id(), mapper).ok()
                }
                Source::Kernel(query) => {
                    let text = query.anchor.as_ref().map_or(0, |(_, start)| *start);
                    let all = kernel()?.extent()?;
                    kernel()?.code(text.max(all.start)..all.end)
                }
                Source::Module { mapped, .. } => kernel()?.code(mapped.clone()),
                Source::Itself { start, size } => {
                    kernel()?.code(*start..start.saturating_add(*size))
                }
                _ => None,
            }
        };
        image.code.get_or_init(|| load().map(Box::new)).as_deref()
    }

    /// The image of the kernel's core, if it was mapped.
    pub fn kernel_image(&self) -> Option<ImageId> {
        let mut images = self.iter();
        Some(images.find(|(_, image)| image.kind == ImageKind::Kernel)?.0)
    }

    /// A copy of the code at some [addresses](crate::Location::address) of an image.
    ///
    /// It comes from the binary or jitdump file, or from the vmlinux or kcore that goes with the
    /// kernel's symbols, or else from a module's file. The error is empty if no file is to blame.
    pub fn excerpt(&self, id: ImageId, addresses: Range<u64>) -> Result<Excerpt, Option<Miss>> {
        let image = self.get(id);
        let moved = |by: u64| addresses.start.wrapping_add(by)..addresses.end.wrapping_add(by);
        let in_memory = |by| self.code(id, self.kernel_image())?.excerpt(moved(by));
        match &image.source {
            Source::JitDump(_) => self.jit_dump(id).and_then(|dump| dump.excerpt(moved(0))),
            Source::Module { mapped, .. } => in_memory(mapped.start)
                .or_else(|| self.binary(id)?.module_excerpt(moved(0), mapped.start)),
            Source::Itself { start, .. } => in_memory(*start),
            _ => in_memory(0),
        }
        .ok_or_else(|| match &image.source {
            Source::Binary(path, mapper) => self.loader.code(path, image.build_id(), mapper).err(),
            _ => None,
        })
    }
}

impl Task {
    /// The code from `ip` to the end of its mapping, and whether it is 64-bit.
    ///
    /// It comes from the binary, or for the kernel from the vmlinux or kcore that goes with its
    /// symbols.
    pub fn code<'a>(&self, mode: CpuMode, ip: u64, images: &'a Images) -> Option<(&'a [u8], bool)> {
        let code = self.mapped_code(&self.mapping(mode, ip, images)?, ip, images)?;
        Some((
            code.bytes.get(ip.checked_sub(code.start)? as usize..)?,
            code.is_64_bit,
        ))
    }

    /// As much of a mapping as lies together with `ip` in its file.
    pub(crate) fn mapped_code<'a>(
        &self,
        mapping: &Mapping,
        ip: u64,
        images: &'a Images,
    ) -> Option<MappedCode<'a>> {
        let address = match images.get(mapping.image).kind {
            ImageKind::Module | ImageKind::Generated => ip,
            _ => mapping.image_address(ip),
        };
        let ((first, bytes), is_64_bit) = match images.jit_dump(mapping.image) {
            Some(dump) => {
                let function = dump.function_at(address)?;
                ((function.offset, function.code), dump.machine() != I386)
            }
            None => {
                let code = images.code(mapping.image, self.kernel_image())?;
                (code.around(address)?, code.is_64_bit())
            }
        };
        let before = address.checked_sub(first)?;
        let back = before.min(ip - mapping.start);
        let (start, bytes) = (
            ip - back,
            bytes.get(usize::try_from(before - back).ok()?..)?,
        );
        let size = (mapping.end - start).min(bytes.len() as u64);
        Some(MappedCode {
            start,
            bytes: &bytes[..size as usize],
            is_64_bit,
        })
    }
}
