use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{Demangle, demangle};

fn text(name: &str, style: Demangle) -> String {
    String::from_utf8(demangle(name.as_bytes(), style).into_owned()).unwrap()
}

fn cxx_names() -> impl Iterator<Item = [&'static str; 3]> {
    let rows = include_str!("cxx-names.tsv")
        .lines()
        .filter(|line| !line.starts_with('#'));
    rows.map(|row| row.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

#[track_caller]
fn assert_unchanged(name: &str) {
    assert_eq!(text(name, Demangle::Full), name);
}

#[test]
fn cxx_names_read_as_the_gnu_demanglers_print_them() {
    for [name, full, short] in cxx_names() {
        assert_eq!(text(name, Demangle::Full), full, "{name}");
        assert_eq!(text(name, Demangle::NoParameters), short, "{name}");
        assert_eq!(text(name, Demangle::Off), name);
    }
}

#[test]
fn other_languages_read_as_perf_prints_them() {
    for (name, expected) in [
        (
            "_ZN4core3ptr13drop$LT$T$GT$17h0123456789abcdefE",
            "core::ptr::drop<T>",
        ),
        ("_ZN3foo3bar17h0123456789abcdefE.llvm.123AB", "foo::bar"),
        ("_RNvCs1234_3foo3baz.llvm.99", "foo::baz"),
        ("camlFoo__bar$3e_12", "Foo.bar>_12"),
        ("camlFoo___a$3$", "Foo._a$3$"),
        (
            "Ljava/lang/String;charAt(I)C",
            "java.lang.String.charAt(int)",
        ),
        ("Ljava/lang/Object;<init>()V", "java.lang.Object<init>()"),
        (
            "La/B;run(La/C;[[JZ)La/B;",
            "a.B.run(a.C, long[][], boolean)",
        ),
    ] {
        assert_eq!(text(name, Demangle::Full), expected);
        assert_eq!(text(name, Demangle::NoParameters), expected);
    }
}

#[test]
fn perf_6_1_and_7_3_differ_where_rust_and_cxx_overlap() {
    for (name, full, short) in [
        (
            "_ZN3foo3qux17h0123456789abcdefE.cold.1",
            "foo::qux.cold.1",
            "foo::qux",
        ),
        (
            "_ZN12_GLOBAL__N_14dataE",
            "_GLOBAL__N_1::data",
            "(anonymous namespace)::data",
        ),
    ] {
        assert_eq!(text(name, Demangle::Full), full);
        assert_eq!(text(name, Demangle::NoParameters), short);
    }
}

#[test]
fn names_that_only_look_mangled_are_kept() {
    // perf 7.3 prints the first three as `float`, `std::istream` and `init`.
    for name in [
        "f",
        "Si",
        "RC4_init",
        "",
        "caml_alloc",
        "Lazy:run (a.js)",
        "La;b(Q)V",
    ] {
        assert_unchanged(name);
    }
}

#[test]
fn a_cxx_variable_is_not_taken_for_a_rust_hash() {
    assert_eq!(text("_ZN3foo1hE", Demangle::Full), "foo::h");
}

#[test]
fn a_java_array_of_objects_keeps_its_brackets() {
    let name = "La/B;main([Ljava/lang/String;I)V";
    assert_eq!(
        text(name, Demangle::Full),
        "a.B.main(java.lang.String[], int)"
    );
}

#[test]
fn identifiers_need_not_be_utf8() {
    assert_eq!(*demangle(b"_Z2\xff\xfev", Demangle::Full), *b"\xff\xfe()");
}

#[test]
fn the_longest_cxx_name_has_1024_bytes() {
    let name = |len: usize| format!("_Z1f{}", "i".repeat(len - 4));
    assert!(text(&name(1024), Demangle::Full).starts_with("f(int, int"));
    assert_unchanged(&name(1025));
}

/// The substitution with this position in the table.
fn substitution(position: u32) -> String {
    let digit = |value| char::from_digit(value, 36).unwrap().to_ascii_uppercase();
    match position.checked_sub(1) {
        None => "S_".to_owned(),
        Some(number) => format!("S{}{}_", digit(number / 36), digit(number % 36)),
    }
}

#[test]
fn deep_nesting_is_refused_within_a_small_stack() {
    let check = || {
        let pointer = format!("_Z1f{}i", "P".repeat(250));
        assert_eq!(
            text(&pointer, Demangle::Full),
            format!("f(int{})", "*".repeat(250))
        );
        for (start, level) in [
            ("1f", "P"),
            ("1f", "F"),
            ("1f", "A_"),
            ("1f", "1aI"),
            ("1f", "NUl"),
            ("1fI", "J"),
            ("1fIX", "nt"),
            ("1fIX", "cl"),
            ("1fIX", "LZ1fI"),
            ("NUl", "Tt"),
            ("", "Z"),
            ("", "GA"),
        ] {
            assert_unchanged(&format!("_Z{start}{}", level.repeat(1000 / level.len())));
        }
        // Each parameter parses within the limit, and points to the one before.
        let pointers = "P".repeat(200);
        let chain: String = (1..4)
            .map(|n| pointers.clone() + &substitution(n * 200 - 1))
            .collect();
        assert_unchanged(&format!("_Z1f{pointers}i{chain}"));
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(check);
    thread.unwrap().join().unwrap();
}

#[test]
fn names_that_explode_are_refused() {
    // Each type is a function that takes two of the one before.
    let doubling = |first: u32, levels: u32| -> String {
        (first..first + levels)
            .map(|n| format!("Fv{0}{0}E", substitution(n)))
            .collect()
    };
    assert!(text(&format!("_Z1f1a{}", doubling(0, 10)), Demangle::Full).len() > 4096);
    assert_unchanged(&format!("_Z1f1a{}", doubling(0, 60)));
    // The search for a pack takes time and prints nothing.
    assert_unchanged(&format!("_Z1fDpFv1a{}E", doubling(0, 60)));
    // Each level is parsed twice, to see whose arguments it is.
    assert_unchanged(&format!("_Zcv{}i{}v", "T_I".repeat(60), "E".repeat(60)));
}

/// A real name, with one stretch replaced by a stretch of another and one byte changed.
fn mutated_name() -> impl Strategy<Value = Vec<u8>> {
    let others = [
        "_RNvCs1234_3foo3baz",
        "_ZN1a17h0123456789abcdefE.1",
        "camlA__$3e",
        "La/B;f([La;I)V",
    ];
    let cxx: Vec<_> = cxx_names().map(|[name, ..]| name).collect();
    let name = prop_oneof![9 => select(cxx), 1 => select(others.to_vec())];
    (
        name.clone(),
        name,
        any::<[Index; 3]>(),
        0..8usize,
        0..8usize,
        any::<Option<u8>>(),
    )
        .prop_map(|(name, donor, [at, from, victim], removed, added, byte)| {
            let mut name = name.as_bytes().to_vec();
            let at = at.index(name.len());
            let graft = donor.bytes().skip(from.index(donor.len())).take(added);
            name.splice(at..name.len().min(at + removed), graft);
            if let (Some(byte), false) = (byte, name.is_empty()) {
                *victim.get_mut(&mut name) = byte;
            }
            name
        })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_names_give_bounded_text(name in mutated_name()) {
        for style in [Demangle::Full, Demangle::NoParameters] {
            prop_assert!(demangle(&name, style).len() <= 1 << 20);
        }
    }
}
