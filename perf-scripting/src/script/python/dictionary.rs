//! The dictionary that describes a whole sample, with perf's keys in perf's order.

use std::io::Write;

use foldhash::HashMap;
use perf_format::ReadFormat;
use perf_format::sample::{Counter, Registers};
use perf_session::{Dialect, ImageId, Item, Location, Sample, Task, TraceFlags};

use super::pickle::Pickle;
use crate::Host;
use crate::places::Places;
use crate::script::events::Event;
use crate::values::{self, Values};

const UNKNOWN: &[u8] = b"[unknown]";
/// The words for data sources are forgotten once there are this many.
const MAX_SOURCES: usize = 1 << 12;

/// The keys for the image, its build id, the start, end and offset of its mapping, the symbol and
/// the offset into that.
type PlaceKeys = [&'static str; 7];

const IP_KEYS: PlaceKeys = [
    "dso",
    "dso_bid",
    "dso_map_start",
    "dso_map_end",
    "map_pgoff",
    "symbol",
    "symoff",
];
const ADDR_KEYS: PlaceKeys = [
    "addr_dso",
    "addr_dso_bid",
    "addr_dso_map_start",
    "addr_dso_map_end",
    "addr_map_pgoff",
    "addr_symbol",
    "addr_symoff",
];

/// Writes dictionaries for one worker.
pub struct Dictionaries<'a> {
    host: &'a dyn Host,
    dialect: Dialect,
    sources: HashMap<u64, String>,
    flags: HashMap<TraceFlags, [String; 2]>,
    build_ids: HashMap<ImageId, String>,
    text: Vec<u8>,
}

impl<'a> Dictionaries<'a> {
    pub fn new(host: &'a dyn Host, dialect: Dialect) -> Self {
        let (sources, flags, build_ids, text) = Default::default();
        Self {
            host,
            dialect,
            sources,
            flags,
            build_ids,
            text,
        }
    }

    pub fn put(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        event: &Event,
        places: &mut Places,
        put_chain: impl FnOnce(&mut Places, &mut Pickle<'_>),
        out: &mut Pickle<'_>,
    ) {
        let (task, fields) = (item.task(), &sample.fields);
        out.open().text("ev_name").text(&event.name);
        out.text("attr").bytes(&event.attr).text("sample");
        self.put_values(item, sample, event, places, out);
        out.text("raw_buf").bytes(fields.raw().unwrap_or_default());
        out.text("comm").text(&*task.comm);
        let location = places.resolver.locate(task, sample.mode, sample.ip);
        self.put_place(task, &location, IP_KEYS, places, out);
        put_chain(places, out.text("callchain"));
        put_branches(task, sample, places, out.text("brstack"));
        self.put_named_branches(task, sample, places, out.text("brstacksym"));
        for (key, registers) in [
            ("iregs", fields.interrupt_registers()),
            ("uregs", fields.user_registers()),
        ] {
            if registers.is_some() || self.dialect < Dialect::V7_3 {
                self.put_registers(registers, out.text(key));
            }
        }
        out.dict();
    }

    fn put_values(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        event: &Event,
        places: &mut Places,
        out: &mut Pickle<'_>,
    ) {
        let values = Values::of(sample, item.metadata(), self.dialect);
        let is_recent = self.dialect > Dialect::V6_1;
        out.open();
        if is_recent {
            out.text("id").number(values.id);
            out.text("stream_id").number(values.stream_id);
        }
        out.text("pid").number(sample.pid.cast_unsigned());
        out.text("tid").number(sample.tid.cast_unsigned());
        out.text("cpu").number(values.cpu);
        out.text("ip").number(sample.ip);
        out.text("time").number(values.time);
        out.text("period").number(sample.period);
        out.text("phys_addr").number(values.phys_addr);
        out.text("addr").number(values.addr);
        put_counters(sample, out);
        out.text("weight").number(values.weight.first);
        if is_recent {
            out.text("ins_lat").number(values.weight.second);
        }
        out.text("transaction").number(values.transaction);
        out.text("datasrc").number(values.data_src);
        if self.sources.len() > MAX_SOURCES {
            self.sources.clear();
        }
        let source = self.sources.entry(values.data_src);
        let source = source.or_insert_with(|| self.host.data_source(values.data_src));
        out.text("datasrc_decode").text(source);
        out.text("cpumode").number(values::cpu_mode(item));
        if event.names_addr {
            out.text("addr_correlates_sym").truth(true);
            let location = places.locate_near(item.task(), sample.mode, values.addr);
            self.put_place(item.task(), &location, ADDR_KEYS, places, out);
        }
        if !values.flags.is_empty() {
            let texts = self.flags.entry(values.flags);
            let [letters, words] = texts.or_insert_with(|| {
                [
                    self.host.branch_letters(values.flags),
                    self.host.branch_words(values.flags),
                ]
            });
            out.text("flags").text(letters);
            out.text("flags_disp").text(words);
        }
        if values.instructions > 0 && values.cycles > 0 {
            out.text("insn_cnt").number(values.instructions);
            out.text("cyc_cnt").number(values.cycles);
        }
        out.dict();
    }

    fn put_place(
        &mut self,
        task: &Task,
        location: &Location,
        [name, build_id, start, end, file_offset, symbol, offset]: PlaceKeys,
        places: &mut Places,
        out: &mut Pickle<'_>,
    ) {
        let images = places.resolver.images();
        if let Some(mapping) = task.mapping(location.mode, location.ip, images) {
            out.text(name).text(images.get(mapping.image).name());
            let id = places.build_id(mapping.image).map(|id| {
                let known = self.build_ids.entry(mapping.image);
                known.or_insert_with(|| id.to_string()).as_str()
            });
            out.text(build_id).text(id.unwrap_or_default());
            out.text(start).number(mapping.start);
            out.text(end).number(mapping.end);
            if self.dialect >= Dialect::V7_3 {
                out.text(file_offset).number(mapping.file_offset);
            }
        }
        if let Some(found) = places.symbol(location) {
            out.text(symbol).text(found.name.as_bytes());
            out.text(offset)
                .number(location.address.wrapping_sub(found.start));
        }
    }

    fn put_named_branches(
        &mut self,
        task: &Task,
        sample: &Sample<'_>,
        places: &mut Places,
        out: &mut Pickle<'_>,
    ) {
        out.open();
        for branch in sample.fields.branch_stack().unwrap_or_default().iter() {
            out.open();
            for (key, ip) in [("from", branch.from), ("to", branch.to)] {
                let location = places.locate_near(task, sample.mode, ip);
                self.text.clear();
                if let Some(symbol) = places.symbol(&location) {
                    self.text.extend_from_slice(symbol.name.as_bytes());
                    let _ = write!(
                        self.text,
                        "+{:#x}",
                        location.address.wrapping_sub(symbol.start)
                    );
                }
                out.text(key).text(if self.text.is_empty() {
                    UNKNOWN
                } else {
                    &self.text
                });
            }
            let (flags, mark) = (
                branch.flags,
                |is_set, letter| if is_set { letter } else { "-" },
            );
            out.text("pred").text(match flags.mispredicted() {
                true => "M",
                false => mark(flags.predicted(), "P"),
            });
            out.text("in_tx").text(mark(flags.in_transaction(), "X"));
            out.text("abort").text(mark(flags.abort(), "A")).dict();
        }
        out.list();
    }

    fn put_registers(&mut self, registers: Option<Registers<'_>>, out: &mut Pickle<'_>) {
        self.text.clear();
        for (number, value) in registers.iter().flat_map(Registers::iter) {
            let _ = write!(self.text, "{:>5}:{value:#x} ", self.host.register(number));
        }
        out.new_text(&self.text);
    }
}

fn put_counters(sample: &Sample<'_>, out: &mut Pickle<'_>) {
    let (format, counters) = (sample.fields.attr().read_format, sample.fields.counters());
    if format.contains(ReadFormat::TOTAL_TIME_ENABLED) {
        let time = counters.and_then(|it| it.time_enabled());
        out.text("time_enabled").number(time.unwrap_or(0));
    }
    if format.contains(ReadFormat::TOTAL_TIME_RUNNING) {
        let time = counters.and_then(|it| it.time_running());
        out.text("time_running").number(time.unwrap_or(0));
    }
    let is_blank = counters.is_none() && !format.contains(ReadFormat::GROUP);
    let counters = counters.iter().flat_map(|it| it.iter());
    out.text("values").open();
    for counter in counters.chain(is_blank.then(Counter::default)) {
        out.open()
            .number(counter.id.unwrap_or(0))
            .number(counter.value);
        out.number(counter.lost.unwrap_or(0)).tuple();
    }
    out.list();
}

fn put_branches(task: &Task, sample: &Sample<'_>, places: &mut Places, out: &mut Pickle<'_>) {
    out.open();
    for branch in sample.fields.branch_stack().unwrap_or_default().iter() {
        out.open().text("from").number(branch.from);
        out.text("to").number(branch.to);
        out.text("mispred").truth(branch.flags.mispredicted());
        out.text("predicted").truth(branch.flags.predicted());
        out.text("in_tx").truth(branch.flags.in_transaction());
        out.text("abort").truth(branch.flags.abort());
        out.text("cycles").number(branch.flags.cycles());
        for (key, ip) in [("from_dsoname", branch.from), ("to_dsoname", branch.to)] {
            let image = places.locate_near(task, sample.mode, ip).image;
            out.text(key)
                .text(image.map_or(UNKNOWN, |image| places.image_name(image)));
        }
        out.dict();
    }
    out.list();
}
