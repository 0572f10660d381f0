//! The syntax of a configuration file, which is git's.

use std::str::Lines;

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub value: String,
    pub line: usize,
}

#[derive(Debug)]
pub struct Error {
    pub line: usize,
    pub problem: &'static str,
}

impl Error {
    /// Whether more text could have mended the line.
    pub fn is_unfinished(&self) -> bool {
        [OPEN_BRACKET, OPEN_QUOTE].contains(&self.problem)
    }
}

const OPEN_BRACKET: &str = "the `[` has no `]`";
const OPEN_QUOTE: &str = "the quote is not closed";
const COMMENT: [char; 2] = ['#', ';'];

/// The lines of a file, counted.
struct Source<'a> {
    lines: Lines<'a>,
    number: usize,
}

impl<'a> Source<'a> {
    fn next_line(&mut self) -> Option<&'a str> {
        self.lines.next().inspect(|_| self.number += 1)
    }
}

pub fn parse(text: &str) -> Result<Vec<Entry>, Error> {
    let mut source = Source {
        lines: text.trim_start_matches('\u{feff}').lines(),
        number: 0,
    };
    let (mut section, mut entries) = (String::new(), Vec::new());
    while let Some(text) = source.next_line() {
        let line = source.number;
        let error = |problem| Error { line, problem };
        let mut text = text.trim_start();
        if let Some(heading) = text.strip_prefix('[') {
            (section, text) = section_name(heading).map_err(error)?;
        }
        if text.is_empty() || text.starts_with(COMMENT) {
            continue;
        }
        let (name, value) = assignment(text, &mut source).map_err(error)?;
        let key = format!("{section}.{name}");
        entries.push(Entry { key, value, line });
    }
    Ok(entries)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

/// Reads `name]` or `name "subsection"]`, and returns the rest of the line too.
fn section_name(text: &str) -> Result<(String, &str), &'static str> {
    let (inside, rest) = text.split_once(']').ok_or(OPEN_BRACKET)?;
    let (name, subsection) = inside.split_once('"').unwrap_or((inside, ""));
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| is_name_character(c) || c == '.') {
        return Err("a section's name has only letters, digits, `-`, `_` and `.`");
    }
    let name = match subsection.trim_end().strip_suffix('"') {
        Some(subsection) => format!("{name}.{subsection}"),
        None => name.into(),
    };
    Ok((name, rest.trim_start()))
}

fn assignment<'a>(
    text: &'a str,
    source: &mut Source<'a>,
) -> Result<(&'a str, String), &'static str> {
    let rest = text.trim_start_matches(is_name_character);
    let (name, rest) = (&text[..text.len() - rest.len()], rest.trim_start());
    match rest.strip_prefix('=') {
        _ if name.is_empty() => Err("expected `name = value` or `[section]`"),
        Some(rest) => Ok((name, value(rest, source)?)),
        None if rest.is_empty() || rest.starts_with(COMMENT) => Ok((name, "true".into())),
        None => Err("expected `=` after the name"),
    }
}

/// Outside quotes, comments are dropped and each run of blanks inside the value becomes a space.
fn value<'a>(text: &'a str, source: &mut Source<'a>) -> Result<String, &'static str> {
    let mut characters = text.chars();
    let (mut value, mut quoted, mut after_blank) = (String::new(), false, false);
    while let Some(character) = characters.next() {
        if !quoted && COMMENT.contains(&character) {
            break;
        }
        if !quoted && character.is_whitespace() {
            after_blank = !value.is_empty();
            continue;
        }
        value.extend(std::mem::take(&mut after_blank).then_some(' '));
        match character {
            '"' => quoted = !quoted,
            '\\' => match characters.next() {
                Some(escaped) => value.push(unescape(escaped)?),
                None => characters = source.next_line().unwrap_or_default().chars(),
            },
            _ => value.push(character),
        }
    }
    match quoted {
        true => Err(OPEN_QUOTE),
        false => Ok(value),
    }
}

fn unescape(character: char) -> Result<char, &'static str> {
    match character {
        't' => Ok('\t'),
        'n' => Ok('\n'),
        'b' => Ok('\u{8}'),
        '\\' | '"' => Ok(character),
        _ => Err("a backslash must be followed by `t`, `n`, `b`, `\"` or another"),
    }
}
