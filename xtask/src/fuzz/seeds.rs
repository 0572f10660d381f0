//! The inputs that fuzzing starts from, most of them cut out of the fixtures.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use perf_buildid::archive::{Builder, Item, Key, Kind, Source};
use perf_format::{Body, Endian, Feature, Order, Reader};

type Seeds = BTreeMap<&'static str, Vec<Vec<u8>>>;

const TEXTS: [(&str, &str); 15] = [
    (
        "filter",
        "code < -1 && !(comm ~ \"c[a-t]*\" || size & 0x10)\0payload of some length...",
    ),
    (
        "filter",
        "path == \"/etc\" || cpus & CPUS{0-2,5} || comm != x\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x04\0\0\0\x08\0",
    ),
    (
        "perf_map",
        "7f00 20 JS:*main a.js:1\r\n0x7F10 0x40 Ljava/lang/String;length()I\n7f08 0 x",
    ),
    (
        "kallsyms",
        "ffffffff81000000 T _text\nffffffff81000010 t a\nffffffffc0000000 t b\t[ext4]\n",
    ),
    (
        "events",
        "cycles:ppu,{instructions,L1-dcache-load-misses}:S,r1a8:k",
    ),
    (
        "events",
        "cpu/event=0x3c,umask=1,name='a b',period=9,call-graph=dwarf,stack-size=64/u",
    ),
    (
        "events",
        "cpu/loads,ldlat=3/P,mem:0x1000/8:rw,sched:sched_*,task-clock/freq=9/",
    ),
    ("events", "software/config=1/,tool/duration_time/,dummy"),
    (
        "demangle",
        "_ZNSt6vectorIiSaIiEE17_M_realloc_insertIJRKiEEEvN9__gnu_cxx17__normal_iteratorIPiS1_EEDpOT_",
    ),
    (
        "demangle",
        "_ZZN1a1fIXadL_Z1gvEELi3EEEDTplfp_szT_EvENKUlPFvA3_iEE_clEv.cold",
    ),
    ("demangle", "_ZThn8_N1AB5cxx11cvM1BFivEEv"),
    (
        "demangle",
        "_ZN4core3ptr13drop_in_place17h0123456789abcdefE",
    ),
    ("demangle", "_RNvCs1234_7mycrate3foo"),
    ("demangle", "Ljava/lang/String;main([Ljava/lang/String;I)V"),
    ("demangle", "camlStdlib__List__map_123$2e"),
];

/// Every target, with its seeds.
pub fn by_target() -> Result<Seeds> {
    let (mut seeds, root) = (Seeds::new(), testdata::root());
    for (target, text) in TEXTS {
        add(&mut seeds, target, text.into());
    }
    add(
        &mut seeds,
        "jitdump",
        fs::read(root.join("symfs/srv/jit-24001.dump"))?,
    );
    add(&mut seeds, "archive", archive()?);
    let cases = testdata::cases().into_iter();
    for name in BTreeSet::from_iter(cases.map(|case| case.recording)) {
        if root.join(&name).is_file() {
            cut_up(&root.join(name), &mut seeds)?;
        }
    }
    Ok(seeds)
}

fn add(seeds: &mut Seeds, target: &'static str, seed: Vec<u8>) {
    seeds.entry(target).or_default().push(seed);
}

fn archive() -> Result<Vec<u8>> {
    let (mut builder, mut bytes) = (Builder::default(), Vec::new());
    let mut item = Item::new(Key::new(Kind::Binary, b"/a b", None), 'd', "/a b".as_ref());
    item.symbols = Some(builder.add_file(Source::Bytes(b"contents".into()), None));
    builder.add_item(item);
    builder.write(&mut bytes)?;
    Ok(bytes)
}

/// The recording, its first record of each kind, its traces, its features and its formats.
fn cut_up(path: &Path, seeds: &mut Seeds) -> Result<()> {
    add(seeds, "container", fs::read(path)?);
    let (mut reader, mut kinds) = (Reader::open(path)?, BTreeSet::new());
    reader.set_order(Order::File);
    while let Ok(Some((record, metadata))) = reader.next_record() {
        if let Ok(event) = metadata.event_for(&record)
            && kinds.insert(record.kind().0)
        {
            let mut attr = event.attr.to_bytes(Endian::Little);
            attr.resize(128, 0);
            add(seeds, "records", [&attr, record.bytes()].concat());
        }
        if let Ok(Body::Auxtrace(piece)) = record.body(metadata) {
            add(seeds, "intel_pt", [&[0x09], piece.data].concat());
        }
    }
    for (feature, body) in reader.metadata().features().iter() {
        add(seeds, "features", [&[feature.0 as u8], body].concat());
        if feature == Feature::TRACING_DATA {
            add(seeds, "tracing_data", body.into());
            // Each format's text lies between two lengths, which have NULs in them.
            for text in body
                .split(|byte| *byte == 0)
                .filter(|it| it.starts_with(b"name: "))
            {
                add(
                    seeds,
                    "print_fmt",
                    text.iter().copied().chain(0..128).collect(),
                );
            }
        }
    }
    Ok(())
}
