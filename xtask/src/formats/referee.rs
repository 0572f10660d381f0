//! The C compiler, which says what a conversion means where ferf and libtraceevent disagree.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::Result;
use perf_tracepoint::{Field, Format, Kind, Printer, Storage};

use super::pieces::Difference;
use crate::process;

/// What C prints for each of these differences, which are all in one conversion. It fails if the
/// argument needs more of the kernel than `referee.h` has.
pub fn texts(
    format: &Format,
    printer: &Printer,
    differences: &[Difference<'_>],
) -> Result<Vec<String>> {
    let is_narrow = format.abi().long_size() == 4;
    let Difference {
        conversion,
        argument,
        ..
    } = differences[0];
    // Sums of pointers are not scaled.
    let argument = argument.replace("struct page *", "char *");
    let (conversion, argument) = match is_narrow {
        true if conversion.contains("ll") => (conversion.to_owned(), narrowed(&argument)),
        true => (conversion.replace(['l', 'z'], ""), narrowed(&argument)),
        false => (conversion.to_owned(), argument),
    };
    let mut source = include_str!("referee.h").to_owned();
    for name in printer.kernel_names().filter(|name| !name.contains(' ')) {
        writeln!(source, "#define {name} 0ULL")?;
    }
    let fields = || {
        format
            .common_fields()
            .iter()
            .chain(format.fields())
            .filter(|field| matches!(field.storage(), Storage::Fixed | Storage::Trailing))
    };
    source += "struct record {";
    for field in fields() {
        let sign = if field.is_signed() { "" } else { "u" };
        let bounds = if is_number(field) { "" } else { "[256]" };
        write!(
            source,
            "{sign}int{}_t {}{bounds};",
            8 * field.element_size(),
            field.name()
        )?;
    }
    writeln!(
        source,
        "}};\nstatic void print(struct record *REC) {{ printf(\"{conversion}\\n\", {argument}); }}\nint main(void) {{"
    )?;
    for difference in differences {
        source += "print(&(struct record){";
        for field in fields() {
            let values = field.array(difference.record)?.iter().take(256);
            write!(
                source,
                "{{{}}},",
                values
                    .map(|value| format!("{value}ULL,"))
                    .collect::<String>()
            )?;
        }
        source += "});\n";
    }
    let directory = tempfile::tempdir()?;
    fs::write(directory.path().join("referee.c"), source + "}\n")?;
    process::output(
        Command::new("cc")
            .args(["-w", "-fwrapv", "referee.c"])
            .current_dir(&directory),
    )?;
    let output = process::output(&mut Command::new(directory.path().join("a.out")))?;
    Ok(String::from_utf8_lossy(&output)
        .lines()
        .map(str::to_owned)
        .collect())
}

fn is_number(field: &Field) -> bool {
    matches!(field.kind(), Kind::Integer | Kind::Pointer)
}

/// The same expression where a `long` is an `int`.
fn narrowed(argument: &str) -> String {
    let argument = argument.replace("long long", "LONG_LONG");
    let words =
        argument.split_inclusive(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let narrow = |word: &str| match word
        .trim_end_matches(|letter: char| !letter.is_ascii_alphanumeric())
    {
        "long" => word.replace("long", "int"),
        "LONG_LONG" => word.replace("LONG_LONG", "long long"),
        own if own.starts_with(|letter: char| letter.is_ascii_digit()) && !own.ends_with("LL") => {
            word.replace('L', "")
        }
        _ => word.to_owned(),
    };
    words.map(narrow).collect()
}
