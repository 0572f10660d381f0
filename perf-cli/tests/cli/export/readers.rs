//! From each format back to its stacks. `cargo xtask exports` has the real programs do it.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use super::wire::Message;

/// The samples of each stack, whose names are outermost first.
pub type Counts = BTreeMap<Vec<String>, u64>;

pub fn counts<S: ToString>(stacks: impl IntoIterator<Item = (Vec<S>, u64)>) -> Counts {
    let mut counts = Counts::new();
    for (names, count) in stacks {
        let names = names.iter().map(S::to_string).collect();
        *counts.entry(names).or_default() += count;
    }
    counts
}

pub fn gunzip(packed: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut reader = flate2::read::GzDecoder::new(packed);
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn folded(bytes: &[u8]) -> Counts {
    counts(str::from_utf8(bytes).unwrap().lines().map(|line| {
        let (stack, count) = line.rsplit_once(' ').unwrap();
        (stack.split(';').skip(1).collect(), count.parse().unwrap())
    }))
}

pub fn pprof(packed: &[u8]) -> Counts {
    let bytes = gunzip(packed);
    let [samples, locations, functions, strings] = [2, 4, 5, 6].map(|it| Message(&bytes).all(it));
    let name = |line: Message<'_>| {
        let function = Message::find(&functions, line.number(1));
        strings[function.number(2) as usize].text()
    };
    counts(samples.iter().map(|sample| {
        let ids = sample.numbers(1).into_iter();
        let lines = ids.flat_map(|id| Message::find(&locations, id).all(4));
        (lines.map(name).rev().collect(), sample.numbers(2)[0])
    }))
}

pub fn perfetto(bytes: &[u8]) -> Counts {
    let [names, frames, stacks] = [5, 6, 7].map(|table| Message(bytes).at(&[1, 12, table]));
    let name = |id| Message::find(&names, Message::find(&frames, id).number(2)).all(2)[0].text();
    counts(Message(bytes).at(&[1, 66]).iter().map(|sample| {
        let frames = Message::find(&stacks, sample.number(4)).numbers(2);
        (frames.into_iter().map(name).collect(), 1)
    }))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn pick<'a>(column: &'a Value, index: &Value) -> &'a Value {
    &list(column)[index.as_u64().unwrap() as usize]
}

pub fn speedscope(bytes: &[u8]) -> Counts {
    let file: Value = serde_json::from_slice(bytes).unwrap();
    let name = |frame| {
        pick(&file["shared"]["frames"], frame)["name"]
            .as_str()
            .unwrap()
    };
    let profiles = list(&file["profiles"]).iter();
    let samples = profiles.flat_map(|it| list(&it["samples"]).iter().zip(list(&it["weights"])));
    counts(samples.map(|(stack, weight)| {
        (
            list(stack).iter().map(name).collect(),
            weight.as_u64().unwrap(),
        )
    }))
}

pub fn firefox(bytes: &[u8]) -> Counts {
    let file: Value = serde_json::from_slice(bytes).unwrap();
    let mut stacks = Vec::new();
    for thread in list(&file["threads"]) {
        for mut node in list(&thread["samples"]["stack"]) {
            let mut names = Vec::new();
            while !node.is_null() {
                let frame = pick(&thread["stackTable"]["frame"], node);
                let function = pick(&thread["frameTable"]["func"], frame);
                let name = pick(&thread["funcTable"]["name"], function);
                names.insert(0, pick(&thread["stringArray"], name).as_str().unwrap());
                node = pick(&thread["stackTable"]["prefix"], node);
            }
            stacks.push((names, 1));
        }
    }
    counts(stacks)
}
