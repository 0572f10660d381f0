//! Opening a list of events on a target.

pub(crate) mod cgroup;
mod fallback;
pub(crate) mod refusal;
#[cfg(test)]
mod tests;

use std::io;
use std::os::fd::AsFd;

pub use refusal::Refusal;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::counter::Call;
use crate::event::Selector;
use crate::{Counter, Error, Place, Target};

/// `perf_event_open`, or in tests a kernel of another age.
type Kernel<'a> = &'a dyn Fn(&Call<'_>) -> io::Result<Counter>;

/// What events are opened for, which decides what becomes of one that the machine lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// It is left without counters.
    Counting,
    /// It is an error, except that `cpu-clock` stands in for cycles.
    Sampling,
}

/// An event and its counters.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened {
    /// The event as the kernel accepted it.
    pub event: Selector,
    /// One for each place, ordered by CPU and then by thread. None if the machine lacks the event.
    pub counters: Vec<Counter>,
}

/// Open events.
#[derive(Debug)]
pub struct EventSet {
    events: Vec<Opened>,
    concessions: Vec<String>,
}

impl EventSet {
    /// Opens each event in every place of the target, with the attribute that it has.
    ///
    /// Where the kernel refuses, this asks for less if the result still means the same: it drops
    /// features that the kernel is too old for, lowers `:P` precision, breaks up weak groups, and
    /// measures user code only. It raises the limit of open files if it must.
    pub fn open(events: Vec<Selector>, target: &Target, purpose: Purpose) -> Result<Self, Error> {
        let set = Self::open_on(&|call| call.make(), events, target, purpose)?;
        for Opened { event, counters } in &set.events {
            if let Some(filter) = &event.filter {
                let applied = counters.iter().try_for_each(|it| it.set_filter(filter));
                applied.map_err(|cause| Refusal::of_filter(event, filter, &cause))?;
            }
        }
        Ok(set)
    }

    fn open_on(
        kernel: Kernel<'_>,
        mut wanted: Vec<Selector>,
        target: &Target,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let (mut events, mut concessions) = (Vec::<Opened>::new(), Vec::new());
        while let Some(event) = wanted.get(events.len()) {
            let index = events.len();
            let start = (0..=index).rfind(|&at| !wanted[at].follows).unwrap_or(0);
            let (place, errno) = match open_everywhere(kernel, event, &events[start..], target)? {
                Ok(counters) => {
                    let event = event.clone();
                    events.push(Opened { event, counters });
                    continue;
                }
                Err(failure) => failure,
            };
            if errno == Errno::MFILE && raise_file_limit() {
                continue;
            }
            let failure = fallback::Failure {
                index,
                place,
                errno,
                purpose,
            };
            if let Some(concession) = failure.concede(kernel, &mut wanted) {
                concessions.extend(concession.note);
                events.truncate(concession.first_changed);
            } else if purpose == Purpose::Counting && refusal::is_unsupported(errno) {
                let (event, counters) = (wanted[index].clone(), Vec::new());
                events.push(Opened { event, counters });
            } else {
                let needed = wanted.iter().map(|it| places(it, target).len()).sum();
                return Err(Refusal::of_open(&wanted[index], place, errno, needed).into());
            }
        }
        Ok(Self {
            events,
            concessions,
        })
    }

    /// The events, in the order given.
    pub fn events(&self) -> &[Opened] {
        &self.events
    }

    /// What was given up to open them that a user would want to know, a sentence each.
    pub fn concessions(&self) -> &[String] {
        &self.concessions
    }

    /// Starts or stops the events that `chosen` picks.
    pub fn set_enabled(
        &self,
        enabled: bool,
        chosen: impl Fn(&Selector) -> bool,
    ) -> Result<(), Error> {
        // Members come before their leaders, so that a group starts as one.
        for Opened { event, counters } in self.events.iter().rev().filter(|it| chosen(&it.event)) {
            let switched = counters.iter().try_for_each(|it| it.set_enabled(enabled));
            switched.map_err(Error::at(&event.name))?;
        }
        Ok(())
    }
}

fn places(event: &Selector, target: &Target) -> Vec<Place> {
    let cpus: Vec<Option<u32>> = match &event.cpus {
        // Tasks must be tracked on every CPU, wherever they are sampled.
        Some(own) if event.machine_wide || event.attr.is_dummy() => {
            own.iter().copied().map(Some).collect()
        }
        _ if target.cpus.is_empty() => vec![None],
        own => {
            let has = |cpu: &u32| own.as_ref().is_none_or(|own| own.contains(cpu));
            target.cpus.iter().copied().filter(has).map(Some).collect()
        }
    };
    let tids: Vec<Option<i32>> = match event.machine_wide || target.is_machine_wide() {
        true => vec![None],
        false => target.threads.iter().map(|it| Some(it.tid)).collect(),
    };
    let on = |cpu| tids.iter().map(move |&tid| Place { cpu, tid });
    let mut places: Vec<Place> = cpus.into_iter().flat_map(on).collect();
    places.sort_unstable();
    places
}

/// The counters of an event, or where and why the kernel refused one.
fn open_everywhere(
    kernel: Kernel<'_>,
    event: &Selector,
    group: &[Opened],
    target: &Target,
) -> Result<Result<Vec<Counter>, (Place, Errno)>, Error> {
    let cgroup = event.cgroup.as_deref().map(cgroup::open).transpose()?;
    let members = || group.iter().filter(|it| !it.counters.is_empty());
    let (mut counters, mut ended) = (Vec::new(), None);
    for place in places(event, target) {
        let leader = members().next().and_then(|leader| {
            let at = leader.counters.binary_search_by_key(&place, Counter::place);
            Some((&leader.counters[at.ok()?], members().count()))
        });
        let call = Call {
            attr: &event.attr,
            place,
            group: leader,
            cgroup: cgroup.as_ref().map(AsFd::as_fd),
        };
        match kernel(&call).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO)) {
            Ok(counter) => counters.push(counter),
            // Threads come and go while a process is attached to.
            Err(Errno::SRCH) => ended = Some((place, Errno::SRCH)),
            Err(errno) => return Ok(Err((place, errno))),
        }
    }
    Ok(ended
        .filter(|_| counters.is_empty())
        .map_or(Ok(counters), Err))
}

fn raise_file_limit() -> bool {
    let mut limit = getrlimit(Resource::Nofile);
    let was = std::mem::replace(&mut limit.current, limit.maximum);
    was != limit.current && setrlimit(Resource::Nofile, limit).is_ok()
}
