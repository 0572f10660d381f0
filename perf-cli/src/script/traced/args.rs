//! The flags of `script` for hardware traces.

use std::ffi::OsString;

use clap::ArgMatches;

use crate::itrace::ItraceArgs;

#[derive(Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TraceArgs {
    // clap takes values out as it fills fields, so this comes before those that it reads.
    #[command(flatten)]
    implied: Implied,
    #[command(flatten)]
    letters: ItraceArgs,
    /// Print every instruction in a trace, as bytes or as assembly
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true,
          default_missing_value = "raw", value_parser = ["raw", "disasm"])]
    insn_trace: Option<String>,
    /// Print the calls in a trace, indented by their depth
    #[arg(long)]
    pub call_trace: bool,
    /// The same, with the returns
    #[arg(long)]
    call_ret_trace: bool,
    /// Print only what happens inside calls of these functions
    #[arg(long, value_name = "SYMBOL,...")]
    pub graph_function: Option<OsString>,
    /// Disassemble in place of the insn field. No other program is run
    #[arg(long)]
    pub xed: bool,
    /// The most blocks that brstackinsn prints of a sample
    #[arg(long, value_name = "N")]
    pub max_blocks: Option<usize>,
}

impl TraceArgs {
    /// The values of `-F`, with those that other flags stand for in their places.
    pub fn field_lists(&self, given: &[String]) -> Vec<String> {
        interleave(given, &self.implied.fields)
    }

    /// The same for `--itrace`.
    pub fn letters(&self) -> ItraceArgs {
        ItraceArgs {
            itrace: interleave(&self.letters.itrace, &self.implied.letters),
            no_itrace: self.letters.no_itrace,
        }
    }

    pub fn wants_nanoseconds(&self) -> bool {
        self.insn_trace.is_some() || self.call_trace || self.call_ret_trace
    }
}

fn interleave(given: &[String], implied: &[(usize, &str)]) -> Vec<String> {
    let mut lists = given.to_vec();
    for &(place, list) in implied.iter().rev() {
        lists.insert(place, list.into());
    }
    lists
}

/// Three flags stand for an `-F` and an `--itrace` each, and the order of those matters. Each
/// value is kept with the number of real ones that came before it.
#[derive(Debug)]
struct Implied {
    fields: Vec<(usize, &'static str)>,
    letters: Vec<(usize, &'static str)>,
}

impl clap::FromArgMatches for Implied {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let form = matches.get_one::<String>("insn_trace").map(String::as_str);
        let meanings = [
            (
                "insn_trace",
                form == Some("raw"),
                "+insn,-event,-period",
                "i0nse",
            ),
            (
                "insn_trace",
                form == Some("disasm"),
                "+disasm,-event,-period",
                "i0nse",
            ),
            (
                "call_trace",
                matches.get_flag("call_trace"),
                "-ip,-addr,-event,-period,+callindent",
                "cewp",
            ),
            (
                "call_ret_trace",
                matches.get_flag("call_ret_trace"),
                "-ip,-addr,-event,-period,+callindent,+flags",
                "crewp",
            ),
        ];
        let given = meanings.into_iter().filter(|(_, is_given, ..)| *is_given);
        let mut given: Vec<_> = given
            .map(|(id, _, fields, letters)| (matches.index_of(id), fields, letters))
            .collect();
        given.sort_unstable();
        let before = |id, index| {
            let indices = matches.indices_of(id).into_iter().flatten();
            indices.filter(|other| Some(*other) < index).count()
        };
        let place = |(index, fields, letters)| {
            (
                (before("fields", index), fields),
                (before("itrace", index), letters),
            )
        };
        let (fields, letters) = given.into_iter().map(place).unzip();
        Ok(Self { fields, letters })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|implied| *self = implied)
    }
}

impl clap::Args for Implied {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}
