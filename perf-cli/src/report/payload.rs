//! The keys that come from a tracepoint's payload: `trace`, and its fields.
//!
//! Each is a text of the profile's. A field has two: its content, which tells rows apart, and what
//! is shown for it, which a row takes from its first sample.

use anyhow::{Context as _, bail, ensure};
use bstr::ByteSlice;
use perf_analysis::{Collector, Field, Row, TextNumber};
use perf_format::{CpuMode, EventType, Metadata};
use perf_session::Item;

use super::columns::Label;
use super::layout::Layout;
use crate::tracepoints::{self, Memo, Tracepoints, Writer};

/// The text of the `trace` key.
pub const TRACE: u16 = 0;
/// Far more than fit on any screen.
const MAX_COLUMNS: usize = 1 << 14;
/// What is shown for a field starts with one of these. Only the first kind widens its column.
const FROM_TRACE: u8 = b'=';
const FROM_FIELD: u8 = b' ';

/// The column of one field of one event.
#[derive(Clone, Debug)]
pub struct FieldColumn {
    pub event: usize,
    pub name: String,
    /// Whether the value is not looked for in the text of the `print fmt`.
    is_raw: bool,
    least_width: usize,
    is_dynamic: bool,
}

/// The events that `--sort` can name fields of.
pub struct Events<'a> {
    pub metadata: &'a Metadata,
    pub tracepoints: &'a Tracepoints,
    pub names: Vec<Vec<u8>>,
    /// `--raw-trace`
    pub is_raw: bool,
}

impl Events<'_> {
    pub fn tracepoint_indices(&self) -> impl Iterator<Item = usize> {
        let events = self.metadata.events().iter().enumerate();
        events
            .filter(|(_, event)| event.attr.kind == EventType::TRACEPOINT)
            .map(|(index, _)| index)
    }

    /// `%N`, a whole name, or part of one name.
    fn named(&self, name: &str) -> anyhow::Result<usize> {
        let is_meant = |(index, own): &(usize, &Vec<u8>)| match name.strip_prefix('%') {
            Some(number) => number.parse() == Ok(index + 1),
            None if name.contains(':') => *own == name.as_bytes(),
            None => own.contains_str(name),
        };
        let found: Vec<_> = self.names.iter().enumerate().filter(is_meant).collect();
        match found[..] {
            [] => bail!("there is no event `{name}`"),
            [(_, first), (_, second), ..] if !name.contains(':') => {
                bail!(
                    "`{name}` can be {} or {}",
                    first.as_bstr(),
                    second.as_bstr()
                )
            }
            [(index, own), ..] => {
                ensure!(
                    self.tracepoint_indices().any(|event| event == index),
                    "{} is not a tracepoint",
                    own.as_bstr()
                );
                Ok(index)
            }
        }
    }

    /// Adds the columns for `trace_fields`, `FIELD`, `EVENT.FIELD` or `EVENT.*`, each perhaps with
    /// `/raw`, and returns their labels. There are none if no event has such a field.
    pub fn columns(
        &self,
        word: &str,
        columns: &mut Vec<FieldColumn>,
    ) -> anyhow::Result<Option<Vec<Label>>> {
        let (event, field) = word.split_once('.').unzip();
        let field = field.unwrap_or(word);
        let (field, is_raw) = field
            .strip_suffix("/raw")
            .map_or((field, self.is_raw), |field| (field, true));
        let is_all = field == "trace_fields" || event.is_some() && field == "*";
        let events: Vec<usize> = match event {
            Some(name) if field != "trace_fields" => vec![self.named(name)?],
            _ => self.tracepoint_indices().collect(),
        };
        if !events.is_empty() {
            tracepoints::ensure_built().with_context(|| format!("the key `{word}`"))?;
        }
        let (mut labels, mut is_known) = (Vec::new(), is_all);
        for event in events {
            let attr = &self.metadata.events()[event].attr;
            let names = if is_all {
                self.tracepoints.field_names(attr).unwrap_or_default()
            } else {
                vec![field]
            };
            for name in names {
                let Some((width, is_dynamic)) = self.tracepoints.field_width(attr, name) else {
                    continue;
                };
                is_known = true;
                let own = || columns.iter().filter(|column| column.event == event);
                if own().any(|column| column.name == name) {
                    continue;
                }
                ensure!(
                    columns.len() < MAX_COLUMNS,
                    "more than {MAX_COLUMNS} fields of tracepoints"
                );
                labels.push(Label::TraceField {
                    column: columns.len() as u16,
                    text: 1 + 2 * own().count() as u16,
                });
                let (name, least_width) = (name.to_owned(), width.max(name.len()));
                columns.push(FieldColumn {
                    event,
                    name,
                    is_raw,
                    least_width,
                    is_dynamic,
                });
            }
        }
        ensure!(
            is_known || event.is_none(),
            "`{word}`: the event has no such field"
        );
        Ok(is_known.then_some(labels))
    }
}

/// The key for what is shown in the column whose content is this text.
pub fn shown(text: u16) -> Field {
    Field::Text(text + 1)
}

impl FieldColumn {
    pub fn value<'a>(row: &Row<'a>, text: u16) -> &'a [u8] {
        row.text(text + 1).get(1..).unwrap_or_default()
    }

    pub fn width(&self, row: &Row<'_>, text: u16) -> usize {
        let shown = row
            .text(text + 1)
            .strip_prefix(&[FROM_TRACE])
            .map_or(0, <[u8]>::len);
        let content = if self.is_dynamic {
            row.text(text).len()
        } else {
            0
        };
        self.least_width.max(shown).max(content)
    }
}

/// Gives one worker's collector the texts of each sample.
pub struct Describer<'a> {
    author: Author<'a>,
    memo: Memo<TextNumber>,
    texts: Vec<TextNumber>,
}

/// Makes the texts of a payload that is not remembered.
struct Author<'a> {
    writer: Writer<'a>,
    layout: &'a Layout,
    /// Whether there is a `trace` key, and whether that is raw.
    trace: Option<bool>,
    pretty: Vec<u8>,
    text: Vec<u8>,
}

impl<'a> Describer<'a> {
    /// There is none if no key needs one.
    pub fn new(writer: Writer<'a>, layout: &'a Layout, is_raw: bool) -> Option<Self> {
        let trace = layout
            .labels()
            .any(|label| label == Label::Trace)
            .then_some(is_raw);
        (trace.is_some() || !layout.fields.is_empty()).then(|| Self {
            author: Author {
                writer,
                layout,
                trace,
                pretty: Vec::new(),
                text: Vec::new(),
            },
            memo: Memo::new(),
            texts: Vec::new(),
        })
    }

    #[inline]
    pub fn describe(
        &mut self,
        item: &Item<'_>,
        event: usize,
        payload: &[u8],
        collector: &mut Collector<'_>,
    ) {
        let context = (event, item.task().stamp(CpuMode::Kernel));
        self.texts.clear();
        self.memo
            .append(context, payload, &mut self.texts, |texts| {
                self.author.write(item, event, collector, texts)
            });
        collector.set_texts(&self.texts);
    }
}

impl Author<'_> {
    #[inline(never)]
    fn write(
        &mut self,
        item: &Item<'_>,
        event: usize,
        collector: &mut Collector<'_>,
        texts: &mut Vec<TextNumber>,
    ) {
        let Self {
            writer,
            pretty,
            text,
            ..
        } = self;
        let columns = self
            .layout
            .fields
            .iter()
            .filter(|column| column.event == event);
        pretty.clear();
        text.clear();
        if self.trace == Some(false) || columns.clone().any(|column| !column.is_raw) {
            writer.write(item, pretty);
        }
        let trace = match self.trace {
            None => &[][..],
            _ if item.metadata().events()[event].attr.kind != EventType::TRACEPOINT => b"N/A",
            Some(false) => &pretty[..],
            Some(true) => {
                text.push(b' ');
                writer.write_pairs(item, text);
                &text[..]
            }
        };
        texts.push(collector.number_text(trace));
        for column in columns {
            text.clear();
            writer.write_content(item, &column.name, text);
            // A string with a space in it would be cut short by a search for its word.
            let has_space = text
                .strip_suffix(b"\0")
                .is_some_and(|own| own.contains(&b' ') && pretty.contains_str(own));
            // perf's rows descend by these bytes.
            text.iter_mut().for_each(|byte| *byte = !*byte);
            texts.push(collector.number_text(text));
            text.clear();
            match value_in(pretty, &column.name).filter(|_| !column.is_raw && !has_space) {
                Some(value) => text.extend([FROM_TRACE].iter().chain(value)),
                None => {
                    text.push(FROM_FIELD);
                    writer.write_field(item, &column.name, text);
                }
            }
            texts.push(collector.number_text(text));
        }
    }
}

/// The rest of the first word that starts with `name=` or `name:`.
fn value_in<'a>(text: &'a [u8], name: &str) -> Option<&'a [u8]> {
    text.split(|byte| *byte == b' ')
        .find_map(|word| match word.strip_prefix(name.as_bytes())? {
            [b'=', value @ ..] => Some(value),
            [b':', value @ ..] if !value.is_empty() => Some(value),
            _ => None,
        })
}
