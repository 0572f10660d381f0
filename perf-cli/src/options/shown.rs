//! The definitions as help and completion present them.

use clap::{Arg, ArgAction, Command};

use super::{is_tristate, names, takes_value};

/// The definition for help, in which switches with three states look like any other.
pub fn as_shown(command: Command) -> Command {
    let switch = |arg: Arg| match is_tristate(&arg) {
        true => {
            let help = arg.get_help().zip(names::opposite_of(&arg));
            let help = help.map(|(help, opposite)| format!("{help} [opposite: --{opposite}]"));
            let arg = arg.action(ArgAction::SetTrue).num_args(0).value_name(None);
            arg.help(help.unwrap_or_default())
        }
        false => arg,
    };
    command.mut_args(switch).mut_subcommands(as_shown)
}

/// The definition for completion: what is shown, and the opposites of switches with three states.
pub fn as_offered(command: &Command) -> Command {
    let shown = Vec::from_iter(command.get_arguments().filter(|arg| !arg.is_hide_set()));
    let opposites = (shown.iter().filter(|arg| is_tristate(arg)))
        .filter_map(|arg| names::opposite_of(arg))
        .filter(|long| shown.iter().all(|arg| arg.get_long() != Some(long)))
        .map(|long| {
            let id = lasting(&format!("--{long}"));
            Arg::new(id).long(&id[2..]).action(ArgAction::SetTrue)
        });
    let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
    Command::new(lasting(command.get_name()))
        .about(command.get_about().cloned().unwrap_or_default())
        .args(shown.iter().map(|arg| unrelated(arg)))
        .args(opposites)
        .subcommands(subcommands.map(as_offered))
}

/// An option without its relations to others, which may have been left out.
fn unrelated(arg: &Arg) -> Arg {
    let copy = Arg::new(arg.get_id())
        .short(arg.get_short())
        .long(arg.get_long().map(lasting))
        .help(arg.get_help().cloned().unwrap_or_default())
        .global(arg.is_global_set());
    match takes_value(arg) {
        true => copy
            .value_parser(arg.get_value_parser().clone())
            .value_hint(arg.get_value_hint()),
        false => copy.action(ArgAction::SetTrue),
    }
}

/// clap takes only names that are never freed.
fn lasting(name: &str) -> &'static str {
    name.to_owned().leak()
}
