//! `duration_time`, `user_time` and `system_time`, which no counter of the kernel gives.

use std::fs;
use std::time::Duration;

use bstr::ByteSlice;
use perf_record::Target;
use perf_record::event::{Selector, Tool};

use super::tally::{Count, Readings, Spot};

/// Time in user code and in the kernel.
pub type Usage = [Duration; 2];

/// That of all children that have been waited for.
pub fn children_usage() -> Usage {
    // SAFETY: the struct is plain numbers, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    [usage.ru_utime, usage.ru_stime].map(duration)
}

pub fn since(now: Usage, before: Usage) -> Usage {
    [0, 1].map(|index| now[index].saturating_sub(before[index]))
}

/// The tool events of one run.
pub struct Times {
    events: Vec<(usize, Tool)>,
    /// For each CPU or thread, its usage at the start and the latest that could be read.
    usages: Vec<(Spot, Usage, Usage)>,
    is_workload: bool,
}

impl Times {
    pub fn start<'a>(
        events: impl Iterator<Item = &'a Selector>,
        target: &Target,
        is_workload: bool,
    ) -> Self {
        let events = events
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.tool()?)));
        let mut cpus: Vec<i32> = target.cpus.iter().map(|cpu| cpu.cast_signed()).collect();
        cpus.resize(cpus.len().max(1), -1);
        let spots: Vec<Spot> = match target.is_machine_wide() {
            true => cpus.iter().map(|&cpu| Spot { cpu, tid: -1 }).collect(),
            false => target
                .threads
                .iter()
                .map(|it| Spot {
                    cpu: cpus[0],
                    tid: it.tid,
                })
                .collect(),
        };
        let usages = spots
            .into_iter()
            .map(|spot| (spot, Usage::default(), Usage::default()));
        let mut times = Self {
            events: events.collect(),
            usages: usages.collect(),
            is_workload,
        };
        times.refresh();
        times
            .usages
            .iter_mut()
            .for_each(|(_, start, latest)| *start = *latest);
        times
    }

    /// Notes what each has used so far. A thread that has ended can no longer be asked.
    pub fn refresh(&mut self) {
        if self.events.iter().all(|it| it.1 == Tool::Duration) {
            return;
        }
        let machine = fs::read("/proc/stat").unwrap_or_default();
        for (spot, _, latest) in &mut self.usages {
            let usage = match spot.tid {
                -1 => cpu_usage(&machine, spot.cpu),
                tid => task_usage(tid, self.is_workload),
            };
            *latest = usage.unwrap_or(*latest);
        }
    }

    /// Takes the exact usage of a command that has ended in place of the kernel's ticks.
    pub fn settle(&mut self, usage: Usage) {
        if let ([(_, start, latest)], true) = (&mut self.usages[..], self.is_workload) {
            *latest = [0, 1].map(|index| usage[index].max(start[index]));
        }
    }

    pub fn read(&self, elapsed: u64, readings: &mut Readings) {
        for &(event, tool) in &self.events {
            let spots = if tool == Tool::Duration {
                1
            } else {
                self.usages.len()
            };
            for &(spot, start, latest) in self.usages.iter().take(spots) {
                let [user, system] = since(latest, start).map(|time| time.as_nanos() as u64);
                let value = match tool {
                    Tool::User => user,
                    Tool::System => system,
                    _ => elapsed,
                };
                readings.insert(
                    (event, spot),
                    Count {
                        value,
                        enabled: elapsed,
                        running: elapsed,
                    },
                );
            }
        }
    }
}

fn cpu_usage(stat: &[u8], cpu: i32) -> Option<Usage> {
    let line = stat
        .lines()
        .find_map(|line| line.strip_prefix(format!("cpu{cpu} ").as_bytes()))?;
    let [user, nice, system] = ticks(line, 0)?;
    Some([user + nice, system])
}

/// For a command, that of all its threads and of the children that it has waited for.
fn task_usage(tid: i32, is_workload: bool) -> Option<Usage> {
    /// Where `utime` stands among the fields that follow the name.
    const USER: usize = 11;
    let thread = if is_workload {
        String::new()
    } else {
        format!("/task/{tid}")
    };
    let stat = fs::read(format!("/proc/{tid}{thread}/stat")).ok()?;
    let [user, system, children_user, children_system] = ticks(stat.rsplit_once_str(")")?.1, USER)?;
    Some(if is_workload {
        [user + children_user, system + children_system]
    } else {
        [user, system]
    })
}

fn ticks<const N: usize>(line: &[u8], first: usize) -> Option<[Duration; N]> {
    let tick = Duration::from_secs(1).div_f64(rustix::param::clock_ticks_per_second() as f64);
    let time = |field: &[u8]| Some(tick.mul_f64(field.to_str().ok()?.parse::<u64>().ok()? as f64));
    let times: Option<Vec<_>> = line
        .fields_with(|it| it == ' ')
        .skip(first)
        .take(N)
        .map(time)
        .collect();
    times?.try_into().ok()
}
