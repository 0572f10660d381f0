//! Encoding the common header features.

use super::output::Output;
use super::{Encoder, attr};
use crate::feature::{
    Capabilities, ClockData, Compression, CpuCounts, CpuTopology, Group, NumaNode,
};
use crate::record::FileBuildId;
use crate::{Body, Error, Event, Feature, Features};

type Done = Result<(), Error>;

/// Each setter is the inverse of the getter of the same name. [`Features::insert`] takes the rest.
#[allow(missing_docs, reason = "the getters describe the features")]
impl Features {
    fn encode(&mut self, feature: Feature, put: impl FnOnce(&mut Output) -> &mut Output) -> Done {
        self.insert(feature, put(&mut Output::new(self.endian())).checked()?);
        Ok(())
    }

    fn encode_list<T>(
        &mut self,
        feature: Feature,
        items: &[T],
        put: impl for<'o> Fn(&'o mut Output, &T) -> &'o mut Output,
    ) -> Done {
        self.encode(feature, |out| {
            items.iter().fold(out.count32(items.len()), put)
        })
    }

    pub fn set_text(&mut self, feature: Feature, text: impl AsRef<[u8]>) -> Done {
        self.encode(feature, |out| out.sized_text(text.as_ref()))
    }

    pub fn set_number(&mut self, feature: Feature, number: u64) -> Done {
        self.encode(feature, |out| out.u64(number))
    }

    pub fn set_cpu_counts(&mut self, counts: CpuCounts) -> Done {
        self.encode(Feature::NRCPUS, |out| {
            out.u32(counts.available).u32(counts.online)
        })
    }

    pub fn set_command_line(&mut self, arguments: &[impl AsRef<[u8]>]) -> Done {
        self.encode_list(Feature::CMDLINE, arguments, |out, argument| {
            out.sized_text(argument.as_ref())
        })
    }

    pub fn set_pmu_mappings(&mut self, pmus: &[(u32, &[u8])]) -> Done {
        self.encode_list(Feature::PMU_MAPPINGS, pmus, |out, (kind, name)| {
            out.u32(*kind).sized_text(name)
        })
    }

    pub fn set_cpu_capabilities(&mut self, capabilities: &[(&[u8], &[u8])]) -> Done {
        self.encode_list(Feature::CPU_PMU_CAPS, capabilities, |out, (name, value)| {
            out.sized_text(name).sized_text(value)
        })
    }

    pub fn set_pmu_capabilities(&mut self, pmus: &[(&[u8], Capabilities<'_>)]) -> Done {
        self.encode_list(Feature::PMU_CAPS, pmus, |out, (name, capabilities)| {
            let texts = capabilities.iter().flat_map(|(key, value)| [*key, *value]);
            (texts.fold(out.count32(capabilities.len()), Output::sized_text)).sized_text(name)
        })
    }

    pub fn set_hybrid_topology(&mut self, pmus: &[(&[u8], &[u8])]) -> Done {
        self.encode_list(Feature::HYBRID_TOPOLOGY, pmus, |out, (name, cpus)| {
            out.sized_text(name).sized_text(cpus)
        })
    }

    pub fn set_cpu_topology(&mut self, topology: &CpuTopology<'_>) -> Done {
        fn texts<'o>(out: &'o mut Output, texts: &[&[u8]]) -> &'o mut Output {
            (texts.iter().copied()).fold(out.count32(texts.len()), Output::sized_text)
        }
        self.encode(Feature::CPU_TOPOLOGY, |out| {
            texts(texts(out, &topology.packages), &topology.cores);
            for cpu in &topology.cpus {
                out.i32(cpu.core).i32(cpu.socket);
            }
            if !topology.dies.is_empty() {
                let dies = topology.cpus.iter().map(|cpu| cpu.die.unwrap_or(-1));
                dies.fold(texts(out, &topology.dies), Output::i32);
            }
            out
        })
    }

    pub fn set_numa_nodes(&mut self, nodes: &[NumaNode<'_>]) -> Done {
        self.encode_list(Feature::NUMA_TOPOLOGY, nodes, |out, node| {
            out.u32(node.node).words([node.total, node.free]);
            out.sized_text(node.cpus)
        })
    }

    pub fn set_groups(&mut self, groups: &[Group<'_>]) -> Done {
        self.encode_list(Feature::GROUP_DESC, groups, |out, group| {
            out.sized_text(group.name);
            out.u32(group.leader).u32(group.members)
        })
    }

    pub fn set_build_ids(&mut self, files: &[FileBuildId<'_>]) -> Done {
        let (mut encoder, mut body) = (Encoder::new(self.endian()), Vec::new());
        for file in files {
            body.extend(encoder.record(&Body::BuildId(*file), 0, None)?.bytes());
        }
        self.insert(Feature::BUILD_ID, &body);
        Ok(())
    }

    pub fn set_sample_times(&mut self, first: u64, last: u64) -> Done {
        self.encode(Feature::SAMPLE_TIME, |out| out.words([first, last]))
    }

    pub fn set_compression(&mut self, how: Compression) -> Done {
        self.encode(Feature::COMPRESSED, |out| {
            out.u32(how.version).u32(how.method).u32(how.level);
            out.u32(how.ratio).u32(how.buffer_size)
        })
    }

    pub fn set_clock_data(&mut self, clock: ClockData) -> Done {
        self.encode(Feature::CLOCK_DATA, |out| {
            out.u32(1).u32(clock.clock_id);
            out.words([clock.wall_clock, clock.sample_clock])
        })
    }

    pub fn set_elf_machine(&mut self, machine: u32, flags: u32) -> Done {
        self.encode(Feature::E_MACHINE, |out| out.u32(machine).u32(flags))
    }

    pub(super) fn set_auxtrace_index(&mut self, index: &[(u64, u64)]) -> Done {
        self.encode(Feature::AUXTRACE, |out| {
            let words = index.iter().flat_map(|entry| [entry.0, entry.1]);
            out.count64(index.len()).words(words)
        })
    }

    /// Makes EVENT_DESC agree with the events, if they all have names.
    pub(super) fn describe(&mut self, events: &[Event], attr_size: usize) -> Done {
        if events.is_empty() || events.iter().any(|event| event.name.is_none()) {
            return Ok(());
        }
        self.encode(Feature::EVENT_DESC, |out| {
            out.count32(events.len()).count32(attr_size);
            for event in events {
                attr::put(out, &event.attr, attr_size);
                out.count32(event.ids.len());
                out.sized_text(event.name.as_deref().unwrap_or_default());
                out.words(event.ids.iter().copied());
            }
            out
        })
    }
}
