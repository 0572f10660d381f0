use std::fs;

use perf_tracepoint::{Abi, Compat, Endian, Printer, Tracefs, TracingData};

use crate::{BIG_32, LITTLE, sample};

const PRINT_FMT: &str = r#""%pS %s", REC->site, REC->addr"#;
const EVENT_HEADER: &str = "\ttype_len    :    5 bits\n\ttime_delta  :   27 bits\n\tpadding     : type == 29\n\
    \ttime_extend : type == 30\n\tdata max type_len  == 28\n";
const PRINTK: &str = "0x12345678 : \"idle\\n\"\n";

fn page_header(long: usize) -> String {
    format!(
        "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
         \tfield: local_t commit;\toffset:8;\tsize:{long};\tsigned:1;\n\
         \tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n"
    )
}

/// Tracing data with a sound format and a broken one, as a 32-bit perf writes it.
pub fn tracing_data(abi: Abi) -> Vec<u8> {
    let event = sample(abi);
    let sized = |size, text: &str| [event.encode(size, text.len() as i64), text.into()].concat();
    [
        &b"\x17\x08\x44tracing0.6\0"[..],
        &[u8::from(abi.endian() == Endian::Big), 4],
        &event.encode(4, 4096),
        b"header_page\0",
        &sized(8, &page_header(abi.long_size())),
        b"header_event\0",
        &sized(8, EVENT_HEADER),
        &event.encode(4, 0),
        &event.encode(4, 1),
        b"demo\0",
        &event.encode(4, 2),
        &sized(8, "name: bad\nID: 8\nformat:\n\tfield:?\n"),
        &sized(8, &event.text(PRINT_FMT)),
        &sized(4, "00001000 T schedule\n00002000 t last\t[module]\n"),
        &sized(4, PRINTK),
        &sized(8, "1234 my shell\n"),
    ]
    .concat()
}

#[test]
fn tracing_data_is_read_in_either_byte_order_and_word_size() {
    for abi in [LITTLE, BIG_32] {
        let data = TracingData::parse(&tracing_data(abi), Compat::LATEST).unwrap();
        assert_eq!((data.abi(), data.page_size()), (abi, 4096));
        assert_eq!(data.event_header().unwrap().time_delta_bits, 27);
        assert_eq!(data.command_lines().get(1234), Some(&b"my shell"[..]));
        assert!(data.damage().is_none() && data.format(8).is_none());
        assert_eq!(data.broken()[0].name.as_deref(), Some("bad"));
        let (printer, mut text) = (Printer::new(data.format(7).unwrap()), Vec::new());
        printer
            .write(&sample(abi).record(), &mut &data, &mut text)
            .unwrap();
        assert_eq!(text, b"schedule+0x10 idle");
    }
}

#[test]
fn data_that_is_cut_keeps_its_whole_formats() {
    let bytes = tracing_data(LITTLE);
    let end_of_format = bytes
        .windows(10)
        .position(|own| own == b"REC->addr\n")
        .unwrap()
        + 10;
    for cut in 0..bytes.len() {
        let data = TracingData::parse(&bytes[..cut], Compat::LATEST).ok();
        assert!(data.as_ref().is_none_or(|data| data.damage().is_some()));
        assert_eq!(
            data.is_some_and(|data| data.format(7).is_some()),
            cut >= end_of_format
        );
    }
}

#[test]
fn tracefs_gives_formats_and_tracing_data() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("events/demo/test")).unwrap();
    for (path, text) in [
        ("events/header_page", &*page_header(8)),
        ("events/header_event", EVENT_HEADER),
        ("events/demo/enable", "0"),
        ("events/demo/test/format", &sample(LITTLE).text(PRINT_FMT)),
        ("printk_formats", PRINTK),
    ] {
        fs::write(root.path().join(path), text).unwrap();
    }
    let tracefs = Tracefs::open(root.path()).unwrap();
    assert_eq!(tracefs.events().unwrap(), [("demo".into(), "test".into())]);
    let data = TracingData::parse(
        &tracefs.capture([("demo", "test")]).unwrap(),
        Compat::LATEST,
    )
    .unwrap();
    assert_eq!(
        *data.formats()[0],
        tracefs.format("demo", "test", Compat::LATEST).unwrap()
    );
    assert_eq!(data.printk().get(0x1234_5678), Some(&b"idle"[..]));
    assert!(tracefs.format_text("../events/demo", "test").is_err());
}
