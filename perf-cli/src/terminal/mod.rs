//! Standard output and standard error, whether they are terminals or not.

mod choice;
mod escape;
mod modes;
mod output;
mod pager;
mod progress;

use std::fmt;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

pub use choice::opens_browser;
pub use modes::{Modes, give_back};
pub use output::Output;
pub use pager::chosen_pager;
pub use progress::Progress;

/// The messages that wait for the browser to give the screen back, while it has it.
static HELD: Mutex<Option<Vec<u8>>> = Mutex::new(None);

/// Prints one line on stderr. Names from a recording cannot break it or act on the terminal.
pub fn message(text: fmt::Arguments<'_>) {
    let text = format!("ferf: {text}").replace('\n', "\\n") + "\n";
    let mut line = Vec::new();
    escape::Escaper::default().push(text.as_bytes(), &mut line);
    match &mut *HELD.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(held) => held.extend(line),
        // There is nowhere left to report a failure of stderr.
        None => drop(io::stderr().write_all(&line)),
    }
}

fn hold_messages(holds: bool) {
    let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
    let lines = std::mem::replace(&mut *held, holds.then(Vec::new));
    let _ = io::stderr().write_all(&lines.unwrap_or_default());
}

/// Text without any control character, tabs and newlines included.
#[cfg(feature = "tui")]
pub fn one_line(text: &[u8]) -> String {
    let (mut escaper, mut line) = (escape::Escaper::default(), Vec::new());
    escaper.push(text, &mut line);
    escaper.finish(&mut line);
    let line = String::from_utf8_lossy(&line);
    line.replace('\n', "\\x0a").replace('\t', "\\x09")
}
