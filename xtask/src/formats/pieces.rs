//! Tracing a difference in the text to the conversion and the argument that made it.

use perf_tracepoint::Format;

use super::explain::Difference;

/// Goes before each conversion of the format string.
const MARK: &str = "~@~";

pub struct Pieces {
    /// The format file with the marks.
    pub marked: Vec<u8>,
    /// Each conversion with the text after it, and its argument. The text before them is first.
    conversions: Vec<(String, String)>,
}

/// Splits at the commas that are in no string and no brackets.
fn arguments(text: &str) -> Vec<&str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_between = |letter| {
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '{' => depth += 1,
            ')' | '}' => depth -= 1,
            ',' => return depth == 0,
            _ => {}
        }
        false
    };
    text.split(is_between).collect()
}

impl Pieces {
    pub fn new(text: &[u8], format: &Format) -> Self {
        let (text, print_fmt) = (
            String::from_utf8_lossy(text),
            String::from_utf8_lossy(format.print_fmt()),
        );
        let arguments = arguments(&print_fmt);
        let string = arguments[0]
            .split("%%")
            .map(|part| part.replace('%', &format!("{MARK}%")));
        let string = string.collect::<Vec<_>>().join("%%");
        let mut rest = arguments[1..].iter();
        let with_argument = |piece: &str| {
            let stars = piece
                .chars()
                .take_while(|letter| !letter.is_ascii_alphabetic())
                .filter(|letter| *letter == '*');
            let is_conversion = piece.starts_with('%');
            let argument = is_conversion.then(|| rest.nth(stars.count())).flatten();
            (
                piece.to_owned(),
                argument.map_or("", |own| own.trim()).to_owned(),
            )
        };
        let conversions = string.split(MARK).map(with_argument).collect();
        let marked = text.replacen(
            &format!("print fmt: {}", arguments[0]),
            &format!("print fmt: {string}"),
            1,
        );
        Self {
            marked: marked.into(),
            conversions,
        }
    }

    /// `theirs` is `None` if the record crashed libtraceevent.
    pub fn differences<'a>(
        &'a self,
        format: &'a Format,
        record: &'a [u8],
        ours: &[u8],
        theirs: Option<&[u8]>,
    ) -> Vec<Difference<'a>> {
        let split = |text: &[u8]| {
            let text: String = text.iter().copied().map(char::from).collect();
            text.split(MARK).map(str::to_owned).collect::<Vec<_>>()
        };
        let difference =
            |conversion, argument, ours: &String, theirs: Option<&String>| Difference {
                format,
                record,
                conversion,
                argument,
                ours: ours.clone(),
                theirs: theirs.cloned(),
            };
        let (ours, theirs) = (split(ours), theirs.map(split));
        match theirs {
            Some(theirs) if theirs.len() == ours.len() && ours.len() == self.conversions.len() => {
                let pieces = self.conversions.iter().zip(ours.iter().zip(&theirs));
                let unlike = pieces.filter(|(_, (ours, theirs))| ours != theirs);
                unlike
                    .map(|((conversion, argument), (ours, theirs))| {
                        difference(conversion, argument, ours, Some(theirs))
                    })
                    .collect()
            }
            Some(theirs) if theirs == ours => Vec::new(),
            _ => vec![difference(
                "",
                "",
                &ours.concat(),
                theirs.map(|own| own.concat()).as_ref(),
            )],
        }
    }
}
