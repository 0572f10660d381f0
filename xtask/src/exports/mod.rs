//! `cargo xtask exports`: each format in a program that reads it, against `ferf report`.

mod timeline;
mod tools;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tempfile::TempDir;

use self::tools::{Tools, text};
use crate::process::{self, workspace};

const FIXTURES: [&str; 2] = ["graph.data", "family.data"];
const PERFETTO_FUNCTIONS: &str = "SELECT count(*) || char(9) || f.name FROM perf_sample s
    JOIN stack_profile_callsite c ON c.id = s.callsite_id
    JOIN stack_profile_frame f ON f.id = c.frame_id GROUP BY f.name";
const TABLE_FUNCTIONS: &str = "SELECT count(*), coalesce(symbol, '[unknown]') FROM samples
    JOIN stacks USING (stack_id) JOIN frames ON frames.frame_id = stacks.frame_id
    WHERE depth = 0 AND samples.frame_id = frames.frame_id GROUP BY symbol";

#[derive(clap::Args)]
pub struct Options {
    /// Recordings of one event each [default: some of testdata's]
    recordings: Vec<PathBuf>,
    /// Only these readers
    #[arg(long, value_delimiter = ',')]
    only: Vec<Reader>,
    /// Where packages are installed
    #[arg(long, default_value = "target/consumers")]
    tools: PathBuf,
    /// Use this ferf, and build none
    #[arg(long)]
    ferf: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Reader {
    Pprof,
    Perfetto,
    Speedscope,
    Firefox,
    Duckdb,
    Spark,
}

/// Each function's own samples. All that have no name are under the empty one.
type Counts = BTreeMap<String, u64>;

struct Check {
    ferf: PathBuf,
    tools: Tools,
    scratch: TempDir,
}

pub fn run(options: &Options) -> Result<()> {
    let ferf = process::ferf(options.ferf.as_deref())?;
    fs::create_dir_all(&options.tools)?;
    let check = Check {
        ferf,
        tools: Tools(options.tools.canonicalize()?),
        scratch: TempDir::new()?,
    };
    let readers = match options.only.is_empty() {
        true => Reader::value_variants(),
        false => &options.only,
    };
    let fixtures = FIXTURES.map(|name| testdata::root().join(name));
    let recordings = match options.recordings.is_empty() {
        true => &fixtures[..],
        false => &options.recordings,
    };
    let mut failures = 0;
    let mut tell = |subject: String, result: Result<String>| {
        failures += usize::from(result.is_err());
        let verdict = result.unwrap_or_else(|error| format!("FAILED: {error:#}"));
        println!("{subject}: {verdict}");
    };
    for recording in recordings {
        let expected = check.report(recording)?;
        let name = recording.file_name().unwrap_or_default().display();
        for reader in readers {
            let seen = check.read(*reader, recording);
            let result = seen.and_then(|seen| compare(&expected, &seen));
            tell(format!("{reader:?}, {name}"), result);
        }
    }
    if options.recordings.is_empty() {
        if readers.contains(&Reader::Perfetto) {
            for (name, case) in timeline::CASES {
                tell(format!("Perfetto, {name}"), case(&check));
            }
        }
        for (reader, engine) in [(Reader::Duckdb, "duckdb"), (Reader::Spark, "spark")] {
            if readers.contains(&reader) {
                tell(format!("{reader:?}, the manual"), check.manual(engine));
            }
        }
    }
    ensure!(failures == 0, "{failures} checks failed");
    Ok(())
}

impl Check {
    /// ferf with the words of `line`. The fixtures have their own binaries.
    fn ferf(&self, line: &str, recording: &Path) -> Command {
        let (mut ferf, root) = (Command::new(&self.ferf), testdata::root());
        ferf.args(line.split(' ')).arg("-i").arg(recording);
        if recording.starts_with(root) {
            ferf.arg("--symfs").arg(root.join("symfs"));
            ferf.arg("--kallsyms").arg(root.join("kallsyms"));
        }
        ferf
    }

    /// `report` counts a sample for its symbol, and most readers for the innermost inlined call.
    fn export(&self, format: &str, recording: &Path) -> Result<PathBuf> {
        let file = self.scratch.path().join(format.replace(' ', ""));
        let mut ferf = self.ferf(&format!("export --no-inline --format {format}"), recording);
        text(ferf.arg("-o").arg(&file))?;
        Ok(file)
    }

    fn report(&self, recording: &Path) -> Result<Counts> {
        let line = "report --stdio -q --no-children -g none -s sym -F sample,sym -t \t";
        let rows = text(&mut self.ferf(line, recording))?;
        // A symbol follows its mode, as in `[k] schedule`.
        counts(&rows, |symbol| {
            let name = symbol.get("[k] ".len()..)?;
            let is_address = name.starts_with("0x") || name.bytes().all(|it| it == b'0');
            (!is_address).then_some(name)
        })
    }

    fn read(&self, reader: Reader, recording: &Path) -> Result<Counts> {
        let (tools, export) = (&self.tools, |format| self.export(format, recording));
        let rows = match reader {
            Reader::Pprof => tools.pprof(&export("pprof")?),
            Reader::Perfetto => tools.perfetto(&export("perfetto")?, &[PERFETTO_FUNCTIONS]),
            Reader::Speedscope => tools.speedscope(&export("speedscope -n")?),
            Reader::Firefox => tools.firefox(&export("firefox")?),
            Reader::Duckdb => tools.tables("duckdb", &export("parquet")?, &[TABLE_FUNCTIONS]),
            Reader::Spark => tools.tables("spark", &export("parquet")?, &[TABLE_FUNCTIONS]),
        };
        counts(&rows?, |name| (!name.starts_with('[')).then_some(name))
    }

    /// Runs the manual's queries on two builds of one program.
    fn manual(&self, engine: &str) -> Result<String> {
        let (root, directory) = (testdata::root(), self.scratch.path().join("fleet"));
        let mut ferf = self.ferf("export --format parquet", &root.join("graph.data"));
        let others = ["chains.data", "unwound-bfd.data", "unwound-lld.data"];
        text(
            ferf.args(others.map(|name| root.join(name)))
                .arg("-o")
                .arg(&directory),
        )?;
        let ids = "SELECT build_id FROM frames JOIN recordings USING (recording_id)
            WHERE recordings.path LIKE '%unwound%' AND dso LIKE 'unwound%' GROUP BY dso, build_id ORDER BY dso";
        let ids = self.tools.tables("duckdb", &directory, &[ids])?;
        let (old, new) = ids
            .trim()
            .split_once('\n')
            .context("two builds are needed")?;
        let manual = fs::read_to_string(workspace().join("docs/export.md"))?;
        let manual = manual.replace("OLD_ID", old).replace("NEW_ID", new);
        let blocks = manual.split("```sql\n").skip(1);
        let queries = blocks.filter_map(|block| Some(block.split_once(";\n```")?.0));
        let queries: Vec<&str> = queries.filter(|it| !it.starts_with("CREATE")).collect();
        // Each is counted too, so that none can be empty unseen.
        let counted = |query| format!("SELECT 'rows', count(*) FROM ({query}) AS result");
        let counted: Vec<String> = queries.iter().map(counted).collect();
        let both = queries.iter().zip(&counted).flat_map(|(a, b)| [*a, &b[..]]);
        let rows = self
            .tools
            .tables(engine, &directory, &Vec::from_iter(both))?;
        ensure!(
            !rows.is_empty() && !rows.contains("rows\t0\n"),
            "no rows:\n{rows}"
        );
        Ok(format!("{} queries give\n{rows}", queries.len()))
    }
}

/// Sums lines of a count, a tab and what `name` finds a name in.
fn counts(rows: &str, name: impl Fn(&str) -> Option<&str>) -> Result<Counts> {
    let mut counts = Counts::new();
    for row in rows.lines().filter(|row| !row.is_empty()) {
        let (count, rest) = row.split_once('\t').context(row.to_owned())?;
        let count: u64 = count.trim().parse().context(row.to_owned())?;
        let name = name(rest.trim()).unwrap_or_default();
        *counts.entry(name.into()).or_default() += count;
    }
    counts.retain(|_, count| *count > 0);
    Ok(counts)
}

fn compare(expected: &Counts, seen: &Counts) -> Result<String> {
    for name in expected.keys().chain(seen.keys()) {
        let (ours, theirs) = (expected.get(name), seen.get(name));
        ensure!(
            ours == theirs,
            "`{name}` has {theirs:?} samples, not {ours:?}"
        );
    }
    let samples: u64 = seen.values().sum();
    ensure!(samples > 0, "there are no samples");
    Ok(format!(
        "{samples} samples in {} functions, as in report",
        seen.len()
    ))
}
