//! The work that is done for each sample: finding the earlier ones that it is like.

pub(crate) mod chain;
mod live;
pub(crate) mod sites;

use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_format::sample::NO_DATA_SOURCE;
use perf_format::sample::{Branch, BranchFlags};
use perf_session::{Images, Item, Name, Sample, Session, Task};

use crate::plan::Shape;
use crate::sequences::Sequences;
use crate::{BranchCounts, EventTotals, Field, Plan, Role, Totals, Unit};
use chain::Chain;
use sites::{NOWHERE, Site, Sites};

/// Latencies are scaled up, so that dividing a small period does not lose it.
const LATENCY_SCALE: u64 = 1000;
/// Marks a [`Field::Comm`] that holds the id of a task which had no name yet.
pub(crate) const UNNAMED: u64 = 1 << 32;

/// The samples or branches that are alike in all that the plan keeps.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    pub totals: Totals,
    /// When the first was seen: the item's serial and the index of the branch.
    pub first: (u64, u32),
    /// The task of the first.
    pub task: u32,
}

/// Distinct observations, laid out as [`Shape`] says, and their tallies.
#[derive(Clone, Default)]
pub(crate) struct Observations {
    pub words: Sequences,
    pub tallies: Vec<Tally>,
}

impl Observations {
    #[inline]
    pub fn add(&mut self, words: &[u32], tally: Tally) {
        let number = self.words.intern(words);
        let Some(own) = self.tallies.get_mut(number) else {
            return self.tallies.push(tally);
        };
        own.totals += &tally.totals;
        if tally.first < own.first {
            (own.first, own.task) = (tally.first, tally.task);
        }
    }
}

/// All that one worker has gathered.
#[derive(Clone, Default)]
pub(crate) struct Gathered {
    pub observations: Observations,
    pub events: Vec<EventTotals>,
    pub branches: BranchCounts,
    pub comms: HashMap<u64, Name>,
    pub texts: Sequences<u8>,
}

/// One collector's number for a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextNumber(u32);

impl TextNumber {
    /// The value of a [`Field::Text`] is one more than an index, so that 0 is no text.
    pub(crate) fn index(value: u64) -> Option<usize> {
        usize::try_from(value).ok()?.checked_sub(1)
    }
}

/// Gathers samples for one worker. [`Profile::merge`](crate::Profile::merge) joins the workers.
pub struct Collector<'a> {
    plan: &'a Plan,
    shape: Shape,
    sites: Sites<'a>,
    gathered: Gathered,
    chain: Chain,
    words: Vec<u32>,
    texts: Vec<TextNumber>,
    last_comm: Option<u64>,
    sockets: Arc<[i32]>,
}

/// What the collectors of one session share.
pub struct Source {
    images: Arc<Images>,
    sockets: Arc<[i32]>,
}

impl Source {
    /// Takes what is needed from a session that is about to run.
    pub fn new(session: &Session) -> Self {
        let topology = session.metadata().features().cpu_topology().ok().flatten();
        let sockets = topology
            .iter()
            .flat_map(|topology| &topology.cpus)
            .map(|cpu| cpu.socket);
        Self {
            images: Arc::clone(session.images()),
            sockets: sockets.collect(),
        }
    }

    /// The socket of a CPU, or -1 if the recording does not say.
    pub fn socket(&self, cpu: Option<u32>) -> i32 {
        socket(&self.sockets, cpu)
    }

    /// A collector that has seen nothing yet.
    pub fn collector<'a>(&self, plan: &'a Plan) -> Collector<'a> {
        Collector {
            plan,
            shape: Shape::new(plan),
            sites: Sites::new(plan, Arc::clone(&self.images)),
            gathered: Gathered::default(),
            chain: Chain::default(),
            words: Vec::new(),
            texts: Vec::new(),
            last_comm: None,
            sockets: Arc::clone(&self.sockets),
        }
    }
}

fn socket(sockets: &[i32], cpu: Option<u32>) -> i32 {
    cpu.and_then(|cpu| sockets.get(cpu as usize).copied())
        .unwrap_or(-1)
}

/// One thing to count.
struct Subject<'a> {
    item: &'a Item<'a>,
    sample: &'a Sample<'a>,
    totals: Totals,
    leaf: u32,
    ends: [u32; 2],
    flags: BranchFlags,
    index: u32,
}

impl Collector<'_> {
    /// Counts the item, if it is a sample.
    #[inline]
    pub fn add(&mut self, item: &Item<'_>) {
        self.count(item, true);
    }

    /// Counts the sample towards its event's total, but in no row.
    pub fn add_hidden(&mut self, item: &Item<'_>) {
        self.count(item, false);
    }

    /// The number by which this collector knows a text.
    pub fn number_text(&mut self, text: &[u8]) -> TextNumber {
        match text {
            [] => TextNumber(0),
            _ => TextNumber(self.gathered.texts.intern(text) as u32 + 1),
        }
    }

    /// Gives the samples that follow their values of [`Field::Text`]. Any others are empty.
    #[inline]
    pub fn set_texts(&mut self, texts: &[TextNumber]) {
        self.texts.clear();
        self.texts.extend_from_slice(texts);
    }

    pub(crate) fn finish(self) -> (sites::SiteSet, Gathered) {
        (self.sites.set, self.gathered)
    }

    #[inline]
    fn count(&mut self, item: &Item<'_>, shown: bool) {
        let Some(sample) = item.sample() else { return };
        let task = item.task();
        let leaf = self.sites.sampled(task, sample.mode, sample.ip);
        if self.plan.named_only && !self.sites.marks(leaf).named {
            return;
        }
        if let Some(chains) = &self.plan.chains {
            self.chain
                .read(item, sample, self.plan, chains, &mut self.sites);
        }
        let shown = shown
            && !matches!(sample.mode, CpuMode::GuestKernel | CpuMode::GuestUser)
            && !(self.plan.parent_required && self.chain.parent == NOWHERE);
        if self.gathered.events.len() <= sample.event {
            self.gathered
                .events
                .resize(sample.event + 1, EventTotals::default());
        }
        let mut subject = Subject {
            item,
            sample,
            totals: totals(sample, task, self.plan.unit),
            leaf: self.chain.cut_at.unwrap_or(leaf),
            ends: [NOWHERE; 2],
            flags: BranchFlags::default(),
            index: 0,
        };
        if self.plan.unit != Unit::Branch {
            self.observe(&subject, shown);
        } else if !self.observe_branches(&mut subject, shown) {
            return;
        }
        let event = &mut self.gathered.events[sample.event];
        event.samples += 1;
        event.shown_samples += u64::from(shown);
        event.serial_samples += u64::from(task.parallelism == 1);
    }

    /// Returns whether any branch was counted.
    fn observe_branches(&mut self, subject: &mut Subject<'_>, shown: bool) -> bool {
        self.chain.sites.clear();
        let (task, sample) = (subject.item.task(), subject.sample);
        for Branch {
            from, to, flags, ..
        } in sample
            .fields
            .branch_stack()
            .iter()
            .flat_map(|stack| stack.iter())
        {
            let [source, target] =
                [from, to].map(|ip| self.sites.resolver.locate_anywhere(task, ip));
            if self.plan.named_only && (source.symbol.is_none() || target.symbol.is_none()) {
                continue;
            }
            self.gathered.branches.note(from, to, flags, 1);
            let ends = [(source, Role::From), (target, Role::To)];
            subject.ends = ends.map(|(end, role)| self.sites.place(task, end, role));
            let leaf = Site {
                mode: sample.mode,
                ..self.sites.frame_site(task, target)
            };
            subject.leaf = self.sites.number(leaf);
            subject.flags = flags;
            subject.totals.weights[0] = u64::from(flags.cycles().max(1));
            self.observe(subject, shown);
            subject.index += 1;
        }
        subject.index > 0
    }

    #[inline]
    fn observe(&mut self, subject: &Subject<'_>, shown: bool) {
        let (task, sample) = (subject.item.task(), subject.sample);
        let event = &mut self.gathered.events[sample.event];
        event.all += &subject.totals;
        if !shown {
            return;
        }
        event.shown += &subject.totals;
        self.words.clear();
        self.words.push(sample.event as u32);
        for index in 0..self.shape.fields.len() {
            let value = self.field(self.shape.fields[index], subject);
            self.words.extend([value as u32, (value >> 32) as u32]);
        }
        for index in 0..self.shape.roles.len() {
            let site = self.site(self.shape.roles[index], subject);
            self.words.push(site);
        }
        self.words.push(subject.leaf);
        self.words.extend_from_slice(&self.chain.sites);
        let first = (subject.item.serial(), subject.index);
        self.gathered.observations.add(
            &self.words,
            Tally {
                totals: subject.totals,
                first,
                task: task.id,
            },
        );
    }

    #[inline]
    fn field(&mut self, field: Field, subject: &Subject<'_>) -> u64 {
        let (task, sample) = (subject.item.task(), subject.sample);
        let (fields, signed) = (&sample.fields, |number: i32| i64::from(number) as u64);
        match field {
            Field::Comm | Field::CommWithoutDigits => self.comm(task),
            Field::Thread => signed(task.tid),
            Field::Process => signed(task.pid),
            Field::Cpu => signed(sample.cpu.map_or(-1, |cpu| cpu as i32)),
            Field::Socket => signed(socket(&self.sockets, sample.cpu)),
            Field::Time => {
                let time = sample.time.unwrap_or(0);
                time - time.checked_rem(self.plan.time_quantum).unwrap_or(0)
            }
            Field::Parallelism => task.parallelism.into(),
            Field::Cgroup => fields.cgroup().unwrap_or(0),
            Field::CgroupDevice => task.cgroup_namespace.0,
            Field::CgroupInode => task.cgroup_namespace.1,
            Field::Weight => subject.totals.weights[0],
            Field::SecondWeight => subject.totals.weights[1],
            Field::ThirdWeight => subject.totals.weights[2],
            Field::Transaction => fields.transaction().unwrap_or(0),
            Field::CodePageSize => fields.code_page_size().unwrap_or(0),
            Field::DataPageSize => fields.data_page_size().unwrap_or(0),
            Field::PhysicalAddress => fields.phys_addr().unwrap_or(0),
            Field::DataSource(mask) => fields.data_src().unwrap_or(NO_DATA_SOURCE) & mask,
            Field::BranchFlags(mask) => subject.flags.0 & mask,
            Field::Text(index) => {
                (self.texts.get(usize::from(index))).map_or(0, |text| text.0.into())
            }
            Field::BranchCycles => subject.flags.cycles().into(),
        }
    }

    #[inline]
    fn comm(&mut self, task: &Task) -> u64 {
        let comm = if task.has_name {
            task.comm.id().into()
        } else {
            UNNAMED | u64::from(task.id)
        };
        if self.last_comm.replace(comm) != Some(comm) {
            self.gathered
                .comms
                .entry(comm)
                .or_insert_with(|| task.comm.clone());
        }
        comm
    }

    fn site(&mut self, role: Role, subject: &Subject<'_>) -> u32 {
        let (task, sample) = (subject.item.task(), subject.sample);
        match role {
            Role::Code => subject.leaf,
            Role::From => subject.ends[0],
            Role::To => subject.ends[1],
            Role::Parent => self.chain.parent,
            Role::Data => {
                let location = self.sites.resolver.locate(
                    task,
                    sample.mode,
                    sample.fields.addr().unwrap_or(0),
                );
                self.sites.place(task, location, role)
            }
        }
    }
}

#[inline]
fn totals(sample: &Sample<'_>, task: &Task, unit: Unit) -> Totals {
    let weights = sample.fields.weight().map_or([0; 3], |weight| {
        [weight.first, weight.second.into(), weight.third.into()]
    });
    let scaled = sample.period.saturating_mul(LATENCY_SCALE);
    Totals {
        count: 1,
        period: match unit {
            Unit::Sample => sample.period,
            Unit::Branch => 1,
            Unit::Access => weights[0].max(1),
        },
        latency: if task.parallelism > 1 {
            scaled / u64::from(task.parallelism)
        } else {
            scaled
        },
        weights,
    }
}
