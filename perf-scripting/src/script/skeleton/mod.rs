//! Scripts to start from, as `perf script -g` writes them.
//!
//! Names come from a recording, so each is made into an identifier or written as a literal.

use std::collections::HashSet;
use std::sync::Arc;

use perf_tracepoint::{Format, Printer};

use super::Language;
use super::events::handler_name;

const PYTHON: &str = include_str!("start.py");
const PERL: &str = include_str!("start.pl");
/// A sub of this name is given tracepoints too, so it is written only where there are none.
const PERL_SAMPLES: &str = r#"
sub process_event {
    my ($record, $attr, $sample, $raw_data) = @_;
    my ($ip, $pid, $tid, $time, $addr, $id, $stream_id, $period) = unpack "Q l l Q5", $sample;

    printf "%d/%d %u: %u %x\n", $pid, $tid, $time, $period, $ip;
}
"#;

/// Python's keywords, and the names that a handler's body needs.
const RESERVED: &str = "False None True and as assert async await break class continue def del \
    elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield _ __debug__ event_name context common_cpu common_secs \
    common_nsecs common_pid common_comm common_callchain perf_sample_dict print_header \
    print_fields print_sample print_backtrace flag_str symbol_str";

/// A script with a handler for each format, which prints the samples of that tracepoint.
pub fn skeleton(language: Language, formats: &[Arc<Format>]) -> String {
    let mut formats: Vec<&Format> = formats.iter().map(Arc::as_ref).collect();
    formats.sort_by_key(|format| format.id());
    let (start, handler): (_, fn(&Handler) -> String) = match language {
        Language::Perl => (PERL, Handler::in_perl),
        Language::Python => (PYTHON, Handler::in_python),
    };
    if formats.is_empty() && language == Language::Perl {
        return [start, PERL_SAMPLES].concat();
    }
    let handlers = formats
        .iter()
        .map(|it| handler(&Handler::new(it, language)));
    start.to_owned() + &handlers.collect::<String>()
}

struct Handler {
    language: Language,
    name: String,
    /// Whether the name can be written as it is.
    is_plain: bool,
    variables: Vec<String>,
    /// For each field, its name as a literal and the expression that shows it.
    shown: Vec<(String, String)>,
}

impl Handler {
    fn new(format: &Format, language: Language) -> Self {
        let sigil = if language == Language::Perl { "$" } else { "" };
        let tables = Printer::new(format).tables(format);
        let mut taken: HashSet<String> = RESERVED.split(' ').map(String::from).collect();
        let mut handler = Self {
            language,
            name: handler_name(format, language),
            is_plain: [format.system(), format.name()]
                .iter()
                .all(|it| identifier(it) == **it),
            variables: Vec::new(),
            shown: Vec::new(),
        };
        for (index, field) in format.fields().iter().enumerate() {
            let mut name = identifier(field.name());
            while !taken.insert(name.clone()) {
                name += &format!("_{index}");
            }
            let (variable, label) = (format!("{sigil}{name}"), literal(field.name(), language));
            let table = tables.iter().find(|table| table.field == field);
            let function = table.map(|it| {
                if it.delimiter.is_some() {
                    "flag_str"
                } else {
                    "symbol_str"
                }
            });
            let value = function.map_or(variable.clone(), |function| {
                format!("{function}({sigil}event_name, {label}, {variable})")
            });
            handler.variables.push(variable);
            handler.shown.push((label, value));
        }
        handler
    }

    fn in_python(&self) -> String {
        let lines = self.variables.iter().map(|name| format!("    {name},\n"));
        let variables: String = lines.collect();
        let pair = |(label, value): &(String, String)| format!("        ({label}, {value}),\n");
        let pairs: String = self.shown.iter().map(pair).collect();
        let name = identifier(&self.name);
        let mut text = format!(
            "\n\ndef {name}(
    event_name, context, common_cpu, common_secs, common_nsecs, common_pid, common_comm, common_callchain,
{variables}    perf_sample_dict,
):
    print_header(event_name, common_cpu, common_secs, common_nsecs, common_pid, common_comm)
    print_fields(\n{pairs}    )
    print_sample(perf_sample_dict)
    print_backtrace(common_callchain)\n"
        );
        if name != self.name {
            let literal = literal(&self.name, self.language);
            text += &format!("\n\nglobals()[{literal}] = {name}\n");
        }
        text
    }

    fn in_perl(&self) -> String {
        let variables: String = self.variables.iter().map(|it| format!(", {it}")).collect();
        let pair = |(label, value): &(String, String)| format!("        [{label}, {value}],\n");
        let pairs: String = self.shown.iter().map(pair).collect();
        let (opening, closing) = match self.is_plain {
            true => (format!("sub {}", self.name), ""),
            false => (
                format!("*{{{}}} = sub", literal(&self.name, self.language)),
                ";",
            ),
        };
        format!(
            "\n{opening} {{
    my ($event_name, $context, $common_cpu, $common_secs, $common_nsecs, $common_pid, $common_comm,
        $common_callchain{variables}) = @_;

    print_header($event_name, $common_cpu, $common_secs, $common_nsecs, $common_pid, $common_comm);
    print_fields(\n{pairs}    );
    print_backtrace($common_callchain);
}}{closing}\n"
        )
    }
}

fn identifier(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) {
        "_"
    } else {
        ""
    };
    lead.to_owned() + &name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Python's strings hold characters, and Perl's bytes.
fn literal(text: &str, language: Language) -> String {
    let spell = |c: char| match language {
        _ if c.is_ascii_alphanumeric() || "_-.:".contains(c) => c.to_string(),
        Language::Python => format!("\\U{:08x}", u32::from(c)),
        Language::Perl => c
            .to_string()
            .bytes()
            .map(|byte| format!("\\x{byte:02x}"))
            .collect(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
