//! Encoding samples and trailers.

use super::output::Output;
use crate::record::ThreadId;
use crate::sample::{Branch, Counter, Counters, FIELD_ORDER, Registers, SERVER_PIDS, Weight};
use crate::{
    Attr, BranchSampleType, CpuMode, ReadFormat, Sample, SampleId, SampleType as S, Words,
};

/// A value for every field that a sample can have. The event's attribute picks those to write.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the methods of `Sample` describe the fields")]
pub struct SampleValues {
    pub mode: CpuMode,
    pub id: u64,
    pub ip: u64,
    pub thread: ThreadId,
    pub time: u64,
    pub addr: u64,
    pub stream_id: u64,
    pub cpu: u32,
    pub period: u64,
    /// One counter, or with [`ReadFormat::GROUP`] any number.
    pub counters: Vec<Counter>,
    pub time_enabled: u64,
    pub time_running: u64,
    pub callchain: Vec<u64>,
    /// Padded with zeros as needed.
    pub raw: Vec<u8>,
    pub branches: Vec<Branch>,
    pub branch_hardware_index: u64,
    /// One for each branch; missing ones are 0.
    pub branch_counters: Vec<u64>,
    pub user_registers: RegisterValues,
    /// The valid bytes. Only they and their padding are written.
    pub user_stack: Vec<u8>,
    pub weight: Weight,
    pub data_src: u64,
    pub transaction: u64,
    pub interrupt_registers: RegisterValues,
    pub phys_addr: u64,
    pub cgroup: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
    /// Padded with zeros as needed.
    pub aux: Vec<u8>,
}

/// The registers of a sample.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterValues {
    /// 0 if there were none to save, 1 for 32-bit code, 2 for 64-bit code.
    pub abi: u64,
    /// Unless `abi` is 0, a value for each bit of the attribute's mask, lowest first.
    pub values: Vec<u64>,
}

impl RegisterValues {
    /// The registers of 64-bit code.
    pub fn new(values: Vec<u64>) -> Self {
        Self { abi: 2, values }
    }

    fn of(registers: Option<Registers<'_>>) -> Self {
        let Registers { abi, values, .. } = registers.unwrap_or_default();
        let values = values.iter().collect();
        Self { abi, values }
    }
}

impl SampleValues {
    pub(super) fn set_counters(&mut self, counters: &Counters<'_>) {
        self.counters = counters.iter().collect();
        self.time_enabled = counters.time_enabled().unwrap_or_default();
        self.time_running = counters.time_running().unwrap_or_default();
    }
}

/// Fields that the sample lacks are zero or empty. Vector registers are left out.
impl From<&Sample<'_>> for SampleValues {
    fn from(sample: &Sample<'_>) -> Self {
        let list = |words: Option<Words<'_>>| words.unwrap_or_default().iter().collect();
        let branches = sample.branch_stack().unwrap_or_default();
        let mut values = Self {
            mode: sample.cpu_mode(),
            id: sample.id().unwrap_or_default(),
            ip: sample.ip().unwrap_or_default(),
            thread: sample.thread().unwrap_or_default(),
            time: sample.time().unwrap_or_default(),
            addr: sample.addr().unwrap_or_default(),
            stream_id: sample.stream_id().unwrap_or_default(),
            cpu: sample.cpu().unwrap_or_default(),
            period: sample.period().unwrap_or_default(),
            callchain: list(sample.callchain()),
            raw: sample.raw().unwrap_or_default().to_vec(),
            branches: branches.iter().collect(),
            branch_hardware_index: branches.hardware_index().unwrap_or_default(),
            branch_counters: list(branches.counters()),
            user_registers: RegisterValues::of(sample.user_registers()),
            user_stack: sample.user_stack().unwrap_or_default().bytes.to_vec(),
            weight: sample.weight().unwrap_or_default(),
            data_src: sample.data_src().unwrap_or_default(),
            transaction: sample.transaction().unwrap_or_default(),
            interrupt_registers: RegisterValues::of(sample.interrupt_registers()),
            phys_addr: sample.phys_addr().unwrap_or_default(),
            cgroup: sample.cgroup().unwrap_or_default(),
            data_page_size: sample.data_page_size().unwrap_or_default(),
            code_page_size: sample.code_page_size().unwrap_or_default(),
            aux: sample.aux().unwrap_or_default().to_vec(),
            ..Self::default()
        };
        if let Some(counters) = sample.counters() {
            values.set_counters(&counters);
        }
        values
    }
}

pub(super) fn put(out: &mut Output, attr: &Attr, values: &SampleValues) {
    let mut present = attr.sample_type;
    if present.contains(S::WEIGHT_STRUCT) {
        present |= S::WEIGHT;
    }
    for field in FIELD_ORDER {
        if present.contains(field) {
            put_field(out, field, attr, values);
        }
    }
}

fn put_field(out: &mut Output, field: S, attr: &Attr, v: &SampleValues) {
    match field {
        S::IDENTIFIER | S::ID => out.u64(v.id),
        S::IP => out.u64(v.ip),
        S::TID => out.thread(v.thread),
        S::TIME => out.u64(v.time),
        S::ADDR => out.u64(v.addr),
        S::STREAM_ID => out.u64(v.stream_id),
        S::CPU => out.u32(v.cpu).zeros(4),
        S::PERIOD => out.u64(v.period),
        S::READ => put_counters(out, attr.read_format, v),
        S::CALLCHAIN => out.count64(v.callchain.len()).words(v.callchain.clone()),
        S::RAW => {
            let size = (4 + v.raw.len()).next_multiple_of(8) - 4;
            out.count32(size).field(&v.raw, size)
        }
        S::BRANCH_STACK => branches(out, attr.branch_sample_type, v),
        S::REGS_USER => registers(out, attr.sample_regs_user, &v.user_registers),
        SERVER_PIDS => out.u64(0),
        S::STACK_USER if v.user_stack.is_empty() => out.u64(0),
        S::STACK_USER => padded(out, &v.user_stack).count64(v.user_stack.len()),
        S::WEIGHT if attr.sample_type.contains(S::WEIGHT_STRUCT) => {
            let first: u32 = out.narrow(v.weight.first);
            let (second, third) = (u64::from(v.weight.second), u64::from(v.weight.third));
            out.u64(u64::from(first) | second << 32 | third << 48)
        }
        S::WEIGHT => out.u64(v.weight.first),
        S::DATA_SRC => out.u64(v.data_src),
        S::TRANSACTION => out.u64(v.transaction),
        S::REGS_INTR => registers(out, attr.sample_regs_intr, &v.interrupt_registers),
        S::PHYS_ADDR => out.u64(v.phys_addr),
        S::CGROUP => out.u64(v.cgroup),
        S::DATA_PAGE_SIZE => out.u64(v.data_page_size),
        S::CODE_PAGE_SIZE => out.u64(v.code_page_size),
        S::AUX => padded(out, &v.aux),
        _ => out.refuse("this sample field has no encoding"),
    };
}

fn padded<'o>(out: &'o mut Output, bytes: &[u8]) -> &'o mut Output {
    let size = bytes.len().next_multiple_of(8);
    out.count64(size).field(bytes, size)
}

pub(super) fn put_counters<'o>(
    out: &'o mut Output,
    format: ReadFormat,
    values: &SampleValues,
) -> &'o mut Output {
    let when = |bit, word| format.contains(bit).then_some(word);
    let times = [
        when(ReadFormat::TOTAL_TIME_ENABLED, values.time_enabled),
        when(ReadFormat::TOTAL_TIME_RUNNING, values.time_running),
    ];
    let times = times.into_iter().flatten();
    let extras = |counter: &Counter| {
        let id = when(ReadFormat::ID, counter.id.unwrap_or(values.id));
        let lost = when(ReadFormat::LOST, counter.lost.unwrap_or_default());
        id.into_iter().chain(lost)
    };
    match values.counters.as_slice() {
        group if format.contains(ReadFormat::GROUP) => {
            out.count64(group.len()).words(times);
            group.iter().fold(out, |out, counter| {
                out.u64(counter.value).words(extras(counter))
            })
        }
        [only] => out.u64(only.value).words(times).words(extras(only)),
        _ => out.refuse("an event that does not read a group has exactly one counter"),
    }
}

fn branches<'o>(out: &'o mut Output, kind: BranchSampleType, v: &SampleValues) -> &'o mut Output {
    out.count64(v.branches.len());
    if kind.contains(BranchSampleType::HW_INDEX) {
        out.u64(v.branch_hardware_index);
    }
    for branch in &v.branches {
        let flags = branch.flags.to_recorded(out.endian);
        out.words([branch.from, branch.to, flags]);
    }
    if kind.contains(BranchSampleType::COUNTERS) {
        let counters = v.branch_counters.iter().chain(std::iter::repeat(&0));
        out.words(counters.copied().take(v.branches.len()));
    }
    out
}

fn registers<'o>(out: &'o mut Output, mask: u64, saved: &RegisterValues) -> &'o mut Output {
    match saved.abi {
        0 => out.u64(0),
        1 | 2 if saved.values.len() == mask.count_ones() as usize => {
            out.u64(saved.abi).words(saved.values.iter().copied())
        }
        _ => out.refuse("registers need an ABI up to 2, and a value for each bit of their mask"),
    }
}

pub(super) fn put_trailer(out: &mut Output, attr: &Attr, id: &SampleId) {
    for field in SampleId::fields(attr) {
        match field {
            S::TID => out.thread(id.thread.unwrap_or_default()),
            S::TIME => out.u64(id.time.unwrap_or_default()),
            S::STREAM_ID => out.u64(id.stream_id.unwrap_or_default()),
            S::CPU => out.u32(id.cpu.unwrap_or_default()).zeros(4),
            _ => out.u64(id.id.unwrap_or_default()),
        };
    }
}
