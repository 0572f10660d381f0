//! A recording that is about to be read, and the three ways to run over it.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use perf_format::trace::TraceKind;
use perf_format::{Feature, Metadata, Reader, RecordKind};
use perf_symbols::{Demangle, Loader, LoaderOptions};

use crate::image::{Catalog, Embedded};
use crate::machine::Machine;
use crate::pipeline::{Batch, Feed, Sequencer, Turns};
use crate::{Images, Item, Itrace, Outcome};

/// Which records are delivered besides samples.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Records {
    /// No others.
    #[default]
    None,
    /// Those of these types.
    Only(Vec<RecordKind>),
    /// Every one that makes sense, or whose type is unknown. A SAMPLE record with counters,
    /// which may yield any number of samples, first comes once without one.
    All,
}

/// Is told, once a batch, how many bytes of the input are done and how many there are.
pub type Progress = Arc<dyn Fn(u64, Option<u64>) + Send + Sync>;

/// How a session reads its recording.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Where symbols are looked for.
    pub symbols: LoaderOptions,
    /// How their names are spelled.
    pub demangle: Demangle,
    /// Whether a newline in the name of a thread, binary or function becomes `\x0a`, so that it
    /// cannot pass for the end of a row.
    pub one_line_names: bool,
    /// The `kcore_dir` of a directory recording, which has the kernel's symbols.
    pub kcore_dir: Option<PathBuf>,
    /// Whether a thread keeps its name and mappings after its exit, and is in the
    /// [`Outcome`]. Memory then grows with the number of threads.
    pub keep_exited: bool,
    /// Which records are delivered besides samples.
    pub records: Records,
    /// Whether a sample waits for the deferred part of its call chain. On by default.
    pub merge_deferred: bool,
    /// Whether a call stack that overflowed the CPU's branch records is completed from the
    /// thread's earlier samples. That is a guess, which can be wrong.
    pub stitch_lbr: bool,
    /// The event that samples of time off the CPU are counted for, in place of their own.
    pub off_cpu_as: Option<usize>,
    /// Whether to load the kernel's symbols on a thread of their own, if it can have samples.
    /// Reading `/proc/kallsyms` takes as long as a million samples do.
    pub preload_kernel: bool,
    /// What to make of an Intel PT trace. With `None` it is not decoded.
    pub itrace: Option<Itrace>,
    /// Who is told of progress.
    pub progress: Option<Progress>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            symbols: LoaderOptions::default(),
            demangle: Demangle::default(),
            one_line_names: false,
            kcore_dir: None,
            keep_exited: false,
            records: Records::None,
            merge_deferred: true,
            stitch_lbr: false,
            off_cpu_as: None,
            preload_kernel: false,
            itrace: None,
            progress: None,
        }
    }
}

/// A recording with the state that its samples are resolved against.
///
/// The parallel methods use every thread of the current rayon pool. What each item holds does
/// not depend on how many there are.
pub struct Session {
    sequencer: Sequencer,
}

impl Session {
    /// A session that reads records in the order that `reader` is set to.
    pub fn new(reader: Reader, settings: Settings) -> Self {
        let features = reader.metadata().features();
        let images = Arc::new(Images::new(
            Loader::new(settings.symbols.clone()),
            settings.demangle,
            settings.one_line_names,
        ));
        let mut catalog = Catalog::new(images, features, settings.kcore_dir.clone());
        let embedded = Embedded::new(&reader, &settings.symbols);
        let damage = embedded.map(|found| catalog.embedded = found).err();
        let damage = damage.or(features.build_ids().err());
        let damage = damage.or(features.event_descriptions().err());
        // A trace is decoded well after the records around it, exits included.
        let keep_exited = settings.keep_exited || features.contains(Feature::AUXTRACE);
        let cpus = features
            .cpu_counts()
            .ok()
            .flatten()
            .map_or(1, |counts| counts.available);
        let machine = Machine::new(catalog, keep_exited, settings.one_line_names, cpus);
        let mut sequencer = Sequencer::new(reader, settings, machine);
        let failure = sequencer.start_tracer().err();
        sequencer.note_damage(failure.or(damage));
        Self { sequencer }
    }

    /// The events and features that are known before the first sample.
    pub fn metadata(&self) -> &Arc<Metadata> {
        self.sequencer.metadata()
    }

    /// The kind of the recording's hardware trace, if it has one.
    pub fn trace_kind(&self) -> Option<TraceKind> {
        self.sequencer.trace_kind()
    }

    /// Whether samples are made from a trace, as [`Settings::itrace`] asks.
    pub fn decodes_trace(&self) -> bool {
        self.sequencer.pool().is_some()
    }

    /// The images, which are added to as the session runs.
    pub fn images(&self) -> &Arc<Images> {
        self.sequencer.machine().catalog.images()
    }

    /// Shows `visit` every item in order, on this thread, until it fails.
    pub fn for_each<E>(
        self,
        mut visit: impl FnMut(&Item<'_>) -> Result<(), E>,
    ) -> Result<Outcome, E> {
        let feed = Feed::new(self.sequencer);
        let mut result = Ok(());
        feed.work(
            &mut result,
            |result, batch| *result = batch.try_for_each(&mut visit),
            |result, _| result.is_ok(),
        );
        result.map(|()| feed.finish())
    }

    /// Has workers, each with a state from `init`, turn items into bytes or other values, and
    /// gives those to `sink` in order until it fails.
    pub fn map_ordered<S, T: Send, E: Send>(
        self,
        init: impl Fn() -> S + Sync,
        format: impl Fn(&mut S, &Item<'_>, &mut Vec<T>) + Sync,
        sink: impl FnMut(&[T]) -> Result<(), E> + Send,
    ) -> Result<Outcome, E> {
        let feed = Feed::new(self.sequencer);
        let turns = Turns::new(sink, 2 * rayon::current_num_threads());
        rayon::broadcast(|_| {
            let _stop = OnPanic(|| turns.stop());
            feed.work(
                &mut (init(), Vec::new()),
                |(state, output), batch| each(batch, |item| format(state, item, output)),
                |(_, output), number| turns.submit(number, output),
            );
        });
        turns.finish().map(|()| feed.finish())
    }

    /// Has workers add items to states from `init`, and gives those back. Which worker gets
    /// which item is a matter of timing; [`Item::serial`] tells their order.
    pub fn fold<S: Send>(
        self,
        init: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, &Item<'_>) + Sync,
    ) -> (Vec<S>, Outcome) {
        let feed = Feed::new(self.sequencer);
        let states = rayon::broadcast(|_| {
            let mut state = init();
            feed.work(
                &mut state,
                |state, batch| each(batch, |item| add(state, item)),
                |_, _| true,
            );
            state
        });
        (states, feed.finish())
    }
}

#[inline]
fn each(batch: &Batch, mut visit: impl FnMut(&Item<'_>)) {
    let Ok(()) = batch.try_for_each(|item| {
        visit(item);
        Ok::<(), Infallible>(())
    });
}

struct OnPanic<F: Fn()>(F);

impl<F: Fn()> Drop for OnPanic<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}
