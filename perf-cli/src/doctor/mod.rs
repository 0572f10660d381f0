//! `ferf doctor`: how far a profile can be trusted, and what to do about the rest.

mod advice;
mod hint;
mod json;
mod text;

use std::ffi::OsStr;
use std::io::Write;

use perf_analysis::health::{Cause, Checks, Diagnosis, Finding};
use perf_session::{Image, Outcome, Session};

use self::advice::{Advice, RECORDING, advice};
pub use self::hint::Hint;
use crate::context::Context;
use crate::input::InputArgs;
use crate::reading;
use crate::symbol_args::SymbolArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List every binary, not only the first five of each cause
    #[arg(short, long)]
    verbose: bool,
    /// Read stacks to this depth, as report and script do [default: 127]
    #[arg(long, value_name = "N")]
    max_stack: Option<usize>,
    #[command(flatten)]
    symbols: SymbolArgs,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let mut settings = reading::settings(context, &args.input, &args.symbols, false)?;
    settings.preload_kernel = true;
    let mut checks = Checks::default();
    checks.stacks = args.max_stack.or(checks.stacks);
    let (diagnosis, outcome) =
        Diagnosis::collect(Session::new(args.input.open()?, settings), checks);
    context.timings.lap("examining samples");

    let case = Case {
        input: &args.input,
        diagnosis: &diagnosis,
        outcome: &outcome,
    };
    let text = match args.json {
        true => json::document(&case),
        false => text::page(&case, args.verbose || context.verbose > 0),
    };
    let mut output = context.output()?;
    output.write_all(text.as_bytes())?;
    output.finish()?;
    args.symbols.note_unusable(&outcome.images);
    reading::conclude_without_losses(context, &args.input, outcome)
}

/// All that is printed from.
struct Case<'a> {
    input: &'a InputArgs,
    diagnosis: &'a Diagnosis,
    outcome: &'a Outcome,
}

impl Case<'_> {
    /// Each cause with its findings, the worst first.
    fn causes(&self) -> impl Iterator<Item = (Advice, Vec<&Finding>)> {
        self.diagnosis.causes().into_iter().map(|(cause, _)| {
            let findings = self.diagnosis.findings.iter();
            (
                advice(cause),
                findings.filter(|it| it.cause == cause).collect(),
            )
        })
    }

    fn image(&self, finding: &Finding) -> Option<&Image> {
        Some(self.outcome.images.get(finding.image?))
    }

    /// What went wrong, where that says more than the cause does.
    fn detail(&self, finding: &Finding) -> Option<String> {
        use Cause::*;
        let images = &self.outcome.images;
        match finding.cause {
            Damage => Some(self.outcome.damage.as_ref()?.to_string()),
            DifferentBuild | UnreadableBinary | MissingKernel | MissingJitDump => {
                let miss = images.miss(finding.image?)?.to_string();
                let name = String::from_utf8_lossy(self.image(finding)?.name()) + ": ";
                Some(miss.strip_prefix(&*name).unwrap_or(&miss).into())
            }
            IncompleteJit => {
                let dump = images.jit_dump(finding.image?)?;
                let torn = || {
                    dump.is_torn()
                        .then(|| "it ends in the middle of a record".into())
                };
                dump.damage().map(|miss| miss.to_string()).or_else(torn)
            }
            _ => None,
        }
    }

    fn command(&self, template: &str) -> String {
        template.replace(RECORDING, &recording_word(self.input))
    }
}

fn recording_word(input: &InputArgs) -> String {
    input
        .path()
        .map_or("FILE".into(), |path| shell_word(path.as_os_str()))
}

/// A path, as it is typed in a shell.
fn shell_word(path: &OsStr) -> String {
    shlex::try_quote(&path.to_string_lossy()).map_or("FILE".into(), Into::into)
}
