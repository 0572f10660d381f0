//! The table of `--threads`: what each thread's counters read when it ended.

use foldhash::HashMap;

use crate::text::{put, putf};

pub struct Reading {
    pub serial: u64,
    pub thread: (i32, i32),
    pub event: usize,
    pub value: u64,
}

/// Threads and events come in the order of their first readings.
pub fn write(out: &mut Vec<u8>, readings: &[Reading], names: &[Vec<u8>], raw: bool) {
    let (mut threads, mut events) = (Vec::new(), Vec::new());
    let mut sums: HashMap<(i32, i32), HashMap<usize, u64>> = HashMap::default();
    for reading in readings {
        if !events.contains(&reading.event) {
            events.push(reading.event);
        }
        let thread = sums.entry(reading.thread).or_insert_with(|| {
            threads.push(reading.thread);
            HashMap::default()
        });
        let sum = thread.entry(reading.event).or_default();
        *sum = sum.saturating_add(reading.value);
    }
    let text = |value: &dyn ToString| value.to_string().into_bytes();
    let mut lines = vec![vec![text(&"PID"), text(&"TID")]];
    if raw {
        lines[0].extend([text(&"Name"), text(&"Raw"), text(&"Count")]);
    } else {
        lines[0].extend(events.iter().map(|event| names[*event].clone()));
    }
    for thread in threads {
        let ids = || [text(&thread.0), text(&thread.1)].into_iter();
        let sum = |event: &usize| text(sums[&thread].get(event).unwrap_or(&0));
        if raw {
            let line = |event: &usize| {
                ids()
                    .chain([
                        names[*event].clone(),
                        format!("{event:x}").into(),
                        sum(event),
                    ])
                    .collect()
            };
            lines.extend(events.iter().map(line));
        } else {
            lines.push(ids().chain(events.iter().map(sum)).collect());
        }
    }
    write_aligned(out, &lines);
}

fn write_aligned(out: &mut Vec<u8>, lines: &[Vec<Vec<u8>>]) {
    let width = |column: usize| {
        lines
            .iter()
            .map(|line| line[column].len())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..lines[0].len()).map(width).collect();
    for (number, line) in lines.iter().enumerate() {
        for (column, (cell, width)) in line.iter().zip(&widths).enumerate() {
            let (start, gap) = (
                if number + column == 0 { "# " } else { "  " },
                width - cell.len(),
            );
            putf!(out, "{start}{:gap$}", "");
            put!(out, cell);
        }
        put!(out, "\n");
    }
}
