//! A pseudo-terminal that ferf runs in, and an emulator that shows what a user would see.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};
use testdata::Stage;

use crate::command;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal {
    /// `None` once it is closed.
    master: Option<File>,
    slave: File,
    emulator: vt100::Parser,
    child: Child,
    modes: String,
}

fn modes(terminal: &File) -> String {
    format!("{:?}", termios::tcgetattr(terminal).unwrap())
}

fn set_size(terminal: &File, ws_row: u16, ws_col: u16) {
    let size = Winsize {
        ws_row,
        ws_col,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    termios::tcsetwinsize(terminal, size).unwrap();
}

impl Terminal {
    pub fn run(stage: &Stage, line: &str) -> Self {
        let master =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&master).unwrap();
        let (path, flags) = (
            pty::ptsname(&master, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let slave = File::from(rustix::fs::open(&*path, flags, Mode::empty()).unwrap());
        set_size(&slave, 30, 120);
        let (mut command, end) = (command(stage, line), || slave.try_clone().unwrap());
        command.env("TERM", "xterm").env("PERF_PAGER", "cat");
        command.stdin(end()).stdout(end()).stderr(end());
        let adopt = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure only makes system calls.
        unsafe { command.pre_exec(adopt) };
        Self {
            modes: modes(&slave),
            child: command.spawn().unwrap(),
            master: Some(master.into()),
            slave,
            emulator: vt100::Parser::new(30.try_into().unwrap(), 120.try_into().unwrap(), 0),
        }
    }

    /// Returns whether anything came.
    fn read(&mut self) -> bool {
        let Some(master) = &mut self.master else {
            return false;
        };
        let wait = Timespec::try_from(Duration::from_millis(20)).unwrap();
        if poll(&mut [PollFd::new(master, PollFlags::IN)], Some(&wait)) != Ok(1) {
            return false;
        }
        let mut bytes = [0; 1 << 14];
        let count = master.read(&mut bytes).unwrap_or(0);
        self.emulator.process(&bytes[..count]);
        count > 0
    }

    #[track_caller]
    pub fn until(&mut self, mut is_so: impl FnMut(&mut Self) -> bool) -> &mut Self {
        let start = Instant::now();
        while self.read() || !is_so(self) {
            assert!(
                start.elapsed() < PATIENCE,
                "it never happened:\n{}",
                self.text()
            );
        }
        self
    }

    pub fn text(&self) -> String {
        Vec::from_iter(self.emulator.screen().rows(0, u16::MAX)).join("\n")
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(|it| it.text().contains(text))
    }

    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(|it| !it.text().contains(text))
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.master
            .as_ref()
            .unwrap()
            .write_all(keys.as_bytes())
            .unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    pub fn is_as_it_was(&self) -> bool {
        let screen = self.emulator.screen();
        !screen.alternate_screen() && !screen.hide_cursor() && modes(&self.slave) == self.modes
    }

    /// Waits for ferf to end, which must leave the terminal as it found it.
    #[track_caller]
    pub fn ends(&mut self) -> ExitStatus {
        self.until(|it| it.child.try_wait().unwrap().is_some());
        while self.read() {}
        assert!(
            self.master.is_none() || self.is_as_it_was(),
            "{}",
            self.text()
        );
        self.child.wait().unwrap()
    }
}

#[cfg(feature = "tui")]
impl Terminal {
    /// Waits until the selected line has this text.
    #[track_caller]
    pub fn selects(&mut self, text: &str) -> &mut Self {
        self.until(|it| {
            let screen = it.emulator.screen();
            let is_selected = |row: usize| {
                let cell = screen.cell(row as u16, screen.size().1.get() / 2).unwrap();
                cell.inverse() && cell.fgcolor() == vt100::Color::Idx(3)
            };
            let mut rows = screen.rows(0, u16::MAX).enumerate();
            rows.any(|(row, line)| is_selected(row) && line.contains(text))
        })
    }

    pub fn resize(&mut self, rows: u16, columns: u16) -> &mut Self {
        self.emulator
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        set_size(&self.slave, rows, columns);
        self
    }

    pub fn hang_up(&mut self) -> &mut Self {
        self.master = None;
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
