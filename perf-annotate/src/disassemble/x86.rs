//! x86, by iced.

use iced_x86::{
    CodeSize, Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, Mnemonic,
    OpKind, Register,
};
use perf_symbols::Excerpt;

use super::{Decoded, X86_64, unnamed};
use crate::Flow;

/// objdump pads an instruction's name to this.
const NAME_WIDTH: usize = 6;

fn formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_rip_relative_addresses(true);
    options.set_show_zero_displacements(true);
    options.set_show_branch_size(false);
    options.set_show_useless_prefixes(true);
    formatter
}

pub(super) fn decode(code: &Excerpt) -> Vec<Decoded> {
    let bits = if code.processor.machine == X86_64 {
        64
    } else {
        32
    };
    let mut decoder = Decoder::with_ip(bits, &code.bytes, code.address, DecoderOptions::NONE);
    let (mut formatter, mut all) = (formatter(), Vec::new());
    while decoder.can_decode() {
        let offset = decoder.position();
        let instruction = decoder.decode();
        let mut decoded = Decoded {
            offset,
            ..Decoded::default()
        };
        if instruction.is_invalid() {
            decoded.operation = "(bad)".into();
            // The next instruction may begin at any later byte, of which there is one or the end.
            let _ = decoder.set_position(offset + 1);
            decoder.set_ip(code.address.wrapping_add(offset as u64 + 1));
        } else {
            let bytes = &code.bytes[offset..][..instruction.len()];
            describe(&instruction, bytes, &mut formatter, &mut decoded);
        }
        all.push(decoded);
    }
    all
}

fn describe(
    instruction: &Instruction,
    bytes: &[u8],
    formatter: &mut GasFormatter,
    decoded: &mut Decoded,
) {
    use FlowControl::*;
    decoded.flow = match instruction.flow_control() {
        UnconditionalBranch | ConditionalBranch | IndirectBranch => Flow::Jump,
        Call | IndirectCall if instruction.mnemonic() == Mnemonic::Call => Flow::Call,
        Return => Flow::Return,
        _ => Flow::Next,
    };
    let (mut name, mut operands) = (String::new(), String::new());
    formatter.format_mnemonic(instruction, &mut name);
    if matches!(
        instruction.op0_kind(),
        OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64
    ) {
        decoded.reference = unnamed(instruction.near_branch_target(), false);
    } else {
        formatter.format_all_operands(instruction, &mut operands);
        respell(instruction, bytes, &mut name, &mut operands);
        if instruction.is_ip_rel_memory_operand() {
            decoded.reference = unnamed(instruction.ip_rel_memory_address(), true);
        }
    }
    decoded.operation = match formatter.operand_count(instruction) {
        0 => name.into(),
        _ => format!("{name:NAME_WIDTH$} {operands}").into(),
    };
}

/// Changes iced's AT&T syntax to objdump's where common instructions differ.
fn respell(instruction: &Instruction, bytes: &[u8], name: &mut String, operands: &mut String) {
    use Mnemonic::*;
    const OPERAND_SIZE: u8 = 0x66;
    if instruction.memory_index() != Register::None && instruction.memory_index_scale() == 1 {
        *operands = operands.replacen(')', ",1)", 1);
    }
    let has_opcode = |opcodes: std::ops::RangeInclusive<u8>| {
        let is_prefix =
            |byte: &&u8| matches!(**byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67);
        bytes
            .iter()
            .find(|byte| !is_prefix(byte))
            .is_some_and(|it| opcodes.contains(it))
    };
    match instruction.mnemonic() {
        // The size of an address goes without saying.
        Call | Jmp | Push | Pop => {
            let suffix = if instruction.code_size() == CodeSize::Code64 {
                'q'
            } else {
                'l'
            };
            let is_bare =
                ["call", "ljmp", "lcall"].contains(&name.rsplit(' ').next().unwrap_or_default());
            if name.ends_with(suffix) && !is_bare {
                name.pop();
            }
        }
        Nop if operands.starts_with("%cs:") => {
            let sizes = bytes
                .iter()
                .take_while(|byte| **byte == OPERAND_SIZE)
                .count();
            *name = format!("{}cs {name}", "data16 ".repeat(sizes.saturating_sub(1)));
            operands.drain(.."%cs:".len());
        }
        Imul if instruction.op_count() == 3
            && operands.starts_with('$')
            && operands.matches(',').count() == 1 =>
        {
            let register = operands.rsplit(',').next().unwrap_or_default();
            *operands = format!("{operands},{register}");
        }
        Rol | Ror | Rcl | Rcr | Shl | Sal | Shr | Sar if has_opcode(0xd0..=0xd1) => {
            *operands = operands.replacen("$0x1,", "", 1);
        }
        _ => {}
    }
}
