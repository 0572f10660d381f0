//! The words of `-D` for a sample.

use perf_format::feature::Capabilities;
use perf_format::sample::{BranchStack, Counters, Registers, context};
use perf_format::{AttrFlags, BranchSampleType, Features, ReadFormat, Sample, SampleType, Words};
use perf_session::Item;

use super::{DIGITS, Dumper};
use crate::compat::Release;
use crate::text::{Hex, branch, memory, put, putf};

const MARKERS: [(u64, &str); 7] = [
    (context::HYPERVISOR, "HV"),
    (context::KERNEL, "KERNEL"),
    (context::USER, "USER"),
    (context::GUEST, "GUEST"),
    (context::GUEST_KERNEL, "GUEST_KERNEL"),
    (context::GUEST_USER, "GUEST_USER"),
    (context::USER_DEFERRED, "USER_DEFERRED"),
];

pub fn write(out: &mut Vec<u8>, dumper: &Dumper, item: &Item<'_>, sample: &Sample<'_>) {
    let (attr, release) = (sample.attr(), dumper.compat.release);
    let (pid, tid) = sample
        .thread()
        .map_or((-1, -1), |thread| (thread.pid, thread.tid));
    putf!(
        out,
        "(IP, {:#x}): {pid}/{tid}: {}",
        item.record().misc(),
        Hex(sample.ip().unwrap_or(0))
    );
    put!(
        out,
        " period: ",
        sample.period().unwrap_or(attr.sample_period)
    );
    put!(out, " addr: ", Hex(sample.addr().unwrap_or(0)), "\n");

    let is_call_stack = attr
        .branch_sample_type
        .contains(BranchSampleType::CALL_STACK);
    if let Some(chain) = sample.callchain() {
        if let Some(calls) = sample.branch_stack().filter(|_| is_call_stack) {
            joined_chain(out, chain, &calls);
        }
        call_chain(out, chain, release);
        let deferred = chain.iter().nth_back(1) == Some(context::USER_DEFERRED);
        if deferred && attr.flags.contains(AttrFlags::DEFER_CALLCHAIN) {
            put!(out, "...... (deferred)\n");
        }
    }
    if let Some(stack) = sample.branch_stack() {
        if is_call_stack {
            put!(out, "... branch callstack: nr:", stack.len() + 1, "\n");
            numbered(out, callers(&stack));
        } else {
            branches(out, &stack, release);
        }
        branch_counters(out, &stack, item.metadata().features());
    }
    registers(out, "user", sample.user_registers(), dumper);
    registers(out, "intr", sample.interrupt_registers(), dumper);
    other_fields(out, sample);
    if let Some(values) = sample.counters() {
        counters(out, &values, attr.read_format);
    }
}

/// Appends `.....  3: 000000000040a1b0`, without a newline.
fn entry(out: &mut Vec<u8>, index: usize, address: u64) {
    put!(
        out,
        if index < 10 { ".....  " } else { "..... " },
        index,
        ": "
    );
    out.extend_from_slice(
        address
            .to_be_bytes()
            .map(|byte| DIGITS[usize::from(byte)])
            .as_flattened(),
    );
}

fn numbered(out: &mut Vec<u8>, addresses: impl Iterator<Item = u64>) {
    for (index, address) in addresses.enumerate() {
        entry(out, index, address);
        out.push(b'\n');
    }
}

pub fn call_chain(out: &mut Vec<u8>, chain: Words<'_>, release: Release) {
    put!(out, "... FP chain: nr:", chain.len(), "\n");
    for (index, address) in chain.iter().enumerate() {
        entry(out, index, address);
        if address >= context::FIRST
            && release >= Release::V7_3
            && let Some((_, name)) = MARKERS.iter().find(|(marker, _)| *marker == address)
        {
            put!(out, " (PERF_CONTEXT_", name, ")");
        }
        out.push(b'\n');
    }
}

/// The stack that a CPU's record of calls describes: the newest target, and then each caller.
fn callers(calls: &BranchStack<'_>) -> impl Iterator<Item = u64> {
    let innermost = calls.iter().next().map(|call| call.to);
    innermost
        .into_iter()
        .chain(calls.iter().map(|call| call.from))
}

fn joined_chain(out: &mut Vec<u8>, chain: Words<'_>, calls: &BranchStack<'_>) {
    let user = chain.iter().position(|address| address == context::USER);
    if let Some(user) = user.filter(|_| !calls.is_empty()) {
        put!(out, "... LBR call chain: nr:", user + calls.len() + 2, "\n");
        numbered(out, chain.iter().take(user + 1).chain(callers(calls)));
    }
}

fn branches(out: &mut Vec<u8>, stack: &BranchStack<'_>, release: Release) {
    put!(out, "... branch stack: nr:", stack.len(), "\n");
    for (index, taken) in stack.iter().enumerate() {
        let flags = taken.flags;
        entry(out, index, taken.from);
        putf!(out, " -> {:016x} {} cycles ", taken.to, flags.cycles());
        let states = [
            flags.mispredicted(),
            flags.predicted(),
            flags.abort(),
            flags.in_transaction(),
        ];
        out.extend(
            states
                .iter()
                .zip(*b"MPAT")
                .map(|(set, letter)| if *set { letter } else { b' ' }),
        );
        putf!(out, " {:x} {}", flags.reserved(), branch::type_name(flags));
        if release > Release::V6_1 {
            put!(out, " ", branch::speculation_name(flags));
        }
        out.push(b'\n');
    }
}

fn branch_counters(out: &mut Vec<u8>, stack: &BranchStack<'_>, features: &Features) {
    let Some(counters) = stack.counters() else {
        return;
    };
    let first_pmu = || Some(features.pmu_capabilities().ok()??.into_iter().next()?.1);
    let cpu = features
        .cpu_capabilities()
        .ok()
        .flatten()
        .filter(|list| !list.is_empty());
    let capabilities: Capabilities<'_> = cpu.or_else(first_pmu).unwrap_or_default();
    let value = |name: &str| {
        let found = capabilities.iter().find(|(key, _)| *key == name.as_bytes());
        found.map_or(&b"0"[..], |(_, value)| value)
    };
    put!(
        out,
        "... branch stack counters: nr:",
        stack.len(),
        " (counter width: "
    );
    put!(
        out,
        value("branch_counter_width"),
        " max counter nr:",
        value("branch_counter_nr"),
        ")\n"
    );
    numbered(out, counters.iter());
}

fn registers(out: &mut Vec<u8>, kind: &str, saved: Option<Registers<'_>>, dumper: &Dumper) {
    let Some(saved) = saved.filter(|saved| saved.abi != 0) else {
        return;
    };
    let abi = match saved.abi {
        1 => "32-bit",
        2 => "64-bit",
        _ => "unknown",
    };
    putf!(out, "... {kind} regs: mask {:#x} ABI {abi}\n", saved.mask);
    for (number, value) in saved.iter() {
        putf!(
            out,
            ".... {:<5} {value:#018x}\n",
            dumper.registers.name(number)
        );
    }
}

fn other_fields(out: &mut Vec<u8>, sample: &Sample<'_>) {
    if let Some(stack) = sample.user_stack() {
        putf!(
            out,
            "... ustack: size {}, offset {:#x}\n",
            stack.bytes.len(),
            stack.offset
        );
    }
    if let Some(weight) = sample.weight() {
        put!(out, "... weight: ", weight.first);
        if sample
            .attr()
            .sample_type
            .contains(SampleType::WEIGHT_STRUCT)
        {
            putf!(out, ",{:#x},{:#x}", weight.second, weight.third);
        }
        out.push(b'\n');
    }
    if let Some(source) = sample.data_src() {
        putf!(out, " . data_src: {source:#x}\n");
    }
    if let Some(address) = sample.phys_addr() {
        putf!(out, " .. phys_addr: {address:#x}\n");
    }
    for (kind, size) in [
        ("data", sample.data_page_size()),
        ("code", sample.code_page_size()),
    ] {
        if let Some(size) = size {
            put!(
                out,
                " .. ",
                kind,
                " page size: ",
                memory::page_size(size),
                "\n"
            );
        }
    }
    if let Some(transaction) = sample.transaction() {
        putf!(out, "... transaction: {transaction:x}\n");
    }
}

fn counters(out: &mut Vec<u8>, values: &Counters<'_>, format: ReadFormat) {
    put!(out, "... sample_read:\n");
    for (kind, time) in [
        ("enabled", values.time_enabled()),
        ("running", values.time_running()),
    ] {
        if let Some(time) = time {
            putf!(out, "...... time {kind} {time:016x}\n");
        }
    }
    if format.contains(ReadFormat::GROUP) {
        put!(out, ".... group nr ", values.iter().len(), "\n");
    }
    for counter in values.iter() {
        putf!(
            out,
            "..... id {:016x}, value {:016x}",
            counter.id.unwrap_or(0),
            counter.value
        );
        if let Some(lost) = counter.lost {
            put!(out, ", lost ", lost);
        }
        out.push(b'\n');
    }
}
