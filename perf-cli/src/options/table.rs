//! Keeps `docs/flags.md` equal to what the definitions of the options say.

use std::fmt::Write;
use std::fs;

use clap::Command;

use super::{LACKING, names};

const OPENING: &str = "# perf's commands and flags

Each long option of perf 7.3, and what ferf does with it. A short one goes with its long one.
`cargo xtask snapshots --update` writes this page from ferf's own definitions.

| Command | Supported | Accepted, with no effect on ferf's result | Refused |
|---|---|---|---|
";
/// These are refused only where they would matter.
const REFUSED_LATER: [&str; 2] = ["report --total-cycles", "sched --dump-raw-trace"];

#[derive(PartialEq)]
enum Support {
    Whole,
    Idle,
    Refused,
}

/// Whether `name` is more than a prefix of the option's.
fn spells(arg: &clap::Arg, name: &str) -> bool {
    let mut longs = arg
        .get_long()
        .into_iter()
        .chain(arg.get_all_aliases().unwrap_or_default());
    longs.any(|long| long.trim_start_matches("no-") == name.trim_start_matches("no-"))
}

fn support(path: &str, command: &Command, option: &str) -> Support {
    let name = option.trim_start_matches('-');
    match names::resolve(command, name).map(|meaning| meaning.arg) {
        Ok(arg) if !spells(arg, name) => Support::Refused,
        Ok(_) if REFUSED_LATER.contains(&&*format!("{path} {option}")) => Support::Refused,
        Ok(arg) if arg.get_help_heading() == Some(LACKING) => Support::Refused,
        Ok(arg) if arg.is_hide_set() => Support::Idle,
        Ok(_) => Support::Whole,
        Err(_) => Support::Refused,
    }
}

/// `listing` has a line for each command of perf: its name, a colon and its options.
fn page(listing: &str) -> String {
    let mut ferf = crate::cli::documented();
    ferf.build();
    let (mut page, mut absent) = (OPENING.to_owned(), Vec::new());
    for (path, options) in listing.lines().filter_map(|line| line.split_once(':')) {
        let (name, word) = path.split_once(' ').unwrap_or((path, ""));
        let Some(command) = ferf.find_subcommand(name) else {
            absent.push(format!("`{path}`"));
            continue;
        };
        if options.is_empty() {
            continue;
        }
        let command = command.find_subcommand(word).unwrap_or(command);
        write!(page, "| `{path}` |").unwrap();
        for column in [Support::Whole, Support::Idle, Support::Refused] {
            let all = options.split_whitespace();
            let mut here = Vec::from_iter(all.filter(|it| support(path, command, it) == column));
            here.sort_unstable();
            here.dedup();
            here.iter()
                .for_each(|option| write!(page, " `{option}`").unwrap());
            page.push_str(" |");
        }
        page.push('\n');
    }
    format!(
        "{page}\n`archive` and `test -w` are in [commands.md](commands.md). ferf lacks these commands:\n{}, `sched replay`, `sched stats`.\n",
        absent.join(", ")
    )
}

#[test]
fn the_table_of_flags_is_current() {
    let listing = fs::read_to_string(testdata::root().join("perf-options.txt")).unwrap();
    let (path, page) = (testdata::root().join("../docs/flags.md"), page(&listing));
    if std::env::var_os("INSTA_UPDATE").is_some_and(|it| it == "always") {
        fs::write(&path, &page).unwrap();
    }
    let is_current = fs::read_to_string(path).is_ok_and(|stored| stored == page);
    assert!(is_current, "run `cargo xtask snapshots --update`");
}
