//! The header features that describe the run.

use bstr::ByteSlice;
use jiff::Timestamp;
use perf_format::{Error, Features};

use super::{FeatureText, local_time};
use crate::text::{clock_name, events, join, put, putf};

const SECOND: u64 = 1_000_000_000;

pub fn command_line(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let words = features.command_line()?.unwrap_or_default();
    put!(out, "# cmdline : ");
    for word in words {
        put!(out, word.replace("'", "\\'"), " ");
    }
    put!(out, "\n");
    Ok(())
}

pub fn events(out: &mut Vec<u8>, text: &FeatureText<'_>) -> Result<(), Error> {
    for event in text
        .metadata
        .features()
        .event_descriptions()?
        .unwrap_or_default()
    {
        put!(out, "# event : name = ", event.name, ", ");
        if !event.ids.is_empty() {
            put!(out, ", id = { ");
            join(out, ", ", &event.ids);
            put!(out, " }");
        }
        text.write_attr(out, &event.attr);
        put!(out, "\n");
    }
    Ok(())
}

pub fn groups(out: &mut Vec<u8>, text: &FeatureText<'_>) -> Result<(), Error> {
    for group in events::groups(text.metadata)? {
        put!(out, "# group: ");
        group.write(out, text.metadata, &text.compat);
        put!(out, "\n");
    }
    Ok(())
}

pub fn sample_times(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let (first, last) = features.sample_times()?.unwrap_or_default();
    putf!(out, "# time of first sample : {}\n", to_microseconds(first));
    putf!(out, "# time of last sample : {}\n", to_microseconds(last));
    putf!(
        out,
        "# sample duration : {:10.3} ms\n",
        last.saturating_sub(first) as f64 / 1e6
    );
    Ok(())
}

pub fn clock(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let Some(clock) = features.clock_data()? else {
        put!(out, "# reference time disabled\n");
        return Ok(());
    };
    let name = clock_name(clock.clock_id);
    let instant = Timestamp::from_nanosecond(clock.wall_clock.into()).unwrap_or_default();
    let (date, wall) = (
        local_time(instant, "%F %T%.6f"),
        to_microseconds(clock.wall_clock),
    );
    let (seconds, rest) = (clock.sample_clock / SECOND, clock.sample_clock % SECOND);
    putf!(out, "# clockid: {name} ({})\n", clock.clock_id);
    putf!(
        out,
        "# reference time: {date} = {wall} (TOD) = {seconds}.{rest:09} ({name})\n"
    );
    Ok(())
}

fn to_microseconds(nanoseconds: u64) -> String {
    format!(
        "{}.{:06}",
        nanoseconds / SECOND,
        nanoseconds % SECOND / 1000
    )
}
