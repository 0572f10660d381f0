//! A command that is measured from its first instruction.

use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::thread::JoinHandle;

use rustix::process::{Pid, Signal, kill_process};

use crate::Error;

/// A process that waits to execute its program, so that events can be opened on it first.
///
/// If it is dropped, the process ends without having run anything.
#[derive(Debug)]
pub struct Held {
    pid: i32,
    program: String,
    gate: PipeWriter,
    spawner: JoinHandle<io::Result<Child>>,
}

impl Held {
    /// Forks a process for `command`.
    pub fn new(mut command: Command) -> Result<Self, Error> {
        let program = command.get_program().to_string_lossy().into_owned();
        let failed = Error::at::<io::Error>(format!("cannot start {program}"));
        let (mut heard, mut told) = io::pipe().map_err(&failed)?;
        let (mut wait, gate) = io::pipe().map_err(&failed)?;
        let parents_end = gate.as_raw_fd();
        // SAFETY: between fork and exec the closure only makes system calls. It closes the
        // child's copy of a descriptor that nothing else in the child uses.
        unsafe {
            command.pre_exec(move || {
                libc::close(parents_end);
                told.write_all(&std::process::id().to_ne_bytes())?;
                if wait.read_exact(&mut [0]).is_err() {
                    libc::_exit(1);
                }
                Ok(())
            });
        }
        // `spawn` returns only once the program is executed.
        let spawner = std::thread::Builder::new().spawn(move || command.spawn());
        let spawner = spawner.map_err(&failed)?;
        let mut pid = [0; 4];
        if let Err(error) = heard.read_exact(&mut pid) {
            return Err(failed(joined(spawner).err().unwrap_or(error)));
        }
        Ok(Self {
            pid: i32::from_ne_bytes(pid),
            program,
            gate,
            spawner,
        })
    }

    /// The id of the process.
    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Lets the process execute its program, and returns when it has.
    pub fn start(mut self) -> Result<Workload, Error> {
        let failed = Error::at::<io::Error>(format!("cannot run {}", self.program));
        self.gate.write_all(&[1]).map_err(&failed)?;
        joined(self.spawner).map(Workload).map_err(failed)
    }
}

fn joined(spawner: JoinHandle<io::Result<Child>>) -> io::Result<Child> {
    (spawner.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// A running command. If it is dropped, the command is asked to end.
#[derive(Debug)]
pub struct Workload(Child);

impl Workload {
    /// How the command ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }

    /// Sends SIGTERM, unless the command has ended.
    pub fn terminate(&mut self) {
        if self.status().is_none() {
            // The id is ours until it is waited for, and a process that changed its user stays.
            let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        }
    }

    /// Waits for the command to end.
    pub fn wait(&mut self) -> Result<ExitStatus, Error> {
        self.0.wait().map_err(Error::at("waiting for the command"))
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.terminate();
    }
}
