//! A tracepoint's `format` file.

use bstr::ByteSlice;

use crate::{Abi, Compat, Error, Field, Kind, Storage, Version};

/// Above the 128 arguments of a probe and the 1,024 fields that `user_events` allows.
const MAX_FIELDS: usize = 4096;

/// The description of one tracepoint, kprobe or uprobe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format {
    system: String,
    name: String,
    id: u64,
    fields: Vec<Field>,
    common: usize,
    print_fmt: Vec<u8>,
    abi: Abi,
    compat: Compat,
}

impl Format {
    /// The size of the largest `format` file that is read. Kernels write up to about 100 KiB.
    pub const MAX_SIZE: usize = 4 << 20;

    /// Parses the layout in a `format` file. Its `print fmt` is kept as text.
    pub fn parse(system: &str, text: &[u8], abi: Abi, compat: Compat) -> Result<Self, Error> {
        if text.len() > Self::MAX_SIZE {
            return Err(Error::limit(Self::MAX_SIZE, "bytes in a format"));
        }
        let (layout, print_fmt) = text.split_once_str("\nprint fmt:").unwrap_or((text, b""));
        let (name, id) = identity(layout);
        let mut format = Self {
            system: system.to_owned(),
            name: name.ok_or(Error::Layout {
                line: 1,
                expected: "`name:` and a name",
            })?,
            id: id.ok_or(Error::Layout {
                line: 2,
                expected: "`ID:` and a number",
            })?,
            fields: Vec::new(),
            common: 0,
            print_fmt: print_fmt.trim_ascii().to_vec(),
            abi,
            compat,
        };
        let mut lines = (1..).zip(layout.lines().map(<[u8]>::trim_ascii)).skip(2);
        if !matches!(lines.next(), Some((_, b"format:"))) {
            return Err(Error::Layout {
                line: 3,
                expected: "`format:`",
            });
        }
        for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
            let expected = "`field:` with a declaration, an offset and a size";
            format.add(Field::parse(line, abi).ok_or(Error::Layout {
                line: number,
                expected,
            })?)?;
        }
        Ok(format)
    }

    fn add(&mut self, field: Field) -> Result<(), Error> {
        if self.fields.len() == MAX_FIELDS {
            return Err(Error::limit(MAX_FIELDS, "fields"));
        }
        if field.storage() == Storage::Relative {
            self.compat.require(Version::V1_5, "a __rel_loc field")?;
        }
        if field.kind() == Kind::CpuMask {
            self.compat.require(Version::V1_7, "a cpumask field")?;
        }
        if self.common == self.fields.len() && field.name().starts_with("common_") {
            self.common += 1;
        }
        self.fields.push(field);
        Ok(())
    }

    /// The subsystem: `sched` in `sched:sched_switch`.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// What perf calls the event: `sched:sched_switch`.
    pub fn full_name(&self) -> String {
        format!("{}:{}", self.system(), self.name())
    }

    /// The name within the subsystem.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number that is an event's `config`, and a record's `common_type`.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The fields that every event of the kernel starts with.
    pub fn common_fields(&self) -> &[Field] {
        &self.fields[..self.common]
    }

    /// The event's own fields.
    pub fn fields(&self) -> &[Field] {
        &self.fields[self.common..]
    }

    /// The field with this name, common or not.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name() == name)
    }

    /// The text after `print fmt:`.
    pub fn print_fmt(&self) -> &[u8] {
        &self.print_fmt
    }

    /// The kernel's byte order and word size.
    pub fn abi(&self) -> Abi {
        self.abi
    }

    /// The level that it was parsed at.
    pub fn compat(&self) -> Compat {
        self.compat
    }
}

/// The name and the id on the first two lines.
pub(crate) fn identity(text: &[u8]) -> (Option<String>, Option<u64>) {
    let mut lines = text
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(text)
        .lines();
    let mut value = |key: &[u8]| lines.next()?.strip_prefix(key)?.trim_ascii().to_str().ok();
    let name = value(b"name:").filter(|name| !name.is_empty());
    (
        name.map(str::to_owned),
        value(b"ID:").and_then(|id| id.parse().ok()),
    )
}
