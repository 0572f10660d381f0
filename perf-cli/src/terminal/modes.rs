//! Taking the terminal over, and giving it back however the process stops or ends.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use libc::{c_int, c_void, siginfo_t};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

use crate::fatal::{self, Handlers};

/// Switches to the second screen, and hides the cursor.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[?25l";
const LEAVE: &[u8] = b"\x1b[m\x1b[?25h\x1b[?1049l";

/// What signal handlers need, which is therefore set only once.
struct Keyboard {
    file: File,
    usual: Termios,
    direct: Termios,
}

static KEYBOARD: OnceLock<Keyboard> = OnceLock::new();
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
static HAS_SCREEN: AtomicBool = AtomicBool::new(false);
static WAS_STOPPED: AtomicBool = AtomicBool::new(false);

/// While this lives, keys come one at a time and without echo. Ctrl-C is one of them.
pub struct Modes {
    keyboard: &'static Keyboard,
    _handlers: [Handlers; 2],
}

impl Keyboard {
    fn open() -> io::Result<Self> {
        let file = match io::stdin().is_terminal() {
            true => io::stdin().as_fd().try_clone_to_owned()?.into(),
            false => File::open("/dev/tty")?,
        };
        let usual = termios::tcgetattr(&file)?;
        let mut direct = usual.clone();
        direct.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN;
        direct.input_modes -= InputModes::ICRNL | InputModes::IXON;
        let codes = &mut direct.special_codes;
        (
            codes[SpecialCodeIndex::VMIN],
            codes[SpecialCodeIndex::VTIME],
        ) = (1, 0);
        codes[SpecialCodeIndex::VINTR] = libc::_POSIX_VDISABLE;
        // The hook runs before the message, which the second screen would take with it.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            set_taken(false);
            report(panic);
        }));
        Ok(Self {
            file,
            usual,
            direct,
        })
    }
}

/// Returns whether the terminal was taken. It makes only system calls, so handlers may use it.
fn set_taken(is_taken: bool) -> bool {
    let was_taken = IS_TAKEN.swap(is_taken, SeqCst);
    if let Some(keyboard) = KEYBOARD.get().filter(|_| was_taken != is_taken) {
        let (modes, codes) = match is_taken {
            true => (&keyboard.direct, ENTER),
            false => (&keyboard.usual, LEAVE),
        };
        // Neither can fail unless the terminal is gone.
        let _ = termios::tcsetattr(&keyboard.file, OptionalActions::Now, modes);
        if HAS_SCREEN.load(SeqCst) {
            let _ = rustix::io::write(rustix::stdio::stdout(), codes);
        }
    }
    was_taken
}

/// Restores the terminal, if it was taken. Handlers may use it.
pub fn give_back() {
    set_taken(false);
}

extern "C" fn stop(_: c_int, _: *mut siginfo_t, _: *mut c_void) {
    let was_taken = set_taken(false);
    // SAFETY: the call takes only an integer, and may be made in a handler.
    unsafe { libc::raise(libc::SIGSTOP) };
    set_taken(was_taken);
    WAS_STOPPED.store(true, SeqCst);
}

impl Modes {
    /// With `has_screen`, standard output goes to the terminal's second screen meanwhile.
    pub fn take(has_screen: bool) -> io::Result<Self> {
        let keyboard = match KEYBOARD.get() {
            Some(keyboard) => keyboard,
            None => Keyboard::open().map(|opened| KEYBOARD.get_or_init(|| opened))?,
        };
        let _handlers = [
            Handlers::install(&fatal::SIGNALS, fatal::die),
            Handlers::install(&[libc::SIGTSTP], stop),
        ];
        HAS_SCREEN.store(has_screen, SeqCst);
        super::hold_messages(has_screen);
        set_taken(true);
        Ok(Self {
            keyboard,
            _handlers,
        })
    }

    /// Whether a key comes within this time. Fails if the terminal is gone.
    pub fn awaits_key(&self, time: Duration) -> io::Result<bool> {
        let mut fds = [PollFd::new(&self.keyboard.file, PollFlags::IN)];
        match poll(&mut fds, Timespec::try_from(time).ok().as_ref()) {
            Err(rustix::io::Errno::INTR) => Ok(false),
            _ if fds[0].revents().intersects(PollFlags::HUP | PollFlags::ERR) => {
                Err(io::Error::other("the terminal was closed"))
            }
            ready => Ok(ready? > 0),
        }
    }

    /// The next byte that is typed.
    pub fn read_byte(&self) -> io::Result<u8> {
        let mut byte = [0];
        io::Read::read_exact(&mut &self.keyboard.file, &mut byte).map(|()| byte[0])
    }

    /// Whether another program has had the screen since the last call.
    #[cfg(feature = "tui")]
    pub fn was_stopped(&self) -> bool {
        WAS_STOPPED.swap(false, SeqCst)
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        set_taken(false);
        super::hold_messages(false);
    }
}
