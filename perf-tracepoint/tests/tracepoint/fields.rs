use perf_tracepoint::{Compat, Format, Kind, Printer, Storage, Value};

use crate::{BIG_32, Event, LITTLE, sample};

#[test]
fn fields_have_the_same_values_in_either_byte_order_and_word_size() {
    for abi in [LITTLE, BIG_32] {
        let (format, record) = (sample(abi).format(r#""""#), sample(abi).record());
        let value = |name| format.field(name).unwrap().value(&record).unwrap();
        assert_eq!(value("common_pid"), Value::Signed(1234));
        assert_eq!(value("delta"), Value::Signed(-3));
        assert_eq!(value("addr"), Value::Unsigned(0x1234_5678));
        assert_eq!(value("site"), Value::Pointer(0x1010));
        assert_eq!(value("comm"), Value::String(b"bash"));
        assert_eq!(value("path"), Value::String(b"/bin/sh"));
        assert!(matches!(value("counts"), Value::Array(own) if own.iter().eq([1, 0x200, 3])));
        assert_eq!(
            (format.common_fields().len(), format.fields().len()),
            (2, 10)
        );
        let text = sample(abi)
            .print(r#""%d %s %lx %u", REC->ret, __get_str(path), REC->addr, REC->counts[1]"#);
        assert_eq!(text, "-22 /bin/sh 12345678 512");
    }
}

#[cfg(feature = "v1_5")]
#[test]
fn a_relative_offset_counts_from_the_end_of_its_field() {
    let event = Event::new(LITTLE)
        .bytes("__rel_loc char[] name", &[2, 0, 3, 0])
        .bytes("u8 rest[5]", b"--ok\0");
    assert_eq!(event.print(r#""%s", __get_rel_str(name)"#), "ok");
    assert_eq!(
        event.format("").field("name").unwrap().storage(),
        Storage::Relative
    );
}

#[cfg(feature = "v1_7")]
#[test]
fn a_cpumask_is_an_array_of_longs() {
    for (abi, bytes) in [
        (LITTLE, [0x0d, 0, 0, 0, 2, 0, 0, 0]),
        (BIG_32, [0, 0, 0, 0x0d, 0, 0, 0, 2]),
    ] {
        let event = Event::new(abi).dynamic("__data_loc cpumask_t cpus", &bytes);
        let (format, record) = (event.format(""), event.record());
        let value = format.field("cpus").unwrap().value(&record);
        assert!(matches!(value, Ok(Value::CpuMask(mask)) if mask.iter().eq([0, 2, 3, 33])));
        let text = event.print(r#""%s %s", __get_cpumask(cpus), __get_bitmask(cpus)"#);
        assert_eq!(text, "0,2-3,33 00000002,0000000d");
    }
}

#[test]
fn a_field_without_a_size_runs_to_the_end() {
    let mut event = Event::new(LITTLE).bytes("char buf[]", b"");
    event.record.extend(b"hello\0");
    let field = event.format("").field("buf").unwrap().clone();
    assert_eq!(
        (field.kind(), field.storage()),
        (Kind::String, Storage::Trailing)
    );
    assert_eq!(event.print(r#""%s", REC->buf"#), "hello");
}

#[test]
fn a_field_outside_its_record_is_reported_and_the_rest_is_printed() {
    let event = Event::new(LITTLE)
        .bytes("__data_loc char[] path", &[200, 0, 9, 0])
        .number("int n", 4, 5);
    let format = event.format(r#""path=%s n=%d", __get_str(path), REC->n"#);
    let print = |record: &[u8]| {
        let mut text = Vec::new();
        let fault = Printer::new(&format)
            .write(record, &mut (), &mut text)
            .unwrap_err();
        (String::from_utf8(text).unwrap(), fault.start, fault.end)
    };
    assert_eq!(
        print(&event.record()),
        ("path=[outside the record] n=5".into(), 200, 209)
    );
    assert_eq!(
        print(&[0; 14]),
        ("path= n=[outside the record]".into(), 12, 16)
    );
    assert!(
        format
            .field("path")
            .unwrap()
            .value(&event.record())
            .is_err()
    );
}

#[test]
fn a_print_fmt_that_does_not_compile_leaves_names_and_values() {
    let (event, mut text) = (sample(LITTLE), Vec::new());
    let printer = Printer::new(&event.format(r#""%d", REC->missing"#));
    assert_eq!(
        printer.error().unwrap().to_string(),
        "column 7: there is no field `missing`"
    );
    printer.write(&event.record(), &mut (), &mut text).unwrap();
    assert_eq!(
        String::from_utf8(text).unwrap(),
        "ret=-22 flags=32773 delta=-3 kind=2 addr=0x12345678 site=0x1010 \
         counts=ARRAY[01, 00, 00, 02, 03, 00] comm=bash path=/bin/sh buf=ARRAY[de, ad, 00, 0f]"
    );
}

#[test]
fn bytes_after_a_zero_are_lost_only_from_a_string() {
    let event = Event::new(LITTLE)
        .bytes("__u8 saddr[4]", &[100, 64, 0, 1])
        .bytes("__u8 label[4]", b"ab\0\0")
        .bytes("char name[4]", b"ab\0z");
    let (printer, mut text) = (Printer::new(&event.format(r#""""#)), Vec::new());
    (printer.write_pairs(&event.record(), &mut (), &mut text)).unwrap();
    assert_eq!(text, b"saddr=ARRAY[64, 40, 00, 01] label=ab name=ab");
}

#[test]
fn a_field_by_itself_keeps_its_conversion() {
    let event = sample(LITTLE);
    let format = event.format(r#""f=0x%08x k=%d", (unsigned long)REC->flags, REC->kind + 1"#);
    let text = |name| {
        let (field, mut text) = (format.field(name).unwrap(), Vec::new());
        Printer::new(&format)
            .write_field(field, &event.record(), &mut (), &mut text)
            .unwrap();
        text
    };
    assert_eq!([text("flags"), text("kind")], [&b"0x00008005"[..], b"2"]);
}

#[test]
fn a_bad_line_is_named() {
    let text = Event::new(LITTLE).text("").replace("offset:4", "offset:x");
    let error = Format::parse("demo", text.as_bytes(), LITTLE, Compat::LATEST).unwrap_err();
    assert!(
        error.to_string().starts_with("line 5: expected `field:`"),
        "{error}"
    );
}
