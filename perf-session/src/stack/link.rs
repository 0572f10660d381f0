//! Correcting the kernel's chains where calls leave their return address in a register.
//!
//! The kernel cannot tell whether the innermost function has saved that register yet. On aarch64
//! it assumes so, and misses the caller of a leaf. On POWER it lists both the register and the
//! place where it would be saved.

use perf_format::CpuMode;
use perf_symbols::Dialect;
use perf_symbols::unwind::Architecture;

use super::rules::{Question, Rules};
use super::walk::Process;
use super::{Frame, registers};
use crate::Sample;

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
        // Its libunwind lacks the frame pointer, and then takes the register even if that is stale.
        Dialect::V6_1 => {
            frames.len() > leaf + 1
                && (step.rule.returns_through_link(architecture)
                    || step.rule.needs_frame_pointer(architecture))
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
