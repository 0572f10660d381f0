//! jitdump files, and the ELF files that are made of their functions.

use std::os::unix::ffi::OsStrExt;

use perf_symbols::{Demangle, JitDump, JitFunction, Loader, LoaderOptions};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use testdata::JitDumpFile;

const V8: u32 = 0xdead_beef;

fn parse(bytes: &[u8]) -> JitDump {
    JitDump::parse(bytes.into(), "jit-7.dump".as_ref()).unwrap()
}

fn lines(function: JitFunction<'_>) -> Vec<String> {
    let lines = function.lines().into_iter();
    lines
        .map(|it| format!("{} {}:{}", it.offset, it.file.escape_ascii(), it.line))
        .collect()
}

fn every_kind(big_endian: bool) -> JitDumpFile {
    JitDumpFile::with_header(big_endian, 0, 5, 0)
        .at(10)
        .lines(0x1000, &[(0x1000, 3, b"a.js"), (0x1004, 9, b"\xff")])
        .unwinding(b"frames..", b"head", 16)
        .load(0x1000, b"0123456789", "first")
        .record(77, b"from the future")
        .at(30)
        .shift(0, 0x1000, 0x2000, 10)
        .at(20)
        .load(0x3000, b"", "empty")
        .load(0x3000, b"ab", "Ljava/lang/String;charAt(I)C")
        .record(3, b"")
}

#[test]
fn every_kind_of_record_is_read_in_either_byte_order() {
    for big_endian in [false, true] {
        let dump = parse(&every_kind(big_endian).bytes);
        let placed = dump
            .placements()
            .iter()
            .map(|it| (it.time, it.address, it.function));
        assert!(placed.eq([(10, 0x1000, 0), (20, 0x3000, 1), (30, 0x2000, 0)]));
        assert_eq!((dump.pid(), dump.created(), dump.machine()), (7, 5, 62));
        assert!(!dump.is_torn() && dump.damage().is_none());

        let (first, second) = (dump.function(0).unwrap(), dump.function(1).unwrap());
        assert_eq!(
            (first.name, first.code),
            (&b"first"[..], &b"0123456789"[..])
        );
        assert_eq!(lines(first), ["0 a.js:3", "4 a.js:9"]);
        assert_eq!([3, 4].map(|at| first.line_at(at).unwrap().line), [3, 9]);
        assert_eq!(
            (first.eh_frame(), first.mapped_size()),
            (Some((&b"frames.."[..], 16)), 32)
        );
        assert!(second.lines().is_empty() && second.eh_frame().is_none());

        let symbol = dump.symbols().lookup(second.offset + 1).unwrap();
        assert_eq!(
            *symbol.name(Demangle::Full),
            *b"java.lang.String.charAt(int)"
        );
        assert!(dump.function_at(second.offset + 2).is_none());
    }
}

#[test]
fn lines_find_their_function_by_address_and_lose_the_old_shift() {
    let file = JitDumpFile::new(0)
        .lines(0x1000, &[(0x1040, 1, b"a.c"), (0x1047, 2, b"a.c")])
        .lines(0x2000, &[(0x2043, 8, b"b.c")])
        .load(0x1000, &[0; 8], "a")
        .load(0x2000, &[0; 8], "b");
    let dump = parse(&file.bytes);
    let found: Vec<_> = dump.functions().map(lines).collect();
    assert_eq!(found, [&["0 a.c:1", "7 a.c:2"][..], &["3 b.c:8"]]);
}

#[test]
fn a_file_name_that_v8_spoiled_is_taken_from_the_function() {
    let junk = b"q]\x03\0\0\0\x90\xa9\0\0\x01\0x";
    let file = JitDumpFile::with_header(false, V8, 0, 0)
        .lines(
            0x7000,
            &[
                (0x7040, 2, junk),
                (0x7049, 3, junk),
                (0x7050, 5, b"/b.js"),
                (0x7051, 4, junk),
            ],
        )
        .load(0x7000, &[0; 32], "JS:*get x /srv/a b/c.js:1:13");
    let expected = [
        "0 /srv/a b/c.js:2",
        "9 /srv/a b/c.js:3",
        "16 /b.js:5",
        "17 /srv/a b/c.js:4",
    ];
    assert_eq!(lines(parse(&file.bytes).function(0).unwrap()), expected);
}

#[test]
fn a_bad_header_is_refused_with_its_cause() {
    let cause = |at: usize, byte: u8| {
        let mut bytes = JitDumpFile::new(0).bytes;
        bytes[at] = byte;
        JitDump::parse(bytes, "d".as_ref()).unwrap_err().to_string()
    };
    assert_eq!(cause(0, 0), "d: not a jitdump file");
    assert_eq!(
        cause(4, 3),
        "d: version 3 of the jitdump format is not known"
    );
    assert_eq!(cause(8, 41), "d: the header cannot have 41 bytes");
    assert_eq!(cause(32, 2), "d: the header has unknown flags 0x2");
    let empty = JitDump::parse(Vec::new(), "d".as_ref()).unwrap_err();
    assert!(empty.to_string().contains("cut short"));
}

#[test]
fn a_bad_record_costs_only_itself_and_zeros_are_an_end() {
    let mut file = JitDumpFile::new(0)
        .record(0, b"short")
        .load(1, b"x", "after");
    file.bytes.extend([0; 100]);
    let dump = parse(&file.bytes);
    assert_eq!((dump.functions().len(), dump.is_torn()), (1, true));
    let message = "jit-7.dump: the record at 0x28 is smaller than its contents";
    assert_eq!(dump.damage().unwrap().to_string(), message);
}

#[test]
fn a_function_as_an_elf_file_has_its_name_and_an_id_of_its_own() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("jitted.so");
    for big_endian in [false, true] {
        let dump = parse(&every_kind(big_endian).bytes);
        let (bytes, id) = dump.function(0).unwrap().to_elf().unwrap();
        assert_ne!(id, dump.function(1).unwrap().to_elf().unwrap().1);
        let start = JitFunction::ELF_CODE_OFFSET;
        assert!(bytes[start as usize..].starts_with(b"0123456789\0\0\0\0\0\0frames..head"));

        std::fs::write(&path, bytes).unwrap();
        let loader = Loader::new(LoaderOptions::default());
        let binary = loader
            .binary(path.as_os_str().as_bytes(), Some(&id))
            .unwrap();
        let symbol = binary.symbols().lookup(start).unwrap();
        assert_eq!((symbol.raw_name(), symbol.end), (&b"first"[..], start + 10));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_cut_keeps_every_whole_function(
        big_endian: bool,
        functions in prop::collection::vec((any::<u64>(), "[ -~]{0,9}", "[a-z]{1,20}"), 0..8),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut file = JitDumpFile::with_header(big_endian, 0, 0, 0);
        let mut ends = vec![file.bytes.len()];
        for (address, name, code) in &functions {
            file = file.load(*address, code.as_bytes(), name);
            ends.push(file.bytes.len());
        }
        let size = ends[0] + cut.index(file.bytes.len() - ends[0] + 1);
        let dump = parse(&file.bytes[..size]);
        prop_assert_eq!(dump.functions().len(), ends[1..].partition_point(|end| *end <= size));
        prop_assert_eq!((dump.is_torn(), dump.damage()), (!ends.contains(&size), None));
        for (placement, (address, name, code)) in dump.placements().iter().zip(&functions) {
            let offset = dump.function(placement.function).unwrap().offset;
            let found = dump.function_at(offset + code.len() as u64 - 1).unwrap();
            prop_assert_eq!((placement.address, found.name, found.code), (*address, name.as_bytes(), code.as_bytes()));
        }
    }

    #[test]
    fn changed_bytes_leave_functions_that_can_be_used(
        is_v8: bool,
        changes in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![Just(0), Just(255), any::<u8>()]), 1..6),
    ) {
        let mut bytes = every_kind(false).bytes;
        bytes[16..20].copy_from_slice(&(V8 * u32::from(is_v8)).to_le_bytes());
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Ok(dump) = JitDump::parse(bytes, "d".as_ref()) {
            prop_assert!(dump.placements().iter().all(|it| dump.function(it.function).is_some()));
            for function in dump.functions() {
                prop_assert!(function.lines().iter().all(|it| it.offset < function.code.len() as u64));
                prop_assert!(function.to_elf().unwrap().0.starts_with(b"\x7fELF"));
            }
        }
    }
}
