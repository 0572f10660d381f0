//! Whatever a file holds, loading it ends in a miss or in a table that is consistent.

use perf_symbols::{Demangle, Dialect, KernelQuery, SymbolTable};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::image::*;
use crate::{Root, bytes, load, loader};

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn check(table: &SymbolTable) {
    assert!(table.iter().is_sorted_by_key(|symbol| symbol.start));
    for symbol in table.iter() {
        assert!(!symbol.name(Demangle::Full).contains(&0));
        for address in [symbol.start, symbol.end.wrapping_sub(1), symbol.end] {
            let (found, same) = table.lookup_span(address);
            for edge in [*same.start(), address, *same.end()] {
                let index = table.lookup(edge).map(|symbol| symbol.index);
                assert!(same.contains(&edge) && index == found.map(|symbol| symbol.index));
            }
            let covers = |start, end| address == start || (start..end).contains(&address);
            assert!(found.is_none_or(|found| covers(found.start, found.end)));
        }
    }
}

fn rich_image() -> Vec<u8> {
    let symbols = [
        ("_text", TEXT, 0x40, GLOBAL),
        ("_Z1fv", TEXT, 0x40, GLOBAL),
        ("inner", TEXT + 8, 0, LABEL),
        ("pick", TEXT + 0x10, 8, INDIRECT),
        ("described", 0x2040, 8, GLOBAL),
    ];
    let relocations = [(0x9000, 1, 7, 0), (0x9008, 0, 37, BASE + TEXT + 0x10)];
    let image = Image::x86_64().code(".plt", 0x2000, 32).entry_size(16);
    (image.code(".plt.got", 0x2030, 16).entry_size(8))
        .loaded(
            ".opd",
            DATA_FLAGS,
            0x2040,
            (BASE + TEXT).to_le_bytes().into(),
        )
        .symtab(&symbols)
        .dynsym(&symbols)
        .relocations(".rela.plt", &relocations)
        .relocations(".rela.dyn", &relocations)
        .extra(".gnu_debuglink", b"a\0\0\0sum!".into())
        .id(7)
        .build()
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    #[test]
    fn damaged_elf(
        edits in prop::collection::vec(
            (any::<Index>(), prop::sample::select(vec![1, 4, 8]), prop_oneof![0..16u8, Just(0xff)]),
            1..12,
        ),
    ) {
        let mut image = rich_image();
        let places: Vec<usize> = (16..120).chain(0x2030..image.len()).collect();
        for (place, width, byte) in edits {
            let start = place.get(&places) / width * width;
            image[start..start + width].fill(byte);
        }
        for dialect in [Dialect::V6_1, Dialect::V7_3] {
            load(&image, dialect).iter().for_each(|binary| check(binary.symbols()));
        }
        let root = Root::new();
        let path = root.write("vmlinux", &image);
        let loader = loader(|options| options.vmlinux = Some(path.clone()));
        let mut query = KernelQuery::default();
        query.anchor = Some((b"_text".into(), u64::MAX - 8));
        loader.kernel(&query).iter().for_each(|kernel| check(kernel.symbols()));
        let module = loader.module(bytes(&path), b"[m]", None, 0..u64::MAX, None);
        module.iter().for_each(|module| check(module.symbols()));
    }

    #[test]
    fn any_text(text in "((f{14,17}|0|1f) ([tTAbd]|f{16}) [a$\\x00\r]{0,2}(\t\\[[mn]\\]?)?\n?){0,12}") {
        let root = Root::new();
        let path = root.write("text", text);
        let loader = loader(|options| options.kallsyms = Some(path.clone()));
        loader.jit_map(bytes(&path)).iter().for_each(|map| check(map.symbols()));
        if let Ok(kernel) = loader.kernel(&KernelQuery::default()) {
            check(kernel.symbols());
            let module = loader.module(b"[m]", b"[m]", None, 1..u64::MAX, Some(&kernel));
            module.iter().for_each(|module| check(module.symbols()));
        }
    }
}
