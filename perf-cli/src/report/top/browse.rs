//! `top` in the browser.

use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use super::args::UpdateArgs;
use super::live::{Live, function_named};
use crate::browser::{Key, Leave};
use crate::report::browse::{Browser, Surroundings};

const KEYS: &str = "z\tStart each update from nothing, or let samples fade
f\tFreeze the samples, or go on
K U\tHide or show the samples of the kernel, of processes
";
/// How long an empty screen waits for its first samples.
const FIRST_DELAY: Duration = Duration::from_millis(300);

pub fn run(mut browser: Browser<'_>, args: UpdateArgs, live: &Live<'_>) -> anyhow::Result<()> {
    let mut annotated = args.sym_annotate.map(OsStringExt::into_vec);
    let mut has_samples = false;
    loop {
        let has_ended = live.state().has_ended;
        let (findings, arrivals) = live.update();
        has_samples |= arrivals.samples > 0;
        if let Some(function) = annotated
            .as_ref()
            .and_then(|name| function_named(&findings, name))
        {
            browser.annotate(function, &findings)?;
            annotated = None;
        }
        let deadline = Instant::now()
            + if has_samples {
                args.delay
            } else {
                FIRST_DELAY.min(args.delay)
            };
        loop {
            let (switches, lost) = {
                let state = live.state();
                (state.switches, state.lost)
            };
            let notes = [
                ("[ended] ", has_ended),
                ("[frozen] ", switches.is_frozen),
                ("[z] ", switches.zeroes),
                ("[no kernel] ", switches.hides_kernel),
                ("[no user] ", switches.hides_user),
            ];
            let notes = String::from_iter(notes.into_iter().filter(|it| it.1).map(|it| it.0));
            let around = Surroundings {
                deadline: (!has_ended && !switches.is_frozen).then_some(deadline),
                marks: &notes,
                remark: &format!(" lost: {}/{lost}", arrivals.lost),
                keys: KEYS,
            };
            match browser.run(&findings, &around)? {
                Leave::Key(Key::Char(key)) if !has_ended => super::toggle(key, live),
                Leave::Key(_) => {}
                _ => break,
            }
        }
    }
}
