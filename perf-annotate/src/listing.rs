//! One function as instructions and source lines.

use std::ops::Range;
use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};
use perf_session::ImageId;

/// A symbol of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Function {
    /// The image.
    pub image: ImageId,
    /// The symbol's index in the image's table.
    pub symbol: u32,
}

impl Function {
    /// The symbol with this index in that image.
    pub fn new(image: ImageId, symbol: u32) -> Self {
        Self { image, symbol }
    }
}

/// A function's code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// Which function it is.
    pub function: Function,
    /// Its demangled name.
    pub name: BString,
    /// The address of its first instruction: the linker's if that is known, else the one at run time.
    pub address: u64,
    /// The ELF section that it is in.
    pub section: Option<BString>,
    /// Its instructions, in order.
    pub instructions: Vec<Instruction>,
    /// Its place among the image's symbols.
    pub(crate) extent: Range<u64>,
}

impl Listing {
    /// The index of the instruction that has the byte at this address.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        let offset = |address: u64| address.wrapping_sub(self.address);
        let after = (self.instructions).partition_point(|it| offset(it.address) <= offset(address));
        let index = after.checked_sub(1)?;
        let found = &self.instructions[index];
        (address.wrapping_sub(found.address) < found.bytes.len() as u64).then_some(index)
    }

    /// The index of the instruction that one of these jumps to, if it stays in the function.
    pub fn jump_target(&self, instruction: &Instruction) -> Option<usize> {
        let target = instruction.reference.as_ref()?;
        let is_direct = instruction.flow == Flow::Jump && !target.is_data;
        self.index_at(target.address).filter(|_| is_direct)
    }
}

/// What an instruction does to the order in which others run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Nothing.
    #[default]
    Next,
    /// It jumps, or may.
    Jump,
    /// It calls a function.
    Call,
    /// It leaves this one.
    Return,
}

/// An address that an instruction names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reference {
    /// The address.
    pub address: u64,
    /// Whether it is that of memory which the instruction uses, and not where it goes.
    pub is_data: bool,
    /// The symbol there, and any offset into it: `main+0x10`.
    pub label: Option<BString>,
    /// That symbol.
    pub function: Option<Function>,
}

/// One instruction, or a byte or word that is none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Instruction {
    /// Its address.
    pub address: u64,
    /// Its encoding.
    pub bytes: Vec<u8>,
    /// Its assembly, as objdump lays it out.
    pub text: BString,
    /// What it does to the order in which others run.
    pub flow: Flow,
    /// The address that it names.
    pub reference: Option<Reference>,
    /// How many of the function's instructions jump to it.
    pub arrivals: u32,
    /// The path and number of the line that it came from.
    pub line: Option<(Arc<[u8]>, u32)>,
    /// The source that introduces it. As in `objdump -S`, that is its line if the instruction before
    /// had another, after up to five earlier lines that were not shown yet.
    pub source: Vec<SourceText>,
    /// How much of the text comes before the reference.
    pub(crate) operation_length: usize,
}

impl Instruction {
    /// The first word of the text, and the operands without the [`reference`](Self::reference).
    pub fn parts(&self) -> (&BStr, &BStr) {
        let operation = self.text[..self.operation_length].trim_ascii_start();
        let (name, operands) =
            operation.split_at(operation.find_byteset(" \t").unwrap_or(operation.len()));
        (name.as_bstr(), operands.trim_ascii_start().as_bstr())
    }
}

/// A line of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceText {
    /// Its number, from 1.
    pub number: u32,
    /// Its text, without the line's end.
    pub text: BString,
}
