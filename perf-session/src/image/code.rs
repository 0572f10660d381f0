//! The machine code of images.

use perf_format::CpuMode;
use perf_symbols::KernelCode;

use super::{ImageId, ImageKind, Images, Source};
use crate::{Mapping, Task};

/// Code as it lay in memory.
#[derive(Clone, Copy)]
pub(crate) struct MappedCode<'a> {
    /// The address of the first byte.
    pub start: u64,
    pub bytes: &'a [u8],
    pub is_64_bit: bool,
}

impl Images {
    /// The memory of a kernel, or the part of it that a module or generated code took.
    fn kernel_code(&self, mapping: &Mapping, kernel: ImageId) -> Option<&KernelCode> {
        let image = self.get(mapping.image);
        let load = || {
            let kernel = self.kernel(kernel)?;
            let addresses = match &image.source {
                Source::Kernel(query) => {
                    let (text, all) = (query.anchor.as_ref(), kernel.extent()?);
                    text.map_or(0, |(_, start)| *start).max(all.start)..all.end
                }
                Source::Module { mapped, .. } => mapped.clone(),
                _ => mapping.start..mapping.end,
            };
            kernel.code(addresses).map(Box::new)
        };
        image.kernel_code.get_or_init(load).as_deref()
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
        let kind = images.get(mapping.image).kind;
        // The bytes, and how many of them come before `ip`.
        let ((bytes, is_64_bit), before) = match kind {
            ImageKind::Kernel | ImageKind::Module | ImageKind::Generated => {
                let address = if kind == ImageKind::Kernel {
                    mapping.image_address(ip)
                } else {
                    ip
                };
                let code = images.kernel_code(mapping, self.kernel_image()?)?;
                let (start, bytes) = code.around(address)?;
                ((bytes, code.is_64_bit()), address - start)
            }
            ImageKind::JitDump => {
                const I386: u16 = 3;
                let (dump, offset) = (images.jit_dump(mapping.image)?, mapping.image_address(ip));
                let function = dump.function_at(offset)?;
                (
                    (function.code, dump.machine() != I386),
                    offset.checked_sub(function.offset)?,
                )
            }
            _ => (
                images.binary(mapping.image)?.code()?,
                mapping.image_address(ip),
            ),
        };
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
