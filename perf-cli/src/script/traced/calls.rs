//! Calls and returns as a tree: `callindent` and `--graph-function`.

use foldhash::HashMap;
use perf_session::{Location, Sample, Task, TraceFlags};

use crate::filter::Names;
use crate::script::fields::{Fields, set};
use crate::script::places::Places;
use crate::text::cells::Put;

const INDENT: usize = 4;
/// The column grows by this much at a time, and shrinks only when this much of it is spare.
const WIDTH_STEP: usize = 32;
const SPARE_WIDTH: usize = 52;

/// What earlier samples left behind.
#[derive(Default)]
pub struct CallTree {
    width: usize,
    /// The depth at which each thread entered one of the chosen functions.
    entered: HashMap<u32, u32>,
}

impl CallTree {
    /// The `callindent` field.
    pub fn put(
        &mut self,
        places: &mut Places<'_>,
        task: &Task,
        sample: &Sample<'_>,
        fields: Fields,
        out: &mut Vec<u8>,
    ) {
        if fields.has(Fields::DSO) && !fields.has(set![IP ADDR]) {
            let place = places.resolver.place(task, sample.mode, sample.ip);
            places.put_image(&place, Fields::empty(), out);
            out.push(b'\t');
        }
        let start = out.len();
        if let Some((traced, function)) = sample.traced.zip(function(places, task, sample)) {
            // A return lines up with its call, which is off the stack by now.
            let depth = traced.depth + u32::from(traced.flags.contains(TraceFlags::RETURN));
            let indent = INDENT * depth as usize;
            match places.symbol(&function) {
                Some((_, name)) => _ = out.spaces(indent).put(name),
                None if function.ip != 0 => _ = out.spaces(indent).hex(function.ip, 16),
                None => {}
            }
        }
        let length = out.len() - start;
        if length > self.width || (length > 0 && length + SPARE_WIDTH < self.width) {
            self.width = (length + INDENT).next_multiple_of(WIDTH_STEP);
        }
        out.resize(start + self.width, b' ');
    }

    /// Whether the sample enters one of the functions, or is deeper than where its thread did.
    pub fn is_inside(
        &mut self,
        functions: &Names,
        places: &mut Places<'_>,
        task: &Task,
        sample: &Sample<'_>,
    ) -> bool {
        let Some(traced) = sample.traced else {
            return self.entered.contains_key(&task.id);
        };
        if let Some(&entry) = self.entered.get(&task.id) {
            if traced.depth <= entry {
                self.entered.remove(&task.id);
            }
            return traced.depth > entry;
        }
        let symbol = function(places, task, sample).and_then(|function| places.symbol(&function));
        let enters = symbol.is_some_and(|(_, name)| functions.contains(name));
        self.entered
            .extend(enters.then_some((task.id, traced.depth)));
        enters
    }
}

/// The function that a branch enters or leaves.
fn function(places: &mut Places<'_>, task: &Task, sample: &Sample<'_>) -> Option<Location> {
    let traced = sample.traced?;
    let place = if traced
        .flags
        .intersects(TraceFlags::CALL | TraceFlags::TRACE_BEGIN)
    {
        places.place_near(task, sample.mode, sample.fields.addr()?)
    } else if traced
        .flags
        .intersects(TraceFlags::RETURN | TraceFlags::TRACE_END)
    {
        places.resolver.place(task, sample.mode, sample.ip)
    } else {
        return None;
    };
    Some(places.resolver.name(place))
}
