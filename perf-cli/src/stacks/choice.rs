//! Which samples the options keep.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use anyhow::ensure;
use bstr::ByteSlice;
use perf_analysis::Source;
use perf_format::{AttrFlags, Container, Metadata};
use perf_session::{Dialect, Images, Item, Session};

use super::StackArgs;
use crate::doctor::Hint;
use crate::filter::{Filters, LocationFilter, Ranges, Switch};

/// The filters, resolved for one recording.
pub struct Choice<'a> {
    pub filters: Filters,
    pub(super) hint: Hint,
    pub(super) switch: Switch,
    event: Option<&'a [u8]>,
    parallelism: Option<Ranges<u32>>,
    socket: Option<(i32, Source)>,
    images: Arc<Images>,
    dialect: Dialect,
}

impl<'a> Choice<'a> {
    pub(super) fn new(
        args: &'a StackArgs,
        filters: Filters,
        hint: Hint,
        session: &Session,
        dialect: Dialect,
    ) -> anyhow::Result<Self> {
        let (choice, metadata) = (&args.choice, session.metadata());
        let mut attrs = metadata.events().iter().map(|event| &event.attr);
        ensure!(
            choice.parallelism.is_none()
                || attrs.any(|attr| attr.flags.contains(AttrFlags::CONTEXT_SWITCH)),
            "--parallelism needs a file from `perf record --latency`"
        );
        let choice = Self {
            filters,
            hint,
            switch: choice.switch(metadata, dialect)?,
            event: args.event.as_deref().map(OsStrExt::as_bytes),
            parallelism: choice.levels_of_parallelism()?,
            socket: choice.socket().map(|socket| (socket, Source::new(session))),
            images: Arc::clone(session.images()),
            dialect,
        };
        // A stream may describe more events later.
        if metadata.container() != Container::Pipe {
            choice.check_event(metadata)?;
        }
        Ok(choice)
    }

    pub(super) fn check_event(&self, metadata: &Metadata) -> anyhow::Result<()> {
        let Some(wanted) = self.event else {
            return Ok(());
        };
        ensure!(
            self.chosen_events(metadata).contains(&true),
            "--event: there is no event `{}` (`ferf evlist` lists them)",
            wanted.as_bstr()
        );
        Ok(())
    }

    /// A whole name wins over those that only add modifiers to it.
    fn chosen_events(&self, metadata: &Metadata) -> Vec<bool> {
        let name = |index| perf_session::event_name(metadata, index, self.dialect);
        let names: Vec<Vec<u8>> = (0..metadata.events().len()).map(name).collect();
        let is_exact = names.iter().any(|name| Some(&name[..]) == self.event);
        let is_chosen = |name: &Vec<u8>| match self.event {
            Some(wanted) if is_exact => name == wanted,
            Some(wanted) => is_variant(name, wanted),
            None => true,
        };
        names.iter().map(is_chosen).collect()
    }

    /// One for each worker.
    pub fn chooser(&self) -> Chooser<'_> {
        Chooser {
            choice: self,
            switch: self.switch,
            locations: LocationFilter::new(&self.filters, &self.images),
            events: Vec::new(),
        }
    }
}

/// Whether `name` is like `wanted:u`, `wanted/period=9/` or `pmu/wanted/u`.
fn is_variant(name: &[u8], wanted: &[u8]) -> bool {
    let begins = |text: &[u8]| {
        let rest = text.strip_prefix(wanted);
        matches!(rest, Some([b':' | b'/' | b',', ..]))
    };
    begins(name) || (name.split_once_str("/")).is_some_and(|(_, terms)| begins(terms))
}

pub struct Chooser<'a> {
    choice: &'a Choice<'a>,
    switch: Switch,
    locations: LocationFilter<'a>,
    /// Whether each event is chosen.
    events: Vec<bool>,
}

impl Chooser<'_> {
    /// Whether the item passes every filter that applies to it.
    #[inline]
    pub fn keeps(&mut self, item: &Item<'_>) -> bool {
        let Some(sample) = item.sample() else {
            return self.keeps_record(item);
        };
        let (choice, filters, task) = (self.choice, &self.choice.filters, item.task());
        choice.hint.see(item);
        if sample.event >= self.events.len() {
            self.events = choice.chosen_events(item.metadata());
        }
        filters.keeps_time(sample.time.unwrap_or(0))
            && self.switch.passes(sample.event)
            && self.events[sample.event]
            && filters.keeps_cpu(sample.cpu)
            && filters.keeps_thread(&task.comm, task.pid, task.tid)
            && (choice.parallelism.as_ref()).is_none_or(|it| it.contains(task.parallelism))
            && (choice.socket.as_ref()).is_none_or(|(own, all)| *own == all.socket(sample.cpu))
            && self.locations.keeps(task, sample)
    }

    /// Whether a sample that [`keeps`](Self::keeps) has seen is of a chosen event, time and CPU.
    pub fn keeps_occasion(&self, item: &Item<'_>) -> bool {
        let filters = &self.choice.filters;
        item.sample().is_some_and(|sample| {
            self.events[sample.event]
                && filters.keeps_time(sample.time.unwrap_or(0))
                && filters.keeps_cpu(sample.cpu)
        })
    }

    fn keeps_record(&self, item: &Item<'_>) -> bool {
        let (filters, task, record) = (&self.choice.filters, item.task(), item.record());
        let event = item.metadata().event_for(record);
        event
            .and_then(|event| event.trailer(record))
            .is_ok_and(|trailer| {
                filters.keeps_time(trailer.time.unwrap_or(0))
                    && filters.keeps_cpu(trailer.cpu)
                    && filters.keeps_thread(&task.comm, task.pid, task.tid)
            })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_event_is_found_without_its_modifiers_or_unit() {
        let is_cycles = |name: &str| super::is_variant(name.as_bytes(), b"cycles");
        assert!(["cycles:P", "cycles/period=9/", "cpu_core/cycles/u"].map(is_cycles) == [true; 3]);
        assert!(["cycles-t", "ref-cycles:u", "cpu/ref-cycles/"].map(is_cycles) == [false; 3]);
    }
}
