//! The bulky fields of a sample: registers, branch stacks and the output of BPF programs.

use std::io::Write;

use perf_format::sample::{BranchFlags, Registers};
use perf_session::{Location, Sample, Task};

use super::fields::Fields;
use super::places::Places;
use crate::compat::Release;
use crate::text::cells::Put;
use crate::text::{branch, registers::RegisterNames};

pub fn put_registers(registers: Option<Registers<'_>>, names: &RegisterNames, out: &mut Vec<u8>) {
    let Some(registers) = registers.filter(|registers| registers.abi != 0) else {
        return;
    };
    out.put(b" ABI:").decimal(registers.abi, 0).put(b" ");
    for (number, value) in registers.iter() {
        out.right(names.name(number).as_bytes(), 5)
            .put(b":0x")
            .hex(value, 0)
            .put(b" ");
    }
}

/// The branch stack, in the first of its three forms that is among the fields.
pub fn put_branches(
    places: &mut Places<'_>,
    task: &Task,
    sample: &Sample<'_>,
    fields: Fields,
    release: Release,
    out: &mut Vec<u8>,
) {
    let as_symbols = fields.has(Fields::BRSTACKSYM) && !fields.has(Fields::BRSTACK);
    let needs_place = fields.has(Fields::DSO) || !fields.has(Fields::BRSTACK);
    for branch in sample.fields.branch_stack().unwrap_or_default().iter() {
        for (ip, lead) in [
            (branch.from, if as_symbols { &b""[..] } else { b" " }),
            (branch.to, b"/"),
        ] {
            out.put(lead);
            let place = needs_place.then(|| places.place_near(task, sample.mode, ip));
            match place {
                Some(place) if as_symbols => {
                    let location = places.resolver.name(place);
                    places.put_symbol(&location, true, out);
                }
                Some(place) if !fields.has(Fields::BRSTACK) => {
                    _ = out.put(b"0x").hex(offset(places, &place), 0)
                }
                _ => _ = out.put(b"0x").hex(ip, 0),
            }
            if let Some(place) = place.filter(|_| fields.has(Fields::DSO)) {
                places.put_image(&place, fields, out.spaces((release > Release::V6_1).into()));
            }
        }
        put_branch_flags(branch.flags, release, out);
    }
}

/// An address that means the same in every run: as linked if the binary is loaded at a fixed
/// address, and else the offset in it.
fn offset(places: &Places<'_>, place: &Location) -> u64 {
    let binary = place
        .image
        .and_then(|image| places.resolver.images().binary(image));
    let fixed = binary.and_then(|binary| binary.virtual_address(place.address)) == Some(place.ip);
    if fixed { place.ip } else { place.address }
}

fn put_branch_flags(flags: BranchFlags, release: Release, out: &mut Vec<u8>) {
    let not_taken = flags.not_taken() && release >= Release::V7_3;
    let outcome: &[u8] = match (flags.predicted(), not_taken) {
        (true, false) => b"/P/",
        (true, true) => b"/PN/",
        (false, true) => b"/MN/",
        (false, false) if flags.mispredicted() => b"/M/",
        (false, false) => b"/-/",
    };
    out.put(outcome)
        .put(if flags.in_transaction() { b"X/" } else { b"-/" });
    out.put(if flags.abort() { b"A/" } else { b"-/" })
        .decimal(flags.cycles(), 0);
    out.put(b"/").put(branch::type_name(flags).as_bytes());
    if release > Release::V6_1 {
        let speculation = if flags.speculation() == 0 {
            "-"
        } else {
            branch::speculation_name(flags)
        };
        out.put(b"/").put(speculation.as_bytes());
    }
    out.put(b" ");
}

/// A hexadecimal dump, and the text too if that is all the bytes are.
pub fn put_bpf_output(bytes: &[u8], out: &mut Vec<u8>) {
    const PER_LINE: usize = 8;
    let printable = |byte: &u8| (b' '..=b'~').contains(byte);
    out.put(b"\n");
    for (index, line) in bytes.chunks(PER_LINE).enumerate() {
        let _ = write!(
            out,
            "{:>17} {:04x}:",
            if index == 0 { "BPF output:" } else { "" },
            index * PER_LINE
        );
        for byte in line {
            let _ = write!(out, " {byte:02x}");
        }
        let shown: Vec<u8> = line
            .iter()
            .map(|byte| if printable(byte) { *byte } else { b'.' })
            .collect();
        out.spaces(3 * (PER_LINE - line.len()) + 2)
            .left(&shown, PER_LINE)
            .put(b"\n");
    }
    let (text, padding) = bytes.split_at(bytes.iter().take_while(|byte| printable(byte)).count());
    if !padding.is_empty() && padding.iter().all(|byte| *byte == 0) {
        out.right(b"BPF string:", 17)
            .put(b" \"")
            .put(text)
            .put(b"\"\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bpf_output_is_dumped_as_in_the_manual_of_perf_script() {
        let mut out = Vec::new();
        put_bpf_output(b"Raise a BPF event!\0\0", &mut out);
        let expected = r#"
      BPF output: 0000: 52 61 69 73 65 20 61 20  Raise a 
                  0008: 42 50 46 20 65 76 65 6e  BPF even
                  0010: 74 21 00 00              t!..    
      BPF string: "Raise a BPF event!"
"#;
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
