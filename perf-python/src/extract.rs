//! What a worker does: from a sample to its cells.

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::{CpuMode, Metadata, SampleType};
use perf_session::{
    Detail, Dialect, Frame, ImageId, Images, Item, Line, Location, Resolver, Sample, Sources,
    TextId, event_name,
};
use perf_tracepoint::Field;

use crate::cell::{Cell, Names, text};
use crate::column::{Column, Common};
use crate::fields::{self, Formats};

/// How stacks are read.
#[derive(Clone, Copy)]
pub struct Depth {
    pub max_stack: usize,
    pub inline: bool,
    pub lines: bool,
}

/// What is wanted of a pass.
pub struct Query {
    pub columns: Vec<Column>,
    /// The names of the events, or `None` for all.
    pub events: Option<Vec<String>>,
    pub depth: Depth,
    pub formats: Arc<Formats>,
    pub names: Arc<Names>,
}

/// What is the same for each sample of an event.
struct Plan {
    is_wanted: bool,
    name: u64,
    /// For each column, the field that it shows.
    fields: Vec<Option<Field>>,
}

/// Where a name comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Thread(u32),
    Mode(CpuMode),
    Image(ImageId),
    Symbol(ImageId, u32),
    Source(TextId),
}

pub struct Extractor<'a> {
    query: &'a Query,
    /// By the index of the event, for one generation of the metadata.
    plans: Vec<Plan>,
    generation: u64,
    resolver: Resolver,
    sources: Sources,
    namer: Namer<'a>,
    frames: Vec<Frame>,
}

impl<'a> Extractor<'a> {
    pub fn new(query: &'a Query, images: &'a Arc<Images>) -> Self {
        Self {
            query,
            plans: Vec::new(),
            generation: 0,
            resolver: Resolver::new(images.clone()),
            sources: Sources::new(images.clone()),
            namer: Namer {
                images,
                names: &query.names,
                known: HashMap::default(),
            },
            frames: Vec::new(),
        }
    }

    /// Adds a cell for each column, unless the sample's event is not wanted.
    #[inline]
    pub fn extract(&mut self, item: &Item<'_>, sample: &Sample<'_>, out: &mut Vec<Cell>) {
        if sample.event >= self.plans.len() || self.generation != item.metadata().generation() {
            self.plan(item.metadata());
        }
        if !self.plans[sample.event].is_wanted {
            return;
        }
        for (index, column) in self.query.columns.iter().enumerate() {
            out.push(match column {
                Column::Common(column) => self.common(*column, item, sample),
                Column::Field(_) => {
                    match (&self.plans[sample.event].fields[index], sample.fields.raw()) {
                        (Some(field), Some(payload)) => fields::cell(field, payload),
                        _ => Cell::Null,
                    }
                }
            });
        }
    }

    #[cold]
    fn plan(&mut self, metadata: &Metadata) {
        let query = self.query;
        let plan = |(index, event): (usize, &perf_format::Event)| {
            let name = event_name(metadata, index, Dialect::default());
            let field = |column: &Column| match column {
                Column::Field(name) => query.formats.of(&event.attr)?.field(name).cloned(),
                Column::Common(_) => None,
            };
            Plan {
                is_wanted: (query.events.as_ref())
                    .is_none_or(|all| all.iter().any(|it| *it == text(&name))),
                name: query.names.number(&name),
                fields: query.columns.iter().map(field).collect(),
            }
        };
        self.plans = metadata.events().iter().enumerate().map(plan).collect();
        self.generation = metadata.generation();
    }

    #[inline]
    fn common(&mut self, column: Common, item: &Item<'_>, sample: &Sample<'_>) -> Cell {
        let (task, fields) = (item.task(), &sample.fields);
        let mut locate = || self.resolver.locate(task, sample.mode, sample.ip);
        match column {
            Common::Event => Cell::Word(self.plans[sample.event].name),
            Common::Time => sample.time.into(),
            Common::Cpu => sample.cpu.map(u64::from).into(),
            Common::Pid => Cell::signed(sample.pid),
            Common::Tid => Cell::signed(sample.tid),
            Common::Comm => self
                .namer
                .name(Origin::Thread(task.comm.id()), || &*task.comm),
            Common::Period => Cell::Word(sample.period),
            Common::Mode => self.namer.mode(sample.mode),
            Common::Ip => fields.ip().into(),
            Common::Symbol => self.namer.symbol(&locate()),
            Common::Offset => self.namer.offset(&locate()),
            Common::Dso => self
                .namer
                .image(&self.resolver.place(task, sample.mode, sample.ip)),
            Common::File | Common::Line if !self.query.depth.lines => Cell::Null,
            Common::File => self.namer.file(self.sources.line(&locate())),
            Common::Line => line_number(self.sources.line(&locate())),
            Common::Addr => fields.addr().or(sample.traced.map(|it| it.target)).into(),
            Common::PhysAddr => fields.phys_addr().into(),
            Common::Weight => fields.weight().map(|weight| weight.first).into(),
            Common::DataSrc => fields.data_src().into(),
            Common::Callchain => self.callchain(item, sample),
            Common::Branches => self.branches(item, sample),
            Common::Raw => fields
                .raw()
                .map_or(Cell::Null, |raw| Cell::Bytes(raw.into())),
        }
    }

    fn callchain(&mut self, item: &Item<'_>, sample: &Sample<'_>) -> Cell {
        let Depth {
            max_stack,
            inline,
            lines,
        } = self.query.depth;
        let has_copy = sample
            .fields
            .attr()
            .sample_type
            .contains(SampleType::STACK_USER);
        self.frames.clear();
        if max_stack > 0 && (sample.chain.is_some() || has_copy) {
            self.resolver.stack(item, max_stack, &mut self.frames);
        }
        let (mut cells, namer) = (Vec::new(), &mut self.namer);
        for frame in &self.frames {
            let place = self.resolver.locate(item.task(), frame.mode, frame.ip);
            let mut add = |inlined: Option<TextId>, line: Option<Line>| {
                cells.extend([
                    Cell::Word(frame.ip),
                    match inlined {
                        Some(name) => namer.source(name),
                        None => namer.symbol(&place),
                    },
                    namer.offset(&place),
                    namer.image(&place),
                    Cell::Word(inlined.is_some().into()),
                    namer.file(line),
                    line_number(line),
                ]);
            };
            match Detail::new(inline, lines) {
                Some(detail) => (self.sources.scopes(&place, detail).iter())
                    .for_each(|it| add(it.inlined, it.line)),
                None => add(None, None),
            }
        }
        Cell::List(cells.into())
    }

    fn branches(&mut self, item: &Item<'_>, sample: &Sample<'_>) -> Cell {
        let mut cells = Vec::new();
        for branch in sample
            .fields
            .branch_stack()
            .iter()
            .flat_map(|stack| stack.iter())
        {
            for ip in [branch.from, branch.to] {
                let place = self.resolver.locate_anywhere(item.task(), ip);
                cells.extend([Cell::Word(ip), self.namer.symbol(&place)]);
            }
            let (missed, cycles) = (branch.flags.mispredicted(), branch.flags.cycles());
            let is_known = missed || branch.flags.predicted();
            cells.extend([
                is_known.then_some(missed.into()).into(),
                Cell::Word(cycles.into()),
            ]);
        }
        Cell::List(cells.into())
    }
}

fn line_number(line: Option<Line>) -> Cell {
    line.map(|line| line.number.into()).into()
}

/// Spells each name once for a worker.
struct Namer<'a> {
    images: &'a Images,
    names: &'a Names,
    known: HashMap<Origin, u64>,
}

impl Namer<'_> {
    #[inline]
    fn name<T: AsRef<[u8]>>(&mut self, origin: Origin, spell: impl FnOnce() -> T) -> Cell {
        let number = || self.names.number(spell().as_ref());
        Cell::Word(*self.known.entry(origin).or_insert_with(number))
    }

    fn mode(&mut self, mode: CpuMode) -> Cell {
        let name = match mode {
            CpuMode::User => "user",
            CpuMode::Kernel => "kernel",
            CpuMode::Hypervisor => "hypervisor",
            CpuMode::GuestUser => "guest_user",
            CpuMode::GuestKernel => "guest_kernel",
            _ => return Cell::Null,
        };
        self.name(Origin::Mode(mode), || name)
    }

    fn image(&mut self, place: &Location) -> Cell {
        let images = self.images;
        (place.image).map_or(Cell::Null, |id| {
            self.name(Origin::Image(id), || images.get(id).name())
        })
    }

    fn symbol(&mut self, place: &Location) -> Cell {
        let (images, Some(id), Some(symbol)) = (self.images, place.image, place.symbol) else {
            return Cell::Null;
        };
        self.name(Origin::Symbol(id, symbol), || {
            images.symbol_name(id, symbol)
        })
    }

    fn offset(&self, place: &Location) -> Cell {
        let start = || Some(self.images.symbols(place.image?)?.get(place.symbol?)?.start);
        start()
            .map(|start| place.address.wrapping_sub(start))
            .into()
    }

    fn source(&mut self, id: TextId) -> Cell {
        let images = self.images;
        self.name(Origin::Source(id), || images.text(id))
    }

    fn file(&mut self, line: Option<Line>) -> Cell {
        line.map_or(Cell::Null, |line| self.source(line.file))
    }
}
