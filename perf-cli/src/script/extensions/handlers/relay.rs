//! Signals while the shell scripts of a named script run. A shell passes none to its command.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, c_int};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// How long a recorder may outlive its report.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Relay(SignalsInfo<WithRawSiginfo>);

impl Relay {
    /// Call it before the shells start.
    pub fn new() -> io::Result<Self> {
        let heeded = [SIGHUP, SIGINT, SIGTERM]
            .into_iter()
            .filter(|it| !is_ignored(*it));
        SignalsInfo::new(heeded.chain([SIGCHLD])).map(Self)
    }

    /// Waits for a shell, and for the `recorder` that feeds it.
    pub fn wait(
        &mut self,
        mut shell: Child,
        recorder: Option<Child>,
    ) -> anyhow::Result<ExitStatus> {
        let status = loop {
            if let Some(status) = shell.try_wait()? {
                break status;
            }
            // What the terminal sends has reached the whole group.
            let sent = self.0.wait().filter(|it| it.si_code <= libc::SI_USER);
            for signal in sent.map(|it| it.si_signo) {
                match &recorder {
                    // The end of the stream then brings the summary.
                    Some(recorder) if signal == SIGINT => signal_commands(recorder, signal),
                    _ => signal_commands(&shell, signal),
                }
            }
        };
        let Some(mut recorder) = recorder else {
            return Ok(status);
        };
        let deadline = Instant::now() + LAST_WORDS;
        while Instant::now() < deadline {
            match recorder.try_wait()? {
                // 1 is the recorder's own failure, unless it is that of its command.
                Some(own) if status.success() && own.code() == Some(1) => return Ok(own),
                Some(_) => return Ok(status),
                None => thread::sleep(LAST_WORDS / 100),
            }
        }
        // It would learn that nobody reads only from its next sample.
        signal_commands(&recorder, SIGINT);
        recorder.wait()?;
        Ok(status)
    }
}

/// As under `nohup`. A handler would end that for the children too.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zero is a valid `sigaction`, and with no new one the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Signals what the shell runs, or the shell if it runs nothing or has become its command.
fn signal_commands(shell: &Child, signal: c_int) {
    let pid = shell.id().cast_signed();
    let is_shell = fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"sh\n");
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    let children = children.ok().filter(|_| is_shell).unwrap_or_default();
    let mut targets: Vec<i32> = children.split_whitespace().flat_map(str::parse).collect();
    if targets.is_empty() {
        targets.push(pid);
    }
    for target in targets {
        if let Some((target, signal)) = Pid::from_raw(target).zip(Signal::from_named_raw(signal)) {
            // It may have ended since.
            let _ = kill_process(target, signal);
        }
    }
}
