//! The header features that describe this machine.

use std::fs;
use std::io::Read;

use perf_format::feature::{CpuCounts, CpuPlace, CpuTopology, NumaNode};
use perf_format::{Endian, Feature, Features};

use crate::event::Pmu;
use crate::{Error, cpus};

const SYSTEM: &str = "/sys/devices/system";

/// What the header of a recording says of this machine: its name, kernel, memory and processors,
/// and these sources of events.
pub fn describe_machine(sources: &[Pmu]) -> Result<Features, Error> {
    let mut features = Features::new(Endian::NATIVE);
    let system = rustix::system::uname();
    features.set_text(Feature::HOSTNAME, system.nodename().to_bytes())?;
    features.set_text(Feature::OSRELEASE, system.release().to_bytes())?;
    features.set_text(Feature::ARCH, system.machine().to_bytes())?;
    if let Some(total) = kibibytes(&read("/proc/meminfo"), "MemTotal") {
        features.set_number(Feature::TOTAL_MEM, total)?;
    }
    processor(&mut features)?;
    topology(&mut features, &cpus::online()?)?;
    nodes(&mut features)?;
    pmus(&mut features, sources)?;
    Ok(features)
}

fn read(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().into()
}

/// The value on the first `key: value` line whose key ends with these words.
fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = pairs.find(|(name, _)| name.trim_end().ends_with(key))?;
    Some(value.trim())
}

fn kibibytes(text: &str, key: &str) -> Option<u64> {
    value(text, key)?.trim_end_matches(" kB").parse().ok()
}

fn processor(features: &mut Features) -> Result<(), Error> {
    // The kernel takes a while over each CPU, and the first is enough.
    let mut start = [0; 1024];
    let length = fs::File::open("/proc/cpuinfo").and_then(|mut file| file.read(&mut start));
    let text = String::from_utf8_lossy(&start[..length.unwrap_or(0)]);
    if let Some(name) = value(&text, "model name").or_else(|| value(&text, "cpu")) {
        features.set_text(Feature::CPUDESC, name)?;
    }
    let x86 = ["vendor_id", "cpu family", "model", "stepping"].map(|key| value(&text, key));
    let id = match x86.into_iter().collect::<Option<Vec<_>>>() {
        Some(parts) => parts.join(","),
        None => read(&format!("{SYSTEM}/cpu/cpu0/regs/identification/midr_el1")),
    };
    if !id.is_empty() {
        features.set_text(Feature::CPUID, id)?;
    }
    Ok(())
}

fn topology(features: &mut Features, online: &[u32]) -> Result<(), Error> {
    let present = cpus::parse(&read(&format!("{SYSTEM}/cpu/present")))?;
    let count = present
        .iter()
        .chain(online)
        .max()
        .map_or(0, |last| last + 1);
    features.set_cpu_counts(CpuCounts::new(count, online.len() as u32))?;
    let of = |cpu: u32, file: &str| read(&format!("{SYSTEM}/cpu/cpu{cpu}/topology/{file}"));
    let sets = [
        "core_siblings_list",
        "thread_siblings_list",
        "die_cpus_list",
    ]
    .map(|file| {
        let mut sets = Vec::new();
        for set in online.iter().map(|cpu| of(*cpu, file)) {
            if !set.is_empty() && !sets.contains(&set) {
                sets.push(set);
            }
        }
        sets
    });
    let mut topology = CpuTopology::default();
    [topology.packages, topology.cores, topology.dies] =
        (sets.each_ref()).map(|sets| sets.iter().map(String::as_bytes).collect());
    for cpu in 0..count {
        let (mut place, id) = (CpuPlace::default(), |file| {
            of(cpu, file).parse().unwrap_or(-1)
        });
        (place.core, place.socket) = (id("core_id"), id("physical_package_id"));
        place.die = Some(id("die_id"));
        topology.cpus.push(place);
    }
    Ok(features.set_cpu_topology(&topology)?)
}

fn nodes(features: &mut Features) -> Result<(), Error> {
    let numbers = cpus::parse(&read(&format!("{SYSTEM}/node/online")))?;
    let of = |node: u32, file: &str| read(&format!("{SYSTEM}/node/node{node}/{file}"));
    let lists: Vec<String> = numbers.iter().map(|node| of(*node, "cpulist")).collect();
    let mut nodes = Vec::new();
    for (&number, cpus) in numbers.iter().zip(&lists) {
        let (mut node, memory) = (NumaNode::default(), of(number, "meminfo"));
        (node.node, node.cpus) = (number, cpus.as_bytes());
        [node.total, node.free] =
            ["MemTotal", "MemFree"].map(|it| kibibytes(&memory, it).unwrap_or(0));
        nodes.push(node);
    }
    if !nodes.is_empty() {
        features.set_numa_nodes(&nodes)?;
    }
    Ok(())
}

fn pmus(features: &mut Features, pmus: &[Pmu]) -> Result<(), Error> {
    let kinds: Vec<_> = pmus
        .iter()
        .map(|it| (it.kind, it.name.as_bytes()))
        .collect();
    features.set_pmu_mappings(&kinds)?;

    let all: Vec<_> = pmus.iter().map(|pmu| (pmu.caps(), &pmu.name)).collect();
    let mut others = Vec::new();
    for (caps, name) in all.iter().filter(|(caps, _)| !caps.is_empty()) {
        let caps: Vec<_> = caps
            .iter()
            .map(|(a, b)| (a.as_bytes(), b.as_bytes()))
            .collect();
        match name.as_str() {
            "cpu" => features.set_cpu_capabilities(&caps)?,
            _ => others.push((name.as_bytes(), caps)),
        }
    }
    if !others.is_empty() {
        features.set_pmu_capabilities(&others)?;
    }

    let cores = pmus.iter().filter(|pmu| pmu.is_core);
    let cpus_of = |pmu: &Pmu| read(&pmu.path.join("cpus").to_string_lossy());
    let cores: Vec<_> = cores.map(|pmu| (&pmu.name, cpus_of(pmu))).collect();
    if cores.len() > 1 {
        let cores: Vec<_> = cores
            .iter()
            .map(|(a, b)| (a.as_bytes(), b.as_bytes()))
            .collect();
        features.set_hybrid_topology(&cores)?;
    }
    Ok(())
}
