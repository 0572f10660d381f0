//! What extensions are told of an address.

use std::ffi::CString;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{ImageId, Images, Location, Resolver, Sample, Task};
use perf_symbols::{Binding, BuildId};

use crate::Host;

pub struct Symbol {
    pub start: u64,
    pub end: u64,
    /// ELF's `STB_*`.
    pub binding: u8,
    pub name: CString,
}

/// Names addresses for one worker. The name of a symbol stays where it is while this lives.
pub struct Places {
    pub resolver: Resolver,
    symbols: HashMap<(ImageId, u32), Option<Symbol>>,
    kernel_paths: bool,
}

impl Places {
    pub fn new(images: Arc<Images>, kernel_paths: bool) -> Self {
        Self {
            resolver: Resolver::new(images),
            symbols: HashMap::default(),
            kernel_paths,
        }
    }

    pub fn symbol(&mut self, location: &Location) -> Option<&Symbol> {
        const GNU_UNIQUE: u8 = 10;
        let (image, index) = location.image.zip(location.symbol)?;
        let images = self.resolver.images();
        let read = || {
            let symbol = images.symbols(image)?.get(index)?;
            Some(Symbol {
                start: symbol.start,
                end: symbol.end,
                binding: match symbol.binding {
                    Binding::Local => 0,
                    Binding::Global => 1,
                    Binding::Weak => 2,
                    _ => GNU_UNIQUE,
                },
                name: c_string(&images.symbol_name(image, index)),
            })
        };
        let known = self.symbols.entry((image, index));
        known.or_insert_with(read).as_ref()
    }

    pub fn image_name(&self, image: ImageId) -> &[u8] {
        let image = self.resolver.images().get(image);
        match self.kernel_paths {
            true => image.long_name(),
            false => image.name(),
        }
    }

    /// The recorded id, or else that of the file which was found.
    pub fn build_id(&self, image: ImageId) -> Option<&BuildId> {
        let images = self.resolver.images();
        (images.get(image).build_id()).or_else(|| images.binary(image)?.build_id())
    }

    /// The place of an address for which the sample's mode is only a guess.
    pub fn locate_near(&mut self, task: &Task, mode: CpuMode, address: u64) -> Location {
        let location = self.resolver.locate(task, mode, address);
        match (location.image, mode) {
            (None, CpuMode::User) => self.resolver.locate(task, CpuMode::Kernel, address),
            (None, CpuMode::Kernel) => self.resolver.locate(task, CpuMode::User, address),
            _ => location,
        }
    }
}

/// The address of a sample's instruction, and its length if a trace tells that, or else 0.
#[inline]
pub fn instruction_of(sample: &Sample<'_>) -> (u64, u8) {
    let traced = sample.traced.filter(|traced| traced.insn_len > 0);
    traced.map_or((sample.ip, 0), |traced| (traced.insn_ip, traced.insn_len))
}

/// The bytes of that instruction.
pub fn instruction<'a>(
    (task, mode, ip): (&Task, CpuMode, u64),
    length: u8,
    images: &'a Images,
    host: &dyn Host,
) -> Option<&'a [u8]> {
    let (code, is_64_bit) = task.code(mode, ip, images)?;
    code.get(
        ..match length {
            0 => host.instruction_length(code, is_64_bit)?,
            _ => length.into(),
        },
    )
}

/// The text up to its first NUL.
pub fn c_string(text: &[u8]) -> CString {
    let text = text.split(|byte| *byte == 0).next().unwrap_or_default();
    CString::new(text).unwrap_or_default()
}
