//! The text for an address: its symbol, binary and source line, each worked out once.

use std::ops::Range;
use std::sync::Arc;

use perf_format::CpuMode;
use perf_session::{
    Detail, Frame, ImageId, ImageKind, Images, Line, Location, Resolver, Scope, Sources, Task,
};

use super::Plan;
use super::fields::Fields;
use crate::compat::Release;
use crate::text::cells::Put;

const UNKNOWN: &[u8] = b"[unknown]";

/// Prints symbols and binaries for one worker.
pub struct Places<'p> {
    plan: &'p Plan,
    pub resolver: Resolver,
    pub sources: Sources,
    /// Those of the frame that is being printed.
    scopes: Vec<Scope>,
    /// By image and symbol, one more than the index in `symbols`, or 0.
    numbers: Vec<Vec<u32>>,
    /// The start of each symbol that has been printed, and where its name is in `names`.
    symbols: Vec<(u64, Range<usize>)>,
    names: Vec<u8>,
}

impl<'p> Places<'p> {
    pub fn new(plan: &'p Plan, images: Arc<Images>) -> Self {
        Self {
            plan,
            sources: Sources::new(Arc::clone(&images)),
            scopes: Vec::new(),
            resolver: Resolver::new(images),
            numbers: Vec::new(),
            symbols: Vec::new(),
            names: Vec::new(),
        }
    }

    /// The start and name of the symbol at a location.
    pub fn symbol(&mut self, location: &Location) -> Option<(u64, &[u8])> {
        let (image, index) = location.image.zip(location.symbol)?;
        let numbers = self.numbers.get(image.index());
        let number = match numbers.and_then(|numbers| numbers.get(index as usize)) {
            Some(&number @ 1..) => number,
            _ => self.learn(image, index)?,
        };
        let (start, name) = self.symbols[number as usize - 1].clone();
        Some((start, &self.names[name]))
    }

    #[cold]
    fn learn(&mut self, image: ImageId, index: u32) -> Option<u32> {
        let (images, from) = (self.resolver.images(), self.names.len());
        let table = images.symbols(image)?;
        self.names.put(&images.symbol_name(image, index));
        self.symbols
            .push((table.get(index)?.start, from..self.names.len()));
        let count = self.numbers.len().max(image.index() + 1);
        self.numbers.resize_with(count, Vec::new);
        let numbers = &mut self.numbers[image.index()];
        if numbers.is_empty() {
            *numbers = vec![0; table.len()];
        }
        numbers[index as usize] = self.symbols.len() as u32;
        Some(numbers[index as usize])
    }

    /// The mapping of a data address or of an end of a branch. The sample's mode is only a guess
    /// for those.
    pub fn place_near(&self, task: &Task, mode: CpuMode, address: u64) -> Location {
        let other = match mode {
            CpuMode::User => CpuMode::Kernel,
            CpuMode::Kernel => CpuMode::User,
            _ => mode,
        };
        let first = self.resolver.place(task, mode, address);
        if first.image.is_some() {
            first
        } else {
            self.resolver.place(task, other, address)
        }
    }

    pub fn put_symbol(&mut self, location: &Location, with_offset: bool, out: &mut Vec<u8>) {
        match self.symbol(location) {
            Some((start, name)) if with_offset => out
                .put(name)
                .put(b"+0x")
                .hex(location.address.wrapping_sub(start), 0),
            Some((_, name)) => out.put(name),
            None => out.put(UNKNOWN),
        };
    }

    /// `(name)` or `(name+offset)`.
    pub fn put_image(&self, location: &Location, fields: Fields, out: &mut Vec<u8>) {
        let Some(id) = location.image else {
            self.put_image_name(UNKNOWN, out.put(b"("));
            out.put(b")");
            return;
        };
        let images = self.resolver.images();
        let image = images.get(id);
        let with_offset = fields.has(Fields::DSOFF) && is_file(images, id);
        let long = self.plan.kernel_paths || (with_offset && image.name().starts_with(b"["));
        let name = if long {
            image.long_name()
        } else {
            image.name()
        };
        self.put_image_name(name, out.put(b"("));
        if with_offset {
            out.put(b"+0x").hex(location.address, 0);
        }
        out.put(b")");
    }

    #[inline]
    fn put_image_name(&self, name: &[u8], out: &mut Vec<u8>) {
        match self.plan.traces.image_width {
            Some(width) => out.left(&name[..name.len().min(width - 1)], width),
            None => out.put(name),
        };
    }

    /// Whichever of ` symbol+offset (binary)` are among the fields.
    pub fn put_names(&mut self, place: Location, fields: Fields, out: &mut Vec<u8>) {
        let location = match fields.has(Fields::SYM) {
            true => self.resolver.name(place),
            false => place,
        };
        self.put_known_names(&location, fields, out);
    }

    #[inline]
    fn put_known_names(&mut self, location: &Location, fields: Fields, out: &mut Vec<u8>) {
        if fields.has(Fields::SYM) {
            self.put_symbol(location, fields.has(Fields::SYMOFF), out.put(b" "));
        }
        if fields.has(Fields::DSO) {
            self.put_image(location, fields, out.put(b" "));
        }
    }

    /// `prefix` and the source line at a place, unless nothing is mapped there.
    pub fn put_line(&mut self, place: &Location, prefix: &[u8], out: &mut Vec<u8>) {
        let line = self.sources.line(place);
        self.put_found_line(place, line, prefix, out);
    }

    fn put_found_line(
        &self,
        place: &Location,
        line: Option<Line>,
        prefix: &[u8],
        out: &mut Vec<u8>,
    ) {
        let images = self.resolver.images();
        match (line, place.image) {
            (Some(line), _) => line.write(images, self.plan.source_paths, out.put(prefix)),
            (None, Some(image)) => images.write_missing_line(image, place.address, out.put(prefix)),
            (None, None) => {}
        }
    }

    /// One frame of a call chain, after the calls that were inlined there.
    #[inline]
    pub fn put_frame(&mut self, place: Location, fields: Fields, out: &mut Vec<u8>) {
        let location = match self.plan.inlines || fields.has(Fields::SYM) {
            true => self.resolver.name(place),
            false => place,
        };
        let detail = Detail::new(
            self.has_inlined_calls(&location),
            fields.has(Fields::SRCLINE),
        );
        if let Some(detail) = detail {
            return self.put_scopes(location, detail, fields, out);
        }
        self.put_frame_address(&location, out);
        self.put_known_names(&location, fields, out);
        out.push(b'\n');
    }

    #[inline]
    fn has_inlined_calls(&mut self, location: &Location) -> bool {
        self.plan.inlines && self.sources.has_inlined_calls(location)
    }

    #[inline(never)]
    fn put_scopes(&mut self, place: Location, detail: Detail, fields: Fields, out: &mut Vec<u8>) {
        let mut scopes = std::mem::take(&mut self.scopes);
        scopes.clear();
        scopes.extend_from_slice(self.sources.scopes(&place, detail));
        let start = self.symbol(&place).map_or(0, |(start, _)| start);
        for scope in &scopes {
            self.put_frame_address(&place, out);
            match scope.inlined {
                None => self.put_known_names(&place, fields, out),
                Some(name) if fields.has(Fields::SYM) => {
                    out.put(b" ").put(self.resolver.images().text(name));
                    if fields.has(Fields::SYMOFF) {
                        out.put(b"+0x").hex(place.address.wrapping_sub(start), 0);
                    }
                }
                Some(_) => {}
            }
            if fields.has(Fields::SRCLINE) {
                self.put_found_line(&place, scope.line, b"\n  ", out);
            }
            out.put(scope.inlined.map_or(b"\n", |_| b" (inlined)\n"));
            if self.is_inlined_stop(scope) {
                break;
            }
        }
        self.scopes = scopes;
    }

    fn is_inlined_stop(&self, scope: &Scope) -> bool {
        let both = self.plan.stop_symbols.as_ref().zip(scope.inlined);
        both.is_some_and(|(stops, name)| stops.contains(self.resolver.images().text(name)))
    }

    #[inline]
    fn put_frame_address(&self, place: &Location, out: &mut Vec<u8>) {
        let as_offset =
            self.plan.rules.compat.release == Release::V6_1 && place.mode == CpuMode::User;
        out.put(b"\t")
            .hex(if as_offset { place.address } else { place.ip }, 16);
    }

    /// Drops the frames after the first that `--stop-bt` names.
    pub fn stop_early(&mut self, task: &Task, frames: &mut Vec<Frame>) {
        let Some(stops) = &self.plan.stop_symbols else {
            return;
        };
        let is_stop = |frame: &Frame| {
            let location = self.resolver.locate(task, frame.mode, frame.ip);
            self.scopes.clear();
            if self.has_inlined_calls(&location) {
                let scopes = self.sources.scopes(&location, Detail::Functions);
                self.scopes.extend_from_slice(scopes);
            }
            self.scopes.iter().any(|scope| self.is_inlined_stop(scope))
                || (self.symbol(&location)).is_some_and(|(_, name)| stops.contains(name))
        };
        if let Some(last) = frames.iter().position(is_stop) {
            frames.truncate(last + 1);
        }
    }
}

/// Whether an offset into the image would mean anything.
fn is_file(images: &Images, id: ImageId) -> bool {
    match images.get(id).kind() {
        ImageKind::Jit | ImageKind::Generated => false,
        ImageKind::Kernel => images
            .kernel(id)
            .is_none_or(|kernel| kernel.source_path().is_some()),
        _ => true,
    }
}
