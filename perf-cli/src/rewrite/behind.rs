//! Writing on a thread of its own, so that the next bytes are made while the last are stored.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::mem;
use std::os::fd::AsRawFd;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, JoinHandle};

/// Large enough to make hand-overs rare, and small enough to stay in the CPU's cache.
const CHUNK_SIZE: usize = 512 << 10;
const WAITING_CHUNKS: usize = 4;
/// After this many bytes the disk is asked to start on them, which leaves less for the last sync.
const WRITEBACK_STEP: usize = 4 << 20;

enum Job {
    Write(Vec<u8>),
    Seek(u64),
}

/// A buffered file. An error shows in a later call, at the latest in [`close`](Self::close).
pub struct WriteBehind {
    chunk: Vec<u8>,
    jobs: Option<SyncSender<Job>>,
    spare: Receiver<Vec<u8>>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl WriteBehind {
    /// `will_sync` is whether the file is to be synced once it is complete.
    pub fn new(file: File, will_sync: bool) -> io::Result<Self> {
        let (jobs, queue) = mpsc::sync_channel(WAITING_CHUNKS);
        let (recycle, spare) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || work(file, will_sync, queue, recycle))?;
        Ok(Self {
            chunk: Vec::with_capacity(CHUNK_SIZE),
            jobs: Some(jobs),
            spare,
            thread: Some(thread),
        })
    }

    /// Waits until everything is written.
    pub fn close(mut self) -> io::Result<()> {
        self.flush()?;
        self.join()
    }

    fn send(&mut self, job: Job) -> io::Result<()> {
        match self.jobs.as_ref().map(|jobs| jobs.send(job)) {
            Some(Ok(())) => Ok(()),
            _ => self.join(),
        }
    }

    fn join(&mut self) -> io::Result<()> {
        self.jobs = None;
        let result = self.thread.take().and_then(|thread| thread.join().ok());
        result.unwrap_or_else(|| Err(io::Error::other("an earlier write failed")))
    }
}

impl Write for WriteBehind {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.chunk.len() + bytes.len() > CHUNK_SIZE {
            self.flush()?;
        }
        self.chunk.extend_from_slice(bytes);
        Ok(())
    }

    /// Hands the bytes over, without waiting for them to be written.
    fn flush(&mut self) -> io::Result<()> {
        if self.chunk.is_empty() {
            return Ok(());
        }
        let next = self.spare.try_recv();
        let next = next.unwrap_or_else(|_| Vec::with_capacity(CHUNK_SIZE));
        let full = mem::replace(&mut self.chunk, next);
        self.send(Job::Write(full))
    }
}

impl Seek for WriteBehind {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(offset) = to else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        self.flush()?;
        self.send(Job::Seek(offset)).map(|()| offset)
    }
}

/// After an error in the input, a stream's reader still gets every record before it.
impl Drop for WriteBehind {
    fn drop(&mut self) {
        let _ = self.flush().and_then(|()| self.join());
    }
}

fn work(
    mut file: File,
    will_sync: bool,
    queue: Receiver<Job>,
    recycle: Sender<Vec<u8>>,
) -> io::Result<()> {
    let (mut written, mut started) = (0, 0);
    for job in queue {
        match job {
            Job::Seek(offset) => drop(file.seek(SeekFrom::Start(offset))?),
            Job::Write(mut chunk) => {
                file.write_all(&chunk)?;
                written += chunk.len();
                chunk.clear();
                let _ = recycle.send(chunk);
            }
        }
        if will_sync && written - started >= WRITEBACK_STEP {
            start_writeback(&file, started, written - started);
            started = written;
        }
    }
    Ok(())
}

/// Only a hint: the sync reports any failure.
fn start_writeback(file: &File, offset: usize, size: usize) {
    let flags = libc::SYNC_FILE_RANGE_WRITE;
    // SAFETY: the call takes only integers, and the descriptor is open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset as _, size as _, flags) };
}
