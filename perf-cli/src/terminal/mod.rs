//! Standard output and standard error, whether they are terminals or not.

mod escape;
mod output;
mod pager;
mod progress;

use std::fmt;
use std::io::{self, Write};

pub use output::Output;
pub use pager::chosen_pager;
pub use progress::Progress;

/// Prints one line on stderr. Names from a recording cannot break it or act on the terminal.
pub fn message(text: fmt::Arguments<'_>) {
    let text = format!("ferf: {text}").replace('\n', "\\n") + "\n";
    let mut line = Vec::new();
    escape::Escaper::default().push(text.as_bytes(), &mut line);
    // There is nowhere left to report a failure of stderr.
    let _ = io::stderr().write_all(&line);
}
