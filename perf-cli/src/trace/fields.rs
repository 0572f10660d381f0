//! The fields of the tracepoints that are not taken for steps.

use bstr::ByteSlice;
use perf_analysis::syscalls::MAX_ARGUMENTS;
use perf_tracepoint::{CpuMask, Field, Format, Kind, OutOfRecord, Storage, Value};

use super::args::{Args, Looks};
use super::arguments::Invocation;
use super::calls::Calls;
use super::style::{Pen, Style};
use crate::text::{self, Hex, put, putf};

/// How a number is shown.
#[derive(Clone, Copy)]
enum Form {
    Decimal,
    Hex,
    /// An address in the kernel's code.
    Code,
    Styled(Style),
}

/// The fields of one tracepoint, each in the form that its type and name suggest.
pub struct Fields {
    fields: Vec<(Field, Form)>,
    lists_cpus: bool,
}

impl Fields {
    pub fn new(format: &Format, args: &Args, calls: &Calls) -> Self {
        let mode = Style::named("mode", calls.architecture()).map(Form::Styled);
        let is_shown = |field: &&Field| field.name() != "__probe_ip" || args.verbose > 0;
        let form = |field: &Field| match (field.name(), field.type_name()) {
            ("__probe_ip" | "caller_ip" | "call_site", _) => Form::Code,
            (name, _) if field.kind() == Kind::Pointer || name.contains("addr") => Form::Hex,
            (name, _) if is_printed_in_hex(format, name) => Form::Hex,
            (_, "pid_t") => Form::Styled(Style::Pid),
            (_, "umode_t") => mode.unwrap_or(Form::Decimal),
            _ => Form::Decimal,
        };
        let fields = format.fields().iter().filter(is_shown);
        Self {
            fields: fields.map(|field| (field.clone(), form(field))).collect(),
            lists_cpus: args.bitmask_list,
        }
    }

    pub fn write(
        &self,
        out: &mut Vec<u8>,
        raw: &[u8],
        pen: Pen<'_>,
        looks: &Looks,
    ) -> Result<(), OutOfRecord> {
        let start = out.len();
        for (field, form) in &self.fields {
            let value = field.value(raw)?;
            if matches!(
                value,
                Value::Unsigned(0) | Value::Signed(0) | Value::Pointer(0)
            ) && !looks.zeros
            {
                continue;
            }
            looks.label(out, start, field.name());
            match value {
                Value::String(text) => put!(out, "\"", text, "\""),
                Value::CpuMask(cpus) if self.lists_cpus => {
                    put!(out, text::number_ranges(cpus.iter().map(|cpu| cpu as i64)));
                }
                Value::CpuMask(cpus) => write_mask(out, cpus),
                Value::Array(array) => {
                    out.push(b'[');
                    for (index, element) in array.iter().enumerate() {
                        put!(out, if index == 0 { "" } else { ", " });
                        write_number(out, field, *form, element, pen);
                    }
                    out.push(b']');
                }
                _ => write_number(out, field, *form, field.integer(raw)?, pen),
            }
        }
        Ok(())
    }
}

/// Whether the `print fmt` has something like `name=%#x`.
fn is_printed_in_hex(format: &Format, name: &str) -> bool {
    let text = format.print_fmt();
    text.find_iter(&format!("{name}=")).any(|at| {
        let is_whole = !text[..at]
            .last()
            .is_some_and(|c| c.is_ascii_alphanumeric() || *c == b'_');
        is_whole
            && matches!(
                text[at + name.len() + 1..],
                [b'0', b'x', ..] | [b'%', b'#' | b'p', ..]
            )
    })
}

fn write_number(out: &mut Vec<u8>, field: &Field, form: Form, value: u64, pen: Pen<'_>) {
    match form {
        Form::Decimal if field.is_signed() => put!(out, value.cast_signed()),
        Form::Decimal => put!(out, value),
        Form::Hex => put!(
            out,
            Hex(value & u64::MAX >> (64 - 8 * field.element_size()))
        ),
        Form::Code => putf!(out, "{value:#016x}"),
        Form::Styled(style) => pen.write(out, style, value),
    }
}

fn write_mask(out: &mut Vec<u8>, cpus: CpuMask<'_>) {
    put!(out, "0x");
    for digit in (0..=cpus.iter().last().unwrap_or(0) / 4).rev() {
        let bits = (0..4).filter(|bit| cpus.contains(4 * digit + bit));
        putf!(out, "{:x}", bits.map(|bit| 1 << bit).sum::<u8>());
    }
}

/// The layout of the tracepoint at the entry of one system call, such as `sys_enter_openat`.
pub struct Entry {
    number: Field,
    /// Each argument, and the field with the string that it points to if the kernel copies that.
    arguments: Vec<(Field, Option<Field>)>,
}

impl Entry {
    pub fn new(format: &Format) -> Option<Self> {
        let is_entry = format.system() == "syscalls" && format.name().starts_with("sys_enter_");
        let (number, rest) = format.fields().split_first().filter(|_| is_entry)?;
        let arguments = rest
            .iter()
            .filter(|field| field.storage() == Storage::Fixed);
        let with_string = |field: &Field| {
            let string = format.field(&format!("__{}_val", field.name()));
            (field.clone(), string.cloned())
        };
        Some(Self {
            number: number.clone(),
            arguments: arguments.take(MAX_ARGUMENTS).map(with_string).collect(),
        })
    }

    /// These tracepoints never fire for 32-bit programs on a 64-bit kernel.
    pub fn read(&self, raw: &[u8], calls: &mut Calls) -> Result<Invocation, OutOfRecord> {
        let call = calls.get(self.number.integer(raw)? as i32, false);
        let mut invocation = Invocation::new(call, [0; MAX_ARGUMENTS]);
        for (index, (field, string)) in self.arguments.iter().enumerate() {
            invocation.values[index] = field.integer(raw)?;
            if let Some(string) = string.as_ref().filter(|_| invocation.is_path(index)) {
                let text = Some(string.string(raw)?).filter(|text| !text.is_empty());
                invocation
                    .strings
                    .extend(text.map(|text| (index, text.into())));
            }
        }
        Ok(invocation)
    }
}
