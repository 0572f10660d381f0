//! `ferf sched record`.

use perf_record::event::Catalog;

use crate::context::Context;
use crate::record::{self, Args};

const EVENTS: &str = "sched:sched_switch,sched:sched_stat_runtime,sched:sched_process_fork,\
    sched:sched_wakeup_new,sched:sched_migrate_task";
/// Only kernels with scheduler statistics have these.
const STATISTICS: &str = "sched:sched_stat_wait,sched:sched_stat_sleep,sched:sched_stat_iowait";

pub fn run(mut args: Args, context: &Context) -> anyhow::Result<()> {
    let catalog = Catalog::running();
    let mut events = catalog.parse(EVENTS)?;
    let wakings = catalog.parse("sched:sched_waking");
    events.extend(wakings.or_else(|_| catalog.parse("sched:sched_wakeup"))?);
    events.extend(catalog.parse(STATISTICS).unwrap_or_default());
    events
        .iter_mut()
        .for_each(|event| event.terms.period = Some(1));
    // A thread is woken, and switched to, by others.
    args.target.all_cpus = true;
    record::run_with(args, catalog, events, context)
}
