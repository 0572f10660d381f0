//! From bytes to packets.

use super::{Error, Ip, ItemSize, PSB, Packet, Tnt, code, operands};

type Decoded = Result<(Packet, usize), Error>;

/// The packet that `bytes` open with, and its size.
///
/// `block` is the PEBS block that is open: see [`Packet::block_after`].
#[inline(always)]
pub fn decode(bytes: &[u8], block: Option<ItemSize>) -> Decoded {
    let &header = bytes.first().ok_or(Error::Truncated)?;
    if header & 1 == 0 {
        return match (header, block) {
            (code::PAD, _) => Ok((Packet::Pad, 1)),
            (code::ESCAPE, _) => escaped(bytes),
            (_, Some(size)) if header & 7 == code::BIP => block_item(bytes, size),
            _ => Ok((Packet::Tnt(Tnt::below_stop(u64::from(header >> 1))), 1)),
        };
    }
    if header & 3 == code::CYC {
        return cycles(bytes);
    }
    match header & 0x1f {
        code::TIP => address(bytes, Packet::Tip),
        code::TIP_PGE => address(bytes, Packet::TipEnable),
        code::TIP_PGD => address(bytes, Packet::TipDisable),
        code::FUP => address(bytes, Packet::Fup),
        _ => match header {
            code::MTC => operand(bytes, 1, 1, |value| Packet::Mtc(value as u8)),
            code::TSC => operand(bytes, 1, 7, Packet::Tsc),
            code::MODE => mode(bytes),
            _ => Err(Error::Invalid),
        },
    }
}

/// The little-endian number of `size` bytes at `start`.
#[inline(always)]
fn number(bytes: &[u8], start: usize, size: usize) -> Result<u64, Error> {
    let held = bytes.get(start..start + size).ok_or(Error::Truncated)?;
    let mut word = [0; 8];
    word[..size].copy_from_slice(held);
    Ok(u64::from_le_bytes(word))
}

/// A packet that ends with one number.
#[inline(always)]
fn operand(bytes: &[u8], start: usize, size: usize, packet: impl Fn(u64) -> Packet) -> Decoded {
    Ok((packet(number(bytes, start, size)?), start + size))
}

#[inline(always)]
fn address(bytes: &[u8], packet: impl Fn(Ip) -> Packet) -> Decoded {
    let form = bytes[0] >> 5;
    if form == 5 || form == 7 {
        return Err(Error::Invalid);
    }
    let size = usize::from(Ip::SIZES[usize::from(form)]);
    // A whole word and a mask spare a branch on the form, which is hard to predict.
    let bits = match bytes[1..].first_chunk() {
        Some(word) => u64::from_le_bytes(*word) & operands::mask(form),
        None => number(bytes, 1, size)?,
    };
    Ok((packet(Ip { bits, form }), 1 + size))
}

#[inline(always)]
fn cycles(bytes: &[u8]) -> Decoded {
    let mut count = u64::from(bytes[0] >> 3);
    let mut more = bytes[0] & 4 != 0;
    let (mut size, mut shift) = (1, 5);
    while more {
        if shift >= u64::BITS {
            return Err(Error::Invalid);
        }
        let &byte = bytes.get(size).ok_or(Error::Truncated)?;
        count |= u64::from(byte >> 1) << shift;
        more = byte & 1 != 0;
        size += 1;
        shift += 7;
    }
    Ok((Packet::Cyc(count), size))
}

fn mode(bytes: &[u8]) -> Decoded {
    let &bits = bytes.get(1).ok_or(Error::Truncated)?;
    let [first, second, third] = [1, 2, 4].map(|bit| bits & bit != 0);
    let packet = match bits >> 5 {
        _ if first && second => return Err(Error::Invalid),
        code::MODE_EXEC => Packet::ModeExec {
            long: first,
            default_32: second,
            interrupts: third,
        },
        code::MODE_TSX => Packet::ModeTsx {
            in_transaction: first,
            aborted: second,
        },
        _ => return Err(Error::Invalid),
    };
    Ok((packet, 2))
}

fn block_item(bytes: &[u8], size: ItemSize) -> Decoded {
    operand(bytes, 1, size as usize, |value| Packet::BlockItem {
        id: bytes[0] >> 3,
        value,
        size,
    })
}

fn escaped(bytes: &[u8]) -> Decoded {
    let &kind = bytes.get(1).ok_or(Error::Truncated)?;
    match kind {
        code::LONG_TNT => operand(bytes, 2, 6, |bits| Packet::Tnt(Tnt::below_stop(bits))),
        code::PSB => match bytes.first_chunk() {
            Some(&PSB) => Ok((Packet::Psb, PSB.len())),
            Some(_) => Err(Error::Invalid),
            None => Err(Error::Truncated),
        },
        code::PSBEND => Ok((Packet::PsbEnd, 2)),
        code::OVF => Ok((Packet::Overflow, 2)),
        code::TRACE_STOP => Ok((Packet::TraceStop, 2)),
        code::CBR => operand(bytes, 2, 2, |bits| Packet::Cbr(bits as u8)),
        code::TMA => operand(bytes, 2, 5, |bits| Packet::Tma {
            crystal: bits as u16,
            fast: (bits >> 24) as u16 & 0x1ff,
        }),
        code::PIP => operand(bytes, 2, 6, |bits| Packet::Pip {
            cr3: bits >> 1 << 5,
            non_root: bits & 1 != 0,
        }),
        code::VMCS => operand(bytes, 2, 5, |page| Packet::Vmcs(page << 12)),
        code::SECOND_ESCAPE => match number(bytes, 2, 1)? as u8 {
            code::MNT => operand(bytes, 3, 8, Packet::Maintenance),
            _ => Err(Error::Invalid),
        },
        code::MWAIT => operand(bytes, 2, 8, Packet::Mwait),
        code::PWRE => operand(bytes, 2, 2, |bits| Packet::PowerEntry(bits as u16)),
        code::PWRX => operand(bytes, 2, 5, Packet::PowerExit),
        code::BBP => operand(bytes, 2, 1, |bits| Packet::BlockBegin {
            kind: bits as u8 & 0x1f,
            size: if bits as u8 & code::SMALL_ITEMS != 0 {
                ItemSize::Four
            } else {
                ItemSize::Eight
            },
        }),
        code::CFE => operand(bytes, 2, 2, |bits| Packet::ControlFlowEvent {
            kind: bits as u8 & 0x1f,
            vector: (bits >> 8) as u8,
            fup: bits as u8 & code::HAS_FUP != 0,
        }),
        code::EVD => operand(bytes, 3, 8, |value| Packet::EventData {
            kind: bytes[2] & 0x3f,
            value,
        }),
        _ => escaped_with_fup_flag(bytes, kind & !code::HAS_FUP, kind & code::HAS_FUP != 0),
    }
}

fn escaped_with_fup_flag(bytes: &[u8], kind: u8, fup: bool) -> Decoded {
    match kind {
        code::PTW_4 => operand(bytes, 2, 4, |value| Packet::Ptwrite {
            value,
            wide: false,
            fup,
        }),
        code::PTW_8 => operand(bytes, 2, 8, |value| Packet::Ptwrite {
            value,
            wide: true,
            fup,
        }),
        code::EXSTOP => Ok((Packet::ExStop { fup }, 2)),
        code::BEP => Ok((Packet::BlockEnd { fup }, 2)),
        _ => Err(Error::Invalid),
    }
}

/// The offset of the first PSB.
pub fn find_psb(bytes: &[u8]) -> Option<usize> {
    memchr::memmem::find(bytes, &PSB)
}

/// The offset of the last PSB.
pub fn rfind_psb(bytes: &[u8]) -> Option<usize> {
    memchr::memmem::rfind(bytes, &PSB)
}

/// The packets in some bytes. After an error it goes on from the next byte.
#[derive(Clone, Debug)]
pub struct Packets<'a> {
    bytes: &'a [u8],
    offset: usize,
    block: Option<ItemSize>,
}

impl<'a> Packets<'a> {
    /// Starts at the first byte, outside any PEBS block.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            offset: 0,
            block: None,
        }
    }

    /// Where the next packet starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl Iterator for Packets<'_> {
    type Item = Result<Packet, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let rest = self
            .bytes
            .get(self.offset..)
            .filter(|rest| !rest.is_empty())?;
        let decoded = decode(rest, self.block);
        self.offset += decoded.map_or(1, |(_, size)| size);
        Some(decoded.map(|(packet, _)| {
            self.block = packet.block_after(self.block);
            packet
        }))
    }
}
