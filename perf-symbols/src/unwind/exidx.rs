//! The tables of 32-bit Arm's exception handling ABI: `.ARM.exidx` and `.ARM.extab`.
//!
//! They describe a function only between its prologue and its epilogue.

use super::architecture::Slot;
use super::rule::{Kind, Rule, Source};
use crate::elf::Loaded;

const ENTRY_SIZE: u64 = 8;
const CANNOT_UNWIND: u32 = 1;
/// Marks a word that holds instructions, not the offset of something else.
const COMPACT: u32 = 1 << 31;
const SP: Slot = 13;
const LR: Slot = 14;
const PC: Slot = 15;

/// The entry's table is cut short, or has an instruction that is reserved.
#[derive(Debug)]
pub(super) struct Malformed;

/// The rule at a virtual address, given the addresses of the index.
pub(super) fn rule(
    file: &Loaded,
    index: &std::ops::Range<u64>,
    address: u64,
) -> Result<Option<Rule>, Malformed> {
    let word = |at| file.word(at).ok_or(Malformed);
    let entry = |number: u64| index.start + number * ENTRY_SIZE;
    let (mut low, mut high) = (0, (index.end - index.start) / ENTRY_SIZE);
    while low < high {
        let middle = low.midpoint(high);
        match target(entry(middle), word(entry(middle))?) & !1 <= address {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    let Some(at) = low.checked_sub(1).map(|number| entry(number) + 4) else {
        return Ok(None);
    };
    let at = match word(at)? {
        CANNOT_UNWIND => return Ok(None),
        COMPACT.. => at,
        offset => target(at, offset),
    };
    // Where the instructions start, and how many bytes come before the first.
    let (at, skipped) = match word(at)? >> 24 {
        0x80 => (at, 1),
        0x81 | 0x82 => (at, 2),
        // After the address of a personality routine, GCC and LLVM put a count and instructions.
        ..0x80 => (at + 4, 1),
        _ => return Err(Malformed),
    };
    let first = word(at)?.to_be_bytes();
    let has_count = first[0] != 0x80;
    let more = if has_count { first[skipped - 1] } else { 0 };
    let words = (0..=u64::from(more)).map(|number| word(at + 4 * number).map(u32::to_be_bytes));
    let words: Vec<[u8; 4]> = words.collect::<Result<_, _>>()?;
    interpret(&words.as_flattened()[skipped..])
}

/// The address that the 31-bit offset at `at` points to.
fn target(at: u64, offset: u32) -> u64 {
    (at as u32)
        .wrapping_add_signed((offset << 1).cast_signed() >> 1)
        .into()
}

/// The instructions' effect so far, in terms of the frame's own registers.
struct Effect {
    /// The virtual stack pointer.
    vsp: Source,
    /// Where each register was popped from.
    popped: [Option<Source>; 16],
}

fn interpret(code: &[u8]) -> Result<Option<Rule>, Malformed> {
    let mut effect = Effect {
        vsp: Source::Register(SP, 0),
        popped: Default::default(),
    };
    let mut code = code.iter().copied();
    while let Some(opcode) = code.next() {
        let mut operand = || code.next().ok_or(Malformed);
        let low = |bits: u32| i64::from(opcode) & ((1 << bits) - 1);
        let from_r4 = (0x20 << low(3)) - 0x10;
        match opcode {
            0x00..=0x3f => effect.advance(4 * low(6) + 4),
            0x40..=0x7f => effect.advance(-4 * low(6) - 4),
            0x80..=0x8f => match (low(4) as u16) << 12 | u16::from(operand()?) << 4 {
                0 => return Ok(None),
                mask => effect.pop(mask)?,
            },
            0x90..=0x9c | 0x9e => {
                let base = opcode & 0xf;
                let saved = effect.popped[usize::from(base)].clone();
                effect.vsp = saved.unwrap_or(Source::Register(base, 0));
            }
            0xa0..=0xa7 => effect.pop(from_r4)?,
            0xa8..=0xaf => effect.pop(from_r4 | 1 << LR)?,
            0xb0 => break,
            0xb1 => effect.pop((operand()? & 0xf).into())?,
            0xb2 => effect.advance(0x204 + 4 * i64::from(long_number(&mut code)?)),
            // The rest pop floating-point and vector registers, or a signature.
            0xb3 => effect.advance(8 * i64::from(operand()? & 0xf) + 12),
            0xb4 => effect.advance(4),
            0xb5 => {}
            0xb8..=0xbf => effect.advance(8 * low(3) + 12),
            0xc0..=0xc5 | 0xd0..=0xd7 => effect.advance(8 * low(3) + 8),
            0xc6 | 0xc8 | 0xc9 => effect.advance(8 * i64::from(operand()? & 0xf) + 8),
            0xc7 => effect.advance(4 * i64::from(operand()?.count_ones())),
            _ => return Err(Malformed),
        }
    }
    Ok(Some(effect.into_rule()))
}

fn long_number(code: &mut impl Iterator<Item = u8>) -> Result<u32, Malformed> {
    let mut number = 0;
    for (shift, byte) in (0..u32::BITS).step_by(7).zip(code) {
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Malformed)
}

impl Effect {
    fn advance(&mut self, bytes: i64) {
        if let Source::Register(_, offset) | Source::Load(_, _, offset) = &mut self.vsp {
            *offset += bytes;
        }
    }

    fn pop(&mut self, mask: u16) -> Result<(), Malformed> {
        for number in (0..16).filter(|number| mask >> number & 1 != 0) {
            self.popped[number] = Some(match self.vsp {
                Source::Register(base, offset) => Source::Load(base, offset, 0),
                // The stack pointer was itself loaded, so the place is known from the CFA.
                Source::Load(_, _, offset) => Source::Cfa(offset),
                _ => return Err(Malformed),
            });
            self.advance(4);
        }
        self.vsp = self.popped[usize::from(SP)]
            .take()
            .unwrap_or(self.vsp.clone());
        Ok(())
    }

    fn into_rule(mut self) -> Rule {
        let [.., lr, pc] = &mut self.popped;
        // Only the frame of a signal holds both.
        let kind = if lr.is_some() && pc.is_some() {
            Kind::Signal
        } else {
            Kind::Call
        };
        if pc.is_none() {
            *pc = lr.take().or(Some(Source::Register(LR, 0)));
        }
        let mut rule = Rule::new(kind, self.vsp.clone());
        for (slot, source) in (0..=PC).zip(self.popped) {
            match (source, &self.vsp) {
                (None, _) => {}
                (Some(Source::Cfa(at)), Source::Load(_, _, end)) => {
                    rule.stored.push((slot, (at - end) as i32));
                }
                (Some(source), _) => rule.computed.push((slot, source)),
            }
        }
        rule
    }
}
