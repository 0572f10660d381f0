//! Shared objects that choose samples, with the C interface of `perf script --dlfilter`.

mod abi;
mod capture;
mod library;
mod requests;

use std::ffi::{CString, OsString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, ptr};

use perf_format::Metadata;
use perf_session::{Images, Item, Sample};

use self::capture::Capture;
use self::library::Library;
pub use self::library::{Description, list};
use self::requests::{Current, Names, State};
use crate::places::c_string;
use crate::values::{self, Values};
use crate::{Host, Installation, Options};

/// Room for the attribute of any filter's `linux/perf_event.h`, which is at most a page.
const ATTR_WORDS: usize = 512;

/// Why a filter cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The loader's message, which names the file.
    #[error("{0}")]
    Load(String),
    /// The library has none of a filter's functions.
    #[error("{}: it is no filter: it has no `filter_event`, `filter_event_early` or `start`", .0.display())]
    NoFilter(PathBuf),
    /// One of its functions reported a failure.
    #[error("{}: `{function}` failed with {code}", path.display())]
    #[non_exhaustive]
    Failed {
        /// The filter's file.
        path: PathBuf,
        /// The name of the function.
        function: &'static str,
        /// What that returned.
        code: i32,
    },
    /// What it prints cannot be caught.
    #[error("cannot make a stream for the filter's output: {0}")]
    Capture(#[source] io::Error),
}

/// When a filter is asked about a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Before any other filter.
    Early,
    /// The same, for a sample that its thread, binary or symbol will rule out.
    EarlyAndFiltered,
    /// After all others.
    Late,
}

struct Event {
    name: CString,
    attr: Vec<u64>,
    names_addr: bool,
}

/// A filter that has been loaded, and has not started.
pub struct Loaded(Filter);

/// A filter that has started. It must see the samples in order: [`keeps`](Self::keeps) for each,
/// and then [`stop`](Self::stop).
///
/// What the filter prints through C's `stdout` is appended to the `out` of those methods.
pub struct Filter {
    path: PathBuf,
    start: Option<abi::Start>,
    early: Option<abi::Judge>,
    late: Option<abi::Judge>,
    stop: Option<abi::Stop>,
    data: *mut c_void,
    /// From a `Box`. The filter has this pointer too.
    state: *mut State,
    _arguments: Vec<CString>,
    capture: Capture,
    options: Options,
    /// By the generation of the metadata. Earlier ones stay, since a filter may keep their names.
    events: Vec<(u64, Vec<Event>)>,
    chain: Vec<u64>,
    branches: Vec<[u64; 3]>,
}

// SAFETY: the pointers lead to memory that this value owns, or to the filter's, which is called
// only through `&mut self`.
unsafe impl Send for Filter {}

impl Loaded {
    /// Loads a filter. A name without a slash is looked for in the current directory, then in
    /// the installation's `dlfilters`, and then where the loader looks.
    ///
    /// # Safety
    /// The library runs in this process, and must keep to perf's interface. While the filter
    /// lives, nothing else may use C's `stdout`.
    pub unsafe fn open(
        name: &Path,
        arguments: &[OsString],
        installation: &Installation,
        host: Arc<dyn Host>,
    ) -> Result<Self, Error> {
        let path = library::locate(name, installation);
        let arguments: Vec<CString> = arguments.iter().map(|it| c_string(it.as_bytes())).collect();
        let pointers = arguments.iter().map(|argument| argument.as_ptr());
        let state = State {
            arguments: pointers.chain([ptr::null()]).collect(),
            current: ptr::null(),
            names: None,
            host,
            answers: Default::default(),
        };
        // SAFETY: the caller answers for the library, whose symbols have the interface's types.
        unsafe {
            let capture = Capture::begin().map_err(Error::Capture)?;
            let library = Library::open(&path).map_err(Error::Load)?;
            let start = library.get(c"start");
            if !library.is_filter() && start.is_none() {
                return Err(Error::NoFilter(path));
            }
            if let Some(table) = library.get::<*mut abi::Functions>(c"perf_dlfilter_fns") {
                table.write(requests::FUNCTIONS);
            }
            Ok(Self(Filter {
                path,
                start,
                early: library.get(c"filter_event_early"),
                late: library.get(c"filter_event"),
                stop: library.get(c"stop"),
                data: ptr::null_mut(),
                state: Box::into_raw(Box::new(state)),
                _arguments: arguments,
                capture,
                options: Options::default(),
                events: Vec::new(),
                chain: Vec::new(),
                branches: Vec::new(),
            }))
        }
    }

    /// Prepares for the samples of the session that has these images.
    pub fn start(
        self,
        images: &Arc<Images>,
        options: Options,
        out: &mut Vec<u8>,
    ) -> Result<Filter, Error> {
        let Self(mut filter) = self;
        filter.options = options;
        // SAFETY: the state is live and the filter is not running; `open` answers for its code.
        let code = unsafe {
            (*filter.state).names = Some(Names::new(images, &options));
            (filter.start).map_or(0, |start| start(&mut filter.data, filter.state.cast()))
        };
        filter.conclude("start", code, code != 0, out)?;
        Ok(filter)
    }
}

impl Filter {
    /// Whether the filter has a function for [`Stage::Early`].
    pub fn judges_early(&self) -> bool {
        self.early.is_some()
    }

    /// Ends the run.
    pub fn stop(mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        // SAFETY: `open` answers for the filter's code.
        let code = (self.stop).map_or(0, |stop| unsafe { stop(self.data, self.state.cast()) });
        self.conclude("stop", code, code < 0, out)
    }

    /// Whether the filter lets an item pass. It is asked only about samples.
    pub fn keeps(
        &mut self,
        item: &Item<'_>,
        stage: Stage,
        out: &mut Vec<u8>,
    ) -> Result<bool, Error> {
        let (function, judge) = match stage {
            Stage::Early | Stage::EarlyAndFiltered => ("filter_event_early", self.early),
            Stage::Late => ("filter_event", self.late),
        };
        let Some((judge, sample)) = judge.zip(item.sample()) else {
            return Ok(true);
        };
        self.learn_events(item.metadata());
        self.copy_stacks(sample);
        let event = &self.events[self.events.len() - 1].1[sample.event];
        let shown = self.present(item, sample, event);
        let current = Current {
            item,
            sample,
            target: event.names_addr.then_some(shown.addr),
            attr: &event.attr,
            is_filtered: stage == Stage::EarlyAndFiltered,
        };
        // SAFETY: `current` and `shown` outlive the call, and the state forgets them after it.
        let code = unsafe {
            (*self.state).current = (&raw const current).cast();
            (*self.state).answers.iter_mut().for_each(|it| it.size = 0);
            let code = judge(self.data, &shown, self.state.cast());
            (*self.state).current = ptr::null();
            code
        };
        self.conclude(function, code, code < 0, out)?;
        Ok(code == 0)
    }

    fn conclude(
        &mut self,
        function: &'static str,
        code: i32,
        has_failed: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        self.capture.take(out);
        match has_failed {
            false => Ok(()),
            true => Err(Error::Failed {
                path: self.path.clone(),
                function,
                code,
            }),
        }
    }

    fn learn_events(&mut self, metadata: &Metadata) {
        let (generation, dialect) = (metadata.generation(), self.options.dialect);
        if (self.events.last()).is_some_and(|(known, _)| *known == generation) {
            return;
        }
        let event = |(index, event): (usize, &perf_format::Event)| {
            let bytes = values::attr_bytes(&event.attr, dialect);
            let words = bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes);
            let mut attr: Vec<u64> = words.collect();
            attr.resize(attr.len().max(ATTR_WORDS), 0);
            Event {
                name: c_string(&perf_session::event_name(metadata, index, dialect)),
                attr,
                names_addr: values::names_addr(&event.attr),
            }
        };
        let events = metadata.events().iter().enumerate().map(event).collect();
        self.events.push((generation, events));
    }

    /// The record's own may be unaligned, or in the other byte order.
    fn copy_stacks(&mut self, sample: &Sample<'_>) {
        self.chain.clear();
        self.chain
            .extend(sample.chain.iter().flat_map(|it| it.iter()));
        let branches = sample.fields.branch_stack().unwrap_or_default();
        self.branches.clear();
        (self.branches).extend(branches.iter().map(|it| [it.from, it.to, it.flags.0]));
    }

    fn present(&self, item: &Item<'_>, sample: &Sample<'_>, event: &Event) -> abi::Sample {
        let (fields, misc) = (&sample.fields, item.record().misc());
        let values = Values::of(sample, item.metadata(), self.options.dialect);
        abi::Sample {
            size: size_of::<abi::Sample>() as u32,
            ins_lat: values.weight.second,
            p_stage_cyc: values.weight.third,
            ip: sample.ip,
            pid: sample.pid,
            tid: sample.tid,
            time: values.time,
            addr: values.addr,
            id: values.id,
            stream_id: values.stream_id,
            period: sample.period,
            weight: values.weight.first,
            transaction: values.transaction,
            insn_cnt: values.instructions,
            cyc_cnt: values.cycles,
            cpu: values.cpu.cast_signed(),
            flags: values.flags.bits(),
            data_src: values.data_src,
            phys_addr: values.phys_addr,
            data_page_size: fields.data_page_size().unwrap_or(0),
            code_page_size: fields.code_page_size().unwrap_or(0),
            cgroup: fields.cgroup().unwrap_or(0),
            cpumode: values::cpu_mode(item),
            addr_correlates_sym: event.names_addr.into(),
            misc: if sample.traced.is_some() { 0 } else { misc },
            raw_size: fields.raw().map_or(0, |raw| raw.len() as u32),
            raw_data: fields.raw().map_or(ptr::null(), <[u8]>::as_ptr),
            brstack_nr: self.branches.len() as u64,
            brstack: (fields.branch_stack()).map_or(ptr::null(), |_| self.branches.as_ptr()),
            raw_callchain_nr: self.chain.len() as u64,
            raw_callchain: sample.chain.map_or(ptr::null(), |_| self.chain.as_ptr()),
            event: event.name.as_ptr(),
            machine_pid: 0,
            vcpu: if sample.traced.is_some() { 0 } else { -1 },
        }
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and the filter is not called again.
        drop(unsafe { Box::from_raw(self.state) });
    }
}
