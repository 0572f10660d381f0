//! `inject --itrace`: a recording with samples in place of its trace.

use std::sync::Arc;

use perf_format::write::Rounds;
use perf_format::write::{Encoder, SampleValues};
use perf_format::{Event, Feature, Features, Metadata, Reader, RecordKind, SampleType};
use perf_session::{Item, Records, Session, event_name};

use super::{Args, Stages, announces_compression};
use crate::context::Context;
use crate::itrace::Decoding;
use crate::reading;

/// The records that only a decoder has a use for.
const DECODED: [RecordKind; 6] = [
    RecordKind::AUXTRACE_INFO,
    RecordKind::AUXTRACE,
    RecordKind::AUX,
    RecordKind::ITRACE_START,
    RecordKind::AUX_OUTPUT_HW_ID,
    RecordKind::ID_INDEX,
];
const SWITCHES: [RecordKind; 2] = [RecordKind::SWITCH, RecordKind::SWITCH_CPU_WIDE];

/// A recording whose trace is about to be decoded.
pub struct Decoded {
    session: Session,
    decoding: Decoding,
    /// What describes the records that it gives.
    pub metadata: Arc<Metadata>,
}

impl Decoded {
    pub fn new(
        reader: Reader,
        decoding: Decoding,
        args: &Args,
        context: &Context,
    ) -> anyhow::Result<Self> {
        let mut settings = reading::settings(context, &args.input, &args.symbols(), false)?;
        (settings.records, settings.merge_deferred) = (Records::All, false);
        settings.itrace.clone_from(&decoding.itrace);
        let session = Session::new(reader, settings);
        let metadata = without_trace(session.metadata(), context);
        Ok(Self {
            session,
            decoding,
            metadata,
        })
    }

    /// Writes every record. Gives the final metadata, and any damage that the input has.
    pub fn copy(
        self,
        stages: &mut Stages,
        args: &Args,
        context: &Context,
    ) -> anyhow::Result<(Arc<Metadata>, Option<perf_format::Error>)> {
        let mut metadata = self.metadata;
        let (mut rounds, mut encoder) = (
            Rounds::by_time(metadata.endian()),
            Encoder::new(metadata.endian()),
        );
        let mut outcome = self.session.for_each(|item| {
            if metadata.generation() != item.metadata().generation() {
                metadata = without_trace(item.metadata(), context);
            }
            if is_dropped(item, args.strip) {
                return Ok(());
            }
            let mut record = *item.record();
            if record.kind() == RecordKind::SAMPLE {
                let index = item.metadata().event_index(&record)?;
                let event = &item.metadata().events()[index];
                if event.attr.sample_type.contains(SampleType::AUX) {
                    let values = SampleValues::from(&event.sample(&record)?);
                    record = encoder.sample(&metadata.events()[index].attr, &values)?;
                }
            }
            rounds.pass(&record, &metadata, |it| stages.write(it, &metadata))
        })?;
        reading::warn(context, &args.input, reading::missing_code(&outcome));
        self.decoding
            .conclude(context, &args.input, &outcome, false)?;
        Ok((
            without_trace(&outcome.metadata, context),
            outcome.damage.take(),
        ))
    }
}

fn is_dropped(item: &Item<'_>, strips: bool) -> bool {
    let (record, sample) = (item.record(), item.sample());
    match record.kind() {
        RecordKind::SAMPLE if sample.is_some_and(|it| it.traced.is_some()) => false,
        // One with counters has come once already, without a sample.
        RecordKind::SAMPLE => strips || sample.is_some_and(|it| it.fields.counters().is_some()),
        kind => {
            DECODED.contains(&kind)
                || (strips && SWITCHES.contains(&kind))
                || kind.is_compressed()
                || announces_compression(record, item.metadata())
        }
    }
}

/// Every event gets a name, since a header lists those of all or none.
fn without_trace(metadata: &Metadata, context: &Context) -> Arc<Metadata> {
    let event = |(index, event): (usize, &Event)| {
        let mut event = event.clone();
        event.name = Some(event_name(metadata, index, context.compat.dialect));
        event.attr.sample_type -= SampleType::AUX;
        event
    };
    Arc::new(metadata.with_events(metadata.events().iter().enumerate().map(event)))
}

/// Makes the header say what is left.
pub fn describe(events: &[Event], features: &mut Features) {
    features.remove(Feature::AUXTRACE);
    if events
        .iter()
        .any(|event| event.attr.sample_type.contains(SampleType::BRANCH_STACK))
    {
        features.insert(Feature::BRANCH_STACK, &[]);
    }
}
