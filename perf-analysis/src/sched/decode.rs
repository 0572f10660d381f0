//! From samples to scheduler events.

use bstr::ByteSlice;
use perf_session::{Dialect, Sample};
use perf_tracepoint::{Field, Format, OutOfRecord};

use super::{Change, Event, MAX_CPUS, Party, Switch};
use crate::formats::{Fault, field};

/// The letter for each bit of a state that perf 6.1 takes every kernel to have.
const OLD_STATES: &[u8] = b"SDTtZXxKWP";

#[derive(Debug)]
enum Layout {
    Switch(Box<SwitchLayout>),
    Wakeup(Field),
    Runtime(Box<[Field; 2]>),
    Migration(Box<[Field; 3]>),
}

#[derive(Debug)]
struct SwitchLayout {
    prev: [Field; 3],
    next: [Field; 3],
    state: Field,
    /// The letter for each bit of the state.
    letters: Vec<u8>,
}

/// Reads the `sched` tracepoints of one recording.
#[derive(Debug)]
pub struct Decoder(Vec<Option<Layout>>);

impl Decoder {
    /// A decoder for events with these formats, in the order of the recording's events.
    ///
    /// A wake-up is a `sched_waking` if that was recorded and `wakings` allows it, and else a
    /// `sched_wakeup`.
    pub fn new(
        formats: &[Option<&Format>],
        wakings: bool,
        dialect: Dialect,
    ) -> Result<Self, Fault> {
        let is_sched = |format: &&Format| format.system() == "sched";
        let mut recorded = formats.iter().flatten().copied().filter(is_sched);
        let wakeup = match wakings && recorded.any(|format| format.name() == "sched_waking") {
            true => "sched_waking",
            false => "sched_wakeup",
        };
        let layouts = formats.iter().map(|format| match format.filter(is_sched) {
            Some(format) => layout(format, wakeup, dialect),
            None => Ok(None),
        });
        layouts.collect::<Result<_, _>>().map(Self)
    }

    /// The index of the `sched_switch` event, if there is one.
    pub fn switch_event(&self) -> Option<usize> {
        (self.0.iter()).position(|layout| matches!(layout, Some(Layout::Switch(_))))
    }

    /// What a sample says, if it is of the scheduler.
    pub fn event<'a>(&self, sample: &Sample<'a>) -> Result<Option<Event<'a>>, Fault> {
        let Some(Some(layout)) = self.0.get(sample.event) else {
            return Ok(None);
        };
        Ok(Some(Event {
            time: sample.time.unwrap_or(0),
            cpu: (sample.cpu.filter(|cpu| *cpu < MAX_CPUS)).ok_or(Fault::Cpu)?,
            pid: sample.pid,
            tid: sample.tid,
            change: layout.read(sample.fields.raw().unwrap_or_default())?,
        }))
    }
}

fn layout(format: &Format, wakeup: &str, dialect: Dialect) -> Result<Option<Layout>, Fault> {
    let one = |name| field(format, name);
    let three = |a, b, c| Ok::<_, Fault>([one(a)?, one(b)?, one(c)?]);
    Ok(Some(match format.name() {
        "sched_switch" => Layout::Switch(Box::new(SwitchLayout {
            prev: three("prev_pid", "prev_comm", "prev_prio")?,
            next: three("next_pid", "next_comm", "next_prio")?,
            state: one("prev_state")?,
            letters: match dialect {
                Dialect::V6_1 => OLD_STATES.into(),
                _ => state_letters(format.print_fmt()),
            },
        })),
        "sched_stat_runtime" => Layout::Runtime(Box::new([one("pid")?, one("runtime")?])),
        "sched_migrate_task" => Layout::Migration(Box::new(three("pid", "orig_cpu", "dest_cpu")?)),
        name if name == wakeup || name == "sched_wakeup_new" => Layout::Wakeup(one("pid")?),
        _ => return Ok(None),
    }))
}

/// The bits differ between kernels, so the letters come from the table that the format prints
/// them with. It lists them from the lowest bit up, as `{ 0x01, "S" }, { 0x02, "D" }`.
fn state_letters(print_fmt: &[u8]) -> Vec<u8> {
    let entries = print_fmt.split_str("{").skip(1);
    let letter = |entry: &[u8]| entry.split_once_str("\"")?.1.first().copied();
    entries.filter_map(letter).collect()
}

impl Layout {
    fn read<'a>(&self, raw: &'a [u8]) -> Result<Change<'a>, OutOfRecord> {
        let int = |field: &Field| field.integer(raw).map(|value| value as i32);
        let party = |[tid, comm, priority]: &[Field; 3]| {
            Ok::<_, OutOfRecord>(Party {
                tid: int(tid)?,
                comm: comm.string(raw)?,
                priority: int(priority)?,
            })
        };
        Ok(match self {
            Self::Switch(layout) => {
                // The bit above those with letters marks a thread that was preempted.
                let bit = layout.state.integer(raw)?.trailing_zeros() as usize;
                Change::Switch(Switch {
                    prev: party(&layout.prev)?,
                    state: layout.letters.get(bit).copied().unwrap_or(b'R'),
                    next: party(&layout.next)?,
                })
            }
            Self::Wakeup(tid) => Change::Wakeup { tid: int(tid)? },
            Self::Runtime(fields) => Change::Runtime {
                tid: int(&fields[0])?,
                nanoseconds: fields[1].integer(raw)?,
            },
            Self::Migration(fields) => Change::Migration {
                tid: int(&fields[0])?,
                from: int(&fields[1])?.cast_unsigned(),
                to: int(&fields[2])?.cast_unsigned(),
            },
        })
    }
}
