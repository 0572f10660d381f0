//! The scripts of an installation.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Language;
use crate::Installation;
use crate::installation::entries;

/// The two shell scripts that a packaged script comes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// `NAME-record` records the events that it needs.
    Record,
    /// `NAME-report` runs it.
    Report,
}

impl Phase {
    fn suffix(self) -> &'static str {
        match self {
            Self::Record => "-record",
            Self::Report => "-report",
        }
    }
}

/// A script that can be run by name, as the comments of its `NAME-report` describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packaged {
    /// Its name.
    pub name: String,
    /// Its arguments, such as `<comm> [interval]`.
    pub arguments: String,
    /// What it does.
    pub description: String,
}

impl Packaged {
    /// How many arguments it cannot do without.
    pub fn required_arguments(&self) -> usize {
        self.arguments.matches('<').count()
    }

    fn new(name: &str, report: &str) -> Self {
        let note = |key| {
            let comments = report
                .lines()
                .filter_map(|line| line.trim().strip_prefix('#'));
            let mut notes = comments.filter_map(|text| text.trim_start().strip_prefix(key));
            notes.next_back().unwrap_or_default().trim().to_owned()
        };
        Self {
            name: name.into(),
            arguments: note("args:"),
            description: note("description:"),
        }
    }
}

impl Installation {
    /// The file that a user means: the one with this name, or else the installation's.
    pub fn script(&self, language: Language, name: &Path) -> PathBuf {
        let own = self.scripts(language).join(name);
        match !name.exists() && own.exists() {
            true => own,
            false => name.into(),
        }
    }

    /// The scripts that can be run by name, in order.
    pub fn packaged(&self) -> Vec<Packaged> {
        let describe = |(name, path): (String, PathBuf)| {
            let report = fs::read(path).unwrap_or_default();
            Packaged::new(&name, &String::from_utf8_lossy(&report))
        };
        self.wrappers(Phase::Report)
            .into_iter()
            .map(describe)
            .collect()
    }

    /// The shell script for one phase of the script with this name.
    pub fn wrapper(&self, name: &str, phase: Phase) -> Option<PathBuf> {
        self.wrappers(phase).remove(name)
    }

    fn wrappers(&self, phase: Phase) -> BTreeMap<String, PathBuf> {
        let named = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix(phase.suffix())?;
            Some((name.to_owned(), path))
        };
        (Language::ALL.iter().copied())
            .flat_map(|language| entries(&self.scripts(language).join("bin")))
            .filter(|path| path.is_file())
            .filter_map(named)
            .collect()
    }

    fn scripts(&self, language: Language) -> PathBuf {
        self.path().join("scripts").join(language.directory())
    }
}
