//! Packets against the encodings in Intel's manual, and against any bytes at all.

use perf_intelpt::packet::{self, Error, Ip, ItemSize, Packet, Packets, Tnt};
use proptest::prelude::*;

fn tnt(bits: u64, len: u32) -> Packet {
    Packet::Tnt(Tnt::new(bits, len).unwrap())
}

#[rustfmt::skip]
fn manual() -> Vec<(&'static [u8], Packet)> {
    use Packet::*;
    const WORD: u64 = 0x0807_0605_0403_0201;
    vec![
        (b"\x00", Pad),
        (b"\x1a", tnt(0b101, 3)),
        (b"\x02\xa3\x01\x01\0\0\0\0", tnt(1, 8)),
        (b"\x02\xa3\xff\xff\xff\xff\xff\xff", tnt(u64::MAX, 47)),
        (b"\x2d\x34\x12", Tip(Ip::compress(0x40_1234, 0x40_0000))),
        (b"\x51\x34\x12\x40\0", TipEnable(Ip::compress(0x40_1234, 0))),
        (b"\x01", TipDisable(Ip::SUPPRESSED)),
        (b"\x7d\0\0\0\x81\xff\xff", Fup(Ip::compress(0xffff_ffff_8100_0000, 0))),
        (b"\x9d\x01\x02\x03\x04\x05\x06", Fup(Ip::compress(WORD, WORD >> 48 << 48))),
        (b"\xcd\x01\x02\x03\x04\x05\x06\x07\x08", Tip(Ip::whole(WORD))),
        (b"\x99\x05", ModeExec { long: true, default_32: false, interrupts: true }),
        (b"\x99\x02", ModeExec { long: false, default_32: true, interrupts: false }),
        (b"\x99\x22", ModeTsx { in_transaction: false, aborted: true }),
        (b"\x02\x43\x01\x01\0\0\0\0", Pip { cr3: 0x1000, non_root: true }),
        (b"\x02\xc8\x01\x02\x03\x04\x05", Vmcs(0x05_0403_0201 << 12)),
        (b"\x19\x01\x02\x03\x04\x05\x06\x07", Tsc(0x07_0605_0403_0201)),
        (b"\x02\x73\x01\x02\0\x03\x01", Tma { crystal: 0x201, fast: 0x103 }),
        (b"\x59\x2a", Mtc(42)),
        (b"\xfb", Cyc(31)),
        (b"\x0f\x03\x02", Cyc(1 | 1 << 5 | 1 << 12)),
        (b"\x02\x03\x18\0", Cbr(24)),
        (&packet::PSB, Psb),
        (b"\x02\x23", PsbEnd),
        (b"\x02\xf3", Overflow),
        (b"\x02\x83", TraceStop),
        (b"\x02\xc3\x88\x01\x02\x03\x04\x05\x06\x07\x08", Maintenance(WORD)),
        (b"\x02\x12\x01\x02\x03\x04", Ptwrite { value: 0x0403_0201, wide: false, fup: false }),
        (b"\x02\xb2\x01\x02\x03\x04\x05\x06\x07\x08", Ptwrite { value: WORD, wide: true, fup: true }),
        (b"\x02\xe2", ExStop { fup: true }),
        (b"\x02\xc2\x20\0\0\0\x01\0\0\0", Mwait(1 << 32 | 0x20)),
        (b"\x02\x22\x80\x21", PowerEntry(0x2180)),
        (b"\x02\xa2\x21\x04\0\0\0", PowerExit(0x421)),
        (b"\x02\x63\x84", BlockBegin { kind: 4, size: ItemSize::Four }),
        (b"\x1c\x01\x02\x03\x04", BlockItem { id: 3, value: 0x0403_0201, size: ItemSize::Four }),
        (b"\x02\x63\x01", BlockBegin { kind: 1, size: ItemSize::Eight }),
        (b"\x59\x2b", Mtc(43)),
        (b"\x04\x01\x02\x03\x04\x05\x06\x07\x08", BlockItem { id: 0, value: WORD, size: ItemSize::Eight }),
        (b"\x02\xb3", BlockEnd { fup: true }),
        (b"\x04", tnt(0, 1)),
        (b"\x02\x53\x02\x01\x02\x03\x04\x05\x06\x07\x08", EventData { kind: 2, value: WORD }),
        (b"\x02\x13\x81\x0e", ControlFlowEvent { kind: 1, vector: 14, fup: true }),
    ]
}

#[test]
fn every_packet_is_read_and_written_as_the_manual_has_it() {
    let mut block = None;
    for (bytes, expected) in manual() {
        assert_eq!(packet::decode(bytes, block), Ok((expected, bytes.len())));
        let followed = [bytes, &[0xff; 16]].concat();
        assert_eq!(
            packet::decode(&followed, block),
            Ok((expected, bytes.len()))
        );
        for cut in 0..bytes.len() {
            assert_eq!(
                packet::decode(&bytes[..cut], block),
                Err(Error::Truncated),
                "{expected:?}"
            );
        }
        let mut written = Vec::new();
        expected.write(&mut written);
        assert_eq!(written, bytes, "{expected:?}");
        block = expected.block_after(block);
    }
}

#[test]
fn reserved_encodings_are_invalid() {
    let reserved: [&[u8]; 9] = [
        b"\x05",
        b"\xad",
        b"\xed",
        b"\x99\x03",
        b"\x99\x23",
        b"\x99\x40",
        b"\x02\x52",
        b"\x02\xc3\0",
        b"\x02\x82",
    ];
    for opening in reserved.into_iter().chain([&[0xff; 10][..]]) {
        let bytes = [opening, &[0; 16]].concat();
        assert_eq!(
            packet::decode(&bytes, None),
            Err(Error::Invalid),
            "{opening:x?}"
        );
    }
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_read_can_be_written_and_read_again(
        bytes in prop::collection::vec(prop_oneof![3 => any::<u8>(), 1 => Just(2)], 0..400),
    ) {
        let packets: Vec<Packet> = Packets::new(&bytes).flatten().collect();
        let mut written = Vec::new();
        packets.iter().for_each(|packet| packet.write(&mut written));
        prop_assert_eq!(Packets::new(&written).collect::<Result<Vec<_>, _>>(), Ok(packets));
    }

    #[test]
    fn an_address_survives_compression(last: u64, change: i64, shift in 0..64) {
        let address = last ^ (change >> shift) as u64;
        prop_assert_eq!(Ip::compress(address, last).expand(last), Some(address));
    }
}
