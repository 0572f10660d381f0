//! JIT maps.

use perf_symbols::Binary;
use proptest::prelude::*;

use crate::damage::seeded;
use crate::{Root, bytes, loader, names};

fn map(text: impl AsRef<[u8]>) -> Binary {
    let root = Root::new();
    loader(|_| ())
        .jit_map(bytes(&root.write("perf-1.map", text)))
        .unwrap()
}

#[test]
fn every_way_of_saving_a_map_reads_alike() {
    for text in [
        "a0 10 JS:*f a.js:1\nb0 8 _Z1gv\n",
        "a0 10 JS:*f a.js:1\nb0 8 _Z1gv",
        "a0 10 JS:*f a.js:1\nb0 8 _Z1gv\na0 10 JS:",
        "a0 10 JS:*f a.js:1\nb0 8 old\nb0 8 _Z1gv",
        "a0 10 JS:*f a.js:1\rb0 8 _Z1gv\r",
        "\u{feff}a0 10 JS:*f a.js:1\r\n\r\nb0 8 _Z1gv\r\n",
        "\n0x00A0 0X10 JS:*f a.js:1\n  B0\t8  _Z1gv\nc0 1",
        "# title\na0 10 JS:*f a.js:1\n100000000000000c0 8 wide\nb0 8 _Z1gv\nc0 8 ",
    ] {
        let found = names(map(text).symbols(), [0x9f, 0xaf, 0xb0, 0xb8, 0xc0]);
        assert_eq!(found, "? JS:*f a.js:1 _Z1gv ? ?", "{text:?}");
    }
}

#[test]
fn lines_may_cross_and_outgrow_a_read() {
    let name = |n: u64| "x".repeat(if n == 500 { 200_000 } else { 1 + n as usize });
    let text: String = (0..1000)
        .map(|n| format!("{n:x} 1 {}\n", name(n)))
        .collect();
    let map = map(text);
    assert!((0..1000).all(|n| names(map.symbols(), [n]) == name(n)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_last_entry_over_an_address_wins(
        entries in prop::collection::vec((0..60u64, 0..20u64), 1..30),
    ) {
        let lines = entries.iter().enumerate();
        let map = map(lines.map(|(n, (at, size))| format!("{at:x} {size:x} {n}\n")).collect::<String>());
        for address in 0..82 {
            let covers = |&(at, size): &(u64, u64)| (at..at + size.max(1)).contains(&address);
            let last = entries.iter().rposition(covers).map_or("?".into(), |n| n.to_string());
            prop_assert_eq!(names(map.symbols(), [address]), last);
        }
    }
}
