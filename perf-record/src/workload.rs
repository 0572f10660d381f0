//! A command that is measured from its first instruction.

use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{Receiver, SendError, Sender, SyncSender, channel, sync_channel};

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
    spawned: Receiver<io::Result<Child>>,
    parent: Sender<()>,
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
        let ((result, spawned), (parent, released)) = (sync_channel(0), channel());
        let thread = std::thread::Builder::new();
        (thread.spawn(move || be_parent(command, &result, &released))).map_err(&failed)?;
        let mut pid = [0; 4];
        if let Err(error) = heard.read_exact(&mut pid) {
            return Err(failed(child_from(&spawned).err().unwrap_or(error)));
        }
        Ok(Self {
            pid: i32::from_ne_bytes(pid),
            program,
            gate,
            spawned,
            parent,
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
        Ok(Workload {
            child: child_from(&self.spawned).map_err(failed)?,
            _parent: self.parent,
        })
    }
}

/// `spawn` returns only once the program is executed, so it needs a thread. That thread stays until
/// it is released, since its end would kill a program that has asked to die with its parent.
fn be_parent(
    mut command: Command,
    result: &SyncSender<io::Result<Child>>,
    released: &Receiver<()>,
) {
    let spawned = command.spawn();
    // It holds the pipe on which `Held::new` waits for an id.
    drop(command);
    match result.send(spawned) {
        Err(SendError(Ok(mut unwanted))) => drop(unwanted.wait()),
        _ => drop(released.recv()),
    }
}

fn child_from(spawned: &Receiver<io::Result<Child>>) -> io::Result<Child> {
    spawned.recv().map_err(io::Error::other)?
}

/// A running command. If it is dropped, the command is asked to end.
#[derive(Debug)]
pub struct Workload {
    child: Child,
    _parent: Sender<()>,
}

impl Workload {
    /// How the command ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// Sends SIGTERM, unless the command has ended.
    pub fn terminate(&mut self) {
        if self.status().is_none() {
            // The id is ours until it is waited for, and a process that changed its user stays.
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
        }
    }

    /// Waits for the command to end.
    pub fn wait(&mut self) -> Result<ExitStatus, Error> {
        self.child
            .wait()
            .map_err(Error::at("waiting for the command"))
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.terminate();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_dies_with_its_parent_runs_to_its_end() {
        let mut command = Command::new("sleep");
        let ask = || {
            Ok(rustix::process::set_parent_process_death_signal(Some(
                Signal::KILL,
            ))?)
        };
        // SAFETY: the closure makes one system call.
        unsafe { command.arg("0.2").pre_exec(ask) };
        let mut workload = Held::new(command).unwrap().start().unwrap();
        assert!(workload.wait().unwrap().success());
    }

    #[test]
    fn a_process_that_cannot_be_set_up_is_an_error() {
        let mut command = Command::new("true");
        command.current_dir("/no/such/directory");
        let error = Held::new(command).unwrap_err().to_string();
        assert!(error.starts_with("cannot start true: No such"), "{error}");
    }
}
