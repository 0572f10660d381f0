//! A binary that changes after its symbols have been loaded.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use testdata::Stage;

use super::with_samples;
use crate::programs::{self, Program};
use crate::{Run, command, stage, under_way};

/// Runs `script` on a stream, and calls `change` once it has named a sample. The rest of the
/// stream is in a function whose name it has not read yet.
fn with_change(change: impl FnOnce(&Stage)) -> Run {
    let stage = stage(&[]);
    fs::write(stage.path("b.c"), "void later(void) { for (;;); }").unwrap();
    let first = Program::with_flags(&stage, "program", "first", &["-Wl,--build-id", "b.c"]);
    let later = Program::at(&first.path, "later");
    let start = || with_samples(first.map(programs::recording()), first.address());
    let whole = with_samples(start(), later.address()).into_pipe().unwrap();
    let (head, tail) = whole.split_at(start().into_pipe().unwrap().len());

    let mut script = command(&stage, "script -F ip,sym -i -");
    script.stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = script.stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let (changed, wait) = std::sync::mpsc::channel();
    let last = std::thread::scope(|scope| {
        // ferf may rightly stop reading early.
        scope.spawn(move || {
            stdin.write_all(head).and_then(|()| {
                wait.recv().unwrap();
                stdin.write_all(tail)
            })
        });
        assert!(lines.next().unwrap().unwrap().ends_with(" first"));
        change(&stage);
        changed.send(()).unwrap();
        lines.map(Result::unwrap).last()
    });
    Run {
        stdout: last.unwrap_or_default(),
        ..child.wait_with_output().unwrap().into()
    }
}

#[test]
fn a_binary_that_is_cut_short_is_named() {
    let run = with_change(|stage| fs::write(stage.path("program"), "").unwrap());
    assert!(
        run.error()
            .ends_with("/program: it was cut short while it was being read\n")
    );
}

#[test]
fn a_binary_that_is_written_over_is_named() {
    let run = with_change(|stage| {
        let mut options = fs::File::options();
        let mut file = options.write(true).open(stage.path("program")).unwrap();
        file.write_all(&[0; 1 << 20]).unwrap();
    });
    assert!(
        run.error()
            .contains("/program: it was changed while it was being read")
    );
}

#[test]
fn a_binary_that_is_replaced_keeps_its_names() {
    let run = with_change(|stage| {
        fs::write(stage.path("new"), "").unwrap();
        fs::rename(stage.path("new"), stage.path("program")).unwrap();
    });
    assert!(run.text().ends_with(" later"));
}

#[test]
fn what_came_of_a_changed_binary_does_not_replace_an_output() {
    let stage = stage(&[]);
    for line in ["export --format folded -o", "data convert -f --to-json"] {
        let program = Program::new(&stage, "program", "function", "sha1");
        let stream = with_samples(program.map(programs::recording()), program.address());
        fs::write(stage.path("out"), "precious").unwrap();
        let mut command = command(&stage, &format!("--jobs 1 {line} out -i -"));
        let child = under_way(&mut command, &stream.into_pipe().unwrap());
        let mut options = fs::File::options();
        let mut file = options.append(true).open(&program.path).unwrap();
        file.write_all(b"more").unwrap();
        let run = Run::from(child.wait_with_output().unwrap());
        assert!(run.error().contains("/program: it was changed"), "{line}");
        assert_eq!(fs::read(stage.path("out")).unwrap(), b"precious");
    }
}
