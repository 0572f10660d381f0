//! From packets to bytes.

use super::{Ip, ItemSize, PSB, Packet, Tnt, code};

impl Packet {
    /// Appends the packet's shortest encoding. Bits that it has no room for are dropped.
    pub fn write(&self, out: &mut Vec<u8>) {
        let escape = code::ESCAPE;
        let mut put = |header: &[u8], operand: u64, size: usize| {
            out.extend_from_slice(header);
            out.extend_from_slice(&operand.to_le_bytes()[..size]);
        };
        match *self {
            Self::Pad => out.push(code::PAD),
            Self::Tnt(tnt) => {
                let marked = 1 << tnt.len() | tnt.bits();
                match tnt.len() {
                    1..=Tnt::SHORT => out.push((marked << 1) as u8),
                    _ => put(&[escape, code::LONG_TNT], marked, 6),
                }
            }
            Self::Tip(ip) => address(out, code::TIP, ip),
            Self::TipEnable(ip) => address(out, code::TIP_PGE, ip),
            Self::TipDisable(ip) => address(out, code::TIP_PGD, ip),
            Self::Fup(ip) => address(out, code::FUP, ip),
            Self::ModeExec {
                long,
                default_32,
                interrupts,
            } => {
                let bits = flag(long, 1) | flag(default_32, 2) | flag(interrupts, 4);
                out.extend([code::MODE, code::MODE_EXEC << 5 | bits]);
            }
            Self::ModeTsx {
                in_transaction,
                aborted,
            } => {
                let bits = flag(in_transaction, 1) | flag(aborted, 2);
                out.extend([code::MODE, code::MODE_TSX << 5 | bits]);
            }
            Self::Pip { cr3, non_root } => {
                put(&[escape, code::PIP], cr3 >> 5 << 1 | u64::from(non_root), 6);
            }
            Self::Vmcs(address) => put(&[escape, code::VMCS], address >> 12, 5),
            Self::Tsc(ticks) => put(&[code::TSC], ticks, 7),
            Self::Tma { crystal, fast } => {
                put(
                    &[escape, code::TMA],
                    u64::from(fast & 0x1ff) << 24 | u64::from(crystal),
                    5,
                );
            }
            Self::Mtc(bits) => out.extend([code::MTC, bits]),
            Self::Cyc(count) => cycles(out, count),
            Self::Cbr(ratio) => out.extend([escape, code::CBR, ratio, 0]),
            Self::Psb => out.extend(PSB),
            Self::PsbEnd => out.extend([escape, code::PSBEND]),
            Self::Overflow => out.extend([escape, code::OVF]),
            Self::TraceStop => out.extend([escape, code::TRACE_STOP]),
            Self::Maintenance(value) => put(&[escape, code::SECOND_ESCAPE, code::MNT], value, 8),
            Self::Ptwrite { value, wide, fup } => {
                let (kind, size) = if wide {
                    (code::PTW_8, 8)
                } else {
                    (code::PTW_4, 4)
                };
                put(&[escape, kind | flag(fup, code::HAS_FUP)], value, size);
            }
            Self::ExStop { fup } => out.extend([escape, code::EXSTOP | flag(fup, code::HAS_FUP)]),
            Self::Mwait(bits) => put(&[escape, code::MWAIT], bits, 8),
            Self::PowerEntry(bits) => put(&[escape, code::PWRE], bits.into(), 2),
            Self::PowerExit(bits) => put(&[escape, code::PWRX], bits, 5),
            Self::BlockBegin { kind, size } => {
                let small = flag(size == ItemSize::Four, code::SMALL_ITEMS);
                out.extend([escape, code::BBP, kind & 0x1f | small]);
            }
            Self::BlockItem { id, value, size } => {
                put(&[id << 3 | code::BIP], value, size as usize)
            }
            Self::BlockEnd { fup } => out.extend([escape, code::BEP | flag(fup, code::HAS_FUP)]),
            Self::ControlFlowEvent { kind, vector, fup } => {
                out.extend([
                    escape,
                    code::CFE,
                    kind & 0x1f | flag(fup, code::HAS_FUP),
                    vector,
                ]);
            }
            Self::EventData { kind, value } => put(&[escape, code::EVD, kind & 0x3f], value, 8),
        }
    }
}

fn flag(set: bool, bit: u8) -> u8 {
    if set { bit } else { 0 }
}

fn address(out: &mut Vec<u8>, kind: u8, ip: Ip) {
    out.push(ip.form << 5 | kind);
    out.extend_from_slice(&ip.bits.to_le_bytes()[..Ip::SIZES[usize::from(ip.form)].into()]);
}

fn cycles(out: &mut Vec<u8>, count: u64) {
    let mut rest = count >> 5;
    out.push((count as u8) << 3 | flag(rest != 0, 4) | code::CYC);
    while rest != 0 {
        out.push((rest as u8) << 1 | u8::from(rest >> 7 != 0));
        rest >>= 7;
    }
}
