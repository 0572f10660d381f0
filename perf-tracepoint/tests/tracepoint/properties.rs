use perf_tracepoint::{Compat, Filter, Printer, TracingData};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{BIG_32, Event, LITTLE, sample};

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn words(list: &'static str) -> impl Strategy<Value = String> {
    vec(select(list.split(' ').collect::<Vec<_>>()), 0..12).prop_map(|words| words.join(" "))
}

/// Any well-formed expression, whatever its types.
fn anything() -> impl Strategy<Value = String> {
    let leaves = r#"0 -1 64 0x8000000000000000 "text" x p REC REC->ret REC->site REC->comm REC->counts __get_str(path) __get_dynamic_array(buf)"#;
    let shapes = [
        "(@ + #)",
        "(@ - #)",
        "(@ / #)",
        "(@ % #)",
        "(@ << #)",
        "(@ ? # : @)",
        "@[#]",
        "(*@)",
        "(&@)",
        "(u32 *)@",
        "(s8)@",
        "@.val",
        "sizeof(@)",
        "{@, #}",
        "f(@, #)",
        "__print_hex(@, #)",
        "__print_array(@, #, 4)",
        "__print_flags(@, #, {1, \"A\"})",
        "scsi_trace_parse_cdb(p, @, #)",
        "({ __auto_type x = @; if (x) x = #; x; })",
    ];
    let leaf = select(leaves.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    leaf.prop_recursive(4, 16, 2, move |inner| {
        (select(shapes.to_vec()), inner.clone(), inner)
            .prop_map(|(shape, a, b)| shape.replace('@', &a).replace('#', &b))
    })
}

/// Arithmetic on two `int` fields, with brackets only around the whole, and Rust's result for it.
fn arithmetic(fields: [i32; 2]) -> impl Strategy<Value = (String, i32)> {
    let leaf = prop_oneof![
        Just(("REC->a".to_owned(), fields[0])),
        Just(("REC->b".to_owned(), fields[1])),
        (0..1000).prop_map(|value: i32| (value.to_string(), value)),
    ];
    leaf.prop_recursive(4, 16, 3, |inner| {
        (0..6, inner.clone(), inner.clone(), inner).prop_map(|(shape, (a, x), (b, y), (c, z))| {
            match shape {
                0 => (
                    format!("({a} - {b} * {c})"),
                    x.wrapping_sub(y.wrapping_mul(z)),
                ),
                1 => (
                    format!("({a} - {b} - {c})"),
                    x.wrapping_sub(y).wrapping_sub(z),
                ),
                2 => (format!("({a} | {b} & ~{c})"), x | y & !z),
                3 => (
                    format!("({a} < {b} ? {c} : -{a})"),
                    if x < y { z } else { x.wrapping_neg() },
                ),
                4 => (
                    format!("({a} >> 3 ^ {b} == {c})"),
                    x >> 3 ^ i32::from(y == z),
                ),
                _ => (
                    format!("({a} / ({b} | 1) + (short){c})"),
                    x.wrapping_div(y | 1).wrapping_add((z as i16).into()),
                ),
            }
        })
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn arithmetic_agrees_with_rust(
        (fields, (text, value)) in any::<[i32; 2]>().prop_flat_map(|fields| (Just(fields), arithmetic(fields))),
    ) {
        let event = Event::new(BIG_32).number("int a", 4, fields[0].into()).number("int b", 4, fields[1].into());
        let printed = event.print(&format!(r#""%d %012d %-9x|", {text}, {text}, {text}"#));
        prop_assert_eq!(printed, format!("{value} {value:012} {value:<9x}|"));
    }

    #[test]
    fn any_expression_prints_any_record(
        conversion in "%[-#0+]?[*9]?(\\.[*3])?(d|llx|o|s|c|p|pS|ph|pbl|pE|pM|pI4|pI6c|pISpc|pU|pa)",
        arguments in vec(anything(), 3),
        record in vec(prop_oneof![Just(0), 0..64_u8, any::<u8>()], 0..96),
    ) {
        let format = sample(LITTLE).format(&format!(r#""<{conversion}>", {}"#, arguments.join(", ")));
        let (printer, mut text) = (Printer::new(&format), Vec::new());
        let is_inside = printer.write(&record, &mut (), &mut text).is_ok();
        prop_assert!(printer.error().is_some() || text.starts_with(b"<") && text.ends_with(b">"));
        let is_whole = !String::from_utf8_lossy(&text).contains("[outside the record]");
        prop_assert!(is_whole || !is_inside);
    }

    #[test]
    fn any_tokens_compile_or_are_refused(
        tokens in words(r#"( ) ({ }) { } [ ] , ; : ? = * - -> . REC ret a 1 "s" ' int struct typeof sizeof if else switch case do while"#),
    ) {
        let printer = Printer::new(&sample(LITTLE).format(&format!(r#""%d", {tokens}"#)));
        let mut text = Vec::new();
        let _ = printer.write(&sample(LITTLE).record(), &mut (), &mut text);
        prop_assert_eq!(printer.error().is_some(), text.starts_with(b"ret=-22 "));
    }

    #[test]
    fn a_filter_and_its_negation_disagree(
        tokens in words(r#"( ) ! && || ret comm == < ~ & -1 "[a-*" CPUS{1-2} kind==2 kind==2 comm~"*[s]?" ret>0"#),
    ) {
        let (format, record) = (sample(LITTLE).format(""), sample(LITTLE).record());
        if let Ok(filter) = Filter::new(&format, &tokens) {
            let negation = Filter::new(&format, &format!("!({tokens})")).unwrap();
            prop_assert_ne!(filter.matches(&record), negation.matches(&record));
        }
    }

    #[test]
    fn damaged_tracing_data_is_read_or_refused(changes in vec((any::<Index>(), prop_oneof![b'0'..=b'9', any::<u8>()]), 1..6)) {
        let mut bytes = crate::data::tracing_data(BIG_32);
        for (index, byte) in changes {
            *index.get_mut(&mut bytes) = byte;
        }
        let (data, record) = (TracingData::parse(&bytes, Compat::LATEST), sample(BIG_32).record());
        for format in data.iter().flat_map(TracingData::formats) {
            let is_inside = format.fields().iter().all(|field| field.value(&record).is_ok());
            let pairs = Printer::new(format).write_pairs(&record, &mut (), &mut Vec::new());
            prop_assert_eq!(pairs.is_ok(), is_inside);
        }
    }
}
