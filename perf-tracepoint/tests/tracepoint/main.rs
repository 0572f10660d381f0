//! The crate as its users meet it. Expected text is C's, the kernel's or libtraceevent's.

mod data;
mod fields;
mod filters;
#[cfg(feature = "v1_8_4")]
mod language;
mod levels;
mod properties;

use perf_tracepoint::{Abi, Compat, Endian, Error, Format, Printer};

const LITTLE: Abi = Abi::new(Endian::Little, 8);
const BIG_32: Abi = Abi::new(Endian::Big, 4);

/// An event and one record of it, built field by field.
#[derive(Clone)]
struct Event {
    abi: Abi,
    fields: String,
    record: Vec<u8>,
    /// The offset of each reference, whether it is relative, and what it leads to.
    dynamic: Vec<(usize, bool, Vec<u8>)>,
}

impl Event {
    fn new(abi: Abi) -> Self {
        let (fields, record, dynamic) = Default::default();
        let event = Self {
            abi,
            fields,
            record,
            dynamic,
        };
        event
            .number("unsigned int common_type", 4, 7)
            .number("int common_pid", 4, 1234)
    }

    fn encode(&self, size: usize, value: i64) -> Vec<u8> {
        match self.abi.endian() {
            Endian::Little => value.to_le_bytes()[..size].into(),
            Endian::Big => value.to_be_bytes()[8 - size..].into(),
        }
    }

    fn bytes(mut self, declaration: &str, bytes: &[u8]) -> Self {
        let signed = ["int ", "long ", "short ", "s8 "]
            .iter()
            .any(|kind| declaration.starts_with(kind));
        let (offset, size, signed) = (self.record.len(), bytes.len(), u8::from(signed));
        self.fields +=
            &format!("\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n");
        self.record.extend(bytes);
        self
    }

    fn number(self, declaration: &str, size: usize, value: i64) -> Self {
        self.numbers(declaration, size, &[value])
    }

    fn numbers(self, declaration: &str, size: usize, values: &[i64]) -> Self {
        let bytes: Vec<u8> = values
            .iter()
            .flat_map(|value| self.encode(size, *value))
            .collect();
        self.bytes(declaration, &bytes)
    }

    fn dynamic(mut self, declaration: &str, bytes: &[u8]) -> Self {
        self.dynamic.push((
            self.record.len(),
            declaration.starts_with("__rel_loc"),
            bytes.into(),
        ));
        self.bytes(declaration, &[0; 4])
    }

    fn record(&self) -> Vec<u8> {
        let mut record = self.record.clone();
        for (at, is_relative, bytes) in &self.dynamic {
            let offset = record.len() - if *is_relative { at + 4 } else { 0 };
            record[*at..][..4]
                .copy_from_slice(&self.encode(4, (bytes.len() << 16 | offset) as i64));
            record.extend(bytes);
        }
        record
    }

    fn text(&self, print_fmt: &str) -> String {
        format!(
            "name: test\nID: 7\nformat:\n{}\nprint fmt: {print_fmt}\n",
            self.fields
        )
    }

    fn format_at(&self, level: Compat, print_fmt: &str) -> Result<Format, Error> {
        Format::parse("demo", self.text(print_fmt).as_bytes(), self.abi, level)
    }

    fn format(&self, print_fmt: &str) -> Format {
        self.format_at(Compat::LATEST, print_fmt).unwrap()
    }

    #[track_caller]
    fn print(&self, print_fmt: &str) -> String {
        let (printer, mut text) = (Printer::new(&self.format(print_fmt)), Vec::new());
        assert!(
            printer.error().is_none(),
            "{print_fmt}: {:?}",
            printer.error()
        );
        printer.write(&self.record(), &mut (), &mut text).unwrap();
        String::from_utf8(text).unwrap()
    }
}

/// An event with a field of each common sort.
fn sample(abi: Abi) -> Event {
    Event::new(abi)
        .number("int ret", 4, -22)
        .number("unsigned int flags", 4, 0x8005)
        .number("short delta", 2, -3)
        .number("u8 kind", 1, 2)
        .number("unsigned long addr", abi.long_size(), 0x1234_5678)
        .number("void * site", abi.long_size(), 0x1010)
        .numbers("u16 counts[3]", 2, &[1, 0x200, 3])
        .bytes("char comm[8]", b"bash\0xyz")
        .dynamic("__data_loc char[] path", b"/bin/sh\0")
        .dynamic("__data_loc u8[] buf", &[0xde, 0xad, 0, 0x0f])
}
