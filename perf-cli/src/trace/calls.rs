//! The system calls of a recording's kernel: their names and parameters.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use perf_analysis::syscalls::{MAX_ARGUMENTS, Step};

use super::architecture::Architecture;
use super::style::Style;

/// Above the highest number of any architecture's table.
const NUMBERS: i32 = 8192;
/// Sets the calls that only 32-bit programs have apart from the kernel's own.
const NARROW: i32 = 1 << 29;

static SIGNATURES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("signatures.txt").lines();
    let lines = lines.filter(|line| !line.starts_with('#'));
    lines
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .collect()
});

pub struct Parameter {
    pub name: &'static str,
    pub style: Style,
    /// Whether zero means something, and so is shown.
    pub shows_zero: bool,
}

/// What a call returns when it succeeds.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Number,
    Address,
    Pid,
    /// A count, which is 0 if the time ran out.
    Ready,
    /// What the command of an `fcntl` asks for.
    ByCommand,
    Never,
}

pub struct Call {
    pub name: Cow<'static, str>,
    pub parameters: Vec<Parameter>,
    pub returns: Returns,
    pub architecture: Architecture,
}

impl Call {
    fn new(name: Cow<'static, str>, architecture: Architecture) -> Self {
        const UNKNOWN: &str = "arg0:hex arg1:hex arg2:hex arg3:hex arg4:hex arg5:hex";
        let variant = |variant| SIGNATURES.get(format!("{name}@{variant}").as_str());
        let plain = || SIGNATURES.get(name.trim_end_matches("_time64").trim_end_matches("32"));
        let signature = (architecture.variants.iter().find_map(variant)).or_else(plain);
        let signature = signature.copied().unwrap_or(UNKNOWN);
        let (words, result) = signature.split_once('=').unwrap_or((signature, ""));
        let parameter = |word: &'static str| {
            let (name, style) = word.split_once(':').unwrap_or((word, "long"));
            Parameter {
                name,
                style: Style::named(style.trim_end_matches('!'), &architecture)
                    .unwrap_or(Style::Hex),
                shows_zero: style.ends_with('!'),
            }
        };
        Self {
            parameters: (words
                .split_ascii_whitespace()
                .take(MAX_ARGUMENTS)
                .map(parameter))
            .collect(),
            returns: match (result, &*name) {
                ("hex", _) => Returns::Address,
                ("pid", _) => Returns::Pid,
                ("timeout", _) => Returns::Ready,
                ("fcntl", _) => Returns::ByCommand,
                (_, "exit" | "exit_group") => Returns::Never,
                _ => Returns::Number,
            },
            name,
            architecture,
        }
    }

    pub fn takes(&self, is_wanted: impl Fn(&Parameter) -> bool) -> bool {
        self.parameters.iter().any(is_wanted)
    }
}

/// Each call has an id, which is its number if the kernel's own architecture has a call of that
/// name. So a thread's calls add up when it goes from a 64-bit program to a 32-bit one.
pub struct Calls {
    own: Architecture,
    narrow: Option<Architecture>,
    /// The id of each number of a 32-bit program.
    narrow_ids: Vec<i32>,
    /// Those that have been asked for, by id and whether a 32-bit program made them.
    described: HashMap<(i32, bool), Arc<Call>>,
}

fn names(architecture: &Architecture) -> impl Iterator<Item = (i32, &'static str)> {
    (0..NUMBERS).filter_map(|number| Some((number, name(architecture, number)?)))
}

fn name(architecture: &Architecture, number: i32) -> Option<&'static str> {
    Some(match (architecture.call_name)(number as usize)? {
        "fstatat" => "newfstatat",
        name => name.trim_start_matches("r#"),
    })
}

impl Calls {
    pub fn new((own, narrow): (Architecture, Option<Architecture>)) -> Self {
        let numbers: HashMap<_, _> = names(&own).map(|(number, name)| (name, number)).collect();
        let id = |number| {
            let shared = numbers.get(name(narrow.as_ref()?, number)?);
            shared.copied()
        };
        let count = narrow.and_then(|narrow| names(&narrow).last().map(|(last, _)| last + 1));
        let ids = (0..count.unwrap_or(0)).map(|number| id(number).unwrap_or(number | NARROW));
        Self {
            own,
            narrow,
            narrow_ids: ids.collect(),
            described: HashMap::default(),
        }
    }

    pub fn architecture(&self) -> &Architecture {
        &self.own
    }

    /// The id of every call that has a name.
    pub fn ids(&self) -> impl Iterator<Item = i32> + use<> {
        let only_narrow = self
            .narrow_ids
            .iter()
            .copied()
            .filter(|id| id & NARROW != 0);
        let ids: Vec<i32> = names(&self.own)
            .map(|(id, _)| id)
            .chain(only_narrow)
            .collect();
        ids.into_iter()
    }

    /// A step of a 32-bit program, with an id for its number.
    pub fn widen(&self, step: Step) -> Step {
        let id = |number: i32| {
            self.narrow_ids
                .get(number as usize)
                .map_or(number, |id| *id)
        };
        match step {
            Step::Enter { call } => Step::Enter { call: id(call) },
            Step::Exit { call, result } => Step::Exit {
                call: id(call),
                result: (result as i32).into(),
            },
            _ => step,
        }
    }

    pub fn name(&self, id: i32) -> Cow<'static, str> {
        let (architecture, number) = match &self.narrow {
            Some(narrow) if (NARROW..NARROW + NUMBERS).contains(&id) => (narrow, id - NARROW),
            _ => (&self.own, id),
        };
        name(architecture, number).map_or_else(|| format!("syscall_{number}").into(), Cow::from)
    }

    /// The call with an id, as a program of that width makes it.
    pub fn get(&mut self, id: i32, is_narrow: bool) -> Arc<Call> {
        if let Some(call) = self.described.get(&(id, is_narrow)) {
            return call.clone();
        }
        let architecture = self.narrow.filter(|_| is_narrow).unwrap_or(self.own);
        let call = Arc::new(Call::new(self.name(id), architecture));
        self.described.insert((id, is_narrow), call.clone());
        call
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_in_a_signature_exists() {
        let architecture = Architecture::named(b"x86_64", None).unwrap().0;
        for (call, signature) in SIGNATURES.iter() {
            let styles = signature.split(' ').filter_map(|word| word.split_once(':'));
            for (_, style) in styles {
                let found = Style::named(style.trim_end_matches('!'), &architecture);
                assert!(found.is_some(), "{call}: {style}");
            }
        }
    }
}
