//! The features that describe the machine. Sets of CPUs are text, such as `0-3,8`.

use nom::Parser;
use nom::combinator::cond;

use super::grammar::{Grammar as G, Parsed};
use super::{Decoded, Feature, Features};
use crate::vendor::Vendor;

/// How many CPUs the machine had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuCounts {
    /// All of them.
    pub available: u32,
    /// Those that were online.
    pub online: u32,
}

impl CpuCounts {
    /// These counts.
    pub fn new(available: u32, online: u32) -> Self {
        Self { available, online }
    }
}

/// How the CPUs are grouped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuTopology<'a> {
    /// The CPUs of each package.
    pub packages: Vec<&'a [u8]>,
    /// The CPUs of each core.
    pub cores: Vec<&'a [u8]>,
    /// The CPUs of each die. Older files have none.
    pub dies: Vec<&'a [u8]>,
    /// The place of each available CPU. Older files have none.
    pub cpus: Vec<CpuPlace>,
}

/// Where a CPU is. Ids are -1 for one that is offline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuPlace {
    /// The id of its core.
    pub core: i32,
    /// The id of its socket.
    pub socket: i32,
    /// The id of its die.
    pub die: Option<i32>,
}

/// A NUMA node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NumaNode<'a> {
    /// Its number.
    pub node: u32,
    /// Its memory in KiB.
    pub total: u64,
    /// How much of that was free.
    pub free: u64,
    /// Its CPUs.
    pub cpus: &'a [u8],
}

/// A CPU cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cache<'a> {
    /// 1 for the one nearest the core.
    pub level: u32,
    /// The bytes in a line.
    pub line_size: u32,
    /// The number of sets.
    pub sets: u32,
    /// The lines in a set.
    pub ways: u32,
    /// `Data`, `Instruction` or `Unified`.
    pub kind: &'a [u8],
    /// The size, such as `32K`.
    pub size: &'a [u8],
    /// The CPUs that share it.
    pub cpus: &'a [u8],
}

/// Which node each block of physical memory is on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryTopology {
    /// The bytes in a block.
    pub block_size: u64,
    /// The nodes.
    pub nodes: Vec<MemoryNode>,
}

/// The memory of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryNode {
    /// Its number.
    pub node: u64,
    /// The number of bits in `blocks`.
    pub size: u64,
    /// Bit n, counting from the lowest of the first word, is set if block n is on this node.
    pub blocks: Vec<u64>,
}

/// The names and values of what a PMU can do.
pub type Capabilities<'a> = Vec<(&'a [u8], &'a [u8])>;

/// The scheduler's domains.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuDomains<'a> {
    /// The version of `/proc/schedstat`.
    pub version: u32,
    /// The most domains that any CPU has.
    pub most: u32,
    /// Each CPU and its domains.
    pub cpus: Vec<(u32, Vec<Domain<'a>>)>,
}

/// A set of CPUs among which the scheduler balances load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Domain<'a> {
    /// Its level.
    pub number: u32,
    /// Its name, from version 17 on.
    pub name: Option<&'a [u8]>,
    /// Its CPUs as a hexadecimal mask.
    pub mask: &'a [u8],
    /// Its CPUs as a list.
    pub cpus: &'a [u8],
}

impl Features {
    /// The recorded machine, as `uname -m` names it. As in perf, one that is not stated is this one.
    pub fn architecture(&self) -> &[u8] {
        let stated = self.text(Feature::ARCH).ok().flatten();
        stated.unwrap_or(std::env::consts::ARCH.as_bytes())
    }

    /// NRCPUS.
    pub fn cpu_counts(&self) -> Decoded<CpuCounts> {
        let counts = self.decode(Feature::NRCPUS, |g, input| g.pair(input, G::u32, G::u32))?;
        Ok(counts.map(|(first, online)| match self.vendor() {
            // hiperf records how many are offline.
            Some(Vendor::Hiperf) => CpuCounts::new(first.saturating_add(online), online),
            _ => CpuCounts::new(first, online),
        }))
    }

    /// CPU_TOPOLOGY.
    pub fn cpu_topology(&self) -> Decoded<CpuTopology<'_>> {
        let cpus = self.cpu_counts()?.map_or(0, |counts| counts.available);
        self.decode(Feature::CPU_TOPOLOGY, |g, input| {
            cpu_topology(g, input, cpus.into())
        })
    }

    /// NUMA_TOPOLOGY.
    pub fn numa_nodes(&self) -> Decoded<Vec<NumaNode<'_>>> {
        self.decode(Feature::NUMA_TOPOLOGY, |g, input| g.list(input, numa_node))
    }

    /// PMU_MAPPINGS: the event type and name of each PMU.
    pub fn pmu_mappings(&self) -> Decoded<Vec<(u32, &[u8])>> {
        self.decode(Feature::PMU_MAPPINGS, |g, input| {
            g.list(input, |g, input| g.pair(input, G::u32, G::text))
        })
    }

    /// CACHE.
    pub fn caches(&self) -> Decoded<Vec<Cache<'_>>> {
        self.decode(Feature::CACHE, |g, input| {
            let (input, version) = g.u32(input)?;
            g.list(G::version_one(input, version)?.0, cache)
        })
    }

    /// MEM_TOPOLOGY.
    pub fn memory_topology(&self) -> Decoded<MemoryTopology> {
        self.decode(Feature::MEM_TOPOLOGY, |g, input| {
            let (input, version) = g.u64(input)?;
            let (input, ()) = G::version_one(input, version)?;
            let (input, (block_size, count)) = g.pair(input, G::u64, G::u64)?;
            let (input, nodes) = g.repeat(input, count, memory_node)?;
            Ok((input, MemoryTopology { block_size, nodes }))
        })
    }

    /// CPU_PMU_CAPS: those of the one PMU that all cores have.
    pub fn cpu_capabilities(&self) -> Decoded<Capabilities<'_>> {
        self.decode(Feature::CPU_PMU_CAPS, text_pairs)
    }

    /// PMU_CAPS: the name and capabilities of each other PMU.
    pub fn pmu_capabilities(&self) -> Decoded<Vec<(&[u8], Capabilities<'_>)>> {
        self.decode(Feature::PMU_CAPS, |g, input| {
            g.list(input, |g, input| {
                let (input, (capabilities, name)) = g.pair(input, text_pairs, G::text)?;
                Ok((input, (name, capabilities)))
            })
        })
    }

    /// HYBRID_TOPOLOGY: the PMU of each kind of core, and its CPUs.
    pub fn hybrid_topology(&self) -> Decoded<Vec<(&[u8], &[u8])>> {
        self.decode(Feature::HYBRID_TOPOLOGY, text_pairs)
    }

    /// CPU_DOMAIN_INFO.
    pub fn cpu_domains(&self) -> Decoded<CpuDomains<'_>> {
        self.decode(Feature::CPU_DOMAIN_INFO, |g, input| {
            let (input, (version, most)) = g.pair(input, G::u32, G::u32)?;
            let domains = |g: G, input| g.list(input, |g, input| domain(g, input, version));
            let (input, cpus) = g.until_end(input, |g, input| g.pair(input, G::u32, domains))?;
            Ok((
                input,
                CpuDomains {
                    version,
                    most,
                    cpus,
                },
            ))
        })
    }

    /// E_MACHINE: the `e_machine` and `e_flags` of the machine's ELF files.
    pub fn elf_machine(&self) -> Decoded<(u32, u32)> {
        self.decode(Feature::E_MACHINE, |g, input| g.pair(input, G::u32, G::u32))
    }

    /// CLN_SIZE: the bytes in a cache line.
    pub fn cache_line_size(&self) -> Decoded<u32> {
        self.decode(Feature::CLN_SIZE, G::u32)
    }
}

fn text_pairs(g: G, input: &[u8]) -> Parsed<'_, Capabilities<'_>> {
    g.list(input, |g, input| g.pair(input, G::text, G::text))
}

/// The feature grew twice, and only its size tells which parts a file has.
fn cpu_topology(g: G, input: &[u8], cpus: u64) -> Parsed<'_, CpuTopology<'_>> {
    let (input, (packages, cores)) = g.pair(input, G::texts, G::texts)?;
    let mut topology = CpuTopology {
        packages,
        cores,
        ..CpuTopology::default()
    };
    if input.is_empty() {
        return Ok((input, topology));
    }
    let (input, ids) = g.repeat(input, cpus, |g, input| g.pair(input, G::u32, G::u32))?;
    let place = |(core, socket): (u32, u32)| CpuPlace {
        core: core.cast_signed(),
        socket: socket.cast_signed(),
        die: None,
    };
    topology.cpus = ids.into_iter().map(place).collect();
    if input.is_empty() {
        return Ok((input, topology));
    }
    let (input, (dies, ids)) = g.pair(input, G::texts, |g, input| g.repeat(input, cpus, G::u32))?;
    topology.dies = dies;
    for (cpu, die) in topology.cpus.iter_mut().zip(ids) {
        cpu.die = Some(die.cast_signed());
    }
    Ok((input, topology))
}

fn numa_node(g: G, input: &[u8]) -> Parsed<'_, NumaNode<'_>> {
    let (input, (node, total)) = g.pair(input, G::u32, G::u64)?;
    let (input, (free, cpus)) = g.pair(input, G::u64, G::text)?;
    Ok((
        input,
        NumaNode {
            node,
            total,
            free,
            cpus,
        },
    ))
}

fn cache(g: G, input: &[u8]) -> Parsed<'_, Cache<'_>> {
    let (input, (level, line_size)) = g.pair(input, G::u32, G::u32)?;
    let (input, (sets, ways)) = g.pair(input, G::u32, G::u32)?;
    let (input, (kind, size)) = g.pair(input, G::text, G::text)?;
    let (input, cpus) = g.text(input)?;
    Ok((
        input,
        Cache {
            level,
            line_size,
            sets,
            ways,
            kind,
            size,
            cpus,
        },
    ))
}

fn memory_node(g: G, input: &[u8]) -> Parsed<'_, MemoryNode> {
    let (input, (node, size)) = g.pair(input, G::u64, G::u64)?;
    let (input, bits) = g.u64(input)?;
    let (input, blocks) = g.repeat(input, bits.div_ceil(64), G::u64)?;
    Ok((input, MemoryNode { node, size, blocks }))
}

fn domain(g: G, input: &[u8], version: u32) -> Parsed<'_, Domain<'_>> {
    let name = |g: G, input| cond(version >= 17, |input| g.text(input)).parse(input);
    let (input, (number, name)) = g.pair(input, G::u32, name)?;
    let (input, (mask, cpus)) = g.pair(input, G::text, G::text)?;
    Ok((
        input,
        Domain {
            number,
            name,
            mask,
            cpus,
        },
    ))
}
