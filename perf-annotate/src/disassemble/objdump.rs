//! Any architecture, by running GNU's or LLVM's objdump and reading its text.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use perf_symbols::{Excerpt, Processor};

use super::{AARCH64, Decoded, I386, X86_64};
use crate::{Error, Flow, Reference};

const MIPS: u16 = 8;
const PPC: u16 = 20;
const PPC64: u16 = 21;
const S390: u16 = 22;
const ARM: u16 = 40;
const RISCV: u16 = 243;
const LOONGARCH: u16 = 258;

/// A program that takes the options of GNU objdump. No shell is involved in running it.
#[derive(Clone, Debug)]
pub struct Objdump {
    program: OsString,
    arguments: Vec<OsString>,
}

impl Default for Objdump {
    fn default() -> Self {
        Self::new("objdump", [""; 0])
    }
}

impl Objdump {
    /// This program, with arguments that go before the usual ones.
    pub fn new(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
        }
    }

    fn failure(&self, cause: impl ToString) -> Error {
        Error::Objdump {
            program: self.program.display().to_string(),
            cause: cause.to_string(),
        }
    }

    pub(super) fn decode(
        &self,
        code: &Excerpt,
        style: Option<&str>,
    ) -> Result<Vec<Decoded>, Error> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command.args(style.iter().flat_map(|style| ["-M", style]));
        command.args(["--no-show-raw-insn", "-z", "-C"]);
        let _copy = match &code.file {
            Some(path) => {
                let end = code.address.saturating_add(code.bytes.len() as u64);
                command.arg(format!("--start-address={:#x}", code.address));
                command.arg(format!("--stop-address={end:#x}")).arg("-d");
                // No absolute path can be taken for an option.
                command.arg(std::path::absolute(path).map_err(|error| self.failure(error))?);
                None
            }
            None => {
                let processor = code.processor;
                let name = bfd_name(processor).ok_or(Error::Architecture(processor.machine))?;
                let is_big = processor.is_big_endian && processor.machine != AARCH64;
                let copy = tempfile::NamedTempFile::new()
                    .and_then(|mut file| file.write_all(&code.bytes).map(|()| file))
                    .map_err(|error| self.failure(error))?;
                command.args(["-D", "-b", "binary", "-m", name]);
                command.arg(if is_big { "-EB" } else { "-EL" });
                command.arg(format!("--adjust-vma={:#x}", code.address));
                command.arg(copy.path());
                Some(copy)
            }
        };
        let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.failure(error))?;
        let decoded = read(&output.stdout, code);
        match output.stderr.lines().rfind(|line| !line.is_empty()) {
            _ if output.status.success() && !decoded.is_empty() => Ok(decoded),
            Some(complaint) => Err(self.failure(complaint.trim_ascii().as_bstr())),
            None if output.status.success() => Err(self.failure("it printed no instructions")),
            None => Err(self.failure(output.status)),
        }
    }
}

fn bfd_name(processor: Processor) -> Option<&'static str> {
    Some(match (processor.machine, processor.is_64_bit) {
        (I386, _) => "i386",
        (X86_64, _) => "i386:x86-64",
        (AARCH64, _) => "aarch64",
        (ARM, _) => "arm",
        (PPC, _) => "powerpc:common",
        (PPC64, _) => "powerpc:common64",
        (S390, true) => "s390:64-bit",
        (S390, false) => "s390:31-bit",
        (RISCV, true) => "riscv:rv64",
        (RISCV, false) => "riscv:rv32",
        (MIPS, true) => "mips:isa64r2",
        (MIPS, false) => "mips:isa32r2",
        (LOONGARCH, _) => "Loongarch64",
        _ => return None,
    })
}

fn hex(digits: &[u8]) -> Option<u64> {
    let digits = digits.strip_prefix(b"0x").unwrap_or(digits);
    u64::from_str_radix(digits.to_str().ok()?, 16).ok()
}

/// The lines that are instructions within the code, as long as their addresses rise.
fn read(text: &[u8], code: &Excerpt) -> Vec<Decoded> {
    let mut all: Vec<Decoded> = Vec::new();
    for (address, rest) in text.lines().filter_map(|line| line.split_once_str(":")) {
        let offset = hex(address.trim_ascii_start()).map(|it| it.wrapping_sub(code.address));
        let next = all.last().map_or(0, |last| last.offset as u64 + 1);
        if let Some(offset) = offset.filter(|it| (next..code.bytes.len() as u64).contains(it)) {
            all.push(Decoded {
                offset: offset as usize,
                ..instruction(rest.trim_ascii(), code.processor.machine)
            });
        }
    }
    all
}

fn instruction(text: &[u8], machine: u16) -> Decoded {
    let is_prefix = |word: &&[u8]| [&b"bnd"[..], b"notrack", b"repz", b"rep"].contains(word);
    let mut words = text
        .fields_with(|it| it.is_ascii_whitespace())
        .skip_while(is_prefix);
    let name = words.next().unwrap_or_default();
    let flow = flow(name, &bstr::join(" ", words), machine);
    let mut decoded = Decoded {
        operation: text.into(),
        flow,
        ..Decoded::default()
    };
    // An address comes before a label, or is last if objdump knows no symbols.
    let label = text.find(" <").zip(text.rfind_byte(b'>'));
    let label = label.filter(|(start, end)| start < end);
    let end = label.map(|(start, _)| start).or(text.find("  //"));
    let end = end.unwrap_or(text.len());
    let start = text[..end].rfind_byteset(" \t,").map_or(0, |at| at + 1);
    let (before, number) = (&text[..start], &text[start..end]);
    let commented = (before.strip_suffix(b"# ")).filter(|_| matches!(machine, I386 | X86_64));
    let is_target = flow != Flow::Next && flow != Flow::Return && !before.contains_str("# ");
    let is_data =
        commented.is_some() || (machine == AARCH64 && flow == Flow::Next && label.is_some());
    if let Some(address) = hex(number).filter(|_| label.is_some() || number.starts_with(b"0x"))
        && (is_target || is_data)
    {
        decoded.operation = commented.map_or(before, <[u8]>::trim_ascii_end).into();
        decoded.remark = text[label.map_or(end, |(_, end)| end + 1)..].into();
        decoded.reference = Some(Reference {
            address,
            is_data,
            label: label.map(|(start, end)| text[start + 2..end].into()),
            function: None,
        });
    }
    decoded
}

/// What the instruction with this name does, going by each architecture's way of naming them.
pub(super) fn flow(name: &[u8], operands: &[u8], machine: u16) -> Flow {
    let name = name.to_str().unwrap_or_default();
    let name = name.trim_end_matches(['+', '-']);
    let among = |names: &str| names.split(' ').any(|it| it == name);
    let begins = |starts: &str| starts.split(' ').any(|it| name.starts_with(it));
    let (returns, calls, jumps) = match machine {
        I386 | X86_64 => (begins("ret lret iret"), begins("call"), begins("j loop")),
        AARCH64 => (
            begins("ret eret"),
            name == "bl" || begins("blr"),
            among("b br braa brab braaz brabz cbz cbnz tbz tbnz") || begins("b. bc."),
        ),
        ARM => (
            (begins("bx") && operands == b"lr")
                || (begins("pop ldm") && operands.ends_with(b"pc}")),
            among("bl blx"),
            begins("b cbz cbnz tbb tbh") && !begins("bic bfi bfc bkpt"),
        ),
        PPC | PPC64 => (
            begins("b") && name.ends_with("lr"),
            among("bl bla bcl bctrl blrl"),
            begins("b") && !begins("bcd bperm brd brh brw"),
        ),
        S390 => (
            name == "br" && operands == b"%r14",
            among("bras brasl basr bas"),
            begins("j b cij cgij crj cgrj clij clgij clrj clgrj"),
        ),
        RISCV => (
            name == "ret",
            among("jal jalr call"),
            among("j jr tail") || begins("beq bne blt ble bgt bge"),
        ),
        _ => (
            name == "ret" || (name == "jr" && operands.ends_with(b"ra")),
            among("jal jalr bal bl call jirl"),
            begins("j b") && !begins("break bs bit byte"),
        ),
    };
    match () {
        () if returns => Flow::Return,
        () if calls => Flow::Call,
        () if jumps => Flow::Jump,
        () => Flow::Next,
    }
}
