//! Archives that are whole, damaged, or made to mislead.

use std::fs;
use std::io::Write;

use perf_buildid::archive::{Archive, Builder, Error, Item, Key, Kind, Source};
use perf_buildid::{BuildId, Cache, Part};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::elf;

fn open(bytes: &[u8]) -> Result<Archive, Error> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    Archive::new(file)
}

fn id() -> BuildId {
    BuildId::new(&[1; 8]).unwrap()
}

fn packed(name: &[u8]) -> (Item, Vec<u8>) {
    let (mut builder, mut bytes) = (Builder::default(), Vec::new());
    let mut item = Item::new(
        Key::new(Kind::Binary, name, Some(&id())),
        'd',
        "/a b".as_ref(),
    );
    let path = String::from_utf8_lossy(name).into_owned();
    let source = Source::Bytes(elf(&[1; 8], b"tail"));
    item.symbols = Some(builder.add_file(source, Some((path.as_ref(), &id(), Part::Binary))));
    builder.add_item(item.clone());
    builder.write(&mut bytes).unwrap();
    (item, bytes)
}

/// A tar file with any names at all.
fn crafted(manifest: &str, name: &str, contents: &[u8]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, contents) in [(".ferf/manifest", manifest.as_bytes()), (name, contents)] {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(contents.len() as u64);
        header.set_mtime(1);
        header.set_cksum();
        tar.append(&header, contents).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn any_name_comes_back() {
    let long = "/long".repeat(200);
    for name in [&b"/a b/%41\n\xff"[..], b"-", b"/../x", long.as_bytes()] {
        let (item, bytes) = packed(name);
        let archive = open(&bytes).unwrap();
        assert_eq!(archive.item(&item.key), Some(&item));
        assert!(
            archive
                .map(item.symbols.unwrap())
                .unwrap()
                .ends_with(b"tail")
        );
    }
}

#[test]
fn a_later_format_and_a_cut_file_are_refused() {
    let later = open(&crafted("ferf-archive 2\n", "x", b""));
    assert!(matches!(later, Err(Error::Version { found: 2, .. })));
    let (_, bytes) = packed(b"/x");
    for size in [100, 520, 1024, 1100, 1540] {
        let cut = open(&bytes[..size]);
        assert!(
            matches!(cut, Err(Error::Truncated { .. })),
            "{size}: {cut:?}"
        );
    }
}

#[test]
fn no_path_in_an_archive_leads_outside() {
    for name in ["../x", "/x", "perf.data/../../x", ".bashrc"] {
        let manifest = format!("ferf-archive 1\nmembers 1\nrecording {name} 0\n");
        let opened = open(&crafted(&manifest, "x", b""));
        assert!(matches!(opened, Err(Error::Manifest { line: 3, .. })));
    }
    let (dir, name) = (tempfile::tempdir().unwrap(), format!("../x/{}/elf", id()));
    let cache = Cache::new(dir.path().join("cache"));
    let bytes = crafted("ferf-archive 1\nmembers 1\n", &name, &elf(&[1; 8], b""));
    assert_eq!(open(&bytes).unwrap().unpack_into(&cache).unwrap(), 1);
    assert!(cache.root().join("x").is_dir());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_member_of_a_damaged_archive_that_opens_can_be_read(place in 500..1200usize, byte: u8) {
        let (_, mut bytes) = packed(b"/x");
        bytes[place] = byte;
        if let Ok(archive) = open(&bytes) {
            for member in archive.items().flat_map(|item| [item.symbols, item.code]).flatten() {
                prop_assert!(archive.map(member).is_ok());
            }
        }
    }
}
