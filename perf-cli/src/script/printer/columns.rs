//! The fields on either side of a sample's address, which few recordings have.

use perf_format::CpuMode;
use perf_format::sample::NO_DATA_SOURCE;
use perf_intelpt::synth::Synth;
use perf_session::{Item, Sample, Task};

use super::Printer;
use crate::script::fields::{Fields, set};
use crate::script::payload;
use crate::script::traced;
use crate::text;
use crate::text::cells::Put;

impl Printer<'_> {
    pub(super) fn address(&mut self, task: &Task, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let target = || sample.traced.map_or(0, |traced| traced.target);
        let address = sample.fields.addr().unwrap_or_else(target);
        let layout = &self.layouts[sample.event];
        out.hex(address, 16);
        if layout.names_addr {
            self.places.put_names(
                self.places.place_near(task, sample.mode, address),
                layout.fields,
                out,
            );
        }
    }

    pub(super) fn source_line(&mut self, task: &Task, sample: &Sample<'_>, out: &mut Vec<u8>) {
        let place = self.places.resolver.place(task, sample.mode, sample.ip);
        self.places.put_line(&place, b"\n  ", out);
    }

    pub(super) fn source_code(&mut self, task: &Task, mode: CpuMode, ip: u64, out: &mut Vec<u8>) {
        let place = self.places.resolver.place(task, mode, ip);
        if let Some(line) = self.places.sources.line(&place) {
            (self.history.listing).put(self.places.resolver.images(), task.id, line, out);
        }
    }

    pub(super) fn before_ip(
        &mut self,
        task: &Task,
        sample: &Sample<'_>,
        fields: Fields,
        out: &mut Vec<u8>,
    ) {
        if fields.has(Fields::FLAGS) {
            self.traces.put_flags(sample, out);
        }
        if fields.has(Fields::CALLINDENT) {
            (self.history.calls).put(
                &mut self.places,
                task,
                sample,
                self.layouts[sample.event].fields,
                out,
            );
        }
        if let Some(kind) = self.layouts[sample.event].synth
            && fields.has(Fields::SYNTH)
            && let Some(event) = Synth::parse(kind, sample.fields.raw().unwrap_or_default())
        {
            text::synth::event(out, &event);
        }
        if fields.has(Fields::ADDR) {
            self.address(task, sample, out);
        }
        if fields.has(Fields::DATA_SRC) {
            self.data_source(sample.fields.data_src(), out);
        }
        let weight = sample.fields.weight().unwrap_or_default();
        let weights = [
            (Fields::WEIGHT, weight.first),
            (Fields::INS_LAT, weight.second.into()),
            (Fields::RETIRE_LAT, weight.third.into()),
        ];
        for (_, value) in weights.into_iter().filter(|(field, _)| fields.has(*field)) {
            out.decimal(value, 16);
        }
        if fields.has(Fields::CGROUP) {
            let path = sample
                .fields
                .cgroup()
                .and_then(|id| self.history.cgroups.get(&id));
            out.put(b" ").put(path.map_or(b"unknown", Vec::as_slice));
        }
    }

    /// The column is as wide as its widest entry so far.
    fn data_source(&mut self, source: Option<u64>, out: &mut Vec<u8>) {
        /// perf cuts the text off here.
        const MAX_WIDTH: usize = 99;
        let (start, source) = (out.len(), source.unwrap_or(NO_DATA_SOURCE));
        let meaning = text::memory::DataSource(source).summary(self.plan.rules.compat.release);
        out.hex(source, 16).put(b" ").put(meaning.as_bytes());
        let width = &mut self.history.data_src_width;
        *width = (out.len() - start).clamp(*width, MAX_WIDTH);
        out.resize(start + *width, b' ');
    }

    /// What follows the start of a branch.
    pub(super) fn after_branch(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        fields: Fields,
        has_line: bool,
        out: &mut Vec<u8>,
    ) {
        if fields.has(Fields::ADDR) {
            self.address(item.task(), sample, out.put(b" => "));
        }
        if fields.has(Fields::IPC) {
            traced::put_ipc(sample, out);
        }
        if has_line {
            self.source_line(item.task(), sample, out);
        }
        self.traces
            .put_code(&mut self.places, item, sample, fields, out);
    }

    pub(super) fn after_ip(
        &mut self,
        item: &Item<'_>,
        sample: &Sample<'_>,
        fields: Fields,
        out: &mut Vec<u8>,
    ) {
        let recorded = &sample.fields;
        if fields.has(Fields::IREGS) {
            payload::put_registers(recorded.interrupt_registers(), &self.plan.registers, out);
        }
        if fields.has(Fields::UREGS) {
            payload::put_registers(recorded.user_registers(), &self.plan.registers, out);
        }
        if fields.has(set![BRSTACK BRSTACKSYM BRSTACKOFF]) {
            payload::put_branches(
                &mut self.places,
                item.task(),
                sample,
                fields,
                self.plan.rules.compat.release,
                out,
            );
        }
        let event = &item.metadata().events()[sample.event];
        if fields.has(Fields::BPF_OUTPUT) && event.attr.is_bpf_output() && !event.is_off_cpu() {
            payload::put_bpf_output(recorded.raw().unwrap_or_default(), out);
        }
        self.traces
            .put_code(&mut self.places, item, sample, fields, out);
        if fields.has(Fields::PHYS_ADDR) {
            out.hex(recorded.phys_addr().unwrap_or(0), 16);
        }
        for (field, size) in [
            (Fields::DATA_PAGE_SIZE, recorded.data_page_size()),
            (Fields::CODE_PAGE_SIZE, recorded.code_page_size()),
        ] {
            if fields.has(field) {
                out.put(b" ")
                    .put(text::memory::page_size(size.unwrap_or(0)).as_bytes());
            }
        }
        if fields.has(Fields::IPC) {
            traced::put_ipc(sample, out);
        }
    }
}
