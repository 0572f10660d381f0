//! Build ids and the cache.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use super::{Running, able_to, compile, functions, record, record_a_while, wait_until};
use crate::{command, ferf};

#[test]
fn a_program_that_is_rebuilt_and_removed_keeps_each_of_its_names() {
    let stage = able_to!("");
    compile(&stage, "next", "rebuilt");
    let run = "for p in work next; do cp $p app; ./app 50; read _; done; rm app work next";
    fs::write(stage.path("run"), run).unwrap();
    let cache = perf_buildid::Cache::new(stage.path(".debug"));
    let ids = ["work", "next"].map(|it| perf_buildid::of_file(&stage.path(it)).unwrap().unwrap());
    let mut recorder = command(&stage, "record -q sh run");
    let mut recorder = Running(recorder.stdin(Stdio::piped()).spawn().unwrap());
    for id in ids {
        // On a busy machine a script could write over the program before any recorder ran.
        wait_until(|| cache.elf(&id).is_some());
        writeln!(recorder.0.stdin.as_ref().unwrap()).unwrap();
    }
    assert!(recorder.0.wait().unwrap().success());
    let mut names = functions(&stage, "perf.data");
    names.retain(|name| ["spin", "rebuilt"].contains(&&**name));
    names.dedup();
    assert_eq!(names, ["spin", "rebuilt"]);
}

#[test]
fn flags_decide_what_is_listed_and_cached() {
    for (flags, listed, cached) in [
        ("", true, true),
        ("--buildid-all --no-buildid-mmap", true, true),
        ("-N", true, false),
        ("-B --no-buildid-mmap", false, false),
    ] {
        let stage = able_to!("");
        record(&stage, &format!("{flags} ./work 20"));
        let has = |line| {
            let has_id = |row: &str| row.ends_with("/work") && !row.starts_with(' ');
            ferf(&stage, line).stdout.lines().any(has_id)
        };
        assert_eq!(
            (has("buildid-list"), has("buildid-cache -l")),
            (listed, cached),
            "{flags}"
        );
    }
}

#[test]
fn a_windows_program_is_cached_when_it_is_mapped() {
    let stage = able_to!("");
    let loader = "#include <fcntl.h>\n#include <sys/mman.h>\nint main(void) { return mmap(0, 4096, \
        PROT_READ | PROT_EXEC, MAP_PRIVATE, open(\"app.exe\", O_RDONLY), 0) == MAP_FAILED; }";
    fs::write(stage.path("loader.c"), loader).unwrap();
    assert!(
        stage
            .command("cc")
            .args(["loader.c", "-o", "loader"])
            .status()
            .unwrap()
            .success()
    );
    fs::copy(
        stage.path("symfs/srv/bin/windows.exe"),
        stage.path("app.exe"),
    )
    .unwrap();
    record(&stage, "--buildid-all ./loader");
    let id = perf_buildid::of_file(&stage.path("app.exe"))
        .unwrap()
        .unwrap();
    let copy = perf_buildid::Cache::new(stage.path(".debug"))
        .elf(&id)
        .unwrap();
    assert_eq!(
        fs::read(copy).unwrap(),
        fs::read(stage.path("app.exe")).unwrap()
    );
}

#[test]
fn a_deleted_program_is_cached_from_its_process() {
    let stage = able_to!("");
    let work = Running::work(&stage);
    fs::remove_file(stage.path("work")).unwrap();
    record_a_while(
        &stage,
        "perf.data",
        &format!("--buildid-all -p {}", work.0.id()),
    );
    drop(work);
    assert!(functions(&stage, "perf.data").contains(&"spin".into()));
}

#[test]
fn an_archive_for_unwinding_has_a_vdso_that_was_never_cached_and_misses_no_data() {
    let stage = able_to!("");
    record(&stage, "-N --call-graph dwarf ./work 100");
    let run = ferf(&stage, "archive --all -o all.tar");
    let misses_data = run.stderr.contains("[vvar") || run.stderr.contains("not an ELF");
    assert!(run.code == Some(0) && !misses_data, "{run:?}");
    let stacks = |input| ferf(&stage, &format!("script -F ip,sym,dso -i {input}")).stdout;
    let original = stacks("perf.data");
    assert!(original.contains(" main ") && stacks("all.tar") == original);
}
