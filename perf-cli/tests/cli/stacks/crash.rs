//! A program of `testdata/machines` and its last state, as a recording.

use std::fs;
use std::io::Cursor;

use perf_format::write::{Recording, RegisterValues};
use perf_format::{Attr, Endian, Feature, Reader, SampleType};
use perf_session::{Resolver, Session, Settings, StackEnd};
use testdata::Stage;

use crate::{Run, ferf, fixture, stage};

/// What the program's source says its stack is.
pub const WHOLE: &str =
    "leaf growing rt_handler rt_return plain_handler plain_return outer main _start";
const BASE: u64 = 0x40_0000;

pub struct Crash {
    pub program: Vec<u8>,
    pub machine: &'static str,
    /// In perf's order.
    pub registers: Vec<u64>,
    pub stack: Vec<u8>,
    /// What the kernel adds. A chain that reaches the process replaces the copy of the stack.
    pub chain: Vec<u64>,
    pub endian: Endian,
    pub is_64: bool,
    pub stage: Stage,
}

impl Crash {
    pub fn new(name: &str) -> Self {
        let program = fixture(&format!("machines/{name}"));
        let state = fixture(&format!("machines/{name}.state"));
        let (is_64, is_big) = (program[4] == 2, program[5] == 2);
        let size = if is_64 { 8 } else { 4 };
        let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        let mut words = state.chunks(size).map(|word| match is_big {
            true => word.iter().fold(0, append),
            false => word.iter().rev().fold(0, append),
        });
        let count = words.next().unwrap() as usize;
        let machines = [
            "x86_64", "i386", "aarch64", "arm", "riscv64", "ppc64", "s390x",
        ];
        Self {
            machine: machines
                .into_iter()
                .find(|it| name.starts_with(it))
                .unwrap(),
            registers: words.take(count).collect(),
            stack: state[(count + 1) * size..].into(),
            chain: Vec::new(),
            endian: if is_big { Endian::Big } else { Endian::Little },
            is_64,
            program,
            stage: stage(&[]),
        }
    }

    /// Writes the program, unless it is empty, and gives the recording.
    fn record(&self) -> Vec<u8> {
        let path = self.stage.path("crash");
        if !self.program.is_empty() {
            fs::write(&path, &self.program).unwrap();
        }
        let fields = SampleType::CALLCHAIN | SampleType::REGS_USER | SampleType::STACK_USER;
        let mut attr = Attr::cpu_clock(fields);
        attr.sample_regs_user = match self.machine {
            "s390x" => 0xffff | 1 << 33,
            _ => (1 << self.registers.len()) - 1,
        };
        let mut registers = RegisterValues::new(self.registers.clone());
        registers.abi = if self.is_64 { 2 } else { 1 };
        let recording = Recording::new(self.endian)
            .event("cpu-clock", attr)
            .features(|features| features.set_text(Feature::ARCH, self.machine))
            .exec("crash")
            .mmap(BASE..BASE + 0x2000, 0, path.to_str().unwrap())
            .sample_with(|sample| {
                sample.callchain = self.chain.clone();
                sample.user_registers = registers;
                sample.user_stack = self.stack.clone();
            });
        recording.into_file().unwrap()
    }

    pub fn run(&self, line: &str) -> Run {
        fs::write(self.stage.path("perf.data"), self.record()).unwrap();
        ferf(&self.stage, line)
    }

    /// The functions that `script` prints with these flags.
    pub fn functions(&self, flags: &str) -> String {
        functions(
            self.run(&format!("script --no-inline -F ip,sym {flags}"))
                .text(),
        )
    }

    /// The addresses of the frames, and why there are no more.
    pub fn unwind(&self, limit: usize) -> (Vec<u64>, StackEnd) {
        let reader = Reader::from_stream(Cursor::new(self.record())).unwrap();
        let session = Session::new(reader, Settings::default());
        let (mut resolver, mut frames) = (Resolver::new(session.images().clone()), Vec::new());
        let first = session.for_each(|item| {
            let end = resolver.stack(item, limit, &mut frames);
            Err(resolver.examine(item, &frames, end))
        });
        (
            frames.iter().map(|frame| frame.ip).collect(),
            first.err().unwrap(),
        )
    }

    pub fn end(&self) -> StackEnd {
        self.unwind(usize::MAX).1
    }

    /// Where a section is in the program, which must be of 64 bits and little-endian.
    pub fn section(&self, name: &str) -> std::ops::Range<usize> {
        let number = |at: usize, size: usize| {
            let bytes = self.program[at..at + size].iter().rev();
            bytes.fold(0, |number, byte| number << 8 | usize::from(*byte))
        };
        let header = |index: usize| number(40, 8) + 64 * index;
        let names = number(header(number(62, 2)) + 24, 8);
        let name = format!("{name}\0");
        let is_it =
            |at: &usize| self.program[names + number(*at, 4)..].starts_with(name.as_bytes());
        let at = (0..number(60, 2)).map(header).find(is_it).unwrap();
        number(at + 24, 8)..number(at + 24, 8) + number(at + 32, 8)
    }
}

pub fn functions(text: &str) -> String {
    let names = text
        .lines()
        .filter_map(|line| line.split_whitespace().nth(1));
    names.collect::<Vec<_>>().join(" ")
}
