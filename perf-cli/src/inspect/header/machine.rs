//! The header features that describe the machine.

use bstr::ByteSlice;
use perf_format::feature::Capabilities;
use perf_format::{Error, Features};

use crate::compat::Release;
use crate::text::{join, memory, number_ranges, put, putf};

const IBS_NOTE: &str = "# AMD systems uses ibs_op// PMU for some precise events, e.g.: cycles:p, \
    see the 'perf list' man page for further details.\n";

pub fn cpu_topology(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let topology = features.cpu_topology()?.unwrap_or_default();
    let siblings = [
        ("sockets", &topology.packages),
        ("dies   ", &topology.dies),
        ("threads", &topology.cores),
    ];
    for (kind, lists) in siblings {
        lists
            .iter()
            .for_each(|cpus| put!(out, "# sibling ", kind, " : ", cpus, "\n"));
    }
    if topology.cpus.is_empty() {
        put!(
            out,
            "# Core ID and Socket ID information is not available\n"
        );
    }
    for (cpu, place) in topology.cpus.iter().enumerate() {
        put!(out, "# CPU ", cpu, ": Core ID ", place.core);
        if let Some(die) = place.die.filter(|_| !topology.dies.is_empty()) {
            put!(out, ", Die ID ", die);
        }
        put!(out, ", Socket ID ", place.socket, "\n");
    }
    Ok(())
}

pub fn numa_nodes(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    for node in features.numa_nodes()?.unwrap_or_default() {
        put!(
            out,
            "# node",
            node.node,
            " meminfo  : total = ",
            node.total,
            " kB, free = ",
            node.free,
            " kB\n"
        );
        put!(out, "# node", node.node, " cpu list : ", node.cpus, "\n");
    }
    Ok(())
}

pub fn pmus(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let pmus = features.pmu_mappings()?.unwrap_or_default();
    let entry = |(number, name): &(u32, &[u8])| [name, format!(" = {number}").as_bytes()].concat();
    put!(out, "# pmu mappings: ");
    list(out, pmus.iter().map(entry));
    Ok(())
}

fn list(out: &mut Vec<u8>, entries: impl ExactSizeIterator<Item = Vec<u8>>) {
    if entries.len() == 0 {
        put!(out, "not available");
    }
    join(out, ", ", entries);
    put!(out, "\n");
}

pub fn caches(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let caches = features.caches()?.unwrap_or_default();
    put!(out, "# CPU cache info:\n");
    for cache in caches {
        let (kind, size) = (cache.kind.to_str_lossy(), cache.size.to_str_lossy());
        put!(
            out,
            format_args!("#  L{} {kind:<15} {size:>8} [", cache.level),
            cache.cpus,
            "]\n"
        );
    }
    Ok(())
}

pub fn memory_nodes(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let Some(topology) = features.memory_topology()? else {
        return Ok(());
    };
    let (count, block_size) = (topology.nodes.len(), topology.block_size);
    putf!(
        out,
        "# memory nodes (nr {count}, block size {block_size:#x}):\n"
    );
    for node in &topology.nodes {
        let bits = node
            .blocks
            .iter()
            .flat_map(|word| (0..u64::BITS).map(move |bit| word >> bit & 1));
        let blocks = (0..)
            .zip(bits)
            .filter(|(_, bit)| *bit != 0)
            .map(|(block, _)| block);
        let size = memory::size(block_size.saturating_mul(blocks.clone().count() as u64));
        putf!(
            out,
            "#  {:3} [{size}]: {}\n",
            node.node,
            number_ranges(blocks)
        );
    }
    Ok(())
}

pub fn hybrid_cpus(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let kinds = features.hybrid_topology()?.unwrap_or_default();
    put!(out, "# hybrid cpu system:\n");
    for (pmu, cpus) in kinds {
        put!(out, "# ", pmu, " cpu list : ", cpus, "\n");
    }
    Ok(())
}

pub fn cpu_capabilities(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    capabilities(
        out,
        b"cpu",
        &features.cpu_capabilities()?.unwrap_or_default(),
    );
    Ok(())
}

pub fn pmu_capabilities(
    out: &mut Vec<u8>,
    features: &Features,
    release: Release,
) -> Result<(), Error> {
    for (pmu, list) in features.pmu_capabilities()?.unwrap_or_default() {
        capabilities(out, pmu, &list);
    }
    let pmus = features.pmu_mappings().ok().flatten().unwrap_or_default();
    let cpu = features
        .cpu_capabilities()
        .ok()
        .flatten()
        .unwrap_or_default();
    let has_ibs = pmus.iter().any(|(_, name)| *name == b"ibs_op");
    if release > Release::V6_1 && has_ibs && cpu.contains(&(b"max_precise", b"0")) {
        put!(out, IBS_NOTE);
    }
    Ok(())
}

fn capabilities(out: &mut Vec<u8>, pmu: &[u8], all: &Capabilities<'_>) {
    put!(out, "# ", pmu, " pmu capabilities: ");
    list(
        out,
        all.iter().map(|(name, value)| [*name, *value].join(&b'=')),
    );
}

pub fn domains(out: &mut Vec<u8>, features: &Features) -> Result<(), Error> {
    let Some(all) = features.cpu_domains()? else {
        return Ok(());
    };
    put!(
        out,
        "# schedstat version\t: ",
        all.version,
        "\n# Maximum sched domains\t: ",
        all.most,
        "\n"
    );
    for (cpu, domains) in &all.cpus {
        put!(
            out,
            "# cpu\t\t: ",
            cpu,
            "\n# nr_domains\t: ",
            domains.len(),
            "\n"
        );
        for domain in domains {
            put!(out, "# Domain\t\t: ", domain.number, "\n");
            if let Some(name) = domain.name {
                put!(out, "# Domain name      : ", name, "\n");
            }
            put!(
                out,
                "# Domain cpu map   : ",
                domain.mask,
                "\n# Domain cpu list  : ",
                domain.cpus,
                "\n"
            );
        }
    }
    Ok(())
}
