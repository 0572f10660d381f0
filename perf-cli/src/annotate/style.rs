//! The options and the configuration, resolved into how code is read and shown.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use perf_annotate::{Annotator, Objdump, Options};
use perf_session::Images;

use super::CodeArgs;
use crate::compat::Release;
use crate::context::Context;
use crate::symbol_args::SymbolArgs;

/// What stands before an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Percent,
    Samples,
    Period,
}

/// The instructions that have their offsets shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Offsets {
    Targets,
    Calls,
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub release: Release,
    pub figure: Figure,
    /// Whether percentages are of all functions.
    pub is_global: bool,
    /// Whether they go by numbers of samples, not periods.
    pub by_hits: bool,
    /// `None` leaves it to each layout.
    pub source: Option<bool>,
    pub line_numbers: bool,
    pub bytes: bool,
    /// Whether offsets and names stand in for addresses.
    pub is_brief: bool,
    pub offsets: Offsets,
    /// Whether a jump's target shows how many jumps go there.
    pub arrivals: bool,
}

impl Figure {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Percent => "Percent",
            Self::Samples => "Samples",
            Self::Period => "Period",
        }
    }

    /// With the space before it.
    pub fn width(self) -> usize {
        if self == Self::Period { 12 } else { 8 }
    }
}

impl Style {
    pub fn new(
        code: &CodeArgs,
        samples: bool,
        period: bool,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let switch = |name: &str| context.config.boolean(&format!("annotate.{name}"));
        let kind = code.percent_type.as_deref().unwrap_or_default();
        let hides_source = switch("hide_src_code")?;
        Ok(Self {
            release: context.compat.release,
            figure: match () {
                () if period => Figure::Period,
                () if samples => Figure::Samples,
                () if switch("show_total_period")? == Some(true) => Figure::Period,
                () if switch("show_nr_samples")? == Some(true) => Figure::Samples,
                () => Figure::Percent,
            },
            is_global: kind.starts_with("global"),
            by_hits: kind.ends_with("hits"),
            source: code.source.or(hides_source.map(|hides| !hides)),
            line_numbers: switch("show_linenr")?.unwrap_or(false),
            bytes: code.asm_raw,
            is_brief: switch("use_offset")?.unwrap_or(true),
            offsets: match context.config.parsed::<i64>("annotate.offset_level")? {
                None | Some(..=1) => Offsets::Targets,
                Some(2) => Offsets::Calls,
                Some(_) => Offsets::All,
            },
            arrivals: switch("show_nr_jumps")?.unwrap_or(false),
        })
    }

    /// What percentages are of, in perf's words.
    pub fn base(&self) -> String {
        let scope = if self.is_global { "global" } else { "local" };
        format!("{scope} {}", if self.by_hits { "hits" } else { "period" })
    }
}

/// How to make annotators, once there are images.
#[derive(Clone)]
pub struct Reading(Options);

impl Reading {
    pub fn new(code: &CodeArgs, symbols: &SymbolArgs, context: &Context) -> anyhow::Result<Self> {
        let configured = |key| context.config.text(key).map(String::from);
        let mut options = Options::default();
        if let Some(line) = (code.objdump.clone()).or_else(|| configured("annotate.objdump")) {
            let words = shlex::split(&line).context("--objdump: a quote is not closed")?;
            ensure!(!words.is_empty(), "--objdump: the name is empty");
            options.disassembler.objdump = Some(Objdump::new(&words[0], &words[1..]));
        }
        options.disassembler.style =
            (code.disassembler_style.clone()).or_else(|| configured("annotate.disassembler_style"));
        options.source_root = symbols.root().map(Into::into);
        options.prefix.clone_from(&code.prefix);
        options.prefix_strip = code.prefix_strip.unwrap_or(0);
        Ok(Self(options))
    }

    pub fn annotator(&self, images: &Arc<Images>, with_lines: bool) -> Annotator {
        let mut options = self.0.clone();
        options.without_lines = !with_lines;
        Annotator::new(Arc::clone(images), options)
    }
}
