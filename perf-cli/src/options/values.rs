//! Numbers as perf's options and configuration spell them.

use std::num::{NonZeroUsize, ParseFloatError, ParseIntError};
use std::str::FromStr;

use anyhow::Context;

/// A percentage, with or without its sign.
pub fn percent<T: FromStr<Err = ParseFloatError>>(text: &str) -> anyhow::Result<T> {
    Ok(text.trim_end_matches('%').trim().parse()?)
}

/// The most frames of a call chain. A negative number is no limit.
pub fn stack_depth(text: &str) -> Result<usize, ParseIntError> {
    let depth: i64 = text.parse()?;
    Ok(depth.try_into().unwrap_or(usize::MAX))
}

pub fn thread_count(text: &str) -> anyhow::Result<NonZeroUsize> {
    text.parse().ok().context("expected a number from 1 up")
}
