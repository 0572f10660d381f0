//! `top`, on a process of the test's.

use std::process::Stdio;

use rustix::process::Signal;

use super::{Running, able_to, wait_until};
use crate::terminal::Terminal;
use crate::{command, ferf};

fn top(work: &Running, options: &str) -> String {
    format!("top -e cpu-clock:u -p {} -d 0.2 {options}", work.0.id())
}

#[test]
fn pages_are_printed_until_the_process_ends() {
    let stage = able_to!("-e cpu-clock:u");
    let work = Running::work(&stage);
    let mut command = command(&stage, &top(&work, "-E 1 -n -s comm,symbol"));
    command
        .stdout(std::fs::File::create(stage.path("pages")).unwrap())
        .stderr(Stdio::inherit());
    let mut top = Running(command.spawn().unwrap());
    let pages = || std::fs::read_to_string(stage.path("pages")).unwrap();
    wait_until(|| pages().matches("[.] spin").count() > 2);
    let heading = format!("cpu-clock:u],  (target_pid: {})", work.0.id());
    drop(work);
    wait_until(|| top.0.try_wait().unwrap().is_some());
    assert!(top.0.wait().unwrap().success());
    for page in pages().split("   PerfTop:").skip(1) {
        let rows = Vec::from_iter(page.lines().filter(|line| line.contains("[.]")));
        assert!(page.contains(&heading) && rows.len() <= 1, "{page}");
        assert!(
            rows.iter()
                .all(|row| row.contains("%") && row.contains(" work ")),
            "{page}"
        );
    }
}

#[test]
fn plain_text_takes_keys_on_a_terminal() {
    let stage = able_to!("-e cpu-clock:u");
    let work = Running::work(&stage);
    let mut terminal = Terminal::run(&stage, &top(&work, "--stdio"));
    terminal
        .sees("[.] spin")
        .types("?")
        .sees("Mapped keys")
        .types("sspin\r");
    terminal.sees("Showing cpu-clock:u for spin").sees(" :   ");
    terminal
        .types("S")
        .sees("[.] spin")
        .types("U")
        .loses("[.] spin");
    assert!(terminal.types("q").ends().success());
    let mut terminal = Terminal::run(&stage, &top(&work, "--stdio"));
    assert!(
        !terminal
            .sees("PerfTop")
            .signal(Signal::TERM)
            .ends()
            .success()
    );
}

#[test]
#[cfg(feature = "tui")]
fn the_browser_is_live() {
    let stage = able_to!("-e cpu-clock:u");
    let work = Running::work(&stage);
    let mut terminal = Terminal::run(&stage, &top(&work, "-g"));
    terminal
        .sees("Children")
        .types("/spin\r")
        .selects("[.] spin")
        .types("e")
        .sees("main");
    terminal.types("a").sees("while (clock() < end)");
    let before = terminal.text();
    terminal
        .until(|it| it.text() != before)
        .types("q")
        .sees("q quit")
        .sees("main");
    work.signal(Signal::STOP);
    terminal.types("z").sees("[z]").loses("[.] spin");
    work.signal(Signal::CONT);
    terminal
        .sees("[.] spin")
        .types("f")
        .sees("[frozen]")
        .types("f")
        .loses("[frozen]");
    drop(work);
    assert!(terminal.sees("[ended]").types("q").ends().success());
}

#[test]
fn mistakes_get_one_line() {
    let stage = able_to!("-e cpu-clock:u");
    let work = Running::work(&stage);
    for (options, message) in [
        ("-s nonsense", "unknown key"),
        ("-d 0", "from 0.1"),
        ("-D", "lacks"),
        ("-e nonsense", "nonsense"),
    ] {
        let run = ferf(&stage, &top(&work, options));
        assert!(
            run.error().contains(message) && run.stdout.is_empty(),
            "{run:?}"
        );
    }
}
