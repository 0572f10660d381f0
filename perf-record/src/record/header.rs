//! The header features that describe a run.

use perf_format::feature::{ClockData, Group};
use perf_format::{Feature, Features, SampleType};
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::Settings;
use crate::event::{Catalog, Selector};
use crate::{Error, describe_machine};

/// All that is known before the first record.
pub(super) fn features(
    events: &[&Selector],
    catalog: &Catalog,
    settings: &Settings,
) -> Result<Features, Error> {
    let mut features = describe_machine(catalog.pmus())?;
    features.set_text(Feature::VERSION, &settings.version)?;
    features.set_command_line(&settings.command_line)?;
    describe_events(&mut features, events, catalog)?;
    if let Some(id) = settings.clock {
        let mut clock = ClockData::default();
        (clock.wall_clock, clock.sample_clock) = (now(libc::CLOCK_REALTIME), now(id));
        clock.clock_id = id.cast_unsigned();
        features.set_clock_data(clock)?;
        features.set_number(Feature::CLOCKID, nanoseconds(clock_getres, id))?;
    }
    Ok(features)
}

/// The time in nanoseconds on a clock that the kernel has accepted for an event.
pub(super) fn now(clock: i32) -> u64 {
    nanoseconds(clock_gettime, clock)
}

fn nanoseconds(ask: fn(ClockId) -> Timespec, clock: i32) -> u64 {
    let time = clock.try_into().map(ask).unwrap_or_default();
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn describe_events(
    features: &mut Features,
    events: &[&Selector],
    catalog: &Catalog,
) -> Result<(), Error> {
    let (mut groups, mut start) = (Vec::new(), 0);
    for group in events.chunk_by(|_, next| next.follows) {
        let name = group[0].group_name.as_deref().unwrap_or("{anon_group}");
        if group.len() > 1 {
            groups.push(Group::new(name.as_bytes(), start, group.len() as u32));
        }
        start += group.len() as u32;
    }
    if !groups.is_empty() {
        features.set_groups(&groups)?;
    }
    if (events.iter()).any(|it| it.attr.sample_type.contains(SampleType::BRANCH_STACK)) {
        features.insert(Feature::BRANCH_STACK, &[]);
    }
    let tracepoints = events.iter().filter_map(|event| event.tracepoint.as_ref());
    let tracepoints: Vec<_> = tracepoints.map(|(a, b)| (a.as_str(), b.as_str())).collect();
    if !tracepoints.is_empty() {
        let data = catalog
            .tracefs()
            .and_then(|tracefs| tracefs.capture(tracepoints));
        let data = data.map_err(std::io::Error::other);
        let data = data.map_err(Error::at("cannot read the formats of the tracepoints"))?;
        features.insert(Feature::TRACING_DATA, &data);
    }
    Ok(())
}
