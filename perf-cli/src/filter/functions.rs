//! Tests of the names of functions.

use std::sync::Arc;

use bstr::ByteSlice;
use perf_analysis::NameTest;

pub fn containing(text: Vec<u8>) -> NameTest {
    Arc::new(move |name| name.contains_str(&text))
}

pub fn matching(pattern: &str) -> anyhow::Result<NameTest> {
    let regex = regex_lite::Regex::new(pattern)?;
    Ok(Arc::new(move |name| regex.is_match(&name.to_str_lossy())))
}
