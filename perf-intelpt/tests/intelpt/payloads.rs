//! The raw payloads of synthesized events, bit by bit.

use perf_intelpt::synth::{EventData, Kind, Mwait, PowerEntry, PowerExit, Synth};

const WORD: u64 = 0x0807_0605_0403_0201;

#[rustfmt::skip]
fn examples() -> Vec<(u64, &'static str, Synth, &'static [u8])> {
    let data = vec![EventData { kind: 2, value: WORD }];
    vec![
        (0, "ptwrite", Synth::Ptwrite { value: WORD, exact: true }, b"\x01\0\0\0\x01\x02\x03\x04\x05\x06\x07\x08"),
        (1, "mwait", Synth::Mwait(Mwait(1 << 32 | 0x20)), b"\0\0\0\0\x20\0\0\0\x01\0\0\0"),
        (2, "pwre", Synth::PowerEntry(PowerEntry(0x2180)), b"\0\0\0\0\x80\x21\0\0\0\0\0\0"),
        (3, "exstop", Synth::ExStop { exact: true }, b"\x01\0\0\0"),
        (4, "pwrx", Synth::PowerExit(PowerExit(0x421)), b"\0\0\0\0\x21\x04\0\0\0\0\0\0"),
        (5, "cbr", Synth::Cbr { ratio: 9, max_non_turbo: 21, kilohertz: 900_000 }, b"\x09\0\x15\0\xa0\xbb\x0d\0\0\0\0\0"),
        (6, "psb", Synth::Psb { offset: WORD }, b"\0\0\0\0\x01\x02\x03\x04\x05\x06\x07\x08"),
        (7, "evt", Synth::ControlFlowEvent { kind: 1, vector: 14, exact: true, data },
            b"\x81\x0e\x01\0\x02\0\0\0\0\0\0\0\x01\x02\x03\x04\x05\x06\x07\x08"),
        (8, "iflag", Synth::InterruptFlag { enabled: false, branch: Some(WORD) }, b"\x02\0\0\0\x01\x02\x03\x04\x05\x06\x07\x08"),
    ]
}

#[test]
fn payloads_are_little_endian_and_align_with_their_size_word() {
    for (config, name, event, raw) in examples() {
        let kind = event.kind();
        assert_eq!((kind.config(), kind.name()), (config, name));
        assert_eq!(Kind::from_config(config), Some(kind));
        let mut written = Vec::new();
        event.write(&mut written);
        assert_eq!(written, raw, "{name}");
        assert_eq!((size_of::<u32>() + raw.len()) % 8, 0, "{name}");
        assert_eq!(Synth::parse(kind, raw), Some(event));
    }
    assert_eq!(Kind::from_config(9), None);
}

#[test]
fn a_short_payload_is_not_interpreted_and_extra_bytes_are_ignored() {
    for (_, name, event, raw) in examples() {
        for length in 0..raw.len() {
            assert_eq!(
                Synth::parse(event.kind(), &raw[..length]),
                None,
                "{name} of {length}"
            );
        }
        let longer = [raw, &[0xff; 21]].concat();
        assert_eq!(Synth::parse(event.kind(), &longer), Some(event));
    }
}

/// The first bit in the payload and the width of each field.
fn layout(kind: Kind) -> &'static [(usize, usize)] {
    match kind {
        Kind::Ptwrite => &[(0, 1), (32, 64)],
        Kind::Mwait => &[(32, 8), (64, 2)],
        Kind::PowerEntry => &[(39, 1), (40, 4), (44, 4)],
        Kind::ExStop => &[(0, 1)],
        Kind::PowerExit => &[(32, 4), (36, 4), (40, 4)],
        Kind::Cbr => &[(0, 8), (16, 8), (32, 32)],
        Kind::Psb => &[(32, 64)],
        Kind::ControlFlowEvent => &[(0, 5), (7, 1), (8, 8), (32, 6), (96, 64)],
        Kind::InterruptFlag => &[(0, 1), (32, 64)],
        _ => unreachable!(),
    }
}

fn fields(event: Synth) -> Vec<u64> {
    let widen = |fields: &[u8]| fields.iter().copied().map(u64::from).collect();
    match event {
        Synth::Ptwrite { value, exact } => vec![exact.into(), value],
        Synth::Mwait(it) => widen(&[it.hints(), it.extensions()]),
        Synth::PowerEntry(it) => widen(&[it.by_hardware().into(), it.sub_state(), it.state()]),
        Synth::ExStop { exact } => vec![exact.into()],
        Synth::PowerExit(it) => widen(&[it.deepest_state(), it.last_state(), it.wake_reason()]),
        Synth::Cbr {
            ratio,
            max_non_turbo,
            kilohertz,
        } => vec![ratio.into(), max_non_turbo.into(), kilohertz.into()],
        Synth::Psb { offset } => vec![offset],
        Synth::ControlFlowEvent {
            kind,
            vector,
            exact,
            data,
        } => {
            vec![
                kind.into(),
                exact.into(),
                vector.into(),
                data[0].kind.into(),
                data[0].value,
            ]
        }
        Synth::InterruptFlag { enabled, branch } => vec![enabled.into(), branch.unwrap()],
        _ => unreachable!(),
    }
}

#[test]
fn each_bit_reaches_its_own_field_and_no_other() {
    for (_, name, event, raw) in examples() {
        let kind = event.kind();
        // The bits that say what else the payload holds.
        let (shape, fixed) = match kind {
            Kind::ControlFlowEvent => (16, 16..32),
            Kind::InterruptFlag => (1, 1..2),
            _ => (0, 0..0),
        };
        for bit in (0..8 * raw.len()).filter(|bit| !fixed.contains(bit)) {
            let mut payload = vec![0; raw.len()];
            payload[bit / 8] = 1 << (bit % 8);
            payload[shape / 8] |= u8::from(!fixed.is_empty()) << (shape % 8);
            let share =
                |&(first, width): &(usize, usize)| match (first..first + width).contains(&bit) {
                    true => 1 << (bit - first),
                    false => 0,
                };
            let expected: Vec<u64> = layout(kind).iter().map(share).collect();
            assert_eq!(
                fields(Synth::parse(kind, &payload).unwrap()),
                expected,
                "{name}, bit {bit}"
            );
        }
    }
}
