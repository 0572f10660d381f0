//! The arguments and the result of a system call, where one can give meaning to another.

use std::sync::Arc;

use perf_analysis::syscalls::{MAX_ARGUMENTS, error_number};

use super::args::Looks;
use super::calls::{Call, Returns};
use super::constants::Set;
use super::style::{Dependent, Pen, Style};
use crate::text::put;

/// A system call as a thread made it.
pub struct Invocation {
    pub call: Arc<Call>,
    pub values: [u64; MAX_ARGUMENTS],
    /// What the parameters with these indexes pointed to, where that was recorded.
    pub strings: Vec<(usize, Vec<u8>)>,
}

impl Invocation {
    pub fn new(call: Arc<Call>, values: [u64; MAX_ARGUMENTS]) -> Self {
        let strings = Vec::new();
        Self {
            call,
            values,
            strings,
        }
    }

    pub fn is_path(&self, index: usize) -> bool {
        (self.call.parameters.get(index)).is_some_and(|of| matches!(of.style, Style::Path))
    }

    /// Gives the first path that lacks its text this one.
    pub fn add_path(&mut self, text: &[u8]) {
        let next = self.strings.last().map_or(0, |(index, _)| index + 1);
        let index = (next..MAX_ARGUMENTS).find(|index| self.is_path(*index));
        self.strings.extend(index.map(|index| (index, text.into())));
    }

    /// Takes the paths of another sight of this very call, or gives that back if it is not one.
    pub fn take_paths(&mut self, other: Self) -> Option<Self> {
        let is_same = |(index, _): &(usize, _)| self.values[*index] == other.values[*index];
        if self.call.name != other.call.name || !other.strings.iter().all(is_same) {
            return Some(other);
        }
        self.strings = other.strings;
        None
    }

    /// The set and the value of the parameter whose set has this name.
    fn argument(&self, wanted: &str) -> Option<(&'static Set, u64)> {
        let mut arguments = self.call.parameters.iter().zip(self.values);
        arguments.find_map(|(parameter, value)| match parameter.style {
            Style::Named(name, set) if name == wanted => Some((set, u64::from(value as u32))),
            _ => None,
        })
    }

    /// The constant that such a parameter is.
    fn constant(&self, set: &str) -> &'static str {
        let name = self.argument(set).and_then(|(set, value)| set.name(value));
        name.unwrap_or_default()
    }

    /// Whether such a parameter has a flag, if there is one.
    fn has_flag(&self, set: &str, flag: &str) -> Option<bool> {
        (self.argument(set)).map(|(set, value)| value & set.value(flag) != 0)
    }

    fn style_named(&self, word: &'static str) -> Style {
        Style::named(word, &self.call.architecture).unwrap_or(Style::Hex)
    }

    /// How many of the first arguments the kernel looks at. The other registers hold anything.
    fn used(&self) -> usize {
        let creates = || Some(self.has_flag("open", "CREAT")? || self.has_flag("open", "TMPFILE")?);
        match &*self.call.name {
            "open" if creates() == Some(false) => 2,
            "openat" if creates() == Some(false) => 3,
            "mmap" | "mmap2" if self.has_flag("map", "ANONYMOUS") == Some(true) => 4,
            "mremap" if self.has_flag("mremap", "FIXED") == Some(false) => 4,
            "kcmp" if !matches!(self.constant("kcmp"), "FILE" | "EPOLL_TFD") => 3,
            "fcntl" | "fcntl64" => match self.constant("fcntl") {
                "GETFD" | "GETFL" | "GETOWN" | "GETSIG" | "GETLEASE" | "GET_SEALS"
                | "GETPIPE_SZ" => 2,
                _ => 3,
            },
            "prctl" => match self.constant("prctl") {
                "GET_DUMPABLE" | "GET_SECUREBITS" => 1,
                "SET_DUMPABLE"
                | "SET_SECUREBITS"
                | "SET_NAME"
                | "GET_NAME"
                | "SET_PDEATHSIG"
                | "GET_PDEATHSIG"
                | "SET_CHILD_SUBREAPER"
                | "GET_CHILD_SUBREAPER" => 2,
                "SET_MM" => 3,
                _ => 5,
            },
            _ => MAX_ARGUMENTS,
        }
    }

    /// Whether the operation of a `futex` ignores one of its last three arguments.
    fn futex_ignores(&self, index: usize) -> bool {
        let Some(Style::Split(mask, operations, _)) =
            self.call.parameters.get(1).map(|op| op.style)
        else {
            return false;
        };
        let ignored: &[usize] = match operations.name(self.values[1] & u64::from(mask)) {
            _ if !self.call.name.starts_with("futex") => &[],
            Some("WAIT" | "LOCK_PI" | "LOCK_PI2") => &[4, 5],
            Some("WAKE" | "FD" | "UNLOCK_PI" | "TRYLOCK_PI") => &[3, 4, 5],
            Some("REQUEUE") => &[5],
            Some("WAIT_BITSET" | "WAKE_BITSET") => &[4],
            _ => &[],
        };
        ignored.contains(&index)
    }

    /// The style of an argument, unless it is of no use.
    fn style(&self, index: usize) -> Option<Style> {
        let dependent = match self.call.parameters[index].style {
            _ if self.futex_ignores(index) => return None,
            Style::Dependent(dependent) => dependent,
            style => return Some(style),
        };
        Some(match dependent {
            Dependent::Clone(flags) => {
                let given = self.argument("clone").map_or(0, |(_, given)| given);
                return (given & flags != 0).then_some(Style::Pointer);
            }
            Dependent::Protocol => match self.constant("family") {
                "INET" | "INET6" => Set::find("protocol", &self.call.architecture)
                    .map_or(Style::Int, |set| Style::Named("protocol", set)),
                _ => Style::Int,
            },
            Dependent::Prctl => match (self.constant("prctl"), index) {
                ("SET_MM", 1) => self.style_named("prctl_mm"),
                ("SET_MM" | "SET_NAME" | "GET_NAME", _) => Style::Hex,
                _ => Style::Long,
            },
            Dependent::Fcntl => match self.constant("fcntl") {
                "SETFD" => self.style_named("fd_flags"),
                "SETFL" => self.style_named("open"),
                "SETOWN" => Style::Pid,
                "SETLEASE" => self.style_named("lease"),
                name if ["LK", "_EX", "_HINT"]
                    .iter()
                    .any(|part| name.contains(part)) =>
                {
                    Style::Hex
                }
                _ => Style::Long,
            },
        })
    }

    /// Writes the arguments, with commas between them.
    pub fn write_arguments(&self, out: &mut Vec<u8>, pen: Pen<'_>, looks: &Looks) {
        let architecture = &self.call.architecture;
        let (pen, start) = (
            Pen {
                architecture,
                ..pen
            },
            out.len(),
        );
        for (index, parameter) in self.call.parameters.iter().enumerate().take(self.used()) {
            let value = self.values[index];
            let is_shown = architecture.unsigned(value) != 0 || parameter.shows_zero || looks.zeros;
            let Some(style) = self.style(index).filter(|_| is_shown) else {
                continue;
            };
            looks.label(out, start, parameter.name);
            match self.strings.iter().find(|(of, _)| *of == index) {
                Some((_, text)) => put!(out, "\"", text, "\""),
                None => pen.write(out, style, value),
            }
        }
    }
}

/// Writes what a call returned. `entry` is how it was made, if that was recorded.
pub fn write_result(
    out: &mut Vec<u8>,
    call: &Call,
    entry: Option<&Invocation>,
    result: i64,
    pen: Pen<'_>,
) {
    let architecture = &call.architecture;
    if let Some(number) = error_number(result) {
        let (name, description) = architecture.error(number);
        return put!(out, "-1 ", name, " (", description, ")");
    }
    let style = match (call.returns, entry) {
        (Returns::Ready, _) if result == 0 => return put!(out, "0 (Timeout)"),
        (Returns::Address, _) => Style::Hex,
        (Returns::Pid, _) => Style::Pid,
        (Returns::ByCommand, Some(entry)) => match entry.constant("fcntl") {
            "GETFD" => entry.style_named("fd_flags"),
            "GETFL" => entry.style_named("open"),
            "GETLEASE" => entry.style_named("lease"),
            "GETOWN" => Style::Pid,
            _ => Style::Long,
        },
        _ => Style::Long,
    };
    // As in perf, a result has no prefixes.
    Pen {
        architecture,
        prefixed: false,
        ..pen
    }
    .write(out, style, result.cast_unsigned());
}
