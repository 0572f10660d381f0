//! perf's option syntax, rewritten into the one spelling that clap reads without doubt.
//!
//! Commands declare their options with clap's derive, and the field's type decides the rest:
//!
//! | Field | `--x` | `--no-x` |
//! |---|---|---|
//! | `bool`, or a count | sets it, or adds one | forgets every earlier `--x` |
//! | `Option<bool>` | `Some(true)`, and takes no value | `Some(false)` |
//! | `Option<T>` | takes the next word, whatever it starts with; the last wins | `None` |
//! | `Vec<T>` | the same, and all are kept | forgets every earlier `--x` |
//! | with `num_args = 0..=1` | takes the next word unless it starts with `-` | the same |
//! | and `require_equals` | takes only an attached value | the same |
//!
//! An option declared as `no-x` is negated by `--x`. An exact name always wins, so a command can
//! give `--no-x` a meaning of its own by declaring it.
//!
//! A positional with `trailing_var_arg` is a program to run: options end at its first word. If the
//! command has subcommands too, that word names one unless `--` comes before it. The options
//! before such a subcommand are its own.

mod names;
mod shown;
#[cfg(all(test, feature = "tracepoint"))]
mod table;
#[cfg(test)]
mod tests;
pub mod values;

use std::any::TypeId;
use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};

pub use self::shown::{as_offered, as_shown};

/// The help heading of the options that perf lacks. They never make a prefix of perf's ambiguous.
pub const OWN: &str = "Options that perf lacks";

/// The heading of perf's options that ferf refuses. They are hidden, and are declared so that
/// their `--no-` forms are accepted and prefixes mean what they mean to perf.
pub const LACKING: &str = "Options that ferf lacks";

/// Parses `words` against a command and its subcommands.
pub fn parse(
    definition: &mut Command,
    words: impl IntoIterator<Item = OsString>,
    unknown_command: fn(&str) -> String,
) -> Result<ArgMatches, clap::Error> {
    let declared = std::mem::take(definition);
    *definition = last_wins(declared.clone());
    definition.build();
    let mut words = words.into_iter().collect();
    let mut plain = vec![definition.get_name().into()];
    rewrite(definition, &mut words, &mut plain, unknown_command)
        .map_err(|message| clap::Error::raw(ErrorKind::InvalidValue, message))?;
    match definition.try_get_matches_from_mut(&plain) {
        Err(error) if error.kind() == ErrorKind::DisplayHelp => {
            Err(help(declared, plain).unwrap_or(error))
        }
        result => result,
    }
}

fn last_wins(command: Command) -> Command {
    command.args_override_self(true).mut_subcommands(last_wins)
}

fn help(declared: Command, mut plain: Vec<OsString>) -> Option<clap::Error> {
    plain.retain(|word| word == "--help" || !word.as_bytes().starts_with(b"-"));
    as_shown(declared).try_get_matches_from(plain).err()
}

fn is_tristate(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Set)
        && arg.get_value_parser().type_id() == TypeId::of::<bool>()
}

/// Moves the words of `command`, and of the subcommand that they name, into `plain`.
fn rewrite(
    command: &Command,
    words: &mut VecDeque<OsString>,
    plain: &mut Vec<OsString>,
    unknown_command: fn(&str) -> String,
) -> Result<(), String> {
    let mut options = Options {
        command,
        words,
        given: Vec::new(),
    };
    let (operands, name) = options.read()?;
    let is_given = |arg: &&Arg| options.given.iter().any(|(id, _)| *id == arg.get_id());
    let mut given = command.get_arguments().filter(is_given);
    if let Some(arg) = given.find(|arg| arg.get_help_heading() == Some(LACKING)) {
        let (name, option) = (command.get_name(), names::spelling(arg));
        return Err(format!("ferf's `{name}` lacks perf's {option}"));
    }
    let wants_help = options.given.iter().any(|(id, _)| *id == "help");
    if name.is_none() && command.is_subcommand_required_set() && !wants_help {
        return Err(names::missing_subcommand(command));
    }
    let start = plain.len();
    plain.extend(options.given.into_iter().map(|(_, word)| word));
    if !operands.is_empty() {
        plain.push("--".into());
        plain.extend(operands);
    }
    let Some(name) = name else {
        return Ok(());
    };
    let Some(subcommand) = command.find_subcommand(&name) else {
        return Err(unknown_command(&name.to_string_lossy()));
    };
    plain.insert(
        if runs_program(command) {
            start
        } else {
            plain.len()
        },
        name,
    );
    rewrite(subcommand, words, plain, unknown_command)
}

/// The options of one command, as they are read.
struct Options<'a> {
    command: &'a Command,
    words: &'a mut VecDeque<OsString>,
    given: Vec<(&'a clap::Id, OsString)>,
}

impl<'a> Options<'a> {
    /// Reads up to the end or a subcommand's name, and returns the operands and that name.
    fn read(&mut self) -> Result<(Vec<OsString>, Option<OsString>), String> {
        let (command, mut operands) = (self.command, Vec::new());
        let runs_program = runs_program(command);
        let needs_subcommand = command.has_subcommands() && !runs_program;
        while let Some(word) = self.words.pop_front() {
            match word.as_bytes() {
                b"--" if needs_subcommand => {}
                b"--" => operands.extend(self.words.drain(..)),
                [b'-', b'-', long @ ..] => self.long(long)?,
                [b'-', shorts @ ..] if !shorts.is_empty() => self.shorts(shorts)?,
                _ if needs_subcommand || command.find_subcommand(&word).is_some() => {
                    return Ok((operands, Some(word)));
                }
                _ if runs_program => {
                    operands.extend([word].into_iter().chain(self.words.drain(..)))
                }
                _ => operands.push(word),
            }
        }
        Ok((operands, None))
    }

    fn long(&mut self, word: &[u8]) -> Result<(), String> {
        let (name, attached) = match word.split_once_str("=") {
            Some((name, value)) => (name, Some(value)),
            None => (word, None),
        };
        let name = name.to_str_lossy();
        let names::Meaning { arg, negated } = names::resolve(self.command, &name)?;
        if attached.is_some() && (negated || !takes_value(arg)) {
            return Err(format!("option `--{name}` takes no value"));
        }
        if !negated {
            return self.set(arg, attached);
        }
        self.given.retain(|(id, _)| *id != arg.get_id());
        if is_tristate(arg) {
            self.push(arg, Some("false".as_ref()));
        }
        Ok(())
    }

    fn shorts(&mut self, mut bundle: &[u8]) -> Result<(), String> {
        while let [letter, rest @ ..] = bundle {
            let arg = names::short(self.command, *letter)?;
            if takes_value(arg) {
                return self.set(arg, Some(rest).filter(|rest| !rest.is_empty()));
            }
            self.set(arg, None)?;
            bundle = rest;
        }
        Ok(())
    }

    fn set(&mut self, arg: &'a Arg, attached: Option<&[u8]>) -> Result<(), String> {
        let optional = arg.get_num_args().is_some_and(|n| n.min_values() == 0);
        let is_option = |word: &OsString| word.as_bytes().starts_with(b"-");
        let value = match attached {
            Some(value) => Some(OsStr::from_bytes(value).into()),
            None if is_tristate(arg) => Some("true".into()),
            None if !takes_value(arg) => None,
            None if optional && arg.is_require_equals_set() => None,
            None if optional => self.words.pop_front_if(|word| !is_option(word)),
            None => {
                let missing = || format!("option `{}` needs a value", names::spelling(arg));
                Some(self.words.pop_front().ok_or_else(missing)?)
            }
        };
        self.push(arg, value.as_deref());
        Ok(())
    }

    fn push(&mut self, arg: &'a Arg, value: Option<&OsStr>) {
        let mut word = OsString::from(names::spelling(arg));
        word.extend(value.into_iter().flat_map(|value| ["=".as_ref(), value]));
        self.given.push((arg.get_id(), word));
    }
}

fn runs_program(command: &Command) -> bool {
    command.get_positionals().any(Arg::is_trailing_var_arg_set)
}

fn takes_value(arg: &Arg) -> bool {
    arg.get_action().takes_values() && !is_tristate(arg)
}
