//! The ranges of `--time`.

use anyhow::{Context, ensure};

use super::Ranges;

const DECIMALS: usize = 9;

/// Reads `START,STOP ...`, `10%/2,...`, `0%-10%,...` or `10%` into nanoseconds.
///
/// `span` holds the times of the first and last samples. With `relative`, the first is time 0.
pub fn parse(text: &str, span: Option<(u64, u64)>, relative: bool) -> anyhow::Result<Ranges<u64>> {
    let span = || {
        span.filter(|span| *span != (0, 0)).context(
            "the recording does not give the times of its first and last samples \
             (`perf record --timestamp-boundary` adds them)",
        )
    };
    let ranges: anyhow::Result<Vec<_>> = if text.contains('%') {
        let span = span()?;
        let slices = text.split_terminator(',');
        slices.map(|text| slice(text.trim(), span)).collect()
    } else {
        let origin = if relative { span()?.0 } else { 0 };
        // Blanks separate ranges, but may also follow the comma of one that is not open-ended.
        let mut words = text.split_whitespace().peekable();
        let joined = std::iter::from_fn(|| {
            let word = words.next()?;
            let stop = words.next_if(|next| word.ends_with(',') && !next.contains(','));
            Some([word, stop.unwrap_or_default()].concat())
        });
        joined.map(|text| interval(&text, origin)).collect()
    };
    let ranges = ranges?;
    ensure!(!ranges.is_empty(), "no range is given");
    Ok(Ranges::new(ranges))
}

/// Reads one `START,STOP`, which counts from `origin`.
pub fn interval(text: &str, origin: u64) -> anyhow::Result<(u64, u64)> {
    let ends = text.split_once(',');
    let (start, stop) = ends
        .and_then(|(start, stop)| nanoseconds(start).zip(nanoseconds(stop)))
        .with_context(|| format!("`{text}` is not START,STOP in seconds, such as 12.5,13"))?;
    // As in perf, a stop of 0 is no stop.
    let stop = if stop == 0 { u64::MAX } else { stop };
    ensure!(start <= stop, "`{text}` stops before it starts");
    Ok((start.saturating_add(origin), stop.saturating_add(origin)))
}

fn nanoseconds(seconds: &str) -> Option<u64> {
    let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    let digits = format!("{whole}{fraction:0<DECIMALS$}");
    digits.parse().ok().filter(|_| fraction.len() <= DECIMALS)
}

fn slice(text: &str, (first, last): (u64, u64)) -> anyhow::Result<(u64, u64)> {
    let (from, to) = fractions(text)
        .filter(|&(from, to)| 0.0 <= from && from <= to && to <= 1.0)
        .with_context(|| format!("`{text}` is not a slice within 100%, such as 10%/2 or 0%-10%"))?;
    let length = last.saturating_sub(first) as f64;
    // perf adds in floating point, which matters for times since 1970.
    let at = |fraction: f64| (first as f64 + (fraction * length).round()) as u64;
    let (start, stop) = (at(from), at(to));
    // The instant at which two slices meet belongs to the second.
    Ok((start, stop - u64::from(stop > start && stop != last)))
}

fn fractions(text: &str) -> Option<(f64, f64)> {
    let percent = |text: &str| Some(text.strip_suffix('%')?.parse::<f64>().ok()? / 100.0);
    if let Some((from, to)) = text.split_once('-') {
        return percent(from).zip(percent(to));
    }
    let (width, index) = text.split_once('/').unwrap_or((text, "1"));
    let (width, index) = (percent(width)?, f64::from(index.parse::<u32>().ok()?));
    (width > 0.0).then_some((width * (index - 1.0), width * index))
}
