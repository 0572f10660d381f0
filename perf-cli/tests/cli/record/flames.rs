//! `flamegraph -- COMMAND`.

use std::fs;

use super::able_to;
use crate::flamegraph::{named, shapes};
use crate::{Run, command, ferf};

#[test]
fn a_program_without_frame_pointers_gets_whole_stacks() {
    let stage = able_to!("-e cpu-clock");
    let mut cc = stage.command("cc");
    cc.args("work.c -fomit-frame-pointer -DNAME=spin -DTEXT=\"\" -o bare".split(' '));
    assert!(cc.status().unwrap().success());
    fs::create_dir(stage.path("tmp")).unwrap();
    let mut ferf = command(&stage, "flamegraph -q -o - -- sh -c");
    ferf.arg("echo noise; ./bare 200; exit 3");
    let run = Run::of(ferf.env("TMPDIR", stage.path("tmp")));
    assert_eq!((run.code, &*run.stderr), (Some(3), "noise\n"));
    assert!(run.stdout.starts_with("<?xml"));
    let shapes = shapes(&run.stdout);
    let widest = |name: &str| {
        let alike = shapes.iter().filter(|shape| shape.name == name);
        alike.max_by_key(|shape| shape.samples).unwrap()
    };
    let [start, main, spin] = ["_start", "main", "spin"].map(widest);
    assert!(spin.samples > 50 && start.samples >= spin.samples);
    assert!(start.y > main.y && main.y > spin.y);
    assert_eq!(fs::read_dir(stage.path("tmp")).unwrap().count(), 0);
}

#[test]
fn waits_join_the_time_on_the_cpu() {
    let stage = able_to!("--off-cpu");
    let run = ferf(
        &stage,
        "flamegraph -q -o - --off-cpu --save kept -- ./work 50 400",
    );
    let all = shapes(run.text());
    let nap = named(&all, "nap");
    assert!(
        nap.rest.trim_end_matches('%').parse::<f64>().unwrap() > 50.0,
        "{nap:?}"
    );
    assert!(named(&all, "[off CPU]").y < nap.y && named(&all, "spin").samples > 10);
    let working = ferf(&stage, "flamegraph -q -o - -i kept -e cpu-clock");
    assert!(
        shapes(working.text())
            .iter()
            .all(|shape| shape.name != "[off CPU]")
    );
}

#[test]
fn a_mistake_is_found_before_the_command_runs() {
    let stage = crate::stage(&["flat.data"]);
    for (flags, cause) in [
        ("--diff flat.data --save ./flat.data", "a file of its own"),
        ("-o graph.svg --save ./graph.svg", "a file of its own"),
        ("--time soon", "--time"),
        ("--ignore-callees (", "--ignore-callees"),
    ] {
        let run = ferf(&stage, &format!("flamegraph {flags} -- touch ran"));
        assert!(run.error().contains(cause), "{run:?}");
    }
    assert!(!stage.path("ran").exists());
    assert!(
        ferf(&stage, "flamegraph flat.data")
            .error()
            .contains("give -i flat.data")
    );
}
