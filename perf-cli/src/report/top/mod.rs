//! `ferf top`: a report of what runs now, fed by a recorder in this process.

mod args;
#[cfg(feature = "tui")]
mod browse;
mod live;
mod plain;

use perf_format::{Reader, RecordKind};
use perf_record::event::Catalog;
use perf_session::{Records, Session};

pub use self::args::Args;
use self::args::UpdateArgs;
use self::live::Live;
use self::plain::Plain;
use super::gather::Gatherer;
use super::settings::{self, Settings};
use super::{columns, print};
use crate::context::Context;
use crate::doctor::Hint;
use crate::filter::Filters;
use crate::itrace::Decoding;
use crate::record::Job;
use crate::{reading, terminal};

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let target = args.sampling.target();
    let (recording, mut shown, updates) = args.split(&context.config)?;
    let is_text = updates.stdio || (updates.entries.is_some() && !updates.tui);
    let browses = terminal::opens_browser("top", updates.tui, is_text, context)?;
    let mut reading = reading::settings(
        context,
        &shown.input,
        &shown.symbols,
        settings::verbose(&shown, context),
    )?;
    (reading.progress, reading.preload_kernel) = (None, true);
    reading.stitch_lbr = shown.chains.stitch_lbr;
    reading.records = Records::Only(vec![RecordKind::LOST, RecordKind::CGROUP]);
    // perf's pages have no headings, and a report leaves those out when it is quiet.
    shown.quiet = !browses && shown.verbose == 0;
    let top = Top {
        context,
        shown: &shown,
        target,
        browses,
    };
    let job = Job::new(recording, Catalog::running(), Vec::new(), context)?;
    job.stream(
        |_| {},
        |reader, stop| top.show(reader, reading, updates, stop),
    )
}

struct Top<'a> {
    context: &'a Context,
    shown: &'a super::Args,
    target: String,
    browses: bool,
}

impl Top<'_> {
    fn show(
        self,
        reader: Reader,
        reading: perf_session::Settings,
        updates: UpdateArgs,
        stop: &dyn Fn(),
    ) -> anyhow::Result<()> {
        let Self { context, shown, .. } = self;
        let settings = || -> anyhow::Result<_> {
            let mut settings =
                Settings::new(shown, context, reader.metadata(), &Decoding::default())?;
            settings
                .layout
                .withdraw([columns::LATENCY, columns::CHILDREN_LATENCY]);
            (settings.annotates, settings.least_samples) =
                (true, updates.count_filter.unwrap_or(0));
            Ok(settings)
        };
        // The user changes the second while the first is in use.
        let (fixed, settings) = (settings()?, settings()?);
        let (filters, hint) = (
            Filters::new(&shown.filters, reader.metadata())?,
            Hint::default(),
        );
        let hidden = print::write_fixed_columns(&mut Vec::new(), &settings, &filters);
        let session = Session::new(reader, reading);
        let gatherer = Gatherer::new(&session, &fixed, &filters, &hint)?;
        let switch = gatherer.switch(&session, context)?;
        let live = Live::new(&session, gatherer.worker(), &fixed.plan, &updates);
        std::thread::scope(|scope| {
            let follower = scope.spawn(|| live.follow(session, switch));
            let ended = match self.browses {
                #[cfg(feature = "tui")]
                true => super::browse::Browser::open(settings, hidden, &live.images, context)
                    .and_then(|browser| {
                        crate::browser::ended(browse::run(browser, updates, &live))
                    }),
                _ => Plain::new((settings, hidden), updates, self.target, &live, context)
                    .and_then(|it| it.run(&live)),
            };
            stop();
            let outcome =
                (follower.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            shown.symbols.note_unusable(&outcome.images);
            ended.and(reading::conclude_quietly(context, &shown.input, outcome))
        })
    }
}

/// Obeys the keys that both ways of showing have.
fn toggle(key: char, live: &Live<'_>) {
    let mut state = live.state();
    match key {
        'z' => state.switches.zeroes ^= true,
        'f' => state.switches.is_frozen ^= true,
        'K' => state.switches.hides_kernel ^= true,
        'U' => state.switches.hides_user ^= true,
        _ => {}
    }
    if matches!(key, 'K' | 'U') {
        state.clear();
    }
}
