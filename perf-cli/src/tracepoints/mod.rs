//! The one way from a recording's events to their tracepoint formats.
//!
//! Without the `tracepoint` feature, `absent.rs` takes the place of this module.

pub mod command;
mod memo;
mod texts;

use std::sync::Arc;

use anyhow::anyhow;
use perf_format::{Attr, EventType, Feature, Metadata};
use perf_tracepoint::{Compat, Error, Field, Format, Kind, Storage, TracingData};

pub use self::memo::Memo;
pub use self::texts::{Texts, Writer};

/// The release of libtraceevent that ferf stands in for, and its version code.
pub fn level() -> Option<(String, u32)> {
    let version = Compat::LATEST.version();
    Some((version.to_string(), version.code()))
}

/// Fails only in a ferf that was built without the feature.
pub fn ensure_built() -> anyhow::Result<()> {
    Ok(())
}

/// The formats in a recording's tracing data. Cloning is cheap.
///
/// A stream sends its tracing data before its first sample, so the metadata of a newly opened
/// reader has it, as that of a file does.
#[derive(Clone, Debug, Default)]
pub struct Tracepoints(Option<Result<Arc<TracingData>, Error>>);

impl Tracepoints {
    pub fn new(metadata: &Metadata) -> Self {
        let bytes = metadata.features().raw(Feature::TRACING_DATA);
        Self(bytes.map(|bytes| TracingData::parse(bytes, Compat::LATEST).map(Arc::new)))
    }

    /// The tracing data, if there is any that can be read.
    pub fn data(&self) -> Option<&TracingData> {
        self.0.as_ref()?.as_deref().ok()
    }

    /// The format of an event, if it is a tracepoint that has one.
    pub fn format(&self, attr: &Attr) -> Option<&Arc<Format>> {
        let data = self.data().filter(|_| attr.kind == EventType::TRACEPOINT)?;
        data.format(attr.config)
    }

    /// The format of an event, or why it has none.
    pub fn require(&self, attr: &Attr) -> anyhow::Result<&Arc<Format>> {
        self.format(attr).ok_or_else(|| match self.fault(attr) {
            Some(error) => anyhow!("its format cannot be read: {error}"),
            None => anyhow!("the recording lacks its format"),
        })
    }

    fn fault(&self, attr: &Attr) -> Option<&Error> {
        match self.0.as_ref()? {
            Ok(data) => (data.broken().iter())
                .find(|broken| broken.id == Some(attr.config))
                .map_or(data.damage(), |broken| Some(&broken.error)),
            Err(error) => Some(error),
        }
    }

    /// `system:name`.
    pub fn name(&self, attr: &Attr) -> Option<String> {
        Some(self.format(attr)?.full_name())
    }

    /// The least width of a field's column in a report, and whether its length is each sample's own.
    pub fn field_width(&self, attr: &Attr, name: &str) -> Option<(usize, bool)> {
        let field = self.format(attr)?.field(name)?;
        let is_text =
            matches!(field.kind(), Kind::String | Kind::Array) && field.element_size() == 1;
        let width = if is_text {
            field.size()
        } else {
            "0x".len() + 2 * field.size()
        };
        // A payload has at most 64 KiB, whatever its format says.
        Some((
            width.min(u16::MAX.into()),
            field.storage() != Storage::Fixed,
        ))
    }

    /// The names of an event's own fields.
    pub fn field_names(&self, attr: &Attr) -> anyhow::Result<Vec<&str>> {
        Ok(self
            .require(attr)?
            .fields()
            .iter()
            .map(Field::name)
            .collect())
    }
}
