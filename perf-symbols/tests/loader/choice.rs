//! Which symbols are kept, and which of them names an address.

use object::elf;
use perf_symbols::{Demangle, Dialect, SymbolKind, SymbolTable};

use crate::image::*;
use crate::{load, names};

fn named(image: Image, addresses: impl IntoIterator<Item = u64>) -> String {
    names(
        load(&image.build(), Dialect::V7_3).unwrap().symbols(),
        addresses,
    )
}

#[test]
fn reads_each_class_and_byte_order() {
    for (wide, big) in [(true, true), (true, false), (false, true), (false, false)] {
        let symbols = [("two", 0x1040, 8, LOCAL), ("one", 0x1000, 0x20, GLOBAL)];
        let image = Image::new(elf::EM_S390, wide, big).id(7).symtab(&symbols);
        let binary = load(&image.build(), Dialect::V7_3).unwrap();
        let addresses = [0xfff, 0x1000, 0x101f, 0x1020, 0x1047, 0x1048];
        assert_eq!(names(binary.symbols(), addresses), "? one one ? two ?");
        assert_eq!(binary.build_id(), Some(&crate::id(7)));
        assert_eq!(binary.virtual_address(0x1040), Some(BASE + 0x1040));
        assert_eq!(binary.virtual_address(0x2000), None);
    }
}

#[test]
fn a_symbol_without_size_reaches_the_next_or_a_page_on() {
    let image = Image::x86_64().symtab(&[("one", 0x1000, 0, GLOBAL), ("two", 0x1100, 0, GLOBAL)]);
    assert_eq!(
        named(image, [0x10ff, 0x1100, 0x2fff, 0x3000]),
        "one two two ?"
    );
}

#[test]
fn aliases_are_ranked() {
    let cases = [
        [
            ("sized", 8, WEAK),
            ("unsized", 0, GLOBAL),
            ("__z", 8, LABEL),
        ],
        [
            ("strong", 8, LOCAL),
            ("weak_and_long", 8, WEAK),
            ("__z", 8, WEAK),
        ],
        [
            ("__global", 8, GLOBAL),
            ("local_and_long", 8, LOCAL),
            ("z", 8, LOCAL),
        ],
        [
            ("_one", 8, GLOBAL),
            ("__two_and_long", 8, GLOBAL),
            ("__z", 8, GLOBAL),
        ],
        [
            ("longest", 8, GLOBAL),
            ("short", 4, GLOBAL),
            ("z", 2, GLOBAL),
        ],
        [
            ("sys_read", 8, GLOBAL),
            ("SyS_read", 8, GLOBAL),
            ("z", 8, GLOBAL),
        ],
    ];
    for [best, rival, last] in cases {
        for group in [[best, rival, last], [rival, best, last]] {
            let symbols = group.map(|(name, size, info)| (name, TEXT, size, info));
            assert_eq!(named(Image::x86_64().symtab(&symbols), [TEXT + 7]), best.0);
        }
    }
}

#[test]
fn among_aliases_without_size_the_last_wins() {
    let symbols = [("pleasant", TEXT, 0, GLOBAL), ("__x", TEXT, 0, WEAK)];
    assert_eq!(named(Image::x86_64().symtab(&symbols), [TEXT]), "__x");
}

#[test]
fn only_perf_7_prefers_a_function_to_a_label() {
    let symbols = [("function", TEXT, 8, LOCAL), ("label", TEXT, 8, LABEL)];
    let image = Image::x86_64().symtab(&symbols).build();
    for (dialect, name) in [(Dialect::V6_12, "label"), (Dialect::V7_3, "function")] {
        assert_eq!(
            names(load(&image, dialect).unwrap().symbols(), [TEXT]),
            name
        );
    }
}

#[test]
fn aliases_are_compared_as_printed_across_both_tables() {
    let image = Image::x86_64()
        .symtab(&[("plain", TEXT, 8, GLOBAL)])
        .dynsym(&[("_Z3runi", TEXT, 8, GLOBAL), ("extra", 0x1010, 8, OBJECT)]);
    let binary = load(&image.build(), Dialect::V7_3).unwrap();
    let [first, second] = binary.symbols().iter().collect::<Vec<_>>()[..] else {
        panic!("aliases count once");
    };
    assert_eq!(&*first.name(Demangle::Full), b"run(int)");
    assert_eq!(&*first.name(Demangle::NoParameters), b"plain");
    assert_eq!(first.raw_name(), b"plain");
    assert_eq!((second.index, second.kind), (1, SymbolKind::Object));
}

#[test]
fn labels_count_only_in_text_and_data() {
    let image = Image::x86_64().code(".init", 0x2000, 0x100).symtab(&[
        ("in_text", 0x1000, 8, LABEL),
        ("per_thread", 0x1010, 8, THREAD_LOCAL),
        ("in_init", 0x2000, 8, LABEL),
        ("undefined", 0, 8, GLOBAL),
    ]);
    assert_eq!(named(image, [0x1000, 0x1010, 0x2000, 0]), "in_text ? ? ?");
}

#[test]
fn arm_drops_mapping_symbols_and_the_thumb_bit() {
    let image = Image::new(elf::EM_ARM, false, false).symtab(&[
        ("thumb", 0x1001, 8, GLOBAL),
        ("$d", 0x1010, 8, LABEL),
        ("$t.1", 0x1020, 8, LABEL),
        ("$data", 0x1030, 8, LABEL),
    ]);
    assert_eq!(
        named(image, [0x1000, 0x1008, 0x1010, 0x1020, 0x1030]),
        "thumb ? ? ? $data"
    );
}

#[test]
fn ppc64_descriptors_lead_to_the_code() {
    let descriptor = [BASE + 0x1040, 0, 0].map(u64::to_be_bytes).concat();
    let image = Image::new(elf::EM_PPC64, true, true)
        .loaded(".opd", DATA_FLAGS, 0x2000, descriptor)
        .symtab(&[("work", 0x2000, 24, GLOBAL)]);
    assert_eq!(named(image, [0x1040, 0x2000]), "work ?");
}

/// Sixteen functions in a scrambled order. Every fourth spans the two after it, and every third
/// has an alias in the dynamic table.
fn nested() -> Image {
    let labels: Vec<String> = (0..16).map(|n| format!("{n:X}")).collect();
    let symbol = |n: usize| {
        let size = if n.is_multiple_of(4) { 0x30 } else { 8 };
        (labels[n].as_str(), TEXT + n as u64 * 0x10, size, GLOBAL)
    };
    let all: Vec<_> = (0..16).map(|n| symbol(n * 7 % 16)).collect();
    let some: Vec<_> = (0..16).step_by(3).map(symbol).collect();
    Image::x86_64().symtab(&all).dynsym(&some)
}

#[test]
fn nested_symbols_are_named_as_perf_names_them() {
    let addresses = (TEXT..TEXT + 0x100).step_by(8);
    assert_eq!(
        named(nested(), addresses),
        "0 0 1 ? 2 ? 3 ? 4 4 5 ? 6 ? 7 ? 8 8 9 ? A ? B ? C C C C C C F ?"
    );
}

#[test]
fn given_symbols_are_settled_and_demangled() {
    let given = [(0x30, 8, "_Z1fv"), (0x10, 0, "open"), (0x30, 8, "_g")];
    let table = SymbolTable::from_symbols(given);
    assert_eq!(names(&table, [0xf, 0x2f, 0x30, 0x38]), "? open f() ?");
    assert!(table.get(2).is_none() && SymbolTable::default().lookup(0).is_none());
}
