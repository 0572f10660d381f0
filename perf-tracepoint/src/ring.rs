//! The two files that describe the kernel's ring buffer.

use bstr::ByteSlice;

use crate::{Abi, Field};

/// `header_page`: the start of a page of the ring buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PageHeader {
    /// The time that the page's first event counts from.
    pub timestamp: Field,
    /// How much of the page is used. It is as large as the kernel's `long`.
    pub commit: Field,
    /// The events.
    pub data: Field,
}

impl PageHeader {
    pub(crate) fn parse(text: &[u8], abi: Abi) -> Option<Self> {
        let fields = || text.lines().filter_map(|line| Field::parse(line, abi));
        let named = |name| fields().find(|field| field.name() == name);
        Some(Self {
            timestamp: named("timestamp")?,
            commit: named("commit")?,
            data: named("data")?,
        })
    }
}

/// `header_event`: the word before each event in the ring buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventHeader {
    /// The number of bits that hold a type or a length.
    pub type_len_bits: u32,
    /// The number of bits that hold the time since the event before.
    pub time_delta_bits: u32,
    /// The type of padding.
    pub padding: u32,
    /// The type that extends the time delta.
    pub time_extend: u32,
    /// The type that sets the time, where the kernel has it.
    pub time_stamp: Option<u32>,
    /// The highest value that is a length.
    pub max_data_type_len: u32,
}

impl EventHeader {
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let number = |key: &str| {
            let mut lines = text.lines().map(<[u8]>::trim_ascii);
            let rest = lines.find_map(|line| line.strip_prefix(key.as_bytes()))?;
            rest.to_str()
                .ok()?
                .split_whitespace()
                .find_map(|word| word.parse().ok())
        };
        Some(Self {
            type_len_bits: number("type_len")?,
            time_delta_bits: number("time_delta")?,
            padding: number("padding")?,
            time_extend: number("time_extend")?,
            time_stamp: number("time_stamp"),
            max_data_type_len: number("data max")?,
        })
    }
}
