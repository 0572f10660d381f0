//! `--stream`: the hottest paths of two recordings, side by side.

use perf_analysis::{Histogram, Place, Stream};

use crate::report::labels::INLINED;
use crate::report::paint::percent;
use crate::report::table::pad;
use crate::text::{put, putf};

const STREAMS: usize = 5;
const WIDTH: usize = 35;
const RULER: usize = 26;

pub fn write(out: &mut Vec<u8>, histograms: [&Histogram<'_>; 2]) {
    let [old, new] = histograms.map(|histogram| Stream::hottest(histogram, STREAMS));
    let totals = histograms.map(|histogram| histogram.total(0).period);
    let mut unmatched: Vec<_> = new.iter().collect();
    let (mut both, mut only_old) = (Vec::new(), Vec::new());
    for old in &old {
        match unmatched.iter().position(|new| old.matches(new)) {
            Some(index) => both.push([Some(old), Some(unmatched.remove(index))]),
            None => only_old.push([Some(old), None]),
        }
    }
    let only_new = unmatched.into_iter().map(|new| [None, Some(new)]).collect();
    for (title, name, pairs) in [
        ("[ Matched hot streams ]", "hot chain pair", both),
        (
            "\n[ Hot streams in old perf data only ]",
            "hot chain",
            only_old,
        ),
        (
            "\n[ Hot streams in new perf data only ]",
            "hot chain",
            only_new,
        ),
    ] {
        put!(out, title, "\n");
        for (index, pair) in pairs.into_iter().enumerate() {
            putf!(out, "\n{name} {}:\n", index + 1);
            write_pair(out, pair, totals);
        }
    }
}

fn write_pair(out: &mut Vec<u8>, pair: [Option<&Stream<'_>>; 2], totals: [u64; 2]) {
    let column = |side: usize| {
        let stream = pair[side]?;
        let share = percent(stream.period, totals[side]);
        let summary = format!("cycles: {}, hits: {share:.2}%", stream.cycles);
        let ruler = vec![b'-'; RULER + usize::from(side == 0 && pair[1].is_some())];
        let lines = [summary.into(), ruler].into_iter();
        Some(
            lines
                .chain(stream.places.iter().map(frame))
                .collect::<Vec<_>>(),
        )
    };
    let (left, right) = (column(0).unwrap_or_default(), column(1).unwrap_or_default());
    let cell = |out: &mut Vec<u8>, text: &[u8]| {
        pad(out, WIDTH.saturating_sub(text.len()), b' ');
        put!(out, text);
    };
    for line in 0..left.len().max(right.len()) {
        cell(out, left.get(line).map_or(&[], Vec::as_slice));
        if let Some(text) = right.get(line) {
            put!(out, "\t");
            cell(out, text);
        }
        put!(out, "\n");
    }
}

fn frame(place: &Place<'_>) -> Vec<u8> {
    let Some(name) = place.name() else {
        return format!("{:#x}", place.ip()).into();
    };
    let line = place.line().map_or(b"??:0".into(), |_| place.line_name());
    let inlined = if place.is_inlined() { INLINED } else { "" };
    [name, b" ", &line, inlined.as_bytes()].concat()
}
