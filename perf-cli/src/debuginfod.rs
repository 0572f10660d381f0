//! debuginfod servers as a source of symbols, with progress and warnings on stderr.

use std::sync::Arc;

use perf_symbols::Remote;

use crate::context::{Context, variable};

/// The servers in `urls`, or else in `DEBUGINFOD_URLS`, if there are any.
pub fn remote(context: &Context, urls: Option<&str>) -> anyhow::Result<Option<Arc<dyn Remote>>> {
    if urls.is_none() && variable("DEBUGINFOD_URLS").is_none() {
        return Ok(None);
    }
    connect(context, urls)
}

#[cfg(not(feature = "debuginfod"))]
fn connect(_: &Context, urls: Option<&str>) -> anyhow::Result<Option<Arc<dyn Remote>>> {
    anyhow::ensure!(urls.is_none(), "this ferf was built without debuginfod");
    Ok(None)
}

#[cfg(feature = "debuginfod")]
use client::connect;

#[cfg(feature = "debuginfod")]
mod client {
    use std::path::PathBuf;
    use std::sync::Once;

    use perf_buildid::debuginfod::{Client, Settings};
    use perf_buildid::{BuildId, Part};

    use super::{Arc, Context, Remote, variable};
    use crate::terminal::{self, Progress};

    struct Servers {
        client: Client,
        /// The bar for the recording, which gives way to that of a download.
        reading: Progress,
        announces: bool,
    }

    pub fn connect(
        context: &Context,
        urls: Option<&str>,
    ) -> anyhow::Result<Option<Arc<dyn Remote>>> {
        let mut settings = Settings::from_environment()?;
        if let Some(urls) = urls {
            settings.set_urls(urls);
        }
        Ok(Some(Arc::new(Servers {
            client: Client::new(settings),
            reading: context.progress.clone(),
            announces: variable("DEBUGINFOD_PROGRESS").is_some(),
        })))
    }

    impl Remote for Servers {
        fn fetch(&self, id: &BuildId, part: Part) -> Option<PathBuf> {
            let (bar, start) = (Progress::called("downloading"), Once::new());
            let progress = |done, total: Option<u64>| {
                start.call_once(|| {
                    self.reading.end();
                    if self.announces {
                        let size = total
                            .map(|total| format!(", {total} bytes"))
                            .unwrap_or_default();
                        terminal::message(format_args!("downloading {id}{size}"));
                    }
                });
                bar.update(done, total);
            };
            let fetched = self.client.fetch(id, part, &progress);
            bar.end();
            let warn = |error| terminal::message(format_args!("warning: debuginfod: {error}"));
            fetched.map_err(warn).ok()?
        }
    }

    impl std::fmt::Debug for Servers {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.client.fmt(f)
        }
    }
}
