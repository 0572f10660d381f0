//! Saving a kernel's code, from a made-up `/proc` and `/sys`.

use std::fs;

use object::{Object, ObjectSegment};
use perf_buildid::{BuildId, Cache};

const START: u64 = 0xffff_ffff_8100_0000;

/// A core file with one segment of 16 pages, each filled with its number.
fn kcore() -> Vec<u8> {
    let order = if cfg!(target_endian = "little") { 1 } else { 2 };
    let mut file = vec![
        0x7f, b'E', b'L', b'F', 2, order, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    ];
    file.extend([4u16, 62].map(u16::to_ne_bytes).concat());
    file.extend(1u32.to_ne_bytes());
    file.extend([0u64, 64, 0].map(u64::to_ne_bytes).concat());
    file.extend([0u16, 0, 64, 56, 1, 0, 0, 0].map(u16::to_ne_bytes).concat());
    file.extend([1u32, 7].map(u32::to_ne_bytes).concat());
    file.extend(
        [120, START, 0, 16 << 12, 16 << 12, 4096]
            .map(u64::to_ne_bytes)
            .concat(),
    );
    file.extend((0..16).flat_map(|page| [page; 4096]));
    file
}

#[test]
fn only_code_is_saved_and_only_once() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    };
    let note = [4u32, 4, 3].map(u32::to_ne_bytes).concat();
    write(
        "sys/kernel/notes",
        &[&note[..], b"GNU\0\x01\x01\x01\x01"].concat(),
    );
    write("proc/kcore", &kcore());
    let kallsyms = b"ffffffff81001010 T _stext\nffffffff81002000 T _etext\n\
        ffffffff81006000 D data\nffffffff81009000 t read\t[fs]\n";
    write("proc/kallsyms", kallsyms);
    write("proc/modules", b"fs 100 0 - Live 0xffffffff81009000\n");

    let (cache, source) = (
        Cache::new(dir.path().join("c")),
        dir.path().join("proc/kcore"),
    );
    let saved = cache.add_kcore(&source, "1", false).unwrap();
    assert_eq!(fs::read(saved.join("kallsyms")).unwrap(), kallsyms);
    let copy = fs::read(saved.join("kcore")).unwrap();
    let copy = object::File::parse(&copy[..]).unwrap();
    let pages = |segment: object::Segment| {
        let firsts = segment.data().unwrap().iter().step_by(4096);
        (segment.address() - START, firsts.copied().collect())
    };
    let found: Vec<(u64, Vec<u8>)> = copy.segments().map(pages).collect();
    assert_eq!(found, [(0x1000, vec![1, 2, 3]), (0x9000, vec![9, 10])]);

    write("proc/modules", b"fs 100 3 - Live 0xffffffff81009000\n");
    assert_eq!(cache.add_kcore(&source, "2", false).unwrap(), saved);
    let forced = cache.add_kcore(&source, "3", true).unwrap();
    let id = BuildId::new(&[1; 4]).unwrap();
    assert_eq!(cache.kcore_dirs(&id), [forced, saved]);
}
