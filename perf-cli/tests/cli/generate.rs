//! `ferf generate`.

use std::fs;

use crate::{ferf, stage};

#[test]
fn each_command_has_a_man_page_with_its_options() {
    let stage = stage(&[]);
    assert_eq!(ferf(&stage, "generate man pages/man1").text(), "");
    let page = |name| fs::read_to_string(stage.path(&format!("pages/man1/ferf-{name}.1"))).unwrap();
    let commands = ferf(&stage, "--list-cmds");
    for name in commands
        .text()
        .split_whitespace()
        .filter(|it| *it != "help")
    {
        assert!(page(name).contains(".SH SYNOPSIS"), "{name}");
    }
    assert!(page("report").contains(r"\-\-percent\-limit"));
    assert!(!page("record").contains("kcore"));
}

#[test]
fn bash_completes_the_options_that_work() {
    let stage = stage(&[]);
    let script = ferf(&stage, "generate completions bash");
    fs::write(stage.path("completions"), script.text()).unwrap();
    for (command, start, offered) in [
        ("report", "--hier", "--hierarchy\n"),
        ("report", "--no-chi", "--no-children\n"),
        ("record", "--threa", "\n"),
    ] {
        let line = format!(
            ". ./completions; COMP_WORDS=(ferf {command} {start}) COMP_CWORD=2; \
             _ferf ferf {start} {command}; echo $COMPREPLY"
        );
        let run = crate::Run::of(stage.command("bash").args(["-c", &line]));
        assert_eq!(run.text(), offered);
    }
}
