//! `--to-json`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context as _;
use perf_export::json::{Encoder, Writer};
use perf_session::Records;

use super::{Args, Conversion};
use crate::context::Context;
use crate::rewrite::{Existing, TextFile};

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

    let write = || {
        let mut writer = Writer::new(output, session.metadata(), captured_on.as_deref())?;
        let outcome = session.map_ordered(
            || Encoder::new(Arc::clone(&images)),
            |encoder, item, out| {
                if conversion.keeps(item) {
                    encoder.sample(item, [("", ""); 0], out);
                }
            },
            |samples| writer.write(samples),
        )?;
        writer.finish()?.finish().map(|()| outcome)
    };
    let outcome = write().with_context(|| path.display().to_string())?;
    file.commit()?;
    conversion.conclude(outcome, path)
}
