//! Prints the fields and the text of one record.
//!
//! ```sh
//! cargo run -p perf-tracepoint --example print                     # a built-in format
//! cargo run -p perf-tracepoint --example print sched sched_switch  # one from tracefs, with zeros
//! ```

use perf_tracepoint::{Abi, Compat, Endian, Filter, Format, Printer, Tracefs};

const FORMAT: &str = r#"name: open
ID: 7
format:
	field:int common_pid;	offset:0;	size:4;	signed:1;

	field:unsigned int flags;	offset:4;	size:4;	signed:0;
	field:__data_loc char[] path;	offset:8;	size:4;	signed:0;

print fmt: "%s (%s)", __get_str(path), __print_flags(REC->flags, "|", { 1, "READ" }, { 2, "WRITE" })
"#;
const RECORD: &[u8] = b"\x2a\0\0\0\x03\0\0\0\x0c\0\x0b\0/etc/hosts\0";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (format, record) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [system, name] => (
            Tracefs::find()?.format(system, name, Compat::LATEST)?,
            &[0; 4096][..],
        ),
        _ => {
            let abi = Abi::new(Endian::Little, 8);
            (
                Format::parse("demo", FORMAT.as_bytes(), abi, Compat::LATEST)?,
                RECORD,
            )
        }
    };
    for field in format.fields() {
        println!(
            "{} {} = {:?}",
            field.type_name(),
            field.name(),
            field.value(record)?
        );
    }
    let mut text = Vec::new();
    Printer::new(&format).write(record, &mut (), &mut text)?;
    println!("{}: {}", format.name(), String::from_utf8_lossy(&text));
    println!(
        "from a process: {}",
        Filter::new(&format, "common_pid > 0")?.matches(record)?
    );
    Ok(())
}
