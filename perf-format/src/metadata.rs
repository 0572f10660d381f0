//! What a recording says about itself: its events and its header features.

use crate::ids::EventIds;
use crate::record::EventUpdate;
use crate::sample::Layout;
use crate::vendor::VendorRecord;
use crate::{
    AttrFlags, Body, Container, Endian, Error, Event, Feature, Features, FileLayout, Record,
    RecordKind, SampleId, SampleType,
};

/// The events and features of a recording. In a stream, they grow as records arrive.
#[derive(Clone, Debug)]
pub struct Metadata {
    container: Container,
    file_layout: Option<FileLayout>,
    features: Features,
    events: Vec<Event>,
    generation: u64,
    event_by_id: EventIds,
    /// The offsets of the records that described the last events.
    attr_offsets: Vec<u64>,
    /// Where a sample has its id and, if every event agrees on that, its time.
    id_offset: Option<usize>,
    shared_time_offset: Option<usize>,
}

impl Metadata {
    pub(crate) fn new(
        container: Container,
        file_layout: Option<FileLayout>,
        endian: Endian,
    ) -> Self {
        Self {
            container,
            file_layout,
            features: Features::new(endian),
            events: Vec::new(),
            generation: 0,
            event_by_id: EventIds::default(),
            attr_offsets: Vec::new(),
            id_offset: None,
            shared_time_offset: None,
        }
    }

    /// That of a stream with these events, for decoding records that come straight from a kernel.
    pub fn of_events(events: &[Event], endian: Endian) -> Self {
        let mut metadata = Self::new(Container::Pipe, None, endian);
        for event in events {
            metadata.add_event(event.clone());
        }
        metadata
    }

    /// The form in which the recording was written.
    pub fn container(&self) -> Container {
        self.container
    }

    /// Where the parts of a seekable file are.
    pub fn file_layout(&self) -> Option<FileLayout> {
        self.file_layout
    }

    /// The writer's byte order.
    #[inline]
    pub fn endian(&self) -> Endian {
        self.features.endian()
    }

    /// A number that rises whenever a record adds to the metadata.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The header features.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The events, in the recording's order.
    #[inline]
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The events without those that this record, or a later one, describes.
    pub fn events_before(&self, record: &Record<'_>) -> &[Event] {
        let offset = record.position().offset;
        let earlier = self.attr_offsets.partition_point(|at| *at < offset);
        &self.events[..self.events.len() - (self.attr_offsets.len() - earlier)]
    }

    /// The index of the event that has this id.
    #[inline]
    pub fn event_with_id(&self, id: u64) -> Option<usize> {
        self.event_by_id.get(id)
    }

    /// The index of the event that a kernel record belongs to.
    ///
    /// Records that carry no id, or the 0 of a made-up record, belong to the first.
    #[inline(always)]
    pub fn event_index(&self, record: &Record<'_>) -> Result<usize, Error> {
        let first = match self.events.as_slice() {
            [] => {
                return Err(record
                    .aside()
                    .error("it comes before any event is described"));
            }
            [_] => return Ok(0),
            [first, ..] => first,
        };
        let id = if record.kind() == RecordKind::SAMPLE {
            let Some(offset) = self.id_offset else {
                return Ok(0);
            };
            record.endian().u64_at(record.bytes(), offset)
        } else {
            self.trailer_id(&record.aside(), first)
        };
        match id {
            None | Some(0) => Ok(0),
            Some(id) => match self.event_with_id(id) {
                Some(index) => Ok(index),
                None => Err(record.aside().error("no event has the id that it carries")),
            },
        }
    }

    /// Trailers can differ between events only if each ends with the id.
    fn trailer_id(&self, record: &Record<'_>, first: &Event) -> Option<u64> {
        let parsed = || SampleId::parse(record, &first.attr)?.id;
        let trailed = first.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL);
        if !trailed || !first.attr.sample_type.contains(SampleType::IDENTIFIER) {
            return parsed();
        }
        // The last word is junk where the kernel overstated the size.
        let last = record.endian().u64(*record.bytes().last_chunk()?);
        let known = |id: &u64| self.event_by_id.get(*id).is_some();
        let found = Some(last).filter(known);
        found
            .or_else(|| parsed().filter(|id| *id == 0 || known(id)))
            .or(Some(last))
    }

    /// The event that a kernel record belongs to.
    #[inline]
    pub fn event_for(&self, record: &Record<'_>) -> Result<&Event, Error> {
        Ok(&self.events[self.event_index(record)?])
    }

    /// The time of a record, without decoding the rest. The 0 of a made-up record is no time.
    #[inline(always)]
    pub fn time_of(&self, record: &Record<'_>) -> Option<u64> {
        let time = match self.shared_time_offset {
            Some(offset) if record.kind() == RecordKind::SAMPLE => {
                record.endian().u64_at(record.bytes(), offset)
            }
            _ => self.time_by_event(&record.aside()),
        };
        time.filter(|time| *time != 0 && *time != u64::MAX)
    }

    fn time_by_event(&self, record: &Record<'_>) -> Option<u64> {
        if !record.kind().is_kernel() && record.kind() != RecordKind::BUILD_ID {
            return None;
        }
        let event = self.event_for(record).ok()?;
        if record.kind() == RecordKind::SAMPLE {
            record
                .endian()
                .u64_at(record.bytes(), event.layout.offset_of(SampleType::TIME)?)
        } else {
            SampleId::parse(record, &event.attr)?.time
        }
    }

    /// A copy that has these events instead, for records that a decoder makes or extends.
    pub fn with_events(&self, events: impl IntoIterator<Item = Event>) -> Self {
        let mut copy = Self::new(self.container, self.file_layout, self.endian());
        (copy.features, copy.generation) = (self.features.clone(), self.generation);
        for event in events {
            let layout = Layout::new(event.attr.sample_type);
            copy.add_event(Event { layout, ..event });
        }
        copy
    }

    pub(crate) fn add_event(&mut self, event: Event) {
        let offset = |field| event.layout.offset_of(field);
        if self.events.is_empty() {
            self.id_offset = offset(SampleType::IDENTIFIER).or(offset(SampleType::ID));
            self.shared_time_offset = offset(SampleType::TIME);
        } else if self.shared_time_offset != offset(SampleType::TIME) {
            self.shared_time_offset = None;
        }
        let index = self.events.len();
        event
            .ids
            .iter()
            .for_each(|id| self.event_by_id.insert(*id, index));
        self.events.push(event);
    }

    pub(crate) fn add_feature(&mut self, feature: Feature, body: &[u8]) {
        self.features.insert(feature, body);
        if feature == Feature::SIMPLEPERF_META_INFO {
            self.features.name_from_meta_info(&mut self.events);
        }
        if feature == Feature::EVENT_DESC
            && let Ok(Some(descriptions)) = self.features.event_descriptions()
        {
            for (event, description) in self.events.iter_mut().zip(descriptions) {
                event.name.get_or_insert_with(|| description.name.to_vec());
            }
        }
    }

    pub(crate) fn remove_feature(&mut self, feature: Feature) {
        self.features.remove(feature);
    }

    /// Whether records of this type add to the metadata.
    #[inline]
    pub(crate) fn grows_from(kind: RecordKind) -> bool {
        use RecordKind as K;
        matches!(
            kind,
            K::ATTR
                | K::TRACING_DATA
                | K::EVENT_UPDATE
                | K::FEATURE
                | K::SIMPLEPERF_EVENT_ID
                | K::SIMPLEPERF_TRACING_DATA
        )
    }

    /// Takes in a record that describes the recording. A bad one is left for its reader to report.
    pub(crate) fn absorb(&mut self, record: &Record<'_>) {
        self.generation += 1;
        match crate::record::tool_body(record) {
            Some(Body::Attr(attr, ids)) => {
                self.add_event(Event::new(*attr, ids.iter().collect()));
                self.attr_offsets.push(record.position().offset);
            }
            Some(Body::TracingData(data)) => self.add_feature(Feature::TRACING_DATA, data),
            Some(Body::Feature(feature, body)) if !Features::is_end_marker(feature, body) => {
                self.add_feature(feature, body);
            }
            Some(Body::EventUpdate(id, update)) => self.update_event(id, update),
            Some(Body::Vendor(VendorRecord::EventIds(ids))) => self.add_ids(&ids),
            _ => {}
        }
    }

    fn add_ids(&mut self, ids: &[(u64, u64)]) {
        for &(index, id) in ids {
            if let Ok(index) = usize::try_from(index)
                && let Some(event) = self.events.get_mut(index)
            {
                event.ids.push(id);
                self.event_by_id.insert(id, index);
            }
        }
    }

    fn update_event(&mut self, id: u64, update: EventUpdate<'_>) {
        let only = (self.events.len() == 1).then_some(0);
        let Some(index) = self.event_with_id(id).or(only) else {
            return;
        };
        let event = &mut self.events[index];
        match update {
            EventUpdate::Unit(unit) => event.unit = Some(unit.to_vec()),
            EventUpdate::Scale(scale) => event.scale = Some(scale),
            EventUpdate::Name(name) => event.name = Some(name.to_vec()),
            EventUpdate::Cpus(cpus) => event.cpus = Some(cpus),
            EventUpdate::Unknown(_) => {}
        }
    }
}
