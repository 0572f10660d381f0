//! The code of an ELF file, where it was linked to run.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

/// The instructions that make packets without being branches.
const NOTABLE: [Mnemonic; 6] = {
    use Mnemonic::*;
    [Ptwrite, Mwait, Cli, Sti, Xend, Xabort]
};

pub struct Binary {
    /// What recordings call it.
    pub path: String,
    pub is_64_bit: bool,
    /// The addresses of `.text`, and its offset in the file.
    pub text: Range<u64>,
    pub offset: u64,
    /// Where indirect branches go: the functions called `leaf…`, or else all.
    pub targets: Vec<u64>,
    functions: Vec<(String, u64)>,
    code: Vec<u8>,
}

/// A run of instructions of which only the last can make a packet.
#[derive(Clone, Copy)]
pub struct Block {
    pub count: u64,
    pub last: Instruction,
}

impl Binary {
    pub fn read(root: &Path, path: &str) -> Result<Self> {
        let bytes = fs::read(root.join(path.trim_start_matches('/'))).context(path.to_owned())?;
        let file = object::File::parse(&*bytes)?;
        let section = file.section_by_name(".text").context("there is no .text")?;
        let text = section.address()..section.address() + section.size();
        let symbols = file
            .symbols()
            .filter(|it| it.kind() == SymbolKind::Text && text.contains(&it.address()));
        let named = |it: object::Symbol| Ok((it.name()?.to_owned(), it.address()));
        let functions: Vec<_> = symbols.map(named).collect::<Result<_>>()?;
        let is_leaf = |name: &str| name.starts_with("leaf_");
        let has_leaves = functions.iter().any(|(name, _)| is_leaf(name));
        let targets = functions
            .iter()
            .filter(|(name, _)| !has_leaves || is_leaf(name));
        Ok(Self {
            path: path.into(),
            is_64_bit: file.is_64(),
            offset: section
                .file_range()
                .context("the code is not in the file")?
                .0,
            targets: targets.map(|(_, address)| *address).collect(),
            code: section.data()?.into(),
            functions,
            text,
        })
    }

    pub fn function(&self, name: &str) -> u64 {
        let found = self.functions.iter().find(|(known, _)| known == name);
        found.expect("the binary has the function").1
    }

    /// Outside the code, the block is one invalid instruction.
    pub fn block(&self, ip: u64) -> Block {
        let code = self
            .code
            .get(ip.wrapping_sub(self.text.start) as usize..)
            .unwrap_or_default();
        let width = if self.is_64_bit { 64 } else { 32 };
        let (mut decoder, mut count) = (Decoder::with_ip(width, code, ip, DecoderOptions::NONE), 0);
        loop {
            let last = decoder.decode();
            count += 1;
            if last.flow_control() != FlowControl::Next || NOTABLE.contains(&last.mnemonic()) {
                return Block { count, last };
            }
        }
    }
}
