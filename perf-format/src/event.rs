//! One event of a recording, and decoding its records.

use crate::record::{CpuSet, ThreadId};
use crate::sample::Layout;
use crate::{Attr, Error, Record, Sample, SampleId};

/// One thing that was counted or sampled.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// How it was set up.
    pub attr: Attr,
    /// The ids that its records carry: one for each CPU or thread that it was opened on.
    pub ids: Vec<u64>,
    /// The name, if one was recorded.
    pub name: Option<Vec<u8>>,
    /// The unit of its scaled counts.
    pub unit: Option<Vec<u8>>,
    /// The factor that turns its counts into that unit.
    pub scale: Option<f64>,
    /// The CPUs it was opened on, where they differ from the run's.
    pub cpus: Option<CpuSet>,
    /// Whether it was not recorded, and its samples are made from a trace.
    pub is_synthesized: bool,
    pub(crate) layout: Layout,
}

impl Event {
    /// An event with no name.
    pub fn new(attr: Attr, ids: Vec<u64>) -> Self {
        Self {
            layout: Layout::new(attr.sample_type),
            attr,
            ids,
            name: None,
            unit: None,
            scale: None,
            cpus: None,
            is_synthesized: false,
        }
    }

    /// Whether its samples are the times off the CPU that `perf record --off-cpu` adds.
    pub fn is_off_cpu(&self) -> bool {
        (self.name.as_ref()).is_some_and(|name| name.starts_with(b"offcpu-time"))
    }

    /// The thread of a SAMPLE record of this event. It fails where [`sample`](Self::sample) does.
    #[inline(always)]
    pub fn sampled_thread(&self, record: &Record<'_>) -> Result<Option<ThreadId>, Error> {
        match self.whole_sample(record) {
            Some(sample) => Ok(sample.thread()),
            None => Err(record.aside().too_short()),
        }
    }

    /// Decodes a SAMPLE record of this event.
    #[inline(always)]
    pub fn sample<'a>(&'a self, record: &Record<'a>) -> Result<Sample<'a>, Error> {
        match self.whole_sample(record) {
            Some(sample) => Ok(sample),
            None => Err(record.too_short()),
        }
    }

    /// As [`sample`](Self::sample), but without an error, which makes it cheaper to return.
    #[inline(always)]
    pub fn whole_sample<'a>(&'a self, record: &Record<'a>) -> Option<Sample<'a>> {
        self.layout.locate(record, &self.attr)
    }

    /// Decodes the trailer of any other kernel record of this event.
    pub fn trailer(&self, record: &Record<'_>) -> Result<SampleId, Error> {
        SampleId::parse(record, &self.attr).ok_or_else(|| record.too_short())
    }
}
