//! From the options and the configuration to what is recorded.

use std::os::unix::ffi::OsStringExt;

use anyhow::{bail, ensure};
use perf_format::{BranchSampleType, SampleType as S};
use perf_record::event::{CallGraph, Catalog, Selector};
use perf_record::record::{Rate, Settings, highest_frequency};
use perf_record::{Target, cpus};

use super::args::{Args, Existing};
use super::values::{self, Chains, Frequency};
use crate::config::Config;
use crate::context::Context;
use crate::measure::restrict;

/// The events of `preset`, and those that the options name.
pub fn events(
    args: &Args,
    preset: Vec<Selector>,
    catalog: &Catalog,
) -> anyhow::Result<Vec<Selector>> {
    let default = match () {
        () if !preset.is_empty() => "",
        // Its periods are nanoseconds, like those of the waits.
        () if args.off_cpu => "cpu-clock",
        () => "cycles:P",
    };
    let mut events = preset;
    events.extend(args.events.selectors(catalog, default)?);
    restrict(&mut events, args.all_user, args.all_kernel);
    Ok(events)
}

/// What the options name, if anything. Otherwise the command is measured.
pub fn named_target(args: &Args) -> anyhow::Result<Option<Target>> {
    let target = match (args.target.target()?, args.uid) {
        (Some(tasks), Some(_)) if !tasks.is_machine_wide() => {
            bail!("-u goes with neither -p nor -t")
        }
        (cpus, Some(uid)) => {
            let mut target = Target::user(uid)?;
            target.cpus = cpus.map(|it| it.cpus).unwrap_or_default();
            Some(target)
        }
        (None, None) if args.workload.is_empty() => Some(Target::cpus(cpus::online()?)),
        (target, None) => target,
    };
    let is_machine_wide = target.as_ref().is_some_and(Target::is_machine_wide);
    ensure!(
        !(is_machine_wide && args.per_thread),
        "--per-thread needs a command, -p, -t or -u"
    );
    Ok(target)
}

/// `warn` hears of what is not done as asked.
pub fn settings(args: &Args, context: &Context, warn: impl Fn(&str)) -> anyhow::Result<Settings> {
    let mut it = Settings::default();
    it.rate = rate(args, warn)?;
    let chains = chains(args, &context.config)?;
    (it.call_graph, it.max_stack, it.defers_callers) = (chains.how, chains.frames, chains.defers);
    (it.no_kernel_callers, it.no_user_callers) = (args.user_callchains, args.kernel_callchains);
    (it.fields, it.without) = fields(args);
    let any = args.branch_any.then_some(BranchSampleType::ANY);
    it.branches = args.branch_filter.or(any).unwrap_or_default();
    it.user_registers = args.user_regs.unwrap_or(0);
    it.interrupt_registers = args.intr_regs.unwrap_or(0);
    it.clock = args.clockid;

    it.no_inherit = args.no_inherit || !(args.target.tid.is_empty() || args.inherit);
    (it.thread_counts, it.running_time) = (args.stat, args.running_time);
    (it.switches, it.off_cpu) = (args.switch_events, args.off_cpu);
    it.data_mappings = args.data_mmap.unwrap_or(args.data);
    (it.namespaces, it.no_bpf_events) = (args.namespaces, args.no_bpf_event);
    let lacks = |what| {
        !(args.synth.is_empty()
            || args
                .synth
                .iter()
                .any(|it| [what, Existing::All].contains(it)))
    };
    it.no_existing_mappings = lacks(Existing::Mmap);
    it.no_existing_tasks = lacks(Existing::Task) && it.no_existing_mappings;
    it.no_existing_cgroups = lacks(Existing::Cgroup);

    let turns = args.delay.as_ref().map(|delay| &delay.0[..]);
    it.starts_disabled = turns.is_some_and(|turns| turns.first().is_none_or(|it| !it.is_zero()));
    it.may_pause = args.control.is_some() || turns.is_some_and(|turns| turns.len() > 1);

    [it.buffer_size, it.trace_buffer_size] = args.mmap_pages.unwrap_or_default();
    (it.overwrite, it.unbuffered) = (args.overwrite, args.no_buffering);
    it.trace_snapshot = args.snapshot.map(|snapshots| snapshots.size);
    it.compression = args.compression_level.filter(|level| *level > 0);
    build_ids(args, context, &mut it)?;

    it.version = format!(
        "{}.0.ferf-{}",
        context.compat.version,
        env!("CARGO_PKG_VERSION")
    );
    it.command_line = std::env::args_os().map(OsStringExt::into_vec).collect();
    Ok(it)
}

fn rate(args: &Args, warn: impl Fn(&str)) -> anyhow::Result<Option<Rate>> {
    let highest = highest_frequency();
    Ok(match args.freq {
        _ if args.no_samples => Some(Rate::Period(0)),
        None => args.count.map(Rate::Period),
        Some(Frequency::Hertz(hertz)) if hertz <= highest => Some(Rate::Frequency(hertz)),
        Some(Frequency::Highest) => Some(Rate::Frequency(highest)),
        Some(Frequency::Hertz(_)) => {
            let limit =
                format!("kernel.perf_event_max_sample_rate allows {highest} samples in a second");
            ensure!(
                !args.strict_freq,
                "{limit}: lower -F, or raise that with sysctl"
            );
            warn(&format!("{limit}, so that many are taken"));
            Some(Rate::Frequency(highest))
        }
    })
}

fn chains(args: &Args, config: &Config) -> anyhow::Result<Chains> {
    let configured = |key| config.with(key, values::chains);
    let mut chains = match args.call_graph {
        Some(chains) => chains,
        None if args.chains || args.off_cpu => (configured("call-graph.record-mode")?)
            .or(configured("record.call-graph")?)
            .map_or_else(|| values::chains("fp"), Ok)?,
        None => Chains::default(),
    };
    if chains.how == CallGraph::Dwarf(0) {
        let size = config.with("call-graph.dump-size", values::stack_size)?;
        chains.how = CallGraph::Dwarf(size.unwrap_or(CallGraph::USUAL_STACK));
    }
    Ok(chains)
}

/// The fields to add, and those to leave out.
fn fields(args: &Args) -> (S, S) {
    let union = |fields: &[(S, bool)]| fields.iter().filter(|it| it.1).map(|it| it.0).collect();
    let has_three_weights = cfg!(any(target_arch = "x86_64", target_arch = "powerpc64"));
    let added = union(&[
        (S::ADDR, args.data),
        (S::DATA_SRC, args.data || args.sample_mem_info),
        (S::PHYS_ADDR, args.phys_data),
        (S::DATA_PAGE_SIZE, args.data_page_size),
        (S::CODE_PAGE_SIZE, args.code_page_size),
        (S::WEIGHT_STRUCT, args.weight && has_three_weights),
        (S::WEIGHT, args.weight && !has_three_weights),
        (S::TRANSACTION, args.transaction),
        (S::RAW | S::CPU | S::TIME, args.raw_samples),
        (S::PERIOD, args.period == Some(true)),
        (S::CPU, args.sample_cpu || args.target.cpu.is_some()),
        (S::IDENTIFIER, args.sample_identifier),
        (S::CGROUP, args.all_cgroups),
    ]);
    let left_out = union(&[
        (S::TIME, args.timestamp == Some(false)),
        (S::PERIOD, args.period == Some(false)),
    ]);
    (added, left_out)
}

fn build_ids(args: &Args, context: &Context, settings: &mut Settings) -> anyhow::Result<()> {
    const MODES: [&str; 5] = ["cache", "no-cache", "skip", "mmap", "no-mmap"];
    let mode = context.config.with("record.build-id", |text| {
        let mode = MODES.into_iter().find(|mode| *mode == text);
        mode.ok_or_else(|| anyhow::anyhow!("expected one of {}", MODES.join(", ")))
    })?;
    settings.no_ids_in_mappings = !args.buildid_mmap.unwrap_or(mode != Some("no-mmap"));
    settings.no_ids_in_header = args.no_buildid || mode == Some("skip");
    settings.all_binaries = args.buildid_all;
    let caches = !(settings.no_ids_in_header || args.no_buildid_cache || mode == Some("no-cache"));
    // perf's way of turning the cache off in the configuration.
    let root = context
        .buildid_dir
        .clone()
        .filter(|root| root != "/dev/null");
    settings.cache = root.filter(|_| caches);
    Ok(())
}
