//! The samples so far, which one thread adds to while another shows them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use foldhash::HashMap;
use perf_analysis::{Plan, Profile};
use perf_annotate::{Function, Hits};
use perf_format::record::misc;
use perf_format::{Body, CpuMode, Metadata};
use perf_session::{Images, Item, Outcome, Session, Task};

use super::args::UpdateArgs;
use crate::filter::Switch;
use crate::report::gather::{Findings, Worker};

/// A thread is forgotten this many updates after its last sample, when any period has faded.
const MEMORY: u32 = 340;

/// What arrived since the last update.
#[derive(Clone, Copy)]
pub struct Arrivals {
    pub since: Instant,
    pub samples: u64,
    pub in_kernel: u64,
    pub exact: u64,
    pub lost: u64,
}

/// What the user can change while it runs.
#[derive(Clone, Copy)]
pub struct Switches {
    pub zeroes: bool,
    pub is_frozen: bool,
    pub hides_kernel: bool,
    pub hides_user: bool,
}

pub struct State<'a> {
    worker: Worker<'a>,
    /// By id, with the number of the update in which each was last seen.
    tasks: HashMap<u32, (Task, u32)>,
    updates: u32,
    arrivals: Arrivals,
    pub lost: u64,
    pub switches: Switches,
    pub has_ended: bool,
}

pub struct Live<'a> {
    state: Mutex<State<'a>>,
    plan: &'a Plan,
    metadata: Arc<Metadata>,
    pub images: Arc<Images>,
}

impl Arrivals {
    fn new() -> Self {
        Self {
            since: Instant::now(),
            samples: 0,
            in_kernel: 0,
            exact: 0,
            lost: 0,
        }
    }
}

impl State<'_> {
    fn add(&mut self, item: &Item<'_>, switch: &mut Switch) {
        let Some(sample) = item.sample() else {
            if let Ok(Body::Lost(lost)) = item.record().body(item.metadata()) {
                self.arrivals.lost = self.arrivals.lost.saturating_add(lost.count);
                self.lost = self.lost.saturating_add(lost.count);
            }
            return self.worker.add(item, |_| true);
        };
        let (is_kernel, switches, task) =
            (sample.mode == CpuMode::Kernel, self.switches, item.task());
        self.arrivals.samples += 1;
        self.arrivals.in_kernel += u64::from(is_kernel);
        self.arrivals.exact += u64::from(item.record().misc() & misc::EXACT_IP != 0);
        if switches.is_frozen
            || if is_kernel {
                switches.hides_kernel
            } else {
                switches.hides_user
            }
        {
            return;
        }
        let is_known = |(known, update): &(Task, u32)| {
            *update == self.updates && known.comm.id() == task.comm.id()
        };
        if !self.tasks.get(&task.id).is_some_and(is_known) {
            self.tasks.insert(task.id, (task.clone(), self.updates));
        }
        self.worker.add(item, |event| switch.passes(event));
    }

    /// As in perf, each update leaves seven eighths of what came before it.
    fn fade(&mut self, zeroes: bool) {
        let shrink = |sum: u64| if zeroes { 0 } else { sum - sum.div_ceil(8) };
        self.worker.collector.fade(shrink);
        self.worker
            .counter
            .iter_mut()
            .for_each(|it| it.fade(shrink));
        self.updates += 1;
        self.tasks
            .retain(|_, (_, seen)| self.updates - *seen < MEMORY);
    }

    /// Forgets every sample, as when some are no longer wanted.
    pub fn clear(&mut self) {
        self.fade(true);
    }
}

impl<'a> Live<'a> {
    pub fn new(session: &Session, worker: Worker<'a>, plan: &'a Plan, args: &UpdateArgs) -> Self {
        let state = State {
            worker,
            tasks: HashMap::default(),
            updates: 0,
            arrivals: Arrivals::new(),
            lost: 0,
            switches: Switches {
                zeroes: args.zero,
                is_frozen: false,
                hides_kernel: args.hides_kernel,
                hides_user: args.hides_user,
            },
            has_ended: false,
        };
        Self {
            state: Mutex::new(state),
            plan,
            metadata: Arc::clone(session.metadata()),
            images: Arc::clone(session.images()),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes in the session's samples until it ends.
    pub fn follow(&self, session: Session, mut switch: Switch) -> Outcome {
        let Ok(outcome) = session.for_each(|item| {
            self.state().add(item, &mut switch);
            Ok::<(), std::convert::Infallible>(())
        });
        self.state().has_ended = true;
        outcome
    }

    /// What there is to show now. From here on it counts for less.
    pub fn update(&self) -> (Findings, Arrivals) {
        let mut state = self.state();
        let (collector, images) = (state.worker.collector.snapshot(), &self.images);
        let hits = Hits::merge(Arc::clone(images), &state.worker.counter);
        let tasks = state.tasks.values().map(|(task, _)| task);
        let outcome = Outcome::so_far(Arc::clone(&self.metadata), Arc::clone(images), tasks);
        let cgroups = state
            .worker
            .cgroups
            .iter()
            .map(|(_, id, path)| (*id, path.clone()))
            .collect();
        let (arrivals, switches) = (
            std::mem::replace(&mut state.arrivals, Arrivals::new()),
            state.switches,
        );
        if !switches.is_frozen {
            state.fade(switches.zeroes);
        }
        drop(state);
        let findings = Findings {
            profile: Profile::merge(self.plan, [collector], &outcome),
            outcome,
            hits,
            cgroups,
            readings: Vec::new(),
        };
        (findings, arrivals)
    }
}

/// The hottest function with this name that has samples of any event.
pub fn function_named(findings: &Findings, name: &[u8]) -> Option<Function> {
    let events = 0..findings.outcome.metadata.events().len();
    let mut functions = events
        .flat_map(|event| findings.hits.functions(event))
        .map(|it| it.0);
    functions.find(|function| crate::annotate::is_named(*function, name, &findings.outcome.images))
}
