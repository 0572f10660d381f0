//! Correcting the kernel's chains where calls leave their return address in a register.
//!
//! The kernel cannot tell whether the innermost function has saved that register yet. On aarch64
//! it assumes so, and misses the caller of a leaf. On POWER it lists both the register and the
//! place where it would be saved.

use perf_format::CpuMode;
use perf_symbols::Dialect;
use perf_symbols::unwind::{Architecture, Rule};

use super::process::Process;
use super::rules::{Question, Rules};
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
) -> Option<()> {
    let leaf = frames
        .iter()
        .position(|frame| frame.mode == CpuMode::User)?;
    let address = frames[leaf].ip;
    let question = Question {
        address,
        architecture,
        interrupted: true,
    };
    let step = rules.get(process.images, process.task, question);
    let rule = step.doubt.is_none().then_some(&step.rule);
    if architecture == Architecture::Ppc64 {
        let rule = rule.filter(|rule| rule.has_frame(architecture))?;
        let stale = leaf
            + if rule.saves_return_address(architecture) {
                1
            } else {
                2
            };
        if stale < frames.len() {
            frames.remove(stale);
        }
        return Some(());
    }
    let adds_caller = match process.images.dialect() {
        // It does so on meeting the frame that follows the caller, in the order that it reads.
        Dialect::V6_1 => {
            (callers_first || frames.len() > leaf + 1)
                && old_perf_takes_link(process, &step.rule, address)
        }
        _ => rule?.returns_through_link(architecture),
    };
    let recorded = sample.fields.user_registers().filter(|_| adds_caller)?;
    let link = registers::convert(architecture, &recorded, Some(address))?.link()?;
    let link = if step.rule.is_signed() {
        process.unsigned(link)
    } else {
        link
    };
    let caller = Frame {
        ip: link.checked_sub(1)?,
        mode: CpuMode::User,
    };
    frames.insert(leaf + 1, caller);
    Some(())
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
