//! The interpreter that runs a script.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use super::context::Spots;
use super::events::Handlers;
use super::queries::Server;
use super::{Language, Overlay, Ready, python};
use crate::{Host, Installation};

/// In place of a batch's length: leave without `trace_end`.
const ABANDON: u32 = u32::MAX;

/// Why a script cannot be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Its file cannot be read.
    #[error("{}", .0.display())]
    Script(PathBuf, #[source] io::Error),
    /// The interpreter is not on `PATH`.
    #[error("{0} scripts need `{program}`, which is not on PATH", program = .0.interpreter())]
    NoInterpreter(Language),
    /// The interpreter cannot be run.
    #[error("cannot run `{program}`", program = .0.interpreter())]
    Interpreter(Language, #[source] io::Error),
    /// The helper modules cannot be written to a temporary directory.
    #[error("cannot write the script's helper modules to a temporary directory")]
    Helpers(#[source] io::Error),
}

/// What to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The script's language.
    pub language: Language,
    /// Its file.
    pub path: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// What it finds under `PERF_EXEC_PATH`, besides the helper modules.
    pub installation: Installation,
}

impl Launch {
    /// A script without arguments.
    pub fn new(language: Language, path: PathBuf, installation: Installation) -> Self {
        Self {
            language,
            path,
            arguments: Vec::new(),
            installation,
        }
    }
}

/// A running script. It shares this process's standard output and error.
///
/// One that is dropped without [`finish`](Self::finish) ends without its `trace_end`.
pub struct Script {
    language: Language,
    id: u32,
    feed: UnixStream,
    frame: Vec<u8>,
    handlers: mpsc::Receiver<Handlers>,
    spots: Arc<Spots>,
    host: Arc<dyn Host>,
    is_ending: Arc<AtomicBool>,
    waiter: Option<JoinHandle<io::Result<ExitStatus>>>,
}

impl Script {
    /// Starts the interpreter. If that ends before it is told to, `on_early_exit` is called on
    /// another thread.
    pub fn spawn(
        launch: Launch,
        stdin: Stdio,
        host: Arc<dyn Host>,
        on_early_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> Result<Self, Error> {
        let language = launch.language;
        check_readable(&launch).map_err(|error| Error::Script(launch.path.clone(), error))?;
        let overlay = Overlay::new(&launch.installation).map_err(Error::Helpers)?;
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Error::NoInterpreter(language),
            _ => Error::Interpreter(language, error),
        };
        let (feed, fed) = UnixStream::pair().map_err(failed)?;
        let (answers, questions) = UnixStream::pair().map_err(failed)?;
        let ends = [feed.try_clone(), answers.try_clone()];
        let ends: Vec<_> = ends.into_iter().collect::<Result<_, _>>().map_err(failed)?;
        let mut child = start(launch, &overlay, stdin, [fed, questions]).map_err(failed)?;

        let (spots, is_ending) = (Arc::<Spots>::default(), Arc::<AtomicBool>::default());
        let (sender, handlers) = mpsc::channel();
        let server = Server::new(Arc::clone(&host), Arc::clone(&spots), sender);
        thread::spawn(move || server.serve(&answers));
        let (id, is_expected) = (child.id(), Arc::clone(&is_ending));
        let wait = move || {
            let status = child.wait();
            drop(overlay);
            if let (Ok(status), false) = (&status, is_expected.load(Ordering::SeqCst)) {
                on_early_exit(*status);
            }
            // The script's own children may hold the other ends, and would keep a writer waiting.
            ends.iter().for_each(|end| _ = end.shutdown(Shutdown::Both));
            status
        };
        Ok(Self {
            language,
            id,
            feed,
            frame: Vec::new(),
            handlers,
            spots,
            host,
            is_ending,
            waiter: Some(thread::spawn(wait)),
        })
    }

    /// The interpreter's process id.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Waits until the script is loaded and its `trace_begin` has run. Gives `None` if it ended.
    pub fn wait_until_ready(&mut self) -> Option<Ready> {
        Some(Ready {
            language: self.language,
            handlers: self.handlers.recv().ok()?,
            spots: Arc::clone(&self.spots),
            host: Arc::clone(&self.host),
        })
    }

    /// Has the script make the calls that an encoder has put in one buffer. It fails if the
    /// script has ended, and [`finish`](Self::finish) then tells how.
    pub fn send(&mut self, batch: &[u8]) -> io::Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let [before, after]: [&[u8]; 2] = match self.language {
            Language::Python => python::ENVELOPE,
            Language::Perl => [b""; 2],
        };
        let length = u32::try_from(before.len() + batch.len() + after.len());
        let length = length.map_err(io::Error::other)?.to_ne_bytes();
        self.frame.clear();
        for part in [&length, before, batch, after] {
            self.frame.extend_from_slice(part);
        }
        self.feed.write_all(&self.frame)
    }

    /// Has the script run its `trace_end`, and waits for it to exit.
    pub fn finish(mut self) -> io::Result<ExitStatus> {
        self.end(&[])
    }

    fn end(&mut self, last: &[u8]) -> io::Result<ExitStatus> {
        let lost = || io::Error::other("the script's exit status is lost");
        let waiter = self.waiter.take().ok_or_else(lost)?;
        self.is_ending.store(true, Ordering::SeqCst);
        // Either fails only if the script has gone already.
        let _ = self.feed.write_all(last);
        let _ = self.feed.shutdown(Shutdown::Write);
        waiter.join().map_err(|_| lost())?
    }
}

/// The socket that carries the calls. A signal handler can shut it down for writing, which makes
/// the script go on to its `trace_end`.
impl AsFd for Script {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.feed.as_fd()
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        let _ = self.end(&ABANDON.to_ne_bytes());
    }
}

/// A pipe is not opened, since that would take its writer away.
fn check_readable(launch: &Launch) -> io::Result<()> {
    match launch.path.metadata()? {
        found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        found if found.is_file() => File::open(&launch.path).map(drop),
        _ => Ok(()),
    }
}

fn start(
    launch: Launch,
    overlay: &Overlay,
    stdin: Stdio,
    sockets: [UnixStream; 2],
) -> io::Result<Child> {
    let numbers = sockets.each_ref().map(AsRawFd::as_raw_fd);
    let mut command = Command::new(launch.language.interpreter());
    command
        .arg(overlay.driver(launch.language))
        .args(numbers.map(|number| number.to_string()))
        .arg(launch.path)
        .args(launch.arguments)
        .env("PERF_EXEC_PATH", overlay.path())
        .stdin(stdin);
    let inherit = move || {
        // SAFETY: the call takes only integers.
        let results = numbers.map(|number| unsafe { libc::fcntl(number, libc::F_SETFD, 0) });
        match results.contains(&-1) {
            true => Err(io::Error::last_os_error()),
            false => Ok(()),
        }
    };
    // SAFETY: the closure only makes system calls, and the sockets outlive the spawn.
    unsafe { command.pre_exec(inherit) }.spawn()
}
