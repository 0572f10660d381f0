//! Reading one address of a profile.

use std::fmt;
use std::io::Write;

use perf_format::CpuMode;
use perf_session::ImageId;
use perf_symbols::{SourceLine, Symbol};

use super::{Function, Places, UNRANKED};
use crate::collect::sites::Site;

/// An address in a profile, as exact as its [`Plan`](crate::Plan) asked for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub(super) places: &'a Places,
    pub(super) number: u32,
}

impl<'a> Place<'a> {
    pub(crate) fn site(&self) -> &'a Site {
        self.places.site(self.number)
    }

    fn function(&self) -> Option<&'a Function> {
        self.places
            .functions
            .get(self.places.function_of[self.number as usize] as usize)
    }

    /// The run-time address, or 0 if it was not kept.
    pub fn ip(&self) -> u64 {
        self.site().ip
    }

    /// The address among the image's symbols, or 0 if there is a symbol and it was not kept.
    /// A caller without a symbol has its run-time address here.
    pub fn address(&self) -> u64 {
        let site = self.site();
        if site.by_ip { site.ip } else { site.address }
    }

    /// Whose address it is.
    pub fn mode(&self) -> CpuMode {
        self.site().mode
    }

    /// The size of the mapping, if a key asked for it.
    pub fn mapping_size(&self) -> u64 {
        self.site().mapping_size
    }

    /// The image, if anything was mapped there.
    pub fn image(&self) -> Option<ImageId> {
        self.site().image
    }

    /// The name that tells the image from others.
    pub fn image_name(&self) -> Option<&'a [u8]> {
        Some(
            self.places
                .image_name(self.places.images.get(self.image()?)),
        )
    }

    /// The symbol.
    pub fn symbol(&self) -> Option<Symbol<'a>> {
        let function = self.function()?;
        self.places
            .images
            .symbols(function.image)?
            .get(function.symbol)
    }

    /// The demangled name of the symbol, or of the inlined function that the place is in.
    pub fn name(&self) -> Option<&'a [u8]> {
        Some(self.places.name(self.function()?))
    }

    /// Whether it is in a function that was inlined into that of its symbol.
    pub fn is_inlined(&self) -> bool {
        self.site().inlined.is_some()
    }

    pub(super) fn inlined_name(&self) -> Option<&'a [u8]> {
        Some(self.places.images.text(self.site().inlined?))
    }

    /// The source line, if the plan asked for it and it is known.
    pub fn line(&self) -> Option<SourceLine<'a>> {
        let line = self.site().line?;
        Some(SourceLine::new(
            self.places.images.text(line.file),
            line.number,
        ))
    }

    /// The name that tells the source file from others. It is empty if that is unknown.
    pub fn file_name(&self) -> &'a [u8] {
        (self.line()).map_or(&[], |line| line.file_name(self.places.source_paths))
    }

    /// The name that tells the line from others: `file:number` or, as in perf, else
    /// `function+offset`, `image[address]` or `??:0`.
    pub fn line_name(&self) -> Vec<u8> {
        let (mut text, address) = (Vec::new(), self.site().address);
        match (self.line(), self.name().zip(self.extent()), self.image()) {
            (Some(line), ..) => line.write(self.places.source_paths, &mut text),
            (_, Some((name, (start, _))), _) => {
                text.extend_from_slice(name);
                // Writing to memory cannot fail.
                let _ = write!(text, "+{}", address.wrapping_sub(start));
            }
            (.., Some(image)) => (self.places.images).write_missing_line(image, address, &mut text),
            _ => text.extend_from_slice(b"??:0"),
        }
        text
    }

    pub(crate) fn line_rank(&self) -> u32 {
        (self.places.line_ranks.get(self.number as usize)).map_or(UNRANKED, |rank| *rank)
    }

    pub(crate) fn file_rank(&self) -> u32 {
        (self.places.file_ranks.get(self.number as usize)).map_or(UNRANKED, |rank| *rank)
    }

    /// The rank of the image's name. Having none comes last.
    pub(crate) fn image_rank(&self) -> u32 {
        self.image()
            .map_or(UNRANKED, |image| self.places.image_ranks[image.index()])
    }

    pub(crate) fn function_rank(&self) -> Option<u32> {
        self.places
            .function_ranks
            .get(self.places.function_of[self.number as usize] as usize)
            .copied()
    }

    /// The rank of the symbol's name. Having none comes last.
    pub(crate) fn name_rank(&self) -> u32 {
        let function = self.places.function_of[self.number as usize] as usize;
        self.places
            .name_ranks
            .get(function)
            .copied()
            .unwrap_or(UNRANKED)
    }

    /// The start and size of the symbol.
    pub(crate) fn extent(&self) -> Option<(u64, u64)> {
        self.function()
            .map(|function| (function.start, function.end.saturating_sub(function.start)))
    }

    /// Whether it comes before an equal sibling. A function and an address without a symbol go by
    /// their offsets, and an inlined function and any other by their names, which no single order
    /// of all places can express.
    pub(crate) fn precedes(&self, other: &Self) -> bool {
        if self.places.by_function
            && self.is_inlined() != other.is_inlined()
            && let Some((own, others)) = self.name().zip(other.name())
        {
            return (own, self.is_inlined()) > (others, other.is_inlined());
        }
        let (own, others) = (self.extent(), other.extent());
        let has_offsets = !self.is_inlined() && !other.is_inlined();
        if has_offsets && self.image() == other.image() && own.is_some() != others.is_some() {
            let offset = |place: &Self, extent: Option<(u64, u64)>| {
                extent.map_or(place.site().address, |(start, _)| start)
            };
            return offset(self, own) > offset(other, others);
        }
        self.places.step(self.number) < other.places.step(other.number)
    }
}

impl fmt::Debug for Place<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(formatter, "{}", String::from_utf8_lossy(name)),
            None => write!(formatter, "{:#x}", self.address()),
        }
    }
}
