//! Instructions, as bytes and as assembly.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
};
use perf_format::{CpuMode, Metadata};
use perf_session::{Images, Task};

use crate::script::places::Places;
use crate::text::cells::Put;

/// How the length of an instruction is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    X86,
    /// From the top two bits of its first byte.
    S390,
    /// From the low two bits of its first byte.
    RiscV,
    /// Four bytes.
    Fixed,
}

impl InstructionSet {
    pub fn of(metadata: &Metadata) -> Self {
        match metadata.features().architecture() {
            b"x86_64" | b"amd64" | b"x86" | [b'i', _, b'8', b'6'] => Self::X86,
            name if name.starts_with(b"s390") => Self::S390,
            name if name.starts_with(b"riscv") => Self::RiscV,
            _ => Self::Fixed,
        }
    }
}

/// The code from an address on.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub ip: u64,
    pub bytes: &'a [u8],
    pub is_64_bit: bool,
    pub set: InstructionSet,
}

impl<'a> Code<'a> {
    pub fn at(ip: u64, task: &'a Task, images: &'a Images, set: InstructionSet) -> Option<Self> {
        let (bytes, is_64_bit) = task.code(CpuMode::of_address(ip), ip, images)?;
        (!bytes.is_empty()).then_some(Self {
            ip,
            bytes,
            is_64_bit,
            set,
        })
    }

    /// The same code, `count` bytes later.
    pub fn after(self, count: usize) -> Self {
        let (ip, bytes) = (self.ip.wrapping_add(count as u64), &self.bytes[count..]);
        Self { ip, bytes, ..self }
    }

    fn decode(&self) -> Option<Instruction> {
        let width = if self.is_64_bit { 64 } else { 32 };
        let mut decoder = Decoder::with_ip(width, self.bytes, self.ip, DecoderOptions::NONE);
        Some(decoder.decode()).filter(|it| self.set == InstructionSet::X86 && !it.is_invalid())
    }

    /// The bytes of the first instruction, if it is one.
    pub fn first(&self) -> Option<&'a [u8]> {
        let opening = *self.bytes.first()?;
        self.bytes.get(
            ..match self.set {
                InstructionSet::X86 => self.decode()?.len(),
                InstructionSet::S390 => [2, 4, 4, 6][usize::from(opening >> 6)],
                InstructionSet::RiscV if opening & 3 != 3 => 2,
                InstructionSet::RiscV | InstructionSet::Fixed => 4,
            },
        )
    }

    /// Whether the first instruction is known never to go on to the second.
    pub fn always_branches(&self) -> bool {
        use FlowControl::*;
        self.decode().is_some_and(|instruction| {
            matches!(
                instruction.flow_control(),
                UnconditionalBranch | IndirectBranch | Call | IndirectCall | Return | Interrupt
            )
        })
    }
}

/// `48 89 e7`
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    for byte in bytes {
        out.put(&[digit(byte >> 4), digit(byte & 15), b' ']);
    }
    out.truncate(out.len() - usize::from(!bytes.is_empty()));
}

/// Prints x86 instructions in AT&T syntax, spaced as a perf with Capstone does.
pub struct Disassembler {
    formatter: GasFormatter,
    text: String,
}

impl Default for Disassembler {
    fn default() -> Self {
        let mut formatter = GasFormatter::new();
        let options = formatter.options_mut();
        options.set_gas_space_after_memory_operand_comma(true);
        options.set_space_after_operand_separator(true);
        options.set_rip_relative_addresses(true);
        options.set_signed_immediate_operands(true);
        options.set_branch_leading_zeros(false);
        options.set_uppercase_hex(false);
        Self {
            formatter,
            text: String::new(),
        }
    }
}

impl Disassembler {
    /// Makes the text an instruction's name, and a space.
    fn begin(&mut self, instruction: &Instruction) {
        let options = self.formatter.options_mut();
        options.set_gas_show_mnemonic_size_suffix(takes_suffix(instruction));
        self.text.clear();
        self.formatter.format_mnemonic(instruction, &mut self.text);
        self.text.push(' ');
    }

    /// Prints the first instruction, with the name of a branch's target.
    pub fn put(
        &mut self,
        code: Code<'_>,
        task: &Task,
        places: &mut Places<'_>,
        out: &mut Vec<u8>,
    ) -> Disassembled {
        let Some(instruction) = code.decode() else {
            return Disassembled::Nothing;
        };
        let is_direct = matches!(
            instruction.op0_kind(),
            OpKind::NearBranch32 | OpKind::NearBranch64
        );
        let target = is_direct.then(|| instruction.near_branch_target());
        let target = target.map(|ip| places.resolver.locate(task, CpuMode::of_address(ip), ip));
        self.begin(&instruction);
        match target.filter(|target| target.symbol.is_some()) {
            Some(target) => {
                places.put_symbol(&target, true, out.put(self.text.as_bytes()));
                Disassembled::BranchTo(target.ip)
            }
            None => {
                self.formatter
                    .format_all_operands(&instruction, &mut self.text);
                out.put(self.text.as_bytes());
                Disassembled::Plain
            }
        }
    }
}

/// Whether Capstone spells out the size. `setb` with a suffix would read as another instruction.
fn takes_suffix(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    #[rustfmt::skip]
    const BARE: [Mnemonic; 24] = [
        Seta, Setae, Setb, Setbe, Sete, Setg, Setge, Setl, Setle, Setne, Setno, Setnp, Setns, Seto,
        Setp, Sets, Fldcw, Fnstcw, Fstcw, Fnstsw, Fstsw, Loop, Loope, Loopne,
    ];
    !BARE.contains(&instruction.mnemonic())
}

/// What [`Disassembler::put`] printed.
#[derive(PartialEq, Eq)]
pub enum Disassembled {
    /// There is no x86 instruction there.
    Nothing,
    Plain,
    /// A branch, with a name in place of this address.
    BranchTo(u64),
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected names are those of `llvm-objdump -d`.
    #[test]
    fn an_instruction_of_one_size_has_no_suffix() {
        for (bytes, name) in [
            (&b"\x0f\x92\xc0"[..], "setb"),
            (b"\xd9\x38", "fnstcw"),
            (b"\xe2\xfe", "loop"),
            (b"\x48\x89\xd1", "movq"),
        ] {
            let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
            let mut disassembler = Disassembler::default();
            disassembler.begin(&instruction);
            assert_eq!(disassembler.text, format!("{name} "));
        }
    }
}
