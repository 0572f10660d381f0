//! `scsi_trace_parse_cdb`: where a SCSI command reads or writes, by the layouts of SBC-3.

use std::ops::Range;

use crate::Endian;

pub fn describe(block: &[u8], out: &mut Vec<u8>) {
    // A block that is cut short reads as zeros.
    let mut padded = [0; 32];
    padded
        .iter_mut()
        .zip(block)
        .for_each(|(to, from)| *to = *from);
    let number = |range: Range<usize>| Endian::Big.read(&padded[range]);
    let transfer = |address, length, flags: usize| {
        format!(
            "lba={} txlen={} protect={}",
            number(address),
            number(length),
            padded[flags] >> 5
        )
    };
    let unmap = |is_write_same: bool, flags: usize| match is_write_same {
        true => format!(" unmap={}", padded[flags] >> 3 & 1),
        false => String::new(),
    };
    let allocation = |name| format!("{name} lba={} alloc_len={}", number(2..10), number(10..14));
    let long = |name| {
        format!(
            "{name}_32 {} ei_lbrt={}",
            transfer(12..20, 28..32, 10),
            number(20..24)
        )
    };
    let text = match (padded[0], padded[1] & 0x1f, number(8..10)) {
        // READ, WRITE, VERIFY and WRITE SAME, in blocks of 6, 10, 12, 16 and 32 bytes.
        (0x08 | 0x0a, ..) => format!("lba={} txlen={}", number(1..4) & 0x1f_ffff, padded[4]),
        (code @ (0x28 | 0x2a | 0x2f | 0x41), ..) => {
            transfer(2..6, 7..9, 1) + &unmap(code == 0x41, 1)
        }
        (0xa8 | 0xaa | 0xaf, ..) => transfer(2..6, 6..10, 1),
        (code @ (0x88 | 0x8a | 0x8f | 0x93), ..) => {
            transfer(2..10, 10..14, 1) + &unmap(code == 0x93, 1)
        }
        (0x7f, _, 0x09) => long("READ"),
        (0x7f, _, 0x0a) => long("VERIFY"),
        (0x7f, _, 0x0b) => long("WRITE"),
        (0x7f, _, 0x0d) => long("WRITE_SAME") + &unmap(true, 10),
        // UNMAP has a header of 8 bytes, and 16 for each region.
        (0x42, ..) => format!("regions={}", number(7..9).saturating_sub(8) / 16),
        // SERVICE ACTION IN.
        (0x9e, 0x10, _) => allocation("READ_CAPACITY_16"),
        (0x9e, 0x12, _) => allocation("GET_LBA_STATUS"),
        (0x9e, ..) => "UNKNOWN".into(),
        _ => "-".into(),
    };
    out.extend_from_slice(text.as_bytes());
}
