//! Writing to the cache.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use perf_buildid::{BuildId, Cache, CacheError, Part};
use tempfile::TempDir;

use crate::{elf, pe};

fn setting() -> (TempDir, PathBuf, Cache) {
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().canonicalize().unwrap();
    let cache = Cache::new(root.join("a/cache"));
    (dir, root, cache)
}

fn add(cache: &Cache, path: &Path, bytes: &[u8]) -> BuildId {
    fs::write(path, bytes).unwrap();
    let id = perf_buildid::of_file(path).unwrap().unwrap();
    cache.add(path, &id).unwrap();
    id
}

fn ids(cache: &Cache) -> Vec<BuildId> {
    let entries = cache.list().unwrap();
    entries.into_iter().map(|entry| entry.id).collect()
}

#[test]
fn a_file_is_linked_under_the_id_that_perf_looks_for() {
    let (_dir, root, cache) = setting();
    for (bytes, hex) in [
        (elf(&[1; 20], b""), "01".repeat(20)),
        (elf(&[2; 16], b""), "02".repeat(16)),
        (elf(&[3; 32], b""), "03".repeat(20)),
        (pe(), "0403020106050807090a0b0c0d0e0f10".into()),
    ] {
        let id = add(&cache, &root.join("program"), &bytes);
        let link = format!(".build-id/{}/{}", &hex[..2], &hex[2..]);
        let target = format!("../..{}/program/{hex}", root.display());
        let found = fs::read_link(cache.root().join(link)).unwrap();
        assert_eq!(found, Path::new(&target));
        assert_eq!(fs::read(cache.elf(&id).unwrap()).unwrap(), bytes);
    }
}

#[test]
fn an_id_of_one_byte_leaves_those_that_start_with_it_alone() {
    let (_dir, root, cache) = setting();
    let long = add(&cache, &root.join("long"), &elf(&[7; 20], b""));
    let bytes = elf(&[7], &[0; 3]);
    let short = add(&cache, &root.join("short"), &bytes);
    assert_eq!(fs::read(cache.elf(&short).unwrap()).unwrap(), bytes);
    assert!(cache.remove(&short).unwrap());
    assert_eq!(ids(&cache), [long]);
}

#[test]
fn an_entry_outlives_a_change_to_its_original() {
    let (_dir, root, cache) = setting();
    let (path, first) = (root.join("program"), elf(&[1; 20], b""));
    let id = add(&cache, &path, &first);
    fs::write(&path, elf(&[2; 20], b"")).unwrap();
    assert_eq!(fs::read(cache.elf(&id).unwrap()).unwrap(), first);
    let again = cache.add(&path, &id);
    assert!(matches!(again, Err(CacheError::DifferentId { .. })));
}

#[test]
fn a_spoiled_entry_is_replaced_from_any_path() {
    let (_dir, root, cache) = setting();
    let bytes = elf(&[1; 20], b"");
    let id = add(&cache, &root.join("one"), &bytes);
    for name in ["one", "two"] {
        fs::write(cache.elf(&id).unwrap(), elf(&[2; 20], b"")).unwrap();
        add(&cache, &root.join(name), &bytes);
        assert_eq!(fs::read(cache.elf(&id).unwrap()).unwrap(), bytes);
    }
}

#[test]
fn the_debug_file_of_another_tree_comes_along() {
    let (_dir, root, cache) = setting();
    let debug_files = root.join("usr/lib/debug/.build-id/01");
    fs::create_dir_all(&debug_files).unwrap();
    fs::write(debug_files.join("010101.debug"), elf(&[1; 4], b"debug")).unwrap();
    fs::write(root.join("program"), elf(&[1; 4], b"")).unwrap();
    let id = BuildId::new(&[1; 4]).unwrap();
    cache.add_from(&root, "/program".as_ref(), &id).unwrap();
    let debug = fs::read(cache.debug(&id).unwrap()).unwrap();
    assert!(debug.ends_with(b"debug"));
    assert_eq!(cache.list().unwrap()[0].name, Path::new("/program"));
}

#[test]
fn concurrent_writers_never_show_part_of_a_file() {
    let (_dir, _, cache) = setting();
    let (bytes, id) = (elf(&[1; 8], &[7; 1 << 20]), BuildId::new(&[1; 8]).unwrap());
    std::thread::scope(|scope| {
        for name in ["/a", "/a", "/a", "/a", "/b", "/b"].map(Path::new) {
            scope.spawn(|| {
                cache.store(name, &id, Part::Binary, &bytes[..]).unwrap();
                assert!(fs::read(cache.elf(&id).unwrap()).unwrap() == bytes);
            });
        }
    });
    let entry = cache.root().join(format!("a/{id}"));
    assert_eq!(fs::read_dir(entry).unwrap().count(), 1);
}

#[test]
fn no_name_leads_outside() {
    let (_dir, root, cache) = setting();
    let (bytes, id) = (elf(&[1; 8], b""), BuildId::new(&[1; 8]).unwrap());
    for (name, entry) in [
        ("../../x", "x"),
        ("/y/../../../z", "z"),
        ("/.build-id/01", "_/.build-id/01"),
    ] {
        let copy = cache.store(name.as_ref(), &id, Part::Binary, &bytes[..]);
        assert_eq!(
            copy.unwrap(),
            root.join(format!("a/cache/{entry}/{id}/elf"))
        );
    }
}

#[test]
fn contents_with_another_id_leave_nothing() {
    let (_dir, _, cache) = setting();
    let id = BuildId::new(&[1; 8]).unwrap();
    let stored = cache.store("/x".as_ref(), &id, Part::Binary, &elf(&[2; 8], b"")[..]);
    assert!(matches!(stored, Err(CacheError::DifferentId { .. })));
    assert_eq!(fs::read_dir(cache.root().join("x")).unwrap().count(), 0);
    assert_eq!(ids(&cache), []);
}

#[test]
fn removal_follows_no_link_out_of_the_cache() {
    let (_dir, root, cache) = setting();
    fs::create_dir_all(cache.root().join(".build-id/01")).unwrap();
    fs::create_dir_all(root.join("a/0101")).unwrap();
    symlink("../../../0101", cache.root().join(".build-id/01/01")).unwrap();
    assert!(cache.remove(&BuildId::new(&[1; 2]).unwrap()).unwrap());
    assert!(root.join("a/0101").exists());
}

#[test]
fn purging_takes_every_version_of_one_path() {
    let (_dir, root, cache) = setting();
    let [one, two, other] = [("p", 1), ("p", 2), ("cafe", 3)]
        .map(|(name, byte)| add(&cache, &root.join(name), &elf(&[byte; 20], b"")));
    fs::remove_file(root.join("p")).unwrap();
    assert_eq!(cache.purge(&root).unwrap(), []);
    assert_eq!(cache.purge(&root.join("p")).unwrap(), [one, two]);
    assert_eq!(ids(&cache), [other]);
}
