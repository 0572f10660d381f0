//! Correcting the kernel's chains where calls leave their return address in a register.
//!
//! The kernel cannot tell whether the innermost function has saved that register yet. On aarch64
//! it assumes so, and misses the caller of a leaf. On POWER it lists both the register and the
//! place where it would be saved.

use perf_format::CpuMode;
use perf_symbols::Dialect;
use perf_symbols::unwind::{Architecture, Rule};

use super::process::Process;
use super::rules::{Question, Rules, Step};
use super::{Frame, registers};
use crate::{Mapping, Sample};

/// Whether the chains of this machine may need it.
pub(super) fn concerns(machine: Architecture, sample: &Sample<'_>) -> bool {
    match machine {
        Architecture::Aarch64 => sample.fields.user_registers().is_some_and(|it| it.abi != 0),
        other => other == Architecture::Ppc64,
    }
}

pub(super) fn correct(
    process: Process<'_>,
    rules: &mut Rules,
    architecture: Architecture,
    sample: &Sample<'_>,
    callers_first: bool,
    frames: &mut Vec<Frame>,
) {
    let mode = CpuMode::User;
    let Some(leaf) = frames.iter().position(|frame| frame.mode == mode) else {
        return;
    };
    let address = frames[leaf].ip;
    let question = Question {
        address,
        architecture,
        interrupted: true,
    };
    let step = rules.get(process.images, process.task, question);
    if architecture == Architecture::Ppc64 {
        if let Some(distance) = distance_to_stale(step).filter(|it| leaf + it < frames.len()) {
            frames.remove(leaf + distance);
        }
        return;
    }
    let lacks_caller = match process.images.dialect() {
        // It does so on meeting the frame that follows the caller, in the order that it reads.
        Dialect::V6_1 => {
            (callers_first || frames.len() > leaf + 1)
                && old_perf_takes_link(process, &step.rule, address)
        }
        _ => step.doubt.is_none() && step.rule.returns_through_link(architecture),
    };
    if lacks_caller && let Some(ip) = linked_call(process, &step.rule, sample, address) {
        frames.insert(leaf + 1, Frame { ip, mode });
    }
}

/// On POWER, how far after the leaf the entry is that it has made useless.
fn distance_to_stale(Step { rule, doubt }: &Step) -> Option<usize> {
    let has_frame = doubt.is_none() && rule.has_frame(Architecture::Ppc64);
    let is_saved = rule.saves_return_address(Architecture::Ppc64);
    has_frame.then_some(if is_saved { 1 } else { 2 })
}

/// On aarch64, an address within the call that the link register returns from.
fn linked_call(process: Process<'_>, rule: &Rule, sample: &Sample<'_>, pc: u64) -> Option<u64> {
    let recorded = sample.fields.user_registers()?;
    let link = registers::convert(Architecture::Aarch64, &recorded, Some(pc))?.link()?;
    match rule.is_signed() {
        true => process.unsigned(link).checked_sub(1),
        false => link.checked_sub(1),
    }
}

/// perf 6.1 also takes the register, stale or not, wherever its unwinder cannot start: for want of
/// the frame pointer, or because it places a file by its lowest mapping, which may be left over
/// from before an exec.
fn old_perf_takes_link(process: Process<'_>, rule: &Rule, address: u64) -> bool {
    let base = |mapping: &Mapping| mapping.start.wrapping_sub(mapping.file_offset);
    let is_misplaced = |own: Mapping| {
        let mut all = process.task.user_mappings();
        all.any(|other| other.image == own.image && base(other) < base(&own))
    };
    rule.returns_through_link(Architecture::Aarch64)
        || rule.needs_frame_pointer(Architecture::Aarch64)
        || (process.task.mapping(CpuMode::User, address, process.images)).is_some_and(is_misplaced)
}
