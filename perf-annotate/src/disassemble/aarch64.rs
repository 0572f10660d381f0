//! aarch64, by yaxpeax. It lacks SVE and SME, whose instructions are shown as words.

use perf_symbols::Excerpt;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::{Decoded, objdump, unnamed};
use crate::Flow;

const SIZE: usize = 4;
const PAGE: u64 = 4096;

pub(super) fn decode(code: &Excerpt) -> Vec<Decoded> {
    let words = code.bytes.chunks(SIZE).zip((0..).step_by(SIZE));
    let decode = |(bytes, offset): (&[u8], usize)| Decoded {
        offset,
        ..describe(bytes, code.address.wrapping_add(offset as u64))
    };
    words.map(decode).collect()
}

/// Instructions are little-endian even where data is not.
fn describe(bytes: &[u8], address: u64) -> Decoded {
    let word = (bytes.iter().rev()).fold(0, |word, byte| word << 8 | u32::from(*byte));
    let Ok(instruction) = InstDecoder::default().decode(&mut U8Reader::new(bytes)) else {
        return Decoded {
            operation: format!(".inst\t{word:#010x}").into(),
            ..Decoded::default()
        };
    };
    let text = instruction.to_string();
    let (name, operands) = text.split_once(' ').unwrap_or((&text, ""));
    let operands = &respelled(name, operands, word);
    let name = &name.replace(".hs", ".cs").replace(".lo", ".cc");
    let flow = objdump::flow(name.as_bytes(), operands.as_bytes(), super::AARCH64);
    let distance = instruction.operands.iter().find_map(|it| match it {
        Operand::PCOffset(distance) => Some(*distance),
        _ => None,
    });
    let base = match instruction.opcode {
        Opcode::ADRP => address & !(PAGE - 1),
        _ => address,
    };
    let reference =
        distance.and_then(|it| unnamed(base.wrapping_add_signed(it), flow == Flow::Next));
    let operation = match operands.split_once('$') {
        Some((before, _)) if reference.is_some() => format!("{name}\t{before}"),
        _ if operands.is_empty() => name.into(),
        _ => format!("{name}\t{operands}"),
    };
    Decoded {
        operation: operation.into(),
        flow,
        reference,
        ..Decoded::default()
    }
}

/// yaxpeax's operands, in objdump's spelling.
fn respelled(name: &str, operands: &str, word: u32) -> String {
    /// The instructions whose numbers count bits, which objdump writes in decimal like offsets.
    const COUNTING: &str =
        "tb lsl lsr asr ror ubf sbf bf ext sh ssh ush ssr usr sli sri cmeq cmge cmgt cmle cmlt";
    /// A 64-bit addition or subtraction that extends a 32-bit register with zeros.
    const EXTENDS: (u32, u32) = (0x9fe0_e000, 0x8b20_4000);
    let mut is_decimal = COUNTING.split(' ').any(|start| name.starts_with(start));
    let respell = |operand: &str| {
        is_decimal |= operand.starts_with('[');
        let (before, number) = operand.split_once("0x").unwrap_or((operand, ""));
        let (digits, after) = number.split_at(number.find([']', '}']).unwrap_or(number.len()));
        match (operand, u64::from_str_radix(digits, 16)) {
            ("hs", _) => "cs".into(),
            ("lo", _) => "cc".into(),
            ("sxtw #0]", _) => "sxtw]".into(),
            (_, Ok(number)) if is_decimal && before.contains('#') => {
                format!("{before}{number}{after}")
            }
            _ => operand.into(),
        }
    };
    let operands = Vec::from_iter(operands.split(", ").map(respell)).join(", ");
    // yaxpeax takes that extension for a plain shift.
    match word & EXTENDS.0 == EXTENDS.1 && !operands.contains("uxtw") {
        true if operands.contains("lsl") => operands.replace("lsl", "uxtw"),
        true => operands + ", uxtw",
        false => operands,
    }
}
