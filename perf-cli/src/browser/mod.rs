//! What the full-screen views share: the screen, its lines, a cursor, and dialogues.

mod cursor;
mod dialogues;
mod line;
mod palette;
mod screen;

use std::fs::File;
use std::io::{self, Write};

pub use cursor::Cursor;
pub use line::Line;
pub use ratatui::crossterm::event::KeyCode as Key;
pub use screen::{Input, Screen, View};

/// Why a view hands control back.
#[derive(Debug, PartialEq, Eq)]
pub enum Leave {
    /// The user wants the view before it.
    Back,
    /// New samples are due.
    Due,
    /// The key means nothing to it.
    Key(Key),
}

/// The user has left the browser. It travels as an error, so that it can come from any dialogue.
#[derive(Debug)]
pub struct Quit;

impl std::fmt::Display for Quit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the browser was left")
    }
}

impl std::error::Error for Quit {}

/// The result of a browser, which succeeds by being left.
pub fn ended<T: Default>(result: anyhow::Result<T>) -> anyhow::Result<T> {
    result.or_else(|error| error.downcast::<Quit>().map(|_| T::default()))
}

/// Writes the first file `STEM.N` that does not exist yet, and says how that went.
pub fn save(stem: &str, text: &[u8]) -> String {
    let write = || -> io::Result<String> {
        // Its permissions are those of any new file.
        let create = |path: &std::path::Path| File::create_new(path);
        let mut file = tempfile::Builder::new()
            .prefix(".ferf-")
            .make_in(".", create)?;
        file.write_all(text)?;
        let mut names = (0..).map(|number| format!("{stem}.{number}"));
        let name = names.find(|name| std::fs::symlink_metadata(name).is_err());
        let name = name.unwrap_or_default();
        file.persist_noclobber(&name)?;
        Ok(name)
    };
    match write() {
        Ok(name) => format!("{name} written"),
        Err(error) => format!("Cannot write {stem}.N here: {error}"),
    }
}
