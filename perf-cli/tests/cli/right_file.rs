//! Files that are not what their path suggests: in containers, and under wine.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use perf_format::CpuMode;
use perf_format::record::{Body, FileBuildId, Namespaces};

use crate::programs::{Program, names, recording, save, thread};
use crate::{ferf, stage};

#[test]
fn the_hosts_file_does_not_stand_for_that_of_another_namespace() {
    let stage = stage(&[]);
    let host = Program::new(&stage, "p", "on_host", "none");
    let inode = host.path.metadata().unwrap().ino();
    let ours = fs::metadata("/proc/self/ns/mnt").unwrap().ino();
    for (namespace, mapped, name) in [
        (ours + 1, inode + 1, "[unknown]"),
        (ours + 1, inode, "on_host"),
        (ours, inode + 1, "on_host"),
    ] {
        let mut record = Namespaces::default();
        (record.thread, record.links) = (thread(), vec![(4, namespace); 7]);
        let start = recording().record(&Body::Namespaces(record), 0);
        save(&stage, host.run_by_inode(start, mapped));
        assert_eq!(names(&stage, ""), name);
    }
}

#[test]
fn two_listed_files_at_one_path_are_told_apart_by_inode() {
    let stage = stage(&[]);
    let inner = Program::new(&stage, "p", "in_container", "sha1");
    ferf(&stage, "buildid-cache -a p").text();
    let host = Program::new(&stage, "p", "on_host", "sha1");
    let inode = host.path.metadata().unwrap().ino();
    for order in [[&inner, &host], [&host, &inner]] {
        let listed = order.map(|program| {
            let (id, path) = (program.id.as_ref().unwrap(), program.path.as_os_str());
            FileBuildId::new(CpuMode::User, id.as_bytes(), path.as_bytes())
        });
        let start = recording().features(|features| features.set_build_ids(&listed));
        save(
            &stage,
            host.run_by_inode(inner.run_by_inode(start, inode + 1), inode),
        );
        assert_eq!(names(&stage, ""), "in_container on_host");
        ferf(&stage, "archive --all -o all.tar").text();
        assert_eq!(names(&stage, "-i all.tar"), "in_container on_host");
    }
}

#[test]
fn functions_in_the_same_place_of_two_builds_have_a_row_each() {
    let stage = stage(&[]);
    let old = Program::new(&stage, "p", "old", "sha1");
    ferf(&stage, "buildid-cache -a p").text();
    let new = Program::new(&stage, "p", "new", "sha1");
    assert_eq!(old.offset, new.offset);
    save(&stage, new.run(old.run(old.run(recording()))));
    let run = ferf(&stage, "report --stdio -q -F sample,sym");
    let words: Vec<_> = run.stdout.split_whitespace().collect();
    assert_eq!(words, ["2", "[.]", "old", "1", "[.]", "new"]);
}

/// The records are those that wine 8 causes. `.text` is at 0x400 in the file and 0x1000 in memory.
#[test]
fn a_windows_program_is_named_whether_mapped_or_copied() {
    const BASE: u64 = 0x1_4000_0000;
    const PATH: &str = "/srv/bin/windows.exe";
    let stage = stage(&[]);
    let mapped = recording().mmap(BASE + 0x1000..BASE + 0x2000, 0x400, PATH);
    let copied = recording()
        .mmap(BASE..BASE + 0x8000, BASE, "//anon")
        .mmap(BASE..BASE + 0x1000, 0, PATH)
        .mmap(BASE + 0x1000..BASE + 0x2000, BASE + 0x1000, "//anon");
    for start in [mapped, copied] {
        let offsets = [0x1000, 0x103f, 0x1040, 0x1085, 0x1f00].into_iter();
        save(
            &stage,
            offsets.fold(start, |all, offset| all.sample(BASE + offset)),
        );
        let expected = "count_down count_down noploop start [unknown]";
        assert_eq!(names(&stage, "--symfs symfs"), expected);
        ferf(&stage, "archive --all -o all.tar --symfs symfs").text();
        assert_eq!(names(&stage, "-i all.tar"), expected);
    }
}

#[test]
fn a_stripped_windows_program_is_named_by_its_debug_file_or_its_exports() {
    const PATH: &str = "/srv/bin/windows-stripped.exe";
    let stage = stage(&[]);
    let start = recording().mmap(0x1000..0x2000, 0x400, PATH);
    save(&stage, start.sample(0x1000).sample(0x1040));
    assert_eq!(names(&stage, "--symfs symfs"), "count_down noploop");

    fs::create_dir(stage.path("alone")).unwrap();
    let copy = stage.path("alone/windows-stripped.exe");
    fs::copy(stage.path(&format!("symfs{PATH}")), copy).unwrap();
    assert_eq!(names(&stage, "--symfs alone,flat"), "[unknown] noploop");
}
