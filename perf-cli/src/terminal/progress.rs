//! A progress bar on a terminal's stderr, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const WITH_SIZE: &str = "{prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left";
const WITHOUT_SIZE: &str = "{prefix} {spinner} {bytes}";

/// A handle on a bar, and the word before it.
#[derive(Clone)]
pub struct Progress(Arc<Mutex<State>>, &'static str);

enum State {
    Waiting(Instant),
    Shown(ProgressBar),
    Ended,
}

impl Progress {
    pub fn new() -> Self {
        Self::called("reading")
    }

    pub fn called(activity: &'static str) -> Self {
        let state = match io::stderr().is_terminal() {
            true => State::Waiting(Instant::now()),
            false => State::Ended,
        };
        Self(Arc::new(Mutex::new(state)), activity)
    }

    /// Notes that `done` bytes of the input have been dealt with.
    pub fn update(&self, done: u64, total: Option<u64>) {
        let Ok(mut state) = self.0.lock() else {
            return;
        };
        match &*state {
            State::Waiting(start) if start.elapsed() >= DELAY => {
                *state = State::Shown(bar(total).with_prefix(self.1))
            }
            State::Shown(bar) => bar.set_position(done),
            _ => {}
        }
    }

    /// Clears the bar for good, so that other text can use the terminal.
    pub fn end(&self) {
        if let Ok(mut state) = self.0.lock() {
            *state = State::Ended;
        }
    }
}

fn bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), WITH_SIZE),
        None => (ProgressBar::no_length(), WITHOUT_SIZE),
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
