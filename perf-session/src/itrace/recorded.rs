//! Samples of recorded events that a trace adds to: with stacks, or whole from PEBS records.

use perf_format::record::{ThreadId, misc};
use perf_format::sample::{Branch, BranchFlags, Counter};
use perf_format::write::{RegisterValues, SampleValues};
use perf_format::{Attr, AttrFlags, RecordKind, SampleType};
use perf_intelpt::{Event, Group, Pebs};

use super::emit::{Emitter, Source, mode_at};
use super::{Traced, Who};
use crate::pipeline::Batch;

/// The ids of the registers at the first bits of perf's mask: AX BX CX DX SI DI BP SP IP FLAGS.
const FIRST_REGISTERS: [u8; 10] = [2, 5, 3, 4, 8, 9, 7, 6, 1, 0];

/// Ids within their groups.
const RIP: u8 = 1;
const RAX: u8 = 2;
const IP: u8 = 0;
const COUNTERS: u8 = 1;
const TIME: u8 = 2;
const DATA_ADDRESS: u8 = 0;
const LATENCY: u8 = 2;
const TRANSACTION: u8 = 3;

/// A `perf_mem_data_src` that says of every part that it is not available.
const UNKNOWN_SOURCE: u64 = 1 | 1 << 5 | 1 << 19 | 1 << 24 | 1 << 26 | 0xf << 33;

impl Emitter {
    /// Delivers an item that has waited for the trace, with the stacks that are asked for.
    pub fn pass_on(&mut self, staged: &mut Batch, index: usize, batch: &mut Batch) {
        let mut extended = None;
        if let Some(calls) = &mut self.calls
            && let Some((record, event, task)) = staged.get(index)
            && record.kind() == RecordKind::SAMPLE
            && let Some(recorded) = self.events.recorded.events().get(event)
            && let shown = &self.events.shown.events()[event].attr
            && let added = shown.sample_type - recorded.attr.sample_type
            && !added.is_empty()
            && let Ok(sample) = recorded.sample(&record)
        {
            let mut values = SampleValues::from(&sample);
            let cpu = sample.cpu().map_or(-1, u32::cast_signed);
            let who = Who {
                task: task.id,
                tid: task.tid,
                cpu,
            };
            if added.contains(SampleType::CALLCHAIN) {
                calls.late_chain(who, values.ip, &mut values.callchain);
            }
            if added.contains(SampleType::BRANCH_STACK) {
                calls.late_branches(who, values.ip, &mut values.branches);
            }
            if self.encoder.sample(shown, &values).is_err() {
                // A record has room for only so much, and these can take all of it.
                (values.aux, values.user_stack) = Default::default();
            }
            extended = self
                .encoder
                .sample(shown, &values)
                .ok()
                .map(|made| (made, record.misc()));
        }
        match extended {
            Some((made, misc)) => {
                batch.take_from(staged, index, Some(&with_misc(made.bytes(), misc)))
            }
            None => batch.take_from(staged, index, None),
        }
    }

    pub fn assign(&mut self, cpu: i32, counter: u64, id: u64) {
        if counter < u64::BITS.into() {
            self.counters.insert((cpu, counter), id);
        }
    }

    /// Makes a sample for each event whose counter overflowed.
    pub(super) fn pebs(
        &mut self,
        record: &Pebs,
        event: &Event<'_>,
        source: Source<'_>,
        batch: &mut Batch,
    ) {
        if !self.itrace.pebs {
            return;
        }
        let overflowed = record.get(Group::Basic, COUNTERS).unwrap_or(0);
        let counters = (0..u64::from(u64::BITS)).filter(|counter| overflowed >> counter & 1 != 0);
        let mut ids: Vec<u64> = counters
            .filter_map(|counter| self.counters.get(&(source.cpu, counter)).copied())
            .collect();
        if ids.is_empty() {
            // Older kernels do not say which counter is whose, and allow only one such event.
            let mut events = self.events.recorded.events().iter();
            let only = events.find(|event| event.attr.flags.contains(AttrFlags::AUX_OUTPUT));
            ids.extend(only.and_then(|event| event.ids.first()));
        }
        for id in ids {
            if let Some(index) = self.events.shown.event_with_id(id)
                && !self.skips()
            {
                self.pebs_sample((index, id), record, event, source, batch);
            }
        }
    }

    fn pebs_sample(
        &mut self,
        (index, id): (usize, u64),
        record: &Pebs,
        event: &Event<'_>,
        source: Source<'_>,
        batch: &mut Batch,
    ) {
        let task = self.task_in(source.task, batch);
        let attr = &self.events.shown.events()[index].attr;
        let mut values = pebs_values(record, attr);
        let mut spot = *event;
        let ip = record
            .get(Group::Basic, IP)
            .or(record.get(Group::Registers, RIP));
        spot.from = ip.unwrap_or(event.from);
        (values.ip, values.mode, values.id, values.stream_id) = (spot.from, mode_at(&spot), id, id);
        values.thread = ThreadId {
            pid: source.task.pid,
            tid: source.task.tid,
        };
        values.cpu = source.cpu.cast_unsigned();
        let time = record
            .get(Group::Basic, TIME)
            .or(self.setup.is_timed.then_some(event.time));
        values.time = time.map_or(0, |time| self.setup.clock.nanoseconds(time));
        if let Some(calls) = &mut self.calls {
            calls.chain(source.who(), values.ip, &mut values.callchain);
            if values.branches.is_empty() {
                calls.branches(source.who(), &mut values.branches);
            }
        }
        if let Ok(made) = self.encoder.sample(attr, &values) {
            let bytes = with_misc(made.bytes(), made.misc() | misc::EXACT_IP);
            let traced = Traced {
                is_64_bit: event.is_64_bit,
                target: values.addr,
                ..Traced::default()
            };
            batch.push_made(task, index, Some(traced), |out| {
                out.extend_from_slice(&bytes)
            });
        }
    }
}

fn with_misc(record: &[u8], misc: u16) -> Vec<u8> {
    [&record[..4], &misc.to_le_bytes(), &record[6..]].concat()
}

/// The fields that come from the record alone.
fn pebs_values(record: &Pebs, attr: &Attr) -> SampleValues {
    let mut values = SampleValues::default();
    values.period = if attr.flags.contains(AttrFlags::FREQ) {
        0
    } else {
        attr.sample_period
    };
    values.counters.push(Counter::default());
    values.addr = record.get(Group::Memory, DATA_ADDRESS).unwrap_or(0);
    values.data_src = UNKNOWN_SOURCE;
    values.interrupt_registers = registers(record, attr.sample_regs_intr);
    values.branches = branches(record);
    // Newer CPUs have the latency of the cache above that of the instruction.
    match record.get(Group::Memory, LATENCY).unwrap_or(0) {
        both if both >> 32 != 0 => {
            (values.weight.first, values.weight.second) = (both >> 32 & 0xffff, both as u16)
        }
        latency => values.weight.first = latency,
    }
    if let Some(state) = record.get(Group::Memory, TRANSACTION) {
        const IS_RTM: u64 = 1 << 1;
        if values.weight.first == 0 {
            values.weight.first = state & u64::from(u32::MAX);
        }
        values.transaction = state >> 32 & 0xff;
        let status = record.get(Group::Registers, RAX).unwrap_or(0);
        if values.transaction & IS_RTM != 0 && status & 1 != 0 {
            values.transaction |= (status >> 24 & 0xff) << 32;
        }
    }
    values
}

fn registers(record: &Pebs, mask: u64) -> RegisterValues {
    let value = |bit: u8| match bit {
        0..10 => record.get(Group::Registers, FIRST_REGISTERS[usize::from(bit)]),
        // R8 to R15. The segment registers before them are not in a record.
        16..24 => record.get(Group::Registers, bit - 6),
        32.. => record.get(Group::Vectors, bit - 32),
        _ => None,
    };
    let wanted = || {
        (0..u64::BITS as u8)
            .filter(|bit| mask >> bit & 1 != 0)
            .map(value)
    };
    if wanted().all(|value| value.is_none()) {
        return RegisterValues::default();
    }
    let mut registers = RegisterValues::new(wanted().map(Option::unwrap_or_default).collect());
    registers.abi -= u64::from(record.is_32_bit());
    registers
}

fn branches(record: &Pebs) -> Vec<Branch> {
    let branch = |group, first: u8| {
        let [from, to, info] = [0, 1, 2].map(|part| record.get(group, first + part));
        let info = info?;
        let (mispredicted, in_transaction, aborted) = (info >> 63, info >> 62 & 1, info >> 61 & 1);
        let flags = mispredicted | (mispredicted ^ 1) << 1 | in_transaction << 2 | aborted << 3;
        Some(Branch::new(
            from?,
            to?,
            BranchFlags(flags | (info & 0xffff) << 4),
        ))
    };
    let groups = [Group::Branches0, Group::Branches1, Group::Branches2].into_iter();
    groups
        .flat_map(|group| {
            (0..30)
                .step_by(3)
                .filter_map(move |first| branch(group, first))
        })
        .collect()
}
