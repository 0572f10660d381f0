//! The `--control` protocol, by which another program steers a measurement.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

/// No request is nearly this long.
const MAX_LINE: usize = 4096;

/// What the other program asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    /// Start the events, or the one with this name.
    Enable(Option<String>),
    /// Stop the events, or the one with this name.
    Disable(Option<String>),
    /// Save what the AUX and overwritten buffers hold.
    Snapshot,
    /// Name the events on stderr.
    List,
    /// End the measurement.
    Stop,
    /// Only answer.
    Ping,
    /// A line that is none of these.
    Unknown(String),
}

impl Request {
    fn parse(line: &str) -> Self {
        let (word, name) = match line.split_once(' ') {
            Some((word, name)) => (word, Some(name.trim().to_owned())),
            None => (line, None),
        };
        match word {
            "enable" => Self::Enable(name),
            "disable" => Self::Disable(name),
            "snapshot" => Self::Snapshot,
            "evlist" => Self::List,
            "stop" => Self::Stop,
            "ping" => Self::Ping,
            _ => Self::Unknown(line.into()),
        }
    }
}

/// A channel of requests, and one for their acknowledgements.
#[derive(Debug)]
pub struct Control {
    requests: Option<File>,
    answers: Option<File>,
    line: Vec<u8>,
}

impl Control {
    /// One that reads requests from the first, a line each, and acknowledges them on the second.
    pub fn new(requests: File, answers: Option<File>) -> Self {
        Self {
            requests: Some(requests),
            answers,
            line: Vec::new(),
        }
    }

    /// What to poll, until the other side has closed it.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.requests.as_ref().map(File::as_fd)
    }

    /// Reads once, which waits unless [`fd`](Self::fd) is readable, and gives the whole requests.
    pub fn read(&mut self) -> Vec<Request> {
        let mut bytes = [0; MAX_LINE];
        let count = match self.requests.as_mut().map(|file| file.read(&mut bytes)) {
            Some(Ok(count)) if count > 0 => count,
            _ => {
                (self.requests, bytes[0]) = (None, b'\n');
                1
            }
        };
        let mut requests = Vec::new();
        for &byte in &bytes[..count] {
            if byte != b'\n' && byte != 0 && self.line.len() < MAX_LINE {
                self.line.push(byte);
            } else {
                requests.extend(self.take_line());
            }
        }
        // perf takes a write for a request even if no newline ends it.
        if !matches!(self.peek(), None | Some(Request::Unknown(_))) {
            requests.extend(self.take_line());
        }
        requests
    }

    fn peek(&self) -> Option<Request> {
        let line = String::from_utf8_lossy(self.line.trim_ascii());
        (!line.is_empty()).then(|| Request::parse(&line))
    }

    fn take_line(&mut self) -> Option<Request> {
        let request = self.peek();
        self.line.clear();
        request
    }

    /// Says that a request has been carried out.
    pub fn acknowledge(&mut self) {
        // perf sends the NUL too, and clients read five bytes. One that has gone needs no answer.
        if let Some(answers) = &mut self.answers {
            let _ = answers.write_all(b"ack\n\0");
        }
    }
}
