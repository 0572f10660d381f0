//! The line with which `report` and `script` send the user of a terminal to `doctor`.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use perf_analysis::health::{Checks, SpotCheck};
use perf_session::{Item, Outcome, Session};

use super::{advice, recording_word, shell_word};
use crate::context::Context;
use crate::input::InputArgs;
use crate::symbol_args::SymbolArgs;
use crate::terminal;

const NOTABLE_PERCENT: f64 = 5.0;

/// Looks at a few samples, if anybody would see the result.
#[derive(Default)]
pub struct Hint(Option<SpotCheck>);

impl Hint {
    /// For a command that may print names, and stacks to some depth. What it does not print is
    /// not looked at.
    pub fn new(session: &Session, names: bool, depth: Option<usize>) -> Self {
        let mut checks = Checks::default();
        (checks.names, checks.caller_names) = (names, false);
        // Whoever asks for short stacks need not be told that they are short.
        checks.stacks = depth.and(depth.max(checks.stacks));
        let check = || SpotCheck::new(Arc::clone(session.images()), checks);
        Self(io::stderr().is_terminal().then(check))
    }

    #[inline]
    pub fn see(&self, item: &Item<'_>) {
        if let Some(check) = &self.0 {
            check.see(item);
        }
    }

    pub fn print(
        self,
        context: &Context,
        input: &InputArgs,
        symbols: &SymbolArgs,
        outcome: &Outcome,
    ) {
        let Some(diagnosis) = self.0.map(|check| check.finish(outcome)) else {
            return;
        };
        let share = diagnosis.percent(diagnosis.affected);
        if let Some(&(cause, _)) = diagnosis
            .causes()
            .first()
            .filter(|_| share > NOTABLE_PERCENT)
        {
            let (title, recording, options) =
                (advice(cause).title, recording_word(input), options(symbols));
            context.progress.end();
            terminal::message(format_args!(
                "about {share:.0}% of samples are affected (mainly: {title}); see `ferf doctor -i {recording}{options}`"
            ));
        }
    }
}

/// Those that make `doctor` find the same symbols.
fn options(symbols: &SymbolArgs) -> String {
    let given: [(_, Option<&OsStr>); 4] = [
        ("symfs", symbols.symfs.as_deref()),
        ("kallsyms", symbols.kallsyms.as_deref().map(Path::as_os_str)),
        ("vmlinux", symbols.vmlinux.as_deref().map(Path::as_os_str)),
        ("archive", symbols.archive.as_deref().map(Path::as_os_str)),
    ];
    let spelled = |(name, value): (_, Option<_>)| Some(format!(" --{name} {}", shell_word(value?)));
    given.into_iter().filter_map(spelled).collect()
}
