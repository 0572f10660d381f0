//! `--to-json`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context as _;
use perf_export::json::{Encoder, Writer};
use perf_format::{EventType, Metadata};
use perf_session::Records;

use super::{Args, Conversion};
use crate::context::Context;
use crate::rewrite::{Existing, TextFile};
use crate::terminal;
use crate::tracepoints::{Texts, Tracepoints};

pub(super) fn convert(path: &Path, args: &Args, context: &Context) -> anyhow::Result<()> {
    let (conversion, session) = Conversion::open(args, Records::None, context)?;
    let existing = if args.input.force {
        Existing::Replaced
    } else {
        Existing::Refused
    };
    let (file, output) = TextFile::create(path, existing, &args.input, context)?;
    let modified = args.input.modified().ok();
    let captured_on = modified.and_then(|time| jiff::Timestamp::try_from(time).ok());
    let captured_on = captured_on.map(|time| time.strftime("%FT%TZ").to_string());
    let images = Arc::clone(session.images());
    let texts = Texts::new(&args.input, session.metadata()).with_addresses();
    let fields = field_names(texts.tracepoints(), session.metadata(), args);

    let write = || {
        let mut writer = Writer::new(output, session.metadata(), captured_on.as_deref())?;
        let outcome = session.map_ordered(
            || {
                (
                    Encoder::new(Arc::clone(&images)),
                    texts.writer(Arc::clone(&images)),
                )
            },
            |(encoder, texts), item, out| {
                let Some(sample) = item.sample().filter(|_| conversion.keeps(item)) else {
                    return;
                };
                let names = fields
                    .get(sample.event)
                    .filter(|_| sample.fields.raw().is_some());
                let field = |name| {
                    let mut text = Vec::new();
                    texts.write_field(item, name, &mut text);
                    (name, text)
                };
                encoder.sample(item, names.into_iter().flatten().copied().map(field), out);
            },
            |samples| writer.write(samples),
        )?;
        writer.finish()?.finish().map(|()| outcome)
    };
    let outcome = write().with_context(|| path.display().to_string())?;
    crate::reading::check_unchanged(&args.input, &outcome)?;
    file.commit()?;
    conversion.conclude(outcome, path)
}

/// The names of each event's fields. A tracepoint whose names are not known is warned of.
fn field_names<'a>(
    tracepoints: &'a Tracepoints,
    metadata: &Metadata,
    args: &Args,
) -> Vec<Vec<&'a str>> {
    let names = |event: &perf_format::Event| match tracepoints.field_names(&event.attr) {
        Err(cause) if event.attr.kind == EventType::TRACEPOINT => {
            let (file, id) = (args.input.name(), event.attr.config);
            terminal::message(format_args!(
                "{file}: warning: the fields of tracepoint {id} are left out: {cause}"
            ));
            Vec::new()
        }
        names => names.unwrap_or_default(),
    };
    metadata.events().iter().map(names).collect()
}
