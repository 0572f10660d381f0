//! The names of tracepoints and of their fields, from the formats that a recording holds.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use perf_format::{Endian, Feature, Metadata};

const MAGIC: &[u8] = b"\x17\x08\x44tracing";

/// One tracepoint's `format` file.
#[derive(Clone, Copy)]
pub struct Tracepoint<'a> {
    system: &'a [u8],
    format: &'a [u8],
}

impl<'a> Tracepoint<'a> {
    fn value(&self, key: &str) -> Option<&'a [u8]> {
        let mut lines = self.format.lines();
        lines.find_map(|line| Some(line.strip_prefix(key.as_bytes())?.trim_ascii()))
    }

    /// `system:name`.
    pub fn name(&self) -> Vec<u8> {
        [self.system, b":", self.value("name:").unwrap_or_default()].concat()
    }

    /// The names of its own fields. A blank line parts them from those that every tracepoint has.
    pub fn fields(&self) -> impl Iterator<Item = &'a [u8]> {
        let own = self.format.lines().skip_while(|line| !line.is_empty());
        own.filter_map(|line| {
            let declaration = line
                .trim_ascii()
                .strip_prefix(b"field:")?
                .split_str(";")
                .next()?;
            let bracket = declaration
                .rfind("[")
                .filter(|_| declaration.ends_with(b"]"));
            let declaration = &declaration[..bracket.unwrap_or(declaration.len())];
            declaration
                .trim_ascii()
                .rsplit(|byte| matches!(byte, b' ' | b'*'))
                .next()
        })
    }
}

/// The tracepoints by id, which is the `config` of their events. Damage ends the list.
pub fn by_id(metadata: &Metadata) -> BTreeMap<u64, Tracepoint<'_>> {
    let mut found = BTreeMap::new();
    let data = metadata.features().raw(Feature::TRACING_DATA);
    data.and_then(|data| read(data, &mut found));
    found
}

fn read<'a>(data: &'a [u8], found: &mut BTreeMap<u64, Tracepoint<'a>>) -> Option<()> {
    let mut input = Input(data.strip_prefix(MAGIC)?, Endian::Little);
    let _version = input.name()?;
    let [big_endian, _long_size, _page_size @ ..] = input.array::<6>()?;
    input.1 = if big_endian == 0 {
        Endian::Little
    } else {
        Endian::Big
    };
    let _page_header = input.name().and_then(|_| input.file())?;
    let _event_header = input.name().and_then(|_| input.file())?;
    input.system(b"ftrace", found)?;
    (0..input.count()?).try_for_each(|_| {
        let system = input.name()?;
        input.system(system, found)
    })
}

struct Input<'a>(&'a [u8], Endian);

impl<'a> Input<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        self.0
            .split_off(..=self.0.find_byte(0)?)?
            .strip_suffix(b"\0")
    }

    fn count(&mut self) -> Option<u32> {
        Some(self.1.u32(self.array()?))
    }

    fn file(&mut self) -> Option<&'a [u8]> {
        let size = usize::try_from(self.1.u64(self.array()?)).ok()?;
        self.0.split_off(..size)
    }

    fn system(
        &mut self,
        system: &'a [u8],
        found: &mut BTreeMap<u64, Tracepoint<'a>>,
    ) -> Option<()> {
        (0..self.count()?).try_for_each(|_| {
            let tracepoint = Tracepoint {
                system,
                format: self.file()?,
            };
            let id = tracepoint
                .value("ID:")
                .and_then(|id| id.to_str().ok()?.parse().ok());
            found.extend(id.map(|id: u64| (id, tracepoint)));
            Some(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: &[u8] = b"name: wake\nID: 7\nformat:\n\tfield:int common_pid;\toffset:4;\n\n\
        \tfield:char comm[16];\toffset:8;\n\tfield:__data_loc char[] path;\toffset:24;\n\
        \tfield:void *site;\toffset:32;\n\nprint fmt: \"\"\n";

    #[test]
    fn a_format_counts_once_it_is_whole() {
        let file = |text: &[u8]| [&(text.len() as u64).to_be_bytes(), text].concat();
        let start = [
            MAGIC,
            b"0.6\0\x01\x08\0\0\x10\0a\0",
            &file(b"x"),
            b"b\0",
            &file(b"y"),
        ]
        .concat();
        let data = [
            &start[..],
            b"\0\0\0\0\0\0\0\x01sched\0\0\0\0\x01",
            &file(FORMAT),
        ]
        .concat();
        let mut found = BTreeMap::new();
        for cut in 0..data.len() {
            assert!(read(&data[..cut], &mut found).is_none() && found.is_empty());
        }
        read(&data, &mut found).unwrap();
        assert_eq!(found[&7].name(), b"sched:wake");
        assert_eq!(bstr::join(",", found[&7].fields()), b"comm,path,site");
    }
}
