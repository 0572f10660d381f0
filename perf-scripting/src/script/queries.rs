//! Answering a script's questions.
//!
//! A question and an answer are each a length and then words, every one after its own length. An
//! answer without words means that there is none.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};

use perf_session::{Resolver, Sources};

use super::context::Spots;
use super::events::Handlers;
use crate::{Host, places};

/// The longest question lists a script's functions.
const MAX_QUESTION: u32 = 64 << 20;

pub struct Server {
    host: Arc<dyn Host>,
    spots: Arc<Spots>,
    ready: mpsc::Sender<Handlers>,
    lookup: Option<(Resolver, Sources)>,
}

impl Server {
    pub fn new(host: Arc<dyn Host>, spots: Arc<Spots>, ready: mpsc::Sender<Handlers>) -> Self {
        Self {
            host,
            spots,
            ready,
            lookup: None,
        }
    }

    /// Returns when the script has gone, or makes no sense.
    pub fn serve(mut self, socket: &UnixStream) {
        while self.exchange(socket).is_ok() {}
        let _ = socket.shutdown(Shutdown::Both);
    }

    fn exchange(&mut self, mut socket: &UnixStream) -> io::Result<()> {
        let mut length = [0; 4];
        socket.read_exact(&mut length)?;
        let length = u32::from_ne_bytes(length);
        if length > MAX_QUESTION {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut question = vec![0; length as usize];
        socket.read_exact(&mut question)?;
        let answer = self.answer(&words(&question)).unwrap_or_default();
        let answer: Vec<u8> = answer.iter().flat_map(|word| sized(word)).collect();
        socket.write_all(&sized(&answer))
    }

    fn answer(&mut self, question: &[&[u8]]) -> Option<Vec<Vec<u8>>> {
        let host = &*self.host;
        let word: Vec<u8> = match *question {
            [b"ready", ref pairs @ ..] => {
                let handler = |[name, count]: &[&[u8]; 2]| Some((name.to_vec(), number(count)?));
                let handlers = pairs.as_chunks().0.iter().filter_map(handler).collect();
                return self.ready.send(handlers).ok().map(|()| Vec::new());
            }
            [b"itrace", letters] => match host.choose_itrace(text(letters)?) {
                crate::Wish::Granted => "0".into(),
                crate::Wish::Overruled => "1".into(),
                crate::Wish::Invalid => (-libc::EINVAL).to_string().into(),
            },
            [b"config", key] => host.setting(text(key)?)?.into(),
            [b"syscall", id] => host.system_call(number(id)?)?.into(),
            [b"source", path, line] => host.source_text(path, number(line)?)?,
            [b"line", context] => return self.line(context),
            [b"instruction", context] => {
                let (spot, images) = (self.spots.find(context)?, self.spots.images.get()?);
                let (ip, length) = spot.instruction;
                places::instruction((&spot.task, spot.mode, ip), length, images, host)?.into()
            }
            _ => return None,
        };
        Some(vec![word])
    }

    fn line(&mut self, context: &[u8]) -> Option<Vec<Vec<u8>>> {
        let (spot, images) = (self.spots.find(context)?, self.spots.images.get()?);
        let new = || {
            (
                Resolver::new(Arc::clone(images)),
                Sources::new(Arc::clone(images)),
            )
        };
        let (resolver, sources) = self.lookup.get_or_insert_with(new);
        let line = sources.line(&resolver.place(&spot.task, spot.mode, spot.ip))?;
        Some(vec![
            images.text(line.file).into(),
            line.number.to_string().into(),
        ])
    }
}

fn words(mut rest: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let (length, word) = rest.split_first_chunk()?;
        let (word, after) = word.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
        rest = after;
        Some(word)
    };
    std::iter::from_fn(next).collect()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_ne_bytes(), bytes].concat()
}

fn text(word: &[u8]) -> Option<&str> {
    str::from_utf8(word).ok()
}

fn number<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    text(word)?.parse().ok()
}
