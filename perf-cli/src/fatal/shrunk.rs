//! SIGBUS, which comes of reading a mapped file that has been cut short, as `cp` does to the one
//! that it writes over.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use libc::{c_int, c_void, siginfo_t};
use rustix::fs::{Mode, OFlags};

/// The longest path, and the fields before it.
const LINE_SIZE: usize = 4096 + 128;

static IS_ENDING: AtomicBool = AtomicBool::new(false);

pub(super) extern "C" fn explain(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel gives a handler valid information, and a fault's has its address.
    let address = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr()) };
    let mut line = [0; LINE_SIZE];
    let Some(path) = address.and_then(|address| file_at(address.addr(), &mut line)) else {
        return super::die(signal, info, context);
    };
    // Several threads can fault at once. The first ends them all.
    while IS_ENDING.swap(true, SeqCst) {
        rustix::event::pause();
    }
    super::tidy();
    for byte in path.iter_mut().filter(|byte| byte.is_ascii_control()) {
        *byte = b'?';
    }
    let cause = b": it was cut short while it was being read\n";
    for part in [&b"ferf: "[..], path, cause] {
        let _ = rustix::io::write(rustix::stdio::stderr(), part);
    }
    // SAFETY: the call takes only an integer, and may be made in a handler.
    unsafe { libc::_exit(1) }
}

/// The path of the file that is mapped at an address, as a part of `line`.
fn file_at(address: usize, line: &mut [u8; LINE_SIZE]) -> Option<&mut [u8]> {
    let maps = rustix::fs::open(c"/proc/self/maps", OFlags::RDONLY, Mode::empty()).ok()?;
    let (mut chunk, mut length) = ([0; 512], 0);
    while let Ok(count @ 1..) = rustix::io::read(&maps, &mut chunk) {
        for &byte in &chunk[..count] {
            if byte != b'\n' {
                line[length] = byte;
                length = (length + 1).min(LINE_SIZE - 1);
            } else if covers(&line[..length], address) == Some(true) {
                let start = line[..length].iter().position(|byte| *byte == b'/')?;
                return Some(&mut line[start..length]);
            } else {
                length = 0;
            }
        }
    }
    None
}

fn covers(line: &[u8], address: usize) -> Option<bool> {
    let mut fields = line.split(|byte| matches!(byte, b'-' | b' '));
    let mut next = || usize::from_str_radix(str::from_utf8(fields.next()?).ok()?, 16).ok();
    Some((next()?..next()?).contains(&address))
}
