//! Tracing a difference in the text to the conversion and the argument that made it.

use std::fmt;

use perf_tracepoint::Format;

/// Goes before and after each conversion of the format string.
const MARK: &str = "~@~";

pub struct Pieces {
    /// The format file with the marks.
    pub marked: Vec<u8>,
    /// For each stretch between marks, its conversion and argument. Literal text has neither.
    pieces: Vec<(String, String)>,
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

/// The length of the conversion at the start of `text`.
fn conversion_length(text: &str) -> usize {
    let letter = text
        .find(|letter| "diuxXocsp".contains(letter))
        .unwrap_or(0);
    let is_pointer = text[letter..].starts_with('p');
    let form = text[letter + 1..]
        .bytes()
        .take_while(|byte| is_pointer && byte.is_ascii_alphanumeric());
    letter + 1 + form.count()
}

impl Pieces {
    pub fn new(text: &[u8], format: &Format) -> Self {
        let (text, print_fmt) = (
            String::from_utf8_lossy(text),
            String::from_utf8_lossy(format.print_fmt()),
        );
        let arguments = arguments(&print_fmt);
        let (mut rest, mut unused) = (arguments[0], arguments[1..].iter());
        let (mut string, mut pieces) = (String::new(), vec![Default::default()]);
        while let Some(start) = rest.find('%') {
            let is_percent = rest[start..].starts_with("%%");
            let end = start
                + if is_percent {
                    2
                } else {
                    conversion_length(&rest[start..])
                };
            let (conversion, mark) = (&rest[start..end], if is_percent { "" } else { MARK });
            string.extend([&rest[..start], mark, conversion, mark]);
            if !is_percent {
                let argument = unused
                    .nth(conversion.matches('*').count())
                    .map_or("", |own| own.trim());
                pieces.extend([
                    (conversion.to_owned(), argument.to_owned()),
                    Default::default(),
                ]);
            }
            rest = &rest[end..];
        }
        let marked = text.replacen(
            &format!("print fmt: {}", arguments[0]),
            &format!("print fmt: {string}{rest}"),
            1,
        );
        Self {
            marked: marked.into(),
            pieces,
        }
    }

    /// `theirs` is `None` if the record crashed libtraceevent.
    pub fn differences<'a>(
        &'a self,
        record: &'a [u8],
        ours: &[u8],
        theirs: Option<&[u8]>,
    ) -> Vec<Difference<'a>> {
        let text = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect::<String>();
        let (ours, theirs) = (text(ours), theirs.map(text));
        let fits = |text: &String| text.split(MARK).count() == self.pieces.len();
        match theirs {
            Some(theirs) if theirs == ours => Vec::new(),
            Some(theirs) if fits(&theirs) && fits(&ours) => {
                let pieces = self
                    .pieces
                    .iter()
                    .zip(ours.split(MARK).zip(theirs.split(MARK)));
                let unlike = pieces.filter(|(_, (ours, theirs))| ours != theirs);
                unlike
                    .map(|((conversion, argument), (ours, theirs))| Difference {
                        record,
                        conversion,
                        argument,
                        ours: ours.into(),
                        theirs: Some(theirs.into()),
                    })
                    .collect()
            }
            _ => vec![Difference {
                record,
                conversion: "",
                argument: "",
                ours,
                theirs,
            }],
        }
    }
}

/// The two texts of one conversion.
pub struct Difference<'a> {
    pub record: &'a [u8],
    /// Empty for literal text, or if the texts could not be split alike.
    pub conversion: &'a str,
    pub argument: &'a str,
    pub ours: String,
    /// `None` if libtraceevent crashed.
    pub theirs: Option<String>,
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let theirs = self.theirs.as_deref().unwrap_or("(a crash)");
        let Self {
            conversion,
            argument,
            ours,
            ..
        } = self;
        write!(
            f,
            "{conversion} of `{argument:.200}`: ferf {ours:?}, libtraceevent {theirs:?}"
        )
    }
}
