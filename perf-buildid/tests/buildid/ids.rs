//! Ids, and the files that hold them.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use perf_buildid::{BuildId, Cache, Error};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{elf, pe};

fn id(parts: &[(u8, usize)]) -> BuildId {
    let bytes = parts.iter().flat_map(|&(byte, count)| vec![byte; count]);
    BuildId::new(&bytes.collect::<Vec<_>>()).unwrap()
}

fn image() -> Vec<u8> {
    elf(&[0xc0, 0xff, 0xee, 0x01], b"")
}

#[test]
fn nothing_and_zeros_are_no_id() {
    assert_eq!((BuildId::new(&[]), BuildId::new(&[0; 20])), (None, None));
}

#[test]
fn hexadecimal_goes_both_ways() {
    assert_eq!(BuildId::from_hex("00aB0f").unwrap().to_string(), "00ab0f");
    assert_eq!(
        ["abc", "+1", "zz"].map(BuildId::from_hex),
        [None, None, None]
    );
}

#[test]
fn recorded_ids_are_padded_or_cut() {
    for (left, right, same) in [
        (id(&[(1, 20)]), id(&[(1, 20)]), true),
        (id(&[(1, 16), (0, 4)]), id(&[(1, 16)]), true),
        (id(&[(1, 20)]), id(&[(1, 20), (2, 12)]), true),
        (id(&[(1, 20)]), id(&[(1, 16)]), false),
        (id(&[(1, 20)]), id(&[(1, 19), (2, 1)]), false),
        (id(&[(1, 8), (0, 8)]), id(&[(1, 8)]), false),
    ] {
        assert_eq!((left.matches(&right), right.matches(&left)), (same, same));
    }
}

#[test]
fn the_gnu_note_is_found_in_a_segment() {
    assert_eq!(
        perf_buildid::from_elf(&image()),
        BuildId::from_hex("c0ffee01")
    );
}

#[test]
fn a_pe_id_is_its_guid_as_printed() {
    let printed = BuildId::from_hex("0403020106050807090a0b0c0d0e0f10");
    assert_eq!(perf_buildid::from_pe(&pe()), printed);
    assert_eq!(perf_buildid::from_pe(&image()), None);
}

#[test]
fn a_linked_program_has_the_id_it_was_given() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("a.c"), "int main(void) { return 0; }").unwrap();
    for (option, hex) in [("0x0123456789abcdef", "0123456789abcdef"), ("none", "")] {
        let mut cc = Command::new("cc");
        cc.args(["a.c", &format!("-Wl,--build-id={option}")]);
        assert!(cc.current_dir(&dir).status().unwrap().success());
        let found = perf_buildid::of_file(&dir.path().join("a.out"));
        assert_eq!(found.unwrap(), BuildId::from_hex(hex));
    }
    let source = perf_buildid::of_file(&dir.path().join("a.c"));
    assert!(matches!(source, Err(Error::NotBinary { .. })));
    let directory = perf_buildid::of_file(dir.path());
    assert!(matches!(directory, Err(Error::Unreadable { .. })));
}

#[test]
fn the_cache_is_read_in_both_layouts_and_under_a_padded_id() {
    let dir = tempfile::tempdir().unwrap();
    let (root, cache) = (dir.path(), Cache::new(dir.path().into()));
    let (new, old) = (id(&[(1, 16)]), id(&[(2, 20)]));
    fs::create_dir_all(root.join(format!("bin/ls/{new}"))).unwrap();
    fs::write(root.join(format!("bin/ls/{new}/elf")), "new").unwrap();
    fs::write(root.join(format!("bin/ls/{old}")), "old").unwrap();
    for id in [&new, &old] {
        let hex = id.to_string();
        let links = root.join(".build-id").join(&hex[..2]);
        fs::create_dir_all(&links).unwrap();
        symlink(format!("../../bin/ls/{hex}"), links.join(&hex[2..])).unwrap();
    }
    let read = |id| fs::read_to_string(cache.elf(id).unwrap()).unwrap();
    let padded = id(&[(1, 16), (0, 4)]);
    assert_eq!([&new, &padded, &old].map(read), ["new", "new", "old"]);
    assert_eq!(
        (cache.debug(&new), cache.elf(&id(&[(3, 20)]))),
        (None, None)
    );
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_id_from_a_damaged_file_is_part_of_it(place in 0..124usize, byte: u8, len in 100..125usize) {
        let mut image = image();
        image[place] = byte;
        image.truncate(len);
        if let Some(id) = perf_buildid::from_elf(&image) {
            prop_assert!(image.windows(id.as_bytes().len()).any(|part| part == id.as_bytes()));
        }
    }

    #[test]
    fn a_damaged_pe_file_gives_a_guid_or_nothing(place in 0..0x240usize, byte: u8) {
        let mut image = pe();
        image[place] = byte;
        prop_assert!(perf_buildid::from_pe(&image).is_none_or(|id| id.as_bytes().len() == 16));
    }
}
