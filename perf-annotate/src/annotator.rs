//! From a function to its listing.

use std::path::PathBuf;
use std::sync::Arc;

use bstr::BString;
use perf_session::{ImageKind, Images};

use crate::error::MAX_FUNCTION;
use crate::source::Files;
use crate::{Disassembler, Error, Function, Listing};

/// How listings are made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What turns code into text.
    pub disassembler: Disassembler,
    /// Leaves out lines and source, which saves reading debug information.
    pub without_lines: bool,
    /// A directory that source files are looked for under, before their own paths.
    pub source_root: Option<PathBuf>,
    /// Goes before the absolute paths of source files.
    pub prefix: Option<PathBuf>,
    /// How many directories that replaces.
    pub prefix_strip: usize,
}

/// Makes listings of the functions of one session, on any number of threads.
pub struct Annotator {
    images: Arc<Images>,
    options: Options,
    files: Files,
}

impl Annotator {
    /// An annotator for the session that has these images.
    pub fn new(images: Arc<Images>, options: Options) -> Self {
        Self {
            images,
            options,
            files: Files::default(),
        }
    }

    /// The instructions of a function, with their source if that can be found.
    pub fn listing(&self, function: Function) -> Result<Listing, Error> {
        let (images, image) = (&*self.images, function.image);
        let no_code = || Error::NoCode(images.get(image).kind());
        let symbol = images.symbols(image).and_then(|it| it.get(function.symbol));
        let extent = symbol.map(|it| it.start..it.end).ok_or_else(no_code)?;
        let size = extent.end.saturating_sub(extent.start);
        let wanted = extent.start..extent.start + size.min(MAX_FUNCTION + 1);
        let code = images.excerpt(image, wanted);
        let code = code.map_err(|miss| miss.map_or_else(no_code, Error::File))?;
        if code.bytes.len() as u64 > MAX_FUNCTION {
            return Err(Error::TooLarge(size));
        }
        let shift = extent.start.wrapping_sub(code.address);
        let name = |address| self.name(function, address, shift);
        let mut listing = Listing {
            function,
            name: images.symbol_name(image, function.symbol).as_ref().into(),
            address: code.address,
            instructions: self.options.disassembler.instructions(&code, name)?,
            section: code.section.map(Into::into),
            extent,
        };
        for index in 0..listing.instructions.len() {
            if let Some(target) = listing.jump_target(&listing.instructions[index]) {
                listing.instructions[target].arrivals += 1;
            }
        }
        if !self.options.without_lines {
            self.add_source(&mut listing, shift);
        }
        Ok(listing)
    }

    fn add_source(&self, listing: &mut Listing, shift: u64) {
        let mut path: Arc<[u8]> = Arc::default();
        for instruction in &mut listing.instructions {
            let address = instruction.address.wrapping_add(shift);
            let line = self.images.source_line(listing.function.image, address);
            if let Some(line) = line.filter(|line| line.number > 0) {
                if *path != *line.file {
                    path = line.file.into();
                }
                instruction.line = Some((Arc::clone(&path), line.number));
            }
        }
        (self.files).interleave(&mut listing.instructions, &self.options);
    }

    /// The symbol at an address that the code of `from` names. Within that code, adding `shift`
    /// gives the address among the symbols.
    fn name(&self, from: Function, address: u64, shift: u64) -> Option<(Function, BString)> {
        let (images, image) = (&*self.images, from.image);
        let look_up = |image, address: u64| {
            let symbol = images.symbols(image)?.lookup(address)?;
            let mut label = BString::from(&*images.symbol_name(image, symbol.index));
            if address > symbol.start {
                label.extend(format!("+{:#x}", address - symbol.start).bytes());
            }
            Some((Function::new(image, symbol.index), label))
        };
        let near = address.wrapping_add(shift);
        match images.get(image).kind() {
            ImageKind::Module | ImageKind::Generated => {
                look_up(image, near).or_else(|| look_up(images.kernel_image()?, address))
            }
            // Its other functions lie in the file in another way than they did in memory.
            ImageKind::JitDump => look_up(image, near).filter(|(found, _)| *found == from),
            _ => {
                let linked = images.binary(image).and_then(|it| it.file_offset(address));
                look_up(image, linked.unwrap_or(near))
            }
        }
    }
}
