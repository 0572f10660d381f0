//! The notations for bytes of a record: dumps, masks, network addresses and ids.

use std::io::Write;
use std::net::Ipv6Addr;

use super::{Machine, digits, scsi};
use crate::Endian;
use crate::field::until_nul;
use crate::print::program::{Content, Ipv6, Notation};

/// Linux has these numbers on every architecture.
const AF_INET: u64 = 2;
const AF_INET6: u64 = 10;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn notation(&mut self, notation: Notation, bytes: &[u8], out: &mut Vec<u8>) {
        let endian = self.abi.endian();
        match notation {
            Notation::Hex(between) => pairs(bytes, between.as_slice(), out),
            Notation::ReversedHex(between) => pairs(bytes.iter().rev(), between.as_slice(), out),
            Notation::Array(size) => {
                out.push(b'{');
                for (index, element) in bytes.chunks_exact(size).enumerate() {
                    out.extend_from_slice(if index == 0 { b"0x" } else { b",0x" });
                    digits::hex(endian.read(element), out);
                }
                out.push(b'}');
            }
            Notation::Raw(content) => raw(bytes, content, out),
            Notation::Bitmask => {
                for (index, group) in self.lowest_first(bytes).chunks(4).rev().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    pairs(group.iter().rev(), b"", out);
                }
            }
            Notation::BitList => bit_list(&self.lowest_first(bytes), out),
            Notation::Ipv4 {
                padded,
                reversed: false,
            } => ipv4(bytes, padded, out),
            Notation::Ipv4 {
                padded,
                reversed: true,
            } => ipv4(bytes.iter().rev(), padded, out),
            Notation::Ipv6(style) => ipv6(bytes, style, out),
            Notation::Socket { port, padded, ipv6 } => {
                socket(bytes, endian, port, padded, ipv6, out)
            }
            Notation::Uuid { little, upper } => uuid(bytes, little, upper, out),
            Notation::Escaped => out.extend(bytes.escape_ascii()),
            Notation::Stack => {
                let addresses = bytes
                    .chunks_exact(self.abi.long_size())
                    .map(|word| endian.read(word));
                for address in addresses.take_while(|address| *address != 0) {
                    out.extend_from_slice(b"\n=> ");
                    self.symbol(address, true, out);
                }
            }
            Notation::Scsi => scsi::describe(bytes, out),
        }
    }

    /// The bytes of a bitmap, which is an array of `long`s, from its lowest bits to its highest.
    fn lowest_first(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        if self.abi.endian() == Endian::Big {
            bytes
                .chunks_mut(self.abi.long_size())
                .for_each(<[u8]>::reverse);
        }
        bytes
    }
}

fn pairs<'a>(bytes: impl IntoIterator<Item = &'a u8>, between: &[u8], out: &mut Vec<u8>) {
    for (index, byte) in bytes.into_iter().enumerate() {
        out.extend_from_slice(if index == 0 { b"" } else { between });
        out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
}

fn raw(bytes: &[u8], content: Content, out: &mut Vec<u8>) {
    let text = until_nul(bytes);
    let is_whole = || bytes[text.len()..].iter().all(|byte| *byte == 0);
    let may_be_text = match content {
        // Binary data is often declared as characters, and may well start with a NUL.
        Content::Characters => !text.is_empty() || is_whole(),
        Content::Bytes => is_whole(),
        Content::Numbers => false,
    };
    if may_be_text
        && text
            .iter()
            .all(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r'))
    {
        return out.extend_from_slice(text);
    }
    out.extend_from_slice(b"ARRAY[");
    pairs(bytes, b", ", out);
    out.push(b']');
}

fn bit_list(bytes: &[u8], out: &mut Vec<u8>) {
    let is_set = |bit: &usize| bytes[bit / 8] >> (bit % 8) & 1 == 1;
    let (mut bits, mut lead) = ((0..8 * bytes.len()).filter(is_set).peekable(), None);
    while let Some(first) = bits.next() {
        let mut last = first;
        while let Some(next) = bits.next_if_eq(&(last + 1)) {
            last = next;
        }
        out.extend(lead.replace(b','));
        digits::decimal(first, out);
        if last > first {
            out.push(b'-');
            digits::decimal(last, out);
        }
    }
}

fn ipv4<'a>(bytes: impl IntoIterator<Item = &'a u8>, padded: bool, out: &mut Vec<u8>) {
    for (index, byte) in bytes.into_iter().enumerate() {
        out.extend((index > 0).then_some(b'.'));
        match padded {
            true => _ = write!(out, "{byte:03}"),
            false => digits::decimal(*byte, out),
        }
    }
}

fn ipv6(bytes: &[u8], style: Ipv6, out: &mut Vec<u8>) {
    let Ok(octets) = <[u8; 16]>::try_from(bytes) else {
        return;
    };
    match style {
        Ipv6::Bare => pairs(bytes, b"", out),
        Ipv6::Full => {
            for (index, group) in bytes.chunks(2).enumerate() {
                out.extend((index > 0).then_some(b':'));
                pairs(group, b"", out);
            }
        }
        // An ISATAP address ends in an IPv4 address, as a mapped one does.
        Ipv6::Compressed if matches!(octets[8..12], [0 | 2, 0, 0x5e, 0xfe]) => {
            let ones = Ipv6Addr::from_bits(u128::from_be_bytes(octets) | 0xffff_ffff);
            let _ = write!(out, "{ones}");
            out.truncate(out.len() - "ffff:ffff".len());
            ipv4(&octets[12..], false, out);
        }
        Ipv6::Compressed => _ = write!(out, "{}", Ipv6Addr::from(octets)),
    }
}

/// A `sockaddr_in` or `sockaddr_in6`. Any other family has no text.
fn socket(bytes: &[u8], endian: Endian, port: bool, padded: bool, style: Ipv6, out: &mut Vec<u8>) {
    match (
        bytes.get(..2).map(|family| endian.read(family)),
        bytes.len(),
    ) {
        (Some(AF_INET), 8..) => ipv4(&bytes[4..8], padded, out),
        (Some(AF_INET6), 24..) => {
            out.extend(port.then_some(b'['));
            ipv6(&bytes[8..24], style, out);
            out.extend(port.then_some(b']'));
        }
        _ => return,
    }
    if port {
        out.push(b':');
        digits::decimal(Endian::Big.read(&bytes[2..4]), out);
    }
}

fn uuid(bytes: &[u8], little: bool, upper: bool, out: &mut Vec<u8>) {
    let start = out.len();
    for (index, group) in [0..4, 4..6, 6..8, 8..10, 10..16].into_iter().enumerate() {
        let group = bytes.get(group).unwrap_or_default();
        out.extend((index > 0).then_some(b'-'));
        match little && index < 3 {
            true => pairs(group.iter().rev(), b"", out),
            false => pairs(group, b"", out),
        }
    }
    if upper {
        out[start..].make_ascii_uppercase();
    }
}
