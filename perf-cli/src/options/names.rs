//! Which option a name, a prefix or a letter stands for.

use clap::{Arg, Command};

const NEGATION: &str = "no-";

#[derive(Clone, Copy)]
pub struct Meaning<'a> {
    pub arg: &'a Arg,
    pub negated: bool,
}

/// The option that `--name` means.
pub fn resolve<'a>(command: &'a Command, name: &str) -> Result<Meaning<'a>, String> {
    let mut candidates = candidates(command, name);
    let exact = candidates.iter().filter(|(full, _)| full == name);
    if let Some((_, meaning)) = exact.min_by_key(|(_, meaning)| meaning.negated) {
        return Ok(*meaning);
    }
    let is_perfs = |meaning: &Meaning<'_>| {
        meaning.arg.get_help_heading() != Some(super::OWN) && meaning.arg.get_id() != "help"
    };
    if candidates.iter().any(|(_, meaning)| is_perfs(meaning)) {
        candidates.retain(|(_, meaning)| is_perfs(meaning));
    }
    // A declared `no-x` hides the negation of `x`, and the aliases of one option are one choice.
    candidates.sort_by(|a, b| (&a.0, a.1.negated).cmp(&(&b.0, b.1.negated)));
    candidates.dedup_by(|b, a| a.0 == b.0 || (a.1.arg == b.1.arg && a.1.negated == b.1.negated));
    match candidates.as_slice() {
        [] => Err(unknown(command, &format!("--{name}"))),
        [(_, meaning)] => Ok(*meaning),
        several => {
            let names: Vec<&str> = several.iter().map(|(full, _)| full.as_str()).collect();
            let names = names.join(", --");
            Err(format!(
                "option `--{name}` is ambiguous: it could be --{names}"
            ))
        }
    }
}

/// Every spelling, plain or negated, that starts with `prefix`.
fn candidates<'a>(command: &'a Command, prefix: &str) -> Vec<(String, Meaning<'a>)> {
    let mut found = Vec::new();
    for arg in command.get_arguments() {
        let aliases = arg.get_all_aliases().unwrap_or_default();
        for long in arg.get_long().into_iter().chain(aliases) {
            for (full, negated) in [(long.to_owned(), false), (opposite(long), true)] {
                if full.starts_with(prefix) {
                    found.push((full, Meaning { arg, negated }));
                }
            }
        }
    }
    found
}

fn opposite(long: &str) -> String {
    match long.strip_prefix(NEGATION) {
        Some(positive) => positive.into(),
        None => [NEGATION, long].concat(),
    }
}

/// The name that negates an option.
pub fn opposite_of(arg: &Arg) -> Option<String> {
    arg.get_long().map(opposite)
}

/// The option that `-letter` means.
pub fn short(command: &Command, letter: u8) -> Result<&Arg, String> {
    let has_letter = |arg: &&Arg| {
        let aliases = arg.get_all_short_aliases().unwrap_or_default();
        arg.get_short() == Some(letter.into()) || aliases.contains(&letter.into())
    };
    let found = command.get_arguments().find(has_letter);
    found.ok_or_else(|| unknown(command, &format!("-{}", letter.escape_ascii())))
}

/// The spelling that clap is given, and that messages use.
pub fn spelling(arg: &Arg) -> String {
    match arg.get_long() {
        Some(long) => format!("--{long}"),
        None => ['-'].into_iter().chain(arg.get_short()).collect(),
    }
}

pub fn missing_subcommand(command: &Command) -> String {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
    let choices = Vec::from_iter(shown.map(Command::get_name).filter(|it| *it != "help"));
    format!("`{name}` needs one of: {}", choices.join(", "))
}

fn unknown(command: &Command, option: &str) -> String {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    format!("unknown option `{option}`: see `{name} --help`")
}
