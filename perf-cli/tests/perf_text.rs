//! Every case in `testdata/cases`: ferf must print the bytes that real perf printed, unless
//! the case is one in which perf is wrong.

use std::collections::BTreeSet;
use std::fs;

use bstr::ByteSlice;
use libtest_mimic::{Arguments, Failed, Trial};
use testdata::{Case, Standing};

const JOBS: [&[&str]; 3] = [&[], &["--jobs", "1"], &["--jobs", "3"]];
const LINES_SHOWN: usize = 4;

fn main() {
    let has_python = testdata::has_program("python3");
    let trial = |case: Case| {
        let cannot_run = !has_python && case.arguments().iter().any(|it| it.ends_with(".py"));
        let is_gap = case.standing == Standing::FerfFallsShort;
        Trial::test(case.name(), move || check(&case)).with_ignored_flag(is_gap || cannot_run)
    };
    let mut trials: Vec<Trial> = testdata::cases().into_iter().map(trial).collect();
    trials.push(Trial::test("no_text_is_without_a_case", no_strays));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(case: &Case) -> Result<(), Failed> {
    let expected = fs::read(case.expected_path())
        .map_err(|error| format!("{error}: run `cargo xtask fixtures --from text`"))?;
    let stage = case.stage()?;
    let perf_is_wrong = case.standing == Standing::PerfIsWrong;
    for jobs in JOBS {
        let mut ferf = stage.command(env!("CARGO_BIN_EXE_ferf"));
        ferf.envs(case.compat().map(|release| ("FERF_COMPAT", release)));
        let arguments = [jobs, &case.arguments()].concat();
        let output = ferf.args(&arguments).output()?;
        let text = testdata::without_tip(&output.stdout);
        if perf_is_wrong && text == expected {
            return Err("ferf prints the text in which perf is wrong".into());
        }
        if !output.status.success() || (text != expected && !perf_is_wrong) {
            let (command, status) = (arguments.join(" "), output.status);
            let (difference, messages) = (difference(&expected, &text), output.stderr.as_bstr());
            return Err(format!("ferf {command}\n{status}\n{difference}{messages}").into());
        }
    }
    Ok(())
}

/// Both texts from the first line that differs, quoted so that blanks show.
fn difference(perf: &[u8], ferf: &[u8]) -> String {
    let pairs = perf
        .lines_with_terminator()
        .zip(ferf.lines_with_terminator());
    let same = pairs.take_while(|(a, b)| a == b).count();
    let show = |name: &str, text: &[u8]| -> String {
        let lines = text.lines_with_terminator().enumerate().skip(same);
        let quote =
            |(index, line): (usize, &[u8])| format!("{name} {}: {:?}\n", index + 1, line.as_bstr());
        lines.take(LINES_SHOWN).map(quote).collect()
    };
    show("perf", perf) + &show("ferf", ferf)
}

/// A row that is removed from a table, to quiet a failure, leaves its text behind.
fn no_strays() -> Result<(), Failed> {
    let used: BTreeSet<_> = testdata::cases().iter().map(Case::expected_path).collect();
    for recording in fs::read_dir(testdata::root().join("expected"))? {
        for text in fs::read_dir(recording?.path())? {
            let path = text?.path();
            if !used.contains(&path) {
                return Err(format!("{} belongs to no case", path.display()).into());
            }
        }
    }
    Ok(())
}
