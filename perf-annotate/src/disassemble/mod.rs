//! From bytes to instructions, in the words of GNU objdump.

mod aarch64;
mod objdump;
mod x86;

use bstr::BString;
use perf_symbols::Excerpt;

pub use objdump::Objdump;

use crate::{Error, Flow, Function, Instruction, Reference};

// ELF's numbers for architectures.
const I386: u16 = 3;
const X86_64: u16 = 62;
const AARCH64: u16 = 183;

/// What turns code into text: for x86 and aarch64 this crate, and for the rest `objdump`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Disassembler {
    /// A program to use for every architecture.
    pub objdump: Option<Objdump>,
    /// objdump's `-M`. For x86, any but `att` is left to it.
    pub style: Option<String>,
}

/// An instruction whose reference has yet to be named.
#[derive(Default)]
struct Decoded {
    offset: usize,
    /// The text up to the reference.
    operation: BString,
    flow: Flow,
    reference: Option<Reference>,
    /// The text after it.
    remark: BString,
}

fn unnamed(address: u64, is_data: bool) -> Option<Reference> {
    Some(Reference {
        address,
        is_data,
        label: None,
        function: None,
    })
}

impl Disassembler {
    /// The instructions of some code. `name` gives the symbol at an address, and its label.
    pub fn instructions(
        &self,
        code: &Excerpt,
        name: impl Fn(u64) -> Option<(Function, BString)>,
    ) -> Result<Vec<Instruction>, Error> {
        let style = self.style.as_deref();
        let decoded = match (&self.objdump, code.processor.machine, style) {
            (Some(program), ..) => program.decode(code, style)?,
            (_, I386 | X86_64, None | Some("att")) => x86::decode(code),
            (_, AARCH64, None | Some("att" | "intel")) => aarch64::decode(code),
            _ => Objdump::default().decode(code, style)?,
        };
        let starts = decoded.iter().skip(1).map(|next| next.offset);
        let ends: Vec<usize> = starts.chain([code.bytes.len()]).collect();
        let complete = |(mut decoded, end): (Decoded, usize)| {
            let (operation_length, mut text) = (decoded.operation.len(), decoded.operation);
            if let Some(reference) = &mut decoded.reference {
                let (function, label) = name(reference.address).unzip();
                (reference.function, reference.label) =
                    (function, reference.label.take().or(label));
                write_reference(&mut text, reference, code.processor.machine == AARCH64);
            }
            text.extend_from_slice(&decoded.remark);
            Instruction {
                address: code.address.wrapping_add(decoded.offset as u64),
                bytes: code.bytes[decoded.offset..end].into(),
                text,
                flow: decoded.flow,
                reference: decoded.reference,
                operation_length,
                ..Instruction::default()
            }
        };
        Ok(decoded.into_iter().zip(ends).map(complete).collect())
    }
}

/// x86 has the address of data in a comment, where aarch64 has it as an operand.
fn write_reference(text: &mut Vec<u8>, reference: &Reference, is_operand: bool) {
    if reference.is_data && !is_operand {
        text.extend_from_slice(b"        # ");
    }
    let address = reference.address;
    match &reference.label {
        Some(label) => {
            text.extend(format!("{address:x} <").bytes());
            text.extend(label.iter().chain(b">"));
        }
        None => text.extend(format!("{address:#x}").bytes()),
    }
}
