//! `ferf sched map`: a column for each CPU, and a line for each switch.

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Context as _;
use bstr::ByteSlice;
use foldhash::HashMap;
use perf_analysis::Roster;
use perf_analysis::sched::{Change, Event, Switch};

use super::SharedArgs;
use super::pass::{Occurrence, Pass};
use crate::compat::Release;
use crate::context::Context;
use crate::filter::{self, Names, Ranges};
use crate::replay::time;
use crate::report::paint::Paint;
use crate::symbol_args::SymbolArgs;
use crate::terminal::Output;
use crate::text::put;

const BLUE: &str = "\x1b[34m";
const ON_RED: &str = "\x1b[41m";
const PLAIN: &str = "\x1b[m";

/// What stands for a thread in a column.
type Tag = [u8; 2];
const IDLE: Tag = *b". ";
const UNWATCHED: Tag = *b"- ";
const NOBODY: Tag = *b"  ";

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) shared: SharedArgs,
    /// Give a column only to the CPUs that switch, in the order that they first do
    #[arg(long)]
    compact: bool,
    /// Only the switches of these CPUs, such as 0,2-3
    #[arg(long, value_name = "CPU,...")]
    cpus: Option<String>,
    /// Highlight these CPUs on a terminal
    #[arg(long, value_name = "CPU,...")]
    color_cpus: Option<String>,
    /// Highlight these threads on a terminal
    #[arg(long, value_name = "TID,...")]
    color_pids: Option<String>,
    /// Only the switches to and from threads with these names
    #[arg(long, value_name = "NAME,...")]
    task_name: Option<OsString>,
    /// Let a name of --task-name be part of a thread's
    #[arg(long)]
    fuzzy_name: bool,
}

struct Map {
    output: Output,
    compact: bool,
    verbose: bool,
    cpus: Option<Ranges<u32>>,
    highlighted_cpus: Option<Ranges<u32>>,
    highlighted_threads: Option<Ranges<u32>>,
    names: Option<Vec<Vec<u8>>>,
    fuzzy: bool,
    columns: Vec<Column>,
    /// The tag of each thread of the roster that has had a CPU, and how often it had been named
    /// when the tag was last explained.
    tags: HashMap<usize, (Tag, u32)>,
    tags_given: usize,
}

#[derive(Clone, Copy)]
struct Column {
    cpu: u32,
    /// The tag of the thread on it, and whether that is highlighted.
    running: (Tag, bool),
}

impl Column {
    fn new(cpu: u32) -> Self {
        let running = (NOBODY, false);
        Self { cpu, running }
    }
}

pub(super) fn run(args: &Args, shared: &SharedArgs, context: &Context) -> anyhow::Result<()> {
    let list = |list: &Option<String>, option: &'static str| {
        (list.as_deref().map(filter::numbers).transpose()).context(option)
    };
    let coloured = Paint::new(None, &context.config)?.is_on();
    let names = args.task_name.as_deref().map(Names::parse).transpose();
    let pass = Pass::open(shared, &SymbolArgs::default(), true, context)?;
    let first_columns = match pass.cpus() {
        Some((available, _)) if !args.compact && context.compat.release < Release::V7_3 => {
            available
        }
        _ => 0,
    };
    let mut map = Map {
        compact: args.compact,
        verbose: shared.verbose > 0,
        cpus: list(&args.cpus, "--cpus")?,
        highlighted_cpus: list(&args.color_cpus, "--color-cpus")?.filter(|_| coloured),
        highlighted_threads: list(&args.color_pids, "--color-pids")?.filter(|_| coloured),
        names: names.context("--task-name")?.map(Names::sorted),
        fuzzy: args.fuzzy_name,
        columns: (0..first_columns).map(Column::new).collect(),
        tags: HashMap::default(),
        tags_given: 0,
        output: context.output()?,
    };
    let passed = pass.run(|roster, _, occurrence| match &occurrence {
        Occurrence::Event(
            event @ Event {
                change: Change::Switch(switch),
                ..
            },
        ) => map.switch(roster, event, switch),
        _ => Ok(()),
    })?;
    let out = &mut Vec::new();
    passed.write_losses(out);
    passed.conclude(map.output, out)
}

impl Map {
    fn switch(
        &mut self,
        roster: &mut Roster,
        event: &Event<'_>,
        switch: &Switch<'_>,
    ) -> io::Result<()> {
        let [prev, next] = [switch.prev.tid, switch.next.tid].map(|tid| roster.enter(-1, tid));
        let thread = &roster[next];
        let known_columns = self.columns.len();
        let column = self.column(event.cpu);
        let known = self.tags.get(&next).copied();
        let (tag, explained) = known.unwrap_or_else(|| (self.new_tag(&thread.comm), 0));
        self.tags.insert(next, (tag, explained));
        let highlighted = has(&self.highlighted_threads, thread.tid.cast_unsigned());
        self.columns[column].running = (tag, highlighted);
        if self.cpus.is_some() && !has(&self.cpus, event.cpu) {
            return Ok(());
        }

        if self.watches(&thread.comm) {
            self.write_columns(column, None, event.time)?;
            if known.is_none() || explained != thread.namings || (self.verbose && thread.tid != 0) {
                let legend = &mut Vec::new();
                put!(legend, tag[..], " => ", thread.comm, ":", thread.tid);
                self.write(legend, highlighted.then_some(BLUE))?;
                self.tags.insert(next, (tag, thread.namings));
            }
            if self.compact && column == known_columns {
                write!(self.output, " (CPU {})", event.cpu)?;
            }
            self.output.write_all(b"\n")?;
        }
        if self.names.is_some() && self.watches(&roster[prev].comm) && self.tags.contains_key(&prev)
        {
            self.write_columns(column, Some(UNWATCHED), event.time)?;
            self.output.write_all(b"\n")?;
        }
        Ok(())
    }

    /// The index of a CPU's column, which is added if need be.
    fn column(&mut self, cpu: u32) -> usize {
        if !self.compact {
            (self.columns).extend((self.columns.len() as u32..=cpu).map(Column::new));
            return cpu as usize;
        }
        let found = self.columns.iter().position(|column| column.cpu == cpu);
        found.unwrap_or_else(|| {
            self.columns.push(Column::new(cpu));
            self.columns.len() - 1
        })
    }

    fn watches(&self, comm: &[u8]) -> bool {
        let fits = |name: &Vec<u8>| name == comm || (self.fuzzy && comm.contains_str(name));
        (self.names.as_ref()).is_none_or(|names| names.iter().any(fits))
    }

    /// A0 to Z0, then A1, and after Z9 the same again.
    fn new_tag(&mut self, comm: &[u8]) -> Tag {
        if comm == b"swapper" {
            return IDLE;
        }
        if !self.watches(comm) {
            return UNWATCHED;
        }
        let number = self.tags_given;
        self.tags_given += 1;
        [b'A' + (number % 26) as u8, b'0' + (number / 26 % 10) as u8]
    }

    /// `instead` replaces the tag of the column that has switched.
    fn write_columns(
        &mut self,
        switched: usize,
        instead: Option<Tag>,
        time: u64,
    ) -> io::Result<()> {
        self.output.write_all(b"  ")?;
        for index in 0..self.columns.len() {
            let Column { cpu, mut running } = self.columns[index];
            if index == switched {
                self.write(b"*", has(&self.highlighted_cpus, cpu).then_some(ON_RED))?;
                running = instead.map_or(running, |tag| (tag, false));
            } else {
                self.output.write_all(b" ")?;
            }
            let ([first, second], highlighted) = running;
            self.write(&[first, second, b' '], highlighted.then_some(BLUE))?;
        }
        let mut text = b"  ".to_vec();
        time::seconds(&mut text, time, 12);
        put!(&mut text, " secs ");
        self.output.write_all(&text)
    }

    fn write(&mut self, text: &[u8], colour: Option<&'static str>) -> io::Result<()> {
        let Some(colour) = colour else {
            return self.output.write_all(text);
        };
        self.output.control(colour)?;
        self.output.write_all(text)?;
        self.output.control(PLAIN)
    }
}

fn has(list: &Option<Ranges<u32>>, number: u32) -> bool {
    list.as_ref().is_some_and(|list| list.contains(number))
}
