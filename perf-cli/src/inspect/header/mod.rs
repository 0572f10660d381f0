//! `--header`: what a recording says about its machine and its run.

mod bpf;
mod machine;
mod run;

use anyhow::Context as _;
use jiff::Timestamp;
use perf_format::{Container, Error, Feature, Metadata};

use crate::compat::{Compat, Release};
use crate::context::Context;
use crate::input::InputArgs;
use crate::text::attr::AttrText;
use crate::text::{local_time, put, putf};

const RULE: &str = "# ========\n";

/// The features that only `-I` shows.
const LONG: [Feature; 6] = [
    Feature::CPU_TOPOLOGY,
    Feature::NUMA_TOPOLOGY,
    Feature::CACHE,
    Feature::MEM_TOPOLOGY,
    Feature::HYBRID_TOPOLOGY,
    Feature::CPU_DOMAIN_INFO,
];

/// Appends the header. `full` is `-I`. A bad feature is left out, and reported after the rest.
pub fn write(
    out: &mut Vec<u8>,
    context: &Context,
    input: &InputArgs,
    metadata: &Metadata,
    full: bool,
) -> anyhow::Result<()> {
    let modified = input.modified().with_context(|| input.name())?;
    let captured = local_time(
        Timestamp::try_from(modified).unwrap_or_default(),
        "%a %b %e %T %Y",
    );
    let layout = metadata.file_layout();
    let (offset, size) = layout.map_or((0, 0), |layout| (layout.data_offset, layout.data_size));
    // perf counts the versions of the format from 0.
    let version = layout.map_or(1, |layout| layout.version.saturating_sub(1));
    putf!(
        out,
        "{RULE}# captured on    : {captured}\n# header version : {version}\n"
    );
    putf!(
        out,
        "# data offset    : {offset}\n# data size      : {size}\n"
    );
    putf!(out, "# feat offset    : {}\n", offset.saturating_add(size));

    let is_stream = metadata.container() == Container::Pipe;
    if is_stream {
        put!(out, RULE, "#\n");
    }
    let text = FeatureText::new(metadata, context.compat);
    let mut result = Ok(());
    for feature in text
        .known()
        .filter(|feature| metadata.features().contains(*feature))
    {
        if full || !LONG.contains(&feature) {
            result = result.and(text.write(out, feature));
        } else {
            putf!(out, "# {feature} info available, use -I to display\n");
        }
    }
    if !is_stream {
        put!(out, "# missing features: ");
        let missing = text
            .known()
            .filter(|feature| !metadata.features().contains(*feature));
        missing.for_each(|feature| putf!(out, "{feature} "));
        put!(out, "\n", RULE, "#\n");
    }
    result.with_context(|| input.name())
}

/// The lines of each header feature.
pub struct FeatureText<'a> {
    metadata: &'a Metadata,
    compat: Compat,
    attrs: AttrText<'a>,
}

impl<'a> FeatureText<'a> {
    pub fn new(metadata: &'a Metadata, compat: Compat) -> Self {
        let attrs = AttrText::new(metadata, compat.release);
        Self {
            metadata,
            compat,
            attrs,
        }
    }

    /// The features that the chosen release of perf has.
    fn known(&self) -> impl Iterator<Item = Feature> {
        let last = match self.compat.release {
            Release::V7_3 => Feature::CLN_SIZE,
            _ => Feature::PMU_CAPS,
        };
        (1..=last.0).map(Feature)
    }

    /// Appends the fields of an attribute, each with a comma before it.
    pub fn write_attr(&self, out: &mut Vec<u8>, attr: &perf_format::Attr) {
        for (name, value) in self.attrs.fields(attr) {
            put!(out, ", ", name, " = ", value);
        }
    }

    pub fn write(&self, out: &mut Vec<u8>, feature: Feature) -> Result<(), Error> {
        let (features, release) = (self.metadata.features(), self.compat.release);
        let mut text = |label: &str| {
            let text = features.text(feature)?.unwrap_or_default();
            put!(out, "# ", label, " : ", text, "\n");
            Ok(())
        };
        match feature {
            Feature::HOSTNAME => text("hostname"),
            Feature::OSRELEASE => text("os release"),
            Feature::VERSION => text("perf version"),
            Feature::ARCH => text("arch"),
            Feature::CPUDESC => text("cpudesc"),
            Feature::CPUID => text("cpuid"),
            Feature::EVENT_DESC => run::events(out, self),
            Feature::GROUP_DESC => run::groups(out, self),
            Feature::CMDLINE => run::command_line(out, features),
            Feature::SAMPLE_TIME => run::sample_times(out, features),
            Feature::CLOCK_DATA => run::clock(out, features),
            Feature::BPF_PROG_INFO => bpf::programs(out, features, release),
            Feature::BPF_BTF => bpf::types(out, features, release),
            Feature::CPU_TOPOLOGY => machine::cpu_topology(out, features),
            Feature::NUMA_TOPOLOGY => machine::numa_nodes(out, features),
            Feature::PMU_MAPPINGS => machine::pmus(out, features),
            Feature::CACHE => machine::caches(out, features),
            Feature::MEM_TOPOLOGY => machine::memory_nodes(out, features),
            Feature::CPU_PMU_CAPS => machine::cpu_capabilities(out, features),
            Feature::HYBRID_TOPOLOGY => machine::hybrid_cpus(out, features),
            Feature::PMU_CAPS => machine::pmu_capabilities(out, features, release),
            Feature::CPU_DOMAIN_INFO => machine::domains(out, features),
            _ => self
                .numbers(feature)
                .map(|lines| put!(out, lines.unwrap_or_default())),
        }
    }

    /// The features that are a few numbers, or nothing but their presence.
    fn numbers(&self, feature: Feature) -> Result<Option<String>, Error> {
        let features = self.metadata.features();
        let number = || features.number(feature);
        Ok(match feature {
            Feature::BRANCH_STACK => Some("# contains samples with branch stack\n".into()),
            Feature::AUXTRACE => Some("# contains AUX area data (e.g. instruction trace)\n".into()),
            Feature::STAT => Some("# contains stat data\n".into()),
            Feature::TOTAL_MEM => number()?.map(|size| format!("# total memory : {size} kB\n")),
            Feature::DIR_FORMAT => number()?.map(|n| format!("# directory data version : {n}\n")),
            Feature::CLOCKID => number()?.map(|resolution| {
                format!(
                    "# clockid frequency: {} MHz\n",
                    resolution.wrapping_mul(1000)
                )
            }),
            Feature::NRCPUS => features.cpu_counts()?.map(|cpus| {
                format!(
                    "# nrcpus online : {}\n# nrcpus avail : {}\n",
                    cpus.online, cpus.available
                )
            }),
            Feature::E_MACHINE => features.elf_machine()?.map(|(machine, flags)| {
                format!("# e_machine : {machine}\n#   e_flags : {flags}\n")
            }),
            Feature::CLN_SIZE => features
                .cache_line_size()?
                .map(|size| format!("# cacheline size: {size}\n")),
            Feature::COMPRESSED => features.compression()?.map(|used| {
                let method = if used.method == 1 { "Zstd" } else { "Unknown" };
                let (level, ratio) = (used.level.cast_signed(), used.ratio.cast_signed());
                format!("# compressed : {method}, level = {level}, ratio = {ratio}\n")
            }),
            _ => None,
        })
    }
}
