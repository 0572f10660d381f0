//! The graph as the JSON that model.js reads.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::label::{self, Kind, printable};
use super::timeline::Timeline;
use super::{Graph, View};

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Numbers as text: five bits to a letter, the lowest first, and a sixth that says more follow.
struct Numbers {
    text: String,
    /// The usual weight of a sample.
    unit: u64,
}

impl Numbers {
    fn new(unit: u64) -> Self {
        Self {
            text: String::new(),
            unit,
        }
    }

    fn push(&mut self, number: impl Into<u128>) {
        let mut rest = number.into();
        while rest >= 32 {
            self.text.push(DIGITS[32 + (rest & 31) as usize].into());
            rest >>= 5;
        }
        self.text.push(DIGITS[rest as usize].into());
    }

    /// The weight goes as its distance from the usual, with the sign in the lowest bit.
    fn push_samples(&mut self, samples: u64, weight: u64) {
        let (usual, weight) = (
            u128::from(samples) * u128::from(self.unit),
            u128::from(weight),
        );
        self.push(samples);
        self.push(2 * usual.abs_diff(weight) - u128::from(weight < usual));
    }
}

/// Writes the element that holds it.
pub(super) fn write(
    graph: &Graph,
    view: &View,
    timeline: Option<&Timeline>,
    out: &mut impl Write,
) -> io::Result<()> {
    let working = graph
        .entries
        .iter()
        .filter(|it| !it.off_cpu && !it.in_baseline);
    let busiest = working.max_by_key(|entry| entry.samples);
    let unit = busiest.map_or(0, |entry| entry.weight / entry.samples.max(1));
    let (entries, frame_count) = entries(graph, unit);

    let (mut binaries, mut numbers) = (Vec::new(), BTreeMap::new());
    let labels = graph.labels.iter().map(|label| {
        let binary = *numbers.entry(&label.binary).or_insert_with(|| {
            binaries.push(&label.binary);
            binaries.len() - 1
        });
        json!([
            label.name,
            binary,
            label.kind.traits().0,
            label.colour().to_string(),
            Some(label.abridged()).filter(|it| *it != label.name)
        ])
    });
    let labels: Value = labels.collect();
    let others = [
        ("waiting", label::WAITING),
        ("more", label::MORE),
        ("less", label::LESS),
        ("same", label::SAME),
    ];
    let colours = Kind::ALL
        .map(|kind| (kind.traits().0, kind.colour(128)))
        .into_iter()
        .chain(others);
    let mut data = json!({
        "title": printable(&view.title),
        "about": printable(&view.about),
        "inverted": view.inverted,
        "perThread": view.per_thread && !graph.has_baseline,
        "normalized": view.normalized,
        "baseline": graph.has_baseline,
        "isTime": graph.is_time,
        "kinds": Kind::ALL.map(|kind| [kind.traits().0, kind.traits().1]),
        "colours": Value::from_iter(colours.map(|(name, colour)| (name, colour.to_string()))),
        "binaries": binaries,
        "unit": unit,
        "entryCount": graph.entries.len(),
        "frameCount": frame_count,
        "entries": entries,
        "timeline": timeline.map(|timeline| cells(timeline, unit)),
    });
    data["labels"] = labels;

    // These occur only within strings, where an escape means the same and ends no element.
    out.write_all(br#"<script id="data" type="application/json">"#)?;
    for piece in serde_json::to_vec(&data)?.split_inclusive(|byte| b"<>&".contains(byte)) {
        match piece {
            [text @ .., mark @ (b'<' | b'>' | b'&')] => {
                out.write_all(text)?;
                write!(out, "\\u{mark:04x}")?;
            }
            text => out.write_all(text)?,
        }
    }
    out.write_all(b"</script>\n")
}

/// Each path gives only what follows the start that it shares with the one before. Also returns
/// the frames of the distinct paths.
fn entries(graph: &Graph, unit: u64) -> (String, usize) {
    let (mut numbers, mut before, mut frame_count) = (Numbers::new(unit), &[][..], 0);
    for entry in &graph.entries {
        let path = graph.path(entry);
        let shared = path.iter().zip(before).take_while(|(a, b)| a == b).count();
        numbers.push(shared as u64);
        numbers.push((path.len() - shared) as u64);
        let flags = u32::from(entry.in_baseline) | u32::from(entry.off_cpu) << 1;
        for number in path[shared..]
            .iter()
            .chain(&[entry.name, entry.thread, flags])
        {
            numbers.push(*number);
        }
        numbers.push_samples(entry.samples, entry.weight);
        frame_count += if shared < path.len() { path.len() } else { 0 };
        before = path;
    }
    (numbers.text, frame_count)
}

fn cells(timeline: &Timeline, unit: u64) -> Value {
    let (mut numbers, mut rest) = (Numbers::new(unit), &timeline.cells[..]);
    for slice in 0..timeline.slices {
        let cells;
        (cells, rest) = rest.split_at(rest.partition_point(|cell| cell.slice == slice));
        numbers.push(cells.len() as u64);
        let mut before = 0;
        for cell in cells {
            numbers.push(cell.entry - before);
            numbers.push_samples(cell.samples, cell.weight);
            before = cell.entry;
        }
    }
    json!({
        "step": timeline.step,
        "slices": timeline.slices,
        "cellCount": timeline.cells.len(),
        "cells": numbers.text,
    })
}
