//! `buildid-cache`, and the use of what it adds.

use std::fs;
use std::path::Path;

use crate::programs::{Program, names, recording, save, strip};
use crate::{ferf, stage};

/// As `objdump -p` prints it.
const WINDOWS_ID: &str = "0c7d9249fe05d17d54d8b5cedf9fe724";

#[test]
fn elf_and_pe_files_land_with_a_link_their_bytes_and_a_line() {
    let stage = stage(&[]);
    let [sha1, md5] = ["sha1", "md5"].map(|style| Program::new(&stage, style, "noploop", style));
    let windows = stage
        .path("symfs/srv/bin/windows.exe")
        .canonicalize()
        .unwrap();
    let files = [
        (sha1.path, sha1.id.unwrap().to_string(), 40),
        (md5.path, md5.id.unwrap().to_string(), 32),
        (windows, WINDOWS_ID.into(), 32),
    ];
    ferf(
        &stage,
        "buildid-cache -a sha1,md5,symfs/srv/bin/windows.exe",
    )
    .text();
    let list = ferf(&stage, "buildid-cache -l");
    assert_eq!(list.text().lines().count(), 3);
    for (path, id, digits) in files {
        assert_eq!(id.len(), digits);
        let link = stage.path(&format!(".debug/.build-id/{}/{}", &id[..2], &id[2..]));
        let target = format!("../..{}/{id}", path.display());
        assert_eq!(fs::read_link(&link).unwrap(), Path::new(&target));
        assert!(fs::read(link.join("elf")).unwrap() == fs::read(&path).unwrap());
        assert!(list.text().contains(&format!("{id} {}\n", path.display())));
    }
    let listed = ferf(&stage, "buildid-list -i symfs/srv/bin/windows.exe");
    assert_eq!(listed.text(), format!("{WINDOWS_ID}\n"));
}

#[test]
fn each_version_of_a_replaced_binary_names_its_own_samples() {
    let stage = stage(&[]);
    let [old, new] = ["old", "new"].map(|function| {
        let program = Program::new(&stage, "p", function, "sha1");
        ferf(&stage, "buildid-cache -a p").text();
        program
    });
    save(&stage, old.run(new.run(old.run(recording()))));
    assert_eq!(names(&stage, ""), "old new old");
    assert_eq!(ferf(&stage, "buildid-cache -M perf.data").text(), "");
    let count = |line| ferf(&stage, line).text().lines().count();
    assert_eq!(
        ["buildid-cache -l", "buildid-cache -l --all"].map(count),
        [1, 2]
    );

    // perf's entries are hard links, so a rebuild in place changes them.
    let id = old.id.unwrap();
    let entry = stage.path(&format!(".debug{}/{id}/elf", old.path.display()));
    fs::copy(&new.path, entry).unwrap();
    assert_eq!(names(&stage, ""), "[unknown] new [unknown]");
    let missing = ferf(&stage, "buildid-cache -M perf.data");
    assert_eq!(missing.stdout, format!("{id} {}\n", old.path.display()));
    assert!(missing.stderr.contains("does not have its build id"));
}

#[test]
fn removing_takes_one_version_and_purging_takes_all() {
    let stage = stage(&[]);
    for (name, function) in [("p", "a"), ("p", "b"), ("p", "c"), ("q", "d"), ("r", "e")] {
        Program::new(&stage, name, function, "sha1");
        ferf(&stage, &format!("buildid-cache -a {name}")).text();
    }
    for (option, left) in [("-r p", 4), ("-r p", 4), ("-p p", 2), ("-P", 0)] {
        ferf(&stage, &format!("buildid-cache {option}")).text();
        assert_eq!(
            ferf(&stage, "buildid-cache -l --all")
                .text()
                .lines()
                .count(),
            left
        );
    }
}

#[test]
fn updating_replaces_a_stripped_copy() {
    let stage = stage(&[]);
    let program = Program::new(&stage, "p", "noploop", "sha1");
    fs::copy(&program.path, stage.path("full")).unwrap();
    strip(&stage, &program.path);
    save(&stage, program.run(recording()));
    for (option, name) in [
        ("-a p", "[unknown]"),
        ("-a full", "[unknown]"),
        ("-u full", "noploop"),
    ] {
        ferf(&stage, &format!("buildid-cache {option}")).text();
        assert_eq!(names(&stage, ""), name);
    }
}

#[test]
fn a_bad_file_is_an_error_that_spares_the_rest() {
    let stage = stage(&[]);
    Program::new(&stage, "good", "f", "sha1");
    Program::new(&stage, "bare", "f", "none");
    for (file, cause) in [
        ("absent", "No such file"),
        ("a.c", "not an ELF or PE"),
        ("bare", "no build id"),
    ] {
        let run = ferf(&stage, &format!("buildid-cache -a {file},good"));
        assert!(run.error().contains(file) && run.error().contains(cause));
        assert_eq!(ferf(&stage, "buildid-cache -l").text().lines().count(), 1);
    }
    for line in ["buildid-cache", "buildid-cache -l -P"] {
        assert_eq!(ferf(&stage, line).code, Some(129));
    }
}
