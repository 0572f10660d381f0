//! The description of a trace, in CTF's own language.

use std::fmt::Write;

use perf_format::{Feature, Metadata};

use super::Schema;
use super::class::Integer;

const SECOND: i128 = 1_000_000_000;

/// The layout that `streams.rs` writes.
const STREAMS: &str = "
typealias integer { size = 64; align = 8; signed = false; map = clock.perf_clock.value; } := Time;

trace {
	major = 1;
	minor = 8;
	byte_order = le;
	packet.header := struct {
		Hex32 magic;
		U32 stream_id;
	};
};

stream {
	id = 0;
	packet.context := struct {
		Time timestamp_begin;
		Time timestamp_end;
		U64 content_size;
		U64 packet_size;
		U32 cpu_id;
	};
	event.header := struct {
		U32 id;
		Time timestamp;
	};
};
";

/// What the times of a trace count from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Clock<'a> {
    /// What readers call it.
    pub description: &'a str,
    /// Its zero, in nanoseconds since 1970.
    pub offset: i128,
}

impl Default for Clock<'_> {
    fn default() -> Self {
        Self {
            description: "perf clock",
            offset: 0,
        }
    }
}

/// A string literal. What is not printable ASCII gets an octal escape, which has a fixed length.
fn quoted(text: &[u8]) -> String {
    let escaped = |byte: &u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(*byte)),
        b' '..=b'~' => char::from(*byte).into(),
        0 => " ".into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.iter().map(escaped).collect::<String>())
}

impl Schema {
    /// The contents of the file [`METADATA`](super::METADATA).
    pub(super) fn metadata(&self, metadata: &Metadata, clock: Clock<'_>) -> String {
        let mut text = String::from("/* CTF 1.8 */\n\n");
        // A `String` takes whatever it is given.
        let _ = self.write_metadata(&mut text, metadata, clock);
        text
    }

    fn write_metadata(
        &self,
        out: &mut String,
        metadata: &Metadata,
        clock: Clock<'_>,
    ) -> std::fmt::Result {
        for integer in Integer::ALL {
            let signed = matches!(integer, Integer::S32 | Integer::S64);
            let base = if matches!(integer, Integer::Hex32 | Integer::Hex64) {
                16
            } else {
                10
            };
            let layout = format!(
                "size = {}; align = 8; signed = {signed}; base = {base};",
                8 * integer.size()
            );
            writeln!(out, "typealias integer {{ {layout} }} := {integer:?};")?;
        }

        let feature = |feature| metadata.features().text(feature).ok().flatten();
        writeln!(out, "\nenv {{")?;
        for (name, value) in [
            ("host", feature(Feature::HOSTNAME)),
            ("sysname", Some(b"Linux".as_slice())),
            ("release", feature(Feature::OSRELEASE)),
            ("version", feature(Feature::VERSION)),
            ("machine", feature(Feature::ARCH)),
            ("domain", Some(b"kernel")),
            // Trace Compass chooses its analyses by this.
            ("tracer_name", Some(b"perf")),
        ] {
            value.map_or(Ok(()), |value| {
                writeln!(out, "\t{name} = {};", quoted(value))
            })?;
        }
        writeln!(out, "}};\n\nclock {{\n\tname = perf_clock;")?;
        writeln!(
            out,
            "\tdescription = {};",
            quoted(clock.description.as_bytes())
        )?;
        writeln!(
            out,
            "\tfreq = {SECOND};\n\tprecision = 10;\n\tabsolute = TRUE;"
        )?;
        writeln!(out, "\toffset_s = {};", clock.offset.div_euclid(SECOND))?;
        writeln!(out, "\toffset = {};\n}};", clock.offset.rem_euclid(SECOND))?;
        out.push_str(STREAMS);

        for (id, class) in self.classes.iter().enumerate() {
            writeln!(
                out,
                "\nevent {{\n\tid = {id};\n\tname = {};",
                quoted(&class.name)
            )?;
            writeln!(
                out,
                "\tstream_id = 0;\n\tfields := struct {{\n{class}\t}};\n}};"
            )?;
        }
        Ok(())
    }
}
