//! The header features that describe BPF programs.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use perf_format::feature::BpfProgram;
use perf_format::{Endian, Error, Features};

use crate::compat::Release;
use crate::text::record::hex_digits;
use crate::text::{put, putf};

/// Offsets in the kernel's `struct bpf_prog_info`. perf turns its pointers into offsets in the data.
mod info {
    pub const ID: usize = 4;
    pub const NAME: usize = 64;
    pub const FUNCTION_COUNT: usize = 104;
    pub const ADDRESSES: usize = 112;
    pub const SIZES: usize = 120;
    pub const TYPES_ID: usize = 128;
    pub const DESCRIPTION_SIZE: usize = 132;
    pub const DESCRIPTIONS: usize = 136;
    pub const DESCRIPTION_COUNT: usize = 144;
    pub const TAG_COUNT: usize = 180;
    pub const TAGS: usize = 184;
    pub const NAME_SIZE: usize = 16;
}

/// Longer names are cut, as the kernel cuts its symbols.
const MAX_NAME: usize = 486;

/// Bytes in the recording's order.
#[derive(Clone, Copy)]
struct Bytes<'a>(&'a [u8], Endian);

impl<'a> Bytes<'a> {
    fn u32(self, at: usize) -> Option<u32> {
        Some(self.1.u32(*self.0.get(at..)?.first_chunk()?))
    }

    fn u64(self, at: usize) -> Option<u64> {
        Some(self.1.u64(*self.0.get(at..)?.first_chunk()?))
    }

    fn after(self, offset: u64) -> Option<Self> {
        Some(Self(self.0.get(usize::try_from(offset).ok()?..)?, self.1))
    }

    fn text(self, limit: usize) -> &'a [u8] {
        let room = &self.0[..self.0.len().min(limit)];
        &room[..room.find_byte(0).unwrap_or(room.len())]
    }
}

pub fn types(out: &mut Vec<u8>, features: &Features, release: Release) -> Result<(), Error> {
    let all: BTreeMap<_, _> = features
        .bpf_types()?
        .unwrap_or_default()
        .into_iter()
        .collect();
    if all.is_empty() && release >= Release::V7_3 {
        put!(out, "# btf info empty\n");
    }
    all.keys()
        .for_each(|id| put!(out, "# btf info of id ", id, "\n"));
    Ok(())
}

pub fn programs(out: &mut Vec<u8>, features: &Features, release: Release) -> Result<(), Error> {
    let endian = features.endian();
    let mut all = features.bpf_programs()?.unwrap_or_default();
    if all.is_empty() && release >= Release::V7_3 {
        put!(out, "# bpf_prog_info empty\n");
    }
    let types = features
        .bpf_types()
        .ok()
        .flatten()
        .unwrap_or_default()
        .into_iter();
    let names = types.map(|(id, types)| (id, type_names(Bytes(types, endian)).unwrap_or_default()));
    let names = names.collect();
    all.sort_by_key(|program| Bytes(program.info, endian).u32(info::ID));
    for program in &all {
        out.extend(program_lines(program, endian, &names).unwrap_or_default());
    }
    Ok(())
}

/// As in perf, a program that lacks its addresses, sizes or tags gets no lines.
fn program_lines(
    program: &BpfProgram<'_>,
    endian: Endian,
    names: &BTreeMap<u32, Vec<&[u8]>>,
) -> Option<Vec<u8>> {
    let fields = Bytes(program.info, endian);
    let element = |array: usize, index: u32, size: u32| {
        let offset = fields
            .u64(array)?
            .checked_add(u64::from(index) * u64::from(size))?;
        Bytes(program.data, endian).after(offset)
    };
    let count = fields.u32(info::FUNCTION_COUNT)?;
    fields.u32(info::TAG_COUNT).filter(|tags| *tags == count)?;
    let declared_name = |index: u32| {
        let names = names.get(&fields.u32(info::TYPES_ID)?)?;
        fields
            .u32(info::DESCRIPTION_COUNT)
            .filter(|count| index < *count)?;
        let description = element(
            info::DESCRIPTIONS,
            index,
            fields.u32(info::DESCRIPTION_SIZE)?,
        )?;
        names.get(description.u32(4)? as usize).copied()
    };
    let own_name = fields.after(info::NAME as u64)?.text(info::NAME_SIZE);

    let mut out = Vec::new();
    put!(
        &mut out,
        "# bpf_prog_info ",
        fields.u32(info::ID)?,
        if count == 1 { ":" } else { ":\n" }
    );
    for index in 0..count {
        if count != 1 {
            put!(&mut out, "# \tsub_prog ", index, ":");
        }
        let name = declared_name(index).unwrap_or(if count == 1 { own_name } else { b"F" });
        let tag = hex_digits(element(info::TAGS, index, 8)?.0.get(..8)?);
        put!(
            &mut out,
            " bpf_prog_",
            tag,
            if name.is_empty() { "" } else { "_" },
            name
        );
        let address = element(info::ADDRESSES, index, 8)?.u64(0)?;
        putf!(
            &mut out,
            " addr {address:#x} size {}\n",
            element(info::SIZES, index, 4)?.u32(0)?
        );
    }
    Some(out)
}

/// The name of each type in a BTF blob, by its id. The kernel's `btf.rst` gives the layout.
fn type_names(blob: Bytes<'_>) -> Option<Vec<&[u8]>> {
    const TYPE_SIZE: usize = 12;
    let body = blob.after(blob.u32(4)?.into())?;
    let (types, size) = (body.after(blob.u32(8)?.into())?, blob.u32(12)? as usize);
    let strings = body.after(blob.u32(16)?.into())?;
    let (mut names, mut at) = (vec![&b""[..]], 0);
    while at < size {
        names.push(strings.after(types.u32(at)?.into())?.text(MAX_NAME));
        let description = types.u32(at + 4)?;
        let members = (description & 0xffff) as usize;
        let extra = match description >> 24 & 0x1f {
            1 | 14 | 17 => 4,                // INT, VAR, DECL_TAG
            3 => 12,                         // ARRAY
            4 | 5 | 15 | 19 => 12 * members, // STRUCT, UNION, DATASEC, ENUM64
            6 | 13 => 8 * members,           // ENUM, FUNC_PROTO
            _ => 0,
        };
        at += TYPE_SIZE + extra;
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(values: &[u32]) -> Vec<u8> {
        values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    /// A program of two functions, of which the types name only the first.
    fn features() -> Features {
        let (int, function) = (1 << 24, 12 << 24);
        let types = words(&[0, int, 4, 32, 1, function, 1]);
        let btf = [
            words(&[0x1_eb9f, 24, 0, 28, 28, 6]),
            types,
            b"\0main\0".to_vec(),
        ]
        .concat();
        let mut fields = [0; 48];
        let set = [
            (info::ID, 9),
            (info::FUNCTION_COUNT, 2),
            (info::TAG_COUNT, 2),
            (info::SIZES, 16),
            (info::TAGS, 24),
            (info::TYPES_ID, 5),
            (info::DESCRIPTIONS, 40),
            (info::DESCRIPTION_SIZE, 8),
            (info::DESCRIPTION_COUNT, 1),
        ];
        for (offset, value) in set {
            fields[offset / 4] = value;
        }
        let data = words(&[0x100, 0, 0x200, 0, 7, 8, 0xaa, 0, 0xbb, 0, 0, 2]);
        let mut features = Features::new(Endian::Little);
        let program = [words(&[1, 192, 48, 0, 0]), words(&fields), data].concat();
        features.insert(perf_format::Feature::BPF_PROG_INFO, &program);
        let blob = [words(&[1, 5, btf.len() as u32]), btf].concat();
        features.insert(perf_format::Feature::BPF_BTF, &blob);
        features
    }

    #[test]
    fn functions_are_named_from_their_types() {
        let mut out = Vec::new();
        programs(&mut out, &features(), Release::V7_3).unwrap();
        let expected = "# bpf_prog_info 9:\n\
            # \tsub_prog 0: bpf_prog_aa00000000000000_main addr 0x100 size 7\n\
            # \tsub_prog 1: bpf_prog_bb00000000000000_F addr 0x200 size 8\n";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
