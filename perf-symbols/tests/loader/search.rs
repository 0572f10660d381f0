//! Which file supplies a program's symbols.

use std::io::Write;
use std::{fs, process};

use perf_symbols::{BuildId, Loader, Miss};

use crate::image::*;
use crate::{Root, id, loader, names};

const PATH: &str = "/usr/lib/libx.so";
const HEX_REST: &str = "07070707070707070707070707070707070707";

fn with_symbol(name: &str) -> Image {
    Image::x86_64().symtab(&[(name, TEXT, 8, GLOBAL)])
}

fn stripped() -> Image {
    Image::x86_64().dynsym(&[("exported", TEXT + 8, 8, GLOBAL)])
}

fn debug_link(image: Image, debug_file: &[u8]) -> Image {
    let mut crc = flate2::Crc::new();
    crc.update(debug_file);
    image.extra(
        ".gnu_debuglink",
        [&b"x.dbg\0\0\0"[..], &crc.sum().to_le_bytes()].concat(),
    )
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    let options = lzma_rust2::XzOptions::with_preset(0);
    let mut writer = lzma_rust2::XzWriter::new(Vec::new(), options).unwrap();
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

fn found(loader: &Loader, id: Option<&BuildId>) -> (char, String) {
    let binary = loader.binary(PATH.as_bytes(), id).unwrap();
    (binary.origin(), names(binary.symbols(), [TEXT, TEXT + 8]))
}

#[test]
fn places_are_tried_in_order() {
    let places = [
        ('l', "/usr/lib/x.dbg".into()),
        ('l', "/usr/lib/.debug/x.dbg".into()),
        ('l', "/usr/lib/debug/usr/lib/x.dbg".into()),
        ('B', format!("/.debug/.build-id/07/{HEX_REST}/elf")),
        ('D', format!("/.debug/.build-id/07/{HEX_REST}/debug")),
        ('f', "/usr/lib/debug/usr/lib/libx.so.debug".into()),
        ('u', "/usr/lib/debug/usr/lib/libx.so".into()),
        ('b', format!("/usr/lib/debug/.build-id/07/{HEX_REST}.debug")),
        ('o', "/usr/lib/.debug/libx.so".into()),
        ('x', "/usr/lib/debug/lib/libx.so".into()),
    ];
    let root = Root::new();
    root.write(PATH, debug_link(stripped().id(7), b"").build());
    for (_, place) in &places {
        root.write(place, with_symbol(place).id(7).debug_only().build());
    }
    for (origin, place) in &places {
        for recorded in [Some(&id(7)), None] {
            assert_eq!(
                found(&root.loader(), recorded),
                (*origin, format!("{place} ?"))
            );
        }
        root.write(place, with_symbol("of_another_build").id(8).build());
    }
    assert_eq!(found(&root.loader(), None), ('d', "? exported".into()));
}

#[test]
fn a_replaced_binary_names_nothing_but_its_cached_copy_does() {
    let root = Root::new();
    for (image, found) in [
        (with_symbol("new").id(8), Some(id(8))),
        (with_symbol("new"), None),
    ] {
        let (path, expected) = (root.write(PATH, image.build()), id(7));
        let miss = root.loader().binary(PATH.as_bytes(), Some(&id(7)));
        let Err(Miss::DifferentBuildId {
            path: at,
            expected: recorded,
            found: seen,
            ..
        }) = miss
        else {
            panic!("the ids were not found to differ");
        };
        assert_eq!((at, recorded, seen), (path, expected, found));
    }
    let copy = with_symbol("old").id(7).build();
    root.write(&format!("cache/.build-id/07/{HEX_REST}/elf"), copy);
    let loader = loader(|options| options.buildid_dir = Some(root.path("cache")));
    assert_eq!(found(&loader, Some(&id(7))), ('B', "old ?".into()));
}

/// perf does not check the sum, and takes names from a stale file.
#[test]
fn without_ids_a_linked_file_must_have_its_checksum() {
    let root = Root::new();
    let debug_file = with_symbol("hidden").debug_only().build();
    root.write(PATH, debug_link(stripped(), &debug_file).build());
    root.write("/usr/lib/x.dbg", debug_file);
    assert_eq!(found(&root.loader(), None), ('l', "hidden ?".into()));
    root.write("/usr/lib/x.dbg", with_symbol("stale").debug_only().build());
    assert_eq!(found(&root.loader(), None), ('d', "? exported".into()));
}

#[test]
fn packed_symbols_add_to_the_dynamic_ones() {
    let root = Root::new();
    let packed = xz(&with_symbol("hidden").debug_only().build());
    root.write(
        PATH,
        stripped().extra(".gnu_debugdata", packed.clone()).build(),
    );
    assert_eq!(found(&root.loader(), None), ('n', "hidden exported".into()));
    root.write(
        PATH,
        stripped()
            .extra(".gnu_debugdata", packed[..40].into())
            .build(),
    );
    assert_eq!(found(&root.loader(), None), ('d', "? exported".into()));
}

#[test]
fn a_flat_symfs_has_no_directories() {
    let root = Root::new();
    root.write("libx.so", with_symbol("flat").build());
    let loader =
        loader(|options| (options.symfs, options.symfs_flat) = (Some(root.path("")), true));
    assert_eq!(found(&loader, None), ('d', "flat ?".into()));
}

#[test]
fn another_kernels_vdso_comes_only_from_the_cache() {
    let root = Root::new();
    let miss = loader(|_| ()).binary(b"[vdso]", Some(&id(7)));
    assert!(miss.is_err() && root.loader().binary(b"[vdso]", None).is_err());
    root.write(
        &format!(".debug/.build-id/07/{HEX_REST}/vdso"),
        stripped().id(7).build(),
    );
    for name in ["[vdso]", "[vdso32]"] {
        let vdso = root.loader().binary(name.as_bytes(), Some(&id(7))).unwrap();
        assert_eq!(names(vdso.symbols(), [TEXT + 8]), "exported");
    }
}

#[test]
fn the_running_vdso_gives_names_without_an_id_and_callers_with_its_own() {
    let (loader, id) = (loader(|_| ()), perf_buildid::of_running_vdso());
    let vdso = loader.binary(b"[vdso]", None).unwrap();
    let mut symbols = vdso.symbols().iter();
    assert!(symbols.any(|s| s.raw_name().ends_with(b"clock_gettime")));
    assert_eq!(loader.binary(b"[vdso]", id.as_ref()).is_err(), id.is_some());
    let table = loader.unwind_table(b"[vdso]", id.as_ref(), &perf_symbols::Mapper::default());
    assert!(table.is_ok());
}

#[test]
fn each_miss_says_why() {
    let root = Root::new();
    root.write("script", "#!/bin/sh\n");
    root.write("empty", "");
    root.write("bare", Image::x86_64().build());
    fs::create_dir(root.path("dir")).unwrap();
    assert!(
        process::Command::new("mkfifo")
            .arg(root.path("fifo"))
            .status()
            .unwrap()
            .success()
    );
    for (name, cause) in [
        ("absent", "not found"),
        ("script", "not an ELF file"),
        ("empty", "not an ELF file"),
        ("bare", "no symbols"),
        ("dir", "not a regular file"),
        ("fifo", "not a regular file"),
    ] {
        let miss = root.loader().binary(name.as_bytes(), None).unwrap_err();
        assert_eq!(
            miss.to_string(),
            format!("{}: {cause}", root.path(name).display())
        );
    }
    let miss = loader(|_| ()).jit_map(crate::bytes(&root.path("fifo")));
    assert!(matches!(miss, Err(Miss::Unreadable { .. })));
}

#[test]
fn unwind_rules_know_when_their_file_is_written_over() {
    let root = Root::new();
    let image = Image::x86_64().build();
    let path = root.write("bare", &image);
    let mapper = perf_symbols::Mapper::default();
    let rules = root.loader().unwind_table(b"/bare", None, &mapper).unwrap();
    assert_eq!(rules.changed_file(), None);
    root.write("bare", [&image[..], b"more"].concat());
    assert_eq!(rules.changed_file(), Some(&*path));
}
