//! The parts of a machine or a process for which counts are added up.

use std::collections::BTreeMap;

use anyhow::Context;
use bstr::ByteSlice;
use perf_format::{Endian, Features};
use perf_record::{cpus, describe_machine};

use super::tally::Spot;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    #[default]
    Whole,
    Cpu,
    Core,
    Die,
    Socket,
    Node,
    Thread,
}

impl Level {
    /// Whether each part has several CPUs, whose number is printed.
    pub fn joins_cpus(self) -> bool {
        matches!(self, Self::Core | Self::Die | Self::Socket | Self::Node)
    }

    /// What a part is called, and the width of its column.
    pub fn column(self) -> (&'static str, usize) {
        match self {
            Self::Whole => ("", 0),
            Self::Cpu => ("cpu", 6),
            Self::Core => ("core", 18),
            Self::Die => ("die", 12),
            Self::Socket => ("socket", 6),
            Self::Node => ("node", 6),
            Self::Thread => ("thread", 24),
        }
    }
}

/// The numbers of one part, the widest first.
pub type Part = [i32; 3];

#[derive(Clone, Copy, Debug, Default)]
struct Seat {
    socket: i32,
    die: i32,
    core: i32,
    node: i32,
}

/// Which part each counter belongs to.
#[derive(Debug, Default)]
pub struct Topology {
    pub level: Level,
    seats: BTreeMap<i32, Seat>,
    pub thread_names: BTreeMap<i32, Vec<u8>>,
}

impl Topology {
    /// That of this machine.
    pub fn running(level: Level) -> anyhow::Result<Self> {
        let features = match level.joins_cpus() {
            true => describe_machine(&[])?,
            false => Features::new(Endian::NATIVE),
        };
        Self::recorded(level, &features)?.context("this machine lists no CPUs")
    }

    /// That of the machine on which a recording was made, if the recording says.
    pub fn recorded(level: Level, features: &Features) -> anyhow::Result<Option<Self>> {
        let mut topology = Self {
            level,
            ..Self::default()
        };
        if !level.joins_cpus() {
            return Ok(Some(topology));
        }
        for (cpu, place) in (0..).zip(features.cpu_topology()?.unwrap_or_default().cpus) {
            let (socket, die, core) = (place.socket, place.die.unwrap_or(0).max(0), place.core);
            topology.seats.insert(
                cpu,
                Seat {
                    socket,
                    die,
                    core,
                    node: 0,
                },
            );
        }
        for node in features.numa_nodes()?.unwrap_or_default() {
            for cpu in cpus::parse(&node.cpus.to_str_lossy())? {
                let seat = topology.seats.entry(cpu.cast_signed());
                seat.and_modify(|seat| seat.node = node.node.cast_signed());
            }
        }
        Ok(Some(topology).filter(|it| !it.seats.is_empty()))
    }

    pub fn part(&self, spot: Spot) -> Part {
        let Seat {
            socket,
            die,
            core,
            node,
        } = self.seats.get(&spot.cpu).copied().unwrap_or_default();
        match self.level {
            Level::Whole => [0; 3],
            Level::Cpu => [spot.cpu, 0, 0],
            Level::Core => [socket, die, core],
            Level::Die => [socket, die, 0],
            Level::Socket => [socket, 0, 0],
            Level::Node => [node, 0, 0],
            Level::Thread => [spot.tid, 0, 0],
        }
    }

    pub fn name(&self, [first, die, core]: Part) -> Vec<u8> {
        let name = match self.level {
            Level::Whole => String::new(),
            Level::Cpu => format!("CPU{first}"),
            Level::Core => format!("S{first}-D{die}-C{core}"),
            Level::Die => format!("S{first}-D{die}"),
            Level::Socket => format!("S{first}"),
            Level::Node => format!("N{first}"),
            Level::Thread => {
                return [self.thread_name(first), format!("-{first}").as_bytes()].concat();
            }
        };
        name.into()
    }

    pub fn thread_name(&self, tid: i32) -> &[u8] {
        self.thread_names.get(&tid).map_or(&[], Vec::as_slice)
    }
}
