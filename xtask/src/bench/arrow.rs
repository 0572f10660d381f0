//! A count through the Python module's tables, against the same count by handlers under perf.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::measure::{self, Cost};
use super::table::{self, Contender, Role};
use super::{HANDLERS, Options, inputs};
use crate::perf::{self, Perf};
use crate::process;

const TARGET: f64 = 20.0;
const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/bench/count_arrow.py");

/// Returns the number of targets that were missed.
pub fn run(options: &Options, dir: &Path, ferf: &Path, perfs: &[Perf]) -> Result<usize> {
    let input = inputs::named("tracepoints");
    input.record_if_missing(&perfs[0].program, dir, options.scale)?;
    let file = input.path(dir);
    let handlers = |program: &Path| {
        let mut command = Command::new(program);
        command.args(["script", "-s", HANDLERS, "-i"]).arg(&file);
        command
    };
    let mut tables = Command::new(&options.python);
    tables.arg(PROGRAM).arg(&file);
    let expected = String::from_utf8(process::output(&mut handlers(ferf))?)?;
    let mut own_times = Vec::new();
    for _ in 0..options.runs {
        let text = process::output(&mut tables)
            .context("--python needs `pip install ./perf-python polars`")?;
        let text = String::from_utf8(text)?;
        let seconds = text
            .strip_prefix(&expected)
            .context("the tables and the handlers disagree")?;
        own_times.push(seconds.trim().parse()?);
    }

    let mut entrants = Vec::new();
    for perf in perfs {
        let mut command = handlers(Path::new(&perf.program));
        command.envs(perf::python_home(&perf.release));
        entrants.push((
            format!("perf {}", perf.release),
            Role::Reference,
            Ok(command),
        ));
    }
    entrants.push(("ferf, with imports".into(), Role::Shown, Ok(tables)));
    let mut contenders = measure::in_turn(entrants, options.runs);
    let whole = contenders.last().and_then(|it| it.cost.as_ref().ok());
    let alone = whole.map(|whole| Cost {
        seconds: measure::median(own_times),
        ..*whole
    });
    contenders.push(Contender {
        name: "ferf, the count".into(),
        role: Role::Judged,
        cost: alone.context("it failed"),
    });
    let verdict = table::judge(&contenders, TARGET)?;
    let heading = super::heading(input, &file, &["counting through Arrow"])?;
    println!("{heading}\n{}", verdict.text);
    Ok(usize::from(!verdict.is_met))
}
