//! The bytes that open each packet.

pub const PAD: u8 = 0x00;
pub const ESCAPE: u8 = 0x02;
pub const TSC: u8 = 0x19;
pub const MTC: u8 = 0x59;
pub const MODE: u8 = 0x99;

// The low five bits. The other three give the form of the address.
pub const TIP: u8 = 0x0d;
pub const TIP_PGE: u8 = 0x11;
pub const TIP_PGD: u8 = 0x01;
pub const FUP: u8 = 0x1d;

// The low two and three bits.
pub const CYC: u8 = 0b11;
pub const BIP: u8 = 0b100;

// The top three bits of the byte after MODE.
pub const MODE_EXEC: u8 = 0;
pub const MODE_TSX: u8 = 1;

// After ESCAPE.
pub const CBR: u8 = 0x03;
pub const CFE: u8 = 0x13;
pub const PWRE: u8 = 0x22;
pub const PSBEND: u8 = 0x23;
pub const PIP: u8 = 0x43;
pub const EVD: u8 = 0x53;
pub const BBP: u8 = 0x63;
pub const TMA: u8 = 0x73;
pub const PSB: u8 = 0x82;
pub const TRACE_STOP: u8 = 0x83;
pub const PWRX: u8 = 0xa2;
pub const LONG_TNT: u8 = 0xa3;
pub const MWAIT: u8 = 0xc2;
pub const SECOND_ESCAPE: u8 = 0xc3;
pub const VMCS: u8 = 0xc8;
pub const OVF: u8 = 0xf3;

// After ESCAPE, with or without HAS_FUP.
pub const PTW_4: u8 = 0x12;
pub const PTW_8: u8 = 0x32;
pub const BEP: u8 = 0x33;
pub const EXSTOP: u8 = 0x62;
pub const HAS_FUP: u8 = 0x80;

// After SECOND_ESCAPE.
pub const MNT: u8 = 0x88;

// In the operand of BBP.
pub const SMALL_ITEMS: u8 = 0x80;
