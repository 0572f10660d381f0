//! The tables in `cases/`.

use std::path::PathBuf;
use std::{fs, io};

use crate::{Stage, root};

/// The release whose text ferf prints without `--compat`.
const DEFAULT_RELEASE: &str = "7.3";
const TABLES: [(&str, Standing); 13] = [
    ("annotate", Standing::Agreed),
    ("data", Standing::Agreed),
    ("diff", Standing::Agreed),
    ("sched", Standing::Agreed),
    ("trace", Standing::Agreed),
    ("script", Standing::Agreed),
    ("scripting", Standing::Agreed),
    ("stacks", Standing::Agreed),
    ("report", Standing::Agreed),
    ("inspect", Standing::Agreed),
    ("traces", Standing::Agreed),
    ("differences", Standing::PerfIsWrong),
    ("gaps", Standing::FerfFallsShort),
];

/// How ferf's text stands to perf's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// They must be the same.
    Agreed,
    /// perf's is kept as evidence of a fault, which ferf must not share.
    PerfIsWrong,
    /// They should be the same, and are known not to be.
    FerfFallsShort,
}

/// One command on one recording, for which real perf's output is stored.
#[derive(Clone, Debug)]
pub struct Case {
    /// The file in `testdata`.
    pub recording: String,
    /// The release of perf that gives the expected text.
    pub release: String,
    /// How ferf's text stands to it.
    pub standing: Standing,
    words: Vec<String>,
}

impl Case {
    /// A name that is unique and safe as a path.
    pub fn name(&self) -> String {
        let is_safe = |c: char| c.is_ascii_alphanumeric() || "+-,.=%".contains(c);
        let words = self.words.join(" ").replace(|c| !is_safe(c), "_");
        format!("{}/{words}@{}", self.recording, self.release)
    }

    /// The value for `FERF_COMPAT`, if one is needed.
    pub fn compat(&self) -> Option<&str> {
        (self.release != DEFAULT_RELEASE).then_some(&self.release)
    }

    /// The command and its arguments, to be run on its [`stage`](Self::stage).
    pub fn arguments(&self) -> Vec<&str> {
        let words = self.words.iter().map(String::as_str);
        let mut words: Vec<&str> = words.skip(self.settings().count()).collect();
        let mut added = match words[0] {
            "diff" => vec![&*self.recording],
            _ => vec!["-i", &self.recording],
        };
        if matches!(words[0], "annotate" | "script" | "report" | "diff")
            && !words.contains(&"--symfs")
        {
            added.extend(["--symfs", "symfs"]);
            if words[0] != "annotate" {
                added.extend(["--kallsyms", "kallsyms"]);
            }
        }
        words.splice(1..1, added);
        words
    }

    /// A stage with the recording, any others that the arguments name, and the case's `~/.perfconfig`.
    pub fn stage(&self) -> io::Result<Stage> {
        let named = self.words.iter().filter(|word| word.ends_with(".data"));
        let mut recordings = vec![&*self.recording];
        recordings.extend(
            named
                .map(String::as_str)
                .filter(|name| root().join(name).exists()),
        );
        let stage = Stage::new(&recordings)?;
        let entry = |(section, setting)| format!("[{section}]\n\t{setting}\n");
        let config: String = self.settings().map(entry).collect();
        fs::write(stage.path(".perfconfig"), config)?;
        if self.words.iter().any(|word| word == "--dlfilter") {
            stage.build_filter()?;
        }
        Ok(stage)
    }

    /// The words before the command, each `section.name=value`.
    fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.words.iter().map_while(|word| word.split_once('.'))
    }

    /// The file that holds perf's output.
    pub fn expected_path(&self) -> PathBuf {
        root().join("expected").join(self.name() + ".txt")
    }
}

/// Every case, in the order of the tables.
pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (table, standing) in TABLES {
        for (recordings, releases, words) in rows(&format!("cases/{table}.txt")) {
            for recording in recordings.split(',') {
                cases.extend(releases.split(',').map(|release| Case {
                    recording: recording.into(),
                    release: release.into(),
                    standing,
                    words: words.clone(),
                }));
            }
        }
    }
    cases
}

/// Reads a table whose rows are two words and then arguments, quoted as for a shell.
///
/// # Panics
/// If the table is missing or has a malformed row.
pub fn rows(table: &str) -> Vec<(String, String, Vec<String>)> {
    let text = fs::read_to_string(root().join(table)).expect(table);
    let row = |line| match shlex::split(line).as_deref() {
        Some([]) => None,
        Some([first, second, rest @ ..]) if !rest.is_empty() => {
            Some((first.clone(), second.clone(), rest.to_vec()))
        }
        _ => panic!("{table}: malformed row: {line}"),
    };
    text.lines().filter_map(row).collect()
}

/// Removes the line with a tip that ends a report, since perf picks it at random.
pub fn without_tip(text: &[u8]) -> Vec<u8> {
    let is_tip = |line: &[u8]| line.starts_with(b"# (Tip") || line.starts_with(b"# (Cannot load");
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let kept: Vec<&[u8]> = lines.filter(|line| !is_tip(line)).collect();
    kept.concat()
}
