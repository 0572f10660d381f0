//! The machine code of images.

use perf_format::CpuMode;
use perf_symbols::Code;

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
    fn code(&self, mapping: &Mapping, kernel: Option<ImageId>) -> Option<&Code> {
        let image = self.get(mapping.image);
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
                Source::Itself { .. } => kernel()?.code(mapping.start..mapping.end),
                _ => None,
            }
        };
        image.code.get_or_init(|| load().map(Box::new)).as_deref()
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
                let code = images.code(mapping, self.kernel_image())?;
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
