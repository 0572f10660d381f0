//! Standard output.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Child;

use super::escape::Escaper;
use super::{Progress, pager};

/// Smaller writes are gathered, and larger ones go straight to the file.
const BUFFER_SIZE: usize = 32 << 10;

/// The shell's exit statuses for a command that it cannot run.
const NOT_RUN: [i32; 2] = [126, 127];

/// Where a command's text goes. End with [`finish`](Self::finish), which reports late errors.
///
/// A file or pipe gets the bytes as they are. A terminal gets no control characters.
pub struct Output(BufWriter<Sink>);

struct Sink {
    name: String,
    file: File,
    screen: Option<Screen>,
}

/// What a terminal needs beyond a file.
struct Screen {
    escaper: Escaper,
    progress: Progress,
    /// Started with the first text, so that progress can be shown until then.
    waiting_pager: Option<OsString>,
    pager: Option<Child>,
}

impl Output {
    /// `pager` is used only if standard output is a terminal.
    pub fn new(pager: Option<OsString>, progress: Progress) -> io::Result<Self> {
        // std's `Stdout` would search every write for its last newline, and split it there.
        Ok(Self::to(stdout_file()?, pager, progress))
    }

    /// The same for any file. A pager still writes to standard output.
    pub fn to(file: File, pager: Option<OsString>, progress: Progress) -> Self {
        let screen = file.is_terminal().then(|| Screen {
            escaper: Escaper::default(),
            progress,
            waiting_pager: pager,
            pager: None,
        });
        let sink = Sink {
            name: "the output".into(),
            file,
            screen,
        };
        Self(BufWriter::with_capacity(BUFFER_SIZE, sink))
    }

    /// Has errors say what could not be written.
    #[cfg(feature = "tracepoint")]
    pub fn at(mut self, path: &std::path::Path) -> Self {
        self.0.get_mut().name = path.display().to_string();
        self
    }

    /// Writes a control sequence of ferf's own, which is not escaped.
    pub fn control(&mut self, sequence: &'static str) -> io::Result<()> {
        if self.0.get_ref().screen.is_none() {
            return self.write_all(sequence.as_bytes());
        }
        self.flush()?;
        // Sending nothing starts the pager.
        self.0.get_mut().send(&[])?;
        self.0.get_mut().file.write_all(sequence.as_bytes())
    }

    /// Writes what is left, and waits for the user to leave the pager.
    pub fn finish(mut self) -> io::Result<()> {
        let flushed = self.flush();
        self.0.get_mut().close().and(flushed)
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Sink {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(screen) = &mut self.screen else {
            return self.file.write_all(bytes);
        };
        screen.progress.end();
        if let Some(command) = screen.waiting_pager.take() {
            let pager = screen.pager.insert(pager::start(&command)?);
            if let Some(pipe) = pager.stdin.take() {
                self.file = OwnedFd::from(pipe).into();
            }
        }
        let mut text = Vec::with_capacity(bytes.len());
        screen.escaper.push(bytes, &mut text);
        let written = self.file.write_all(&text);
        // A closed pipe ends the run in silence, which is right only if the pager ran.
        if let Some(pager) = &mut screen.pager
            && written
                .as_ref()
                .is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            wait_for(pager)?;
        }
        written
    }

    fn close(&mut self) -> io::Result<()> {
        let Some(mut screen) = self.screen.take() else {
            return Ok(());
        };
        let mut rest = Vec::new();
        screen.escaper.finish(&mut rest);
        let written = self.file.write_all(&rest);
        if let Some(mut pager) = screen.pager {
            // The pager sees the end of its input only once the pipe is closed.
            self.file = stdout_file()?;
            wait_for(&mut pager)?;
        }
        written
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes).map(|()| bytes.len()).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Sink {
    /// After an error too, the pager must give the terminal back before the message is printed.
    fn drop(&mut self) {
        let _ = self.close();
    }
}

fn wait_for(pager: &mut Child) -> io::Result<()> {
    if pager.wait()?.code().is_some_and(|c| NOT_RUN.contains(&c)) {
        let message = "cannot run the pager (PERF_PAGER or PAGER); try --no-pager";
        return Err(io::Error::other(message));
    }
    Ok(())
}

fn stdout_file() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The error from sending a pager more than a pipe holds.
    fn overfill(pager: &str) -> io::Error {
        let screen = Some(Screen {
            escaper: Escaper::default(),
            progress: Progress::new(),
            waiting_pager: Some(pager.into()),
            pager: None,
        });
        let file = stdout_file().unwrap();
        Sink {
            name: String::new(),
            file,
            screen,
        }
        .write_all(&vec![b'x'; 2 << 20])
        .unwrap_err()
    }

    #[test]
    fn a_missing_pager_is_not_taken_for_one_that_was_left() {
        let error = overfill("./no-such-pager 2>/dev/null");
        assert_ne!(error.kind(), io::ErrorKind::BrokenPipe);
        assert!(error.to_string().contains("cannot run the pager"));
        assert_eq!(overfill("true").kind(), io::ErrorKind::BrokenPipe);
    }
}
