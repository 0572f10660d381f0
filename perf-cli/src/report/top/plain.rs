//! `top --stdio`: a page of text for each update.

use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use perf_annotate::Annotator;
use perf_format::AttrFlags;

use super::args::{self, UpdateArgs};
use super::live::{Arrivals, Live, function_named};
use crate::annotate::{self, Page, Printer, Reading, Style};
use crate::context::Context;
use crate::report::columns::{Column, Label};
use crate::report::gather::Findings;
use crate::report::labels::Labels;
use crate::report::paint::percent;
use crate::report::sections::{self, Section};
use crate::report::settings::Settings;
use crate::report::sheet::Sheet;
use crate::terminal::{Modes, Output};
use crate::text::{put, putf};

const CLEAR: &str = "\x1b[H\x1b[2J";
/// The size that perf assumes without a terminal.
const USUAL_SIZE: (usize, usize) = (80, 25);
/// The lines that are not rows: the heading, and the one that the cursor ends on.
const OTHER_LINES: usize = 5;
/// How soon the end of the stream is noticed.
const LONGEST_WAIT: Duration = Duration::from_millis(50);
const USUAL_LEAST_PERCENT: f64 = 5.0;
const KEYS: &str = "\nMapped keys:
\t[d]     the seconds between updates
\t[e]     how many rows to show
\t[E]     the next event
\t[f]     the fewest samples of a row
\t[F]     the least percentage of an annotated instruction
\t[s]     annotate a symbol
\t[S]     stop annotating
\t[K]     hide or show the kernel's samples
\t[U]     hide or show those of processes
\t[z]     start each update from nothing, or let samples fade
\t[qQ]    quit

Enter selection, or unmapped key to continue: ";

pub struct Plain<'a> {
    context: &'a Context,
    settings: Settings<'a>,
    hidden: Vec<Column>,
    target: String,
    delay: Duration,
    entries: Option<usize>,
    section: usize,
    annotated: Option<Vec<u8>>,
    least_percent: f64,
    annotator: Annotator,
    style: Style,
    output: Output,
}

impl<'a> Plain<'a> {
    pub fn new(
        (settings, mut hidden): (Settings<'a>, Vec<Column>),
        args: UpdateArgs,
        target: String,
        live: &Live<'_>,
        context: &'a Context,
    ) -> anyhow::Result<Self> {
        let (shown, columns) = (settings.args, &settings.args.columns);
        hidden.push(Column::Label(Label::Ipc));
        Ok(Self {
            annotator: Reading::new(&shown.code, &shown.symbols, context)?
                .annotator(&live.images, true),
            style: Style::new(
                &shown.code,
                columns.show_nr_samples,
                columns.show_total_period,
                context,
            )?,
            output: context.unpaged_output()?,
            context,
            settings,
            hidden,
            target,
            delay: args.delay,
            entries: args.entries,
            section: 0,
            annotated: args.sym_annotate.map(OsStringExt::into_vec),
            least_percent: USUAL_LEAST_PERCENT,
        })
    }

    /// Runs until the user leaves, or once more after the stream ends.
    pub fn run(mut self, live: &Live<'_>) -> anyhow::Result<()> {
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
        let keyboard = is_attended.then(|| Modes::take(false)).transpose()?;
        loop {
            let deadline = Instant::now() + self.delay;
            while !live.state().has_ended
                && let Some(rest) = deadline.checked_duration_since(Instant::now())
            {
                match &keyboard {
                    Some(keyboard) if keyboard.awaits_key(rest.min(LONGEST_WAIT))? => {
                        if !self.obey(keyboard, live)? {
                            return Ok(self.output.finish()?);
                        }
                        break;
                    }
                    Some(_) => {}
                    None => std::thread::sleep(rest.min(LONGEST_WAIT)),
                }
            }
            let has_ended = live.state().has_ended;
            self.write_page(live)?;
            if has_ended {
                return Ok(self.output.finish()?);
            }
        }
    }

    fn write_page(&mut self, live: &Live<'_>) -> anyhow::Result<()> {
        let (findings, arrivals) = live.update();
        let names = sections::event_names(&findings.outcome.metadata, self.context);
        let sections = sections::shown(&self.settings, &findings, &names)?;
        anyhow::ensure!(!sections.is_empty(), "there are no events to show");
        let section = &sections[self.section % sections.len()];
        let events = section.annotated(
            &findings.outcome.metadata,
            &names,
            section.events.clone().collect(),
        );
        let size = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .filter(|it| it.ws_row > 0);
        let (width, height) = size.map_or(USUAL_SIZE, |it| (it.ws_col.into(), it.ws_row.into()));

        let mut text = Vec::new();
        self.write_heading(&mut text, &findings, &events, (arrivals, live.state().lost));
        put!(&mut text, "\n", "-".repeat(width.saturating_sub(1)), "\n");
        if io::stdout().is_terminal() {
            self.output.control(CLEAR)?;
        }
        let function = (self.annotated.as_ref()).and_then(|name| function_named(&findings, name));
        match function.map(|function| (function, self.annotator.listing(function))) {
            Some((function, Ok(listing))) => {
                put!(
                    &mut text,
                    "Showing ",
                    events.name,
                    " for ",
                    *listing.name,
                    "\n"
                );
                putf!(&mut text, "  Events  Pcnt (>={}%)\n", self.least_percent);
                let printer = Printer {
                    least: self.least_percent,
                    ..Printer::new(&self.style, self.settings.paint, &events)
                };
                let page = Page::new(listing, &findings.hits, &events);
                printer.write_plain(&mut text, &page, live.images.get(function.image));
                self.settings.paint.write(&mut self.output, &text)?;
            }
            failed => {
                if let Some((function, Err(error))) = failed {
                    put!(
                        &mut text,
                        annotate::explained(function, &error, &live.images)
                    );
                }
                put!(&mut text, "\n");
                self.output.write_all(&text)?;
                let most = self.entries.unwrap_or(height.saturating_sub(OTHER_LINES));
                self.write_rows(&findings, section, most)?;
            }
        }
        Ok(self.output.flush()?)
    }

    fn write_rows(
        &mut self,
        findings: &Findings,
        section: &Section,
        most: usize,
    ) -> io::Result<()> {
        let labels = Labels::new(&self.settings, findings);
        let sheet = Sheet::new(&self.settings, &findings.profile, section, &self.hidden);
        sheet
            .body(&labels)
            .write(&mut self.output, &self.hidden, most)
    }

    fn write_heading(
        &self,
        out: &mut Vec<u8>,
        findings: &Findings,
        events: &annotate::Events,
        (new, lost): (Arrivals, u64),
    ) {
        let rate = new.samples as f64 / new.since.elapsed().as_secs_f64().max(f64::EPSILON);
        let [kernel, exact] = [new.in_kernel, new.exact].map(|part| percent(part, new.samples));
        let attr = &findings.outcome.metadata.events()[events.members[0]].attr;
        let unit = if attr.flags.contains(AttrFlags::FREQ) {
            "Hz"
        } else {
            ""
        };
        putf!(
            out,
            "\n   PerfTop:{rate:8.0} irqs/sec  kernel:{kernel:4.1}%  exact: {exact:4.1}% "
        );
        // perf drops samples when its display falls behind, which ferf never does.
        putf!(
            out,
            "lost: {}/{lost} drop: 0/0 [{}{unit} ",
            new.lost,
            events.rate
        );
        put!(out, events.name, "],  (", self.target, ")");
    }

    /// Reads a key and what it asks for. Returns whether to go on.
    fn obey(&mut self, keyboard: &Modes, live: &Live<'_>) -> anyhow::Result<bool> {
        const INTERRUPT: u8 = 3;
        let mut key = keyboard.read_byte()?;
        if !b"deEfFsSKUzqQ\x03".contains(&key) {
            self.say(KEYS.as_bytes())?;
            key = keyboard.read_byte()?;
        }
        match key {
            b'q' | b'Q' | INTERRUPT => return Ok(false),
            b'd' => {
                self.delay =
                    args::delay(&self.ask(keyboard, "display delay")?).unwrap_or(self.delay)
            }
            b'e' => self.entries = self.ask(keyboard, "display entries (lines)")?.parse().ok(),
            b'f' => {
                self.settings.least_samples = self
                    .ask(keyboard, "display event count filter")?
                    .parse()
                    .unwrap_or(0)
            }
            b'F' => {
                let answer = self.ask(keyboard, "details display event filter (percent)")?;
                self.least_percent = answer.parse().unwrap_or(self.least_percent);
            }
            b's' => self.annotated = Some(self.ask(keyboard, "details symbol")?.into()),
            b'S' => self.annotated = None,
            b'E' => self.section += 1,
            _ => super::toggle(key.into(), live),
        }
        Ok(true)
    }

    fn say(&mut self, text: &[u8]) -> io::Result<()> {
        self.output
            .write_all(text)
            .and_then(|()| self.output.flush())
    }

    fn ask(&mut self, keyboard: &Modes, what: &str) -> io::Result<String> {
        self.say(format!("\nEnter {what}: ").as_bytes())?;
        let mut answer = String::new();
        loop {
            match keyboard.read_byte()? {
                b'\r' | b'\n' => return Ok(answer),
                b'\x03' | b'\x1b' => return Ok(String::new()),
                b'\x7f' | b'\x08' if answer.pop().is_some() => self.output.control("\x08 \x08")?,
                byte @ b' '..=b'~' => {
                    answer.push(byte.into());
                    self.say(&[byte])?;
                }
                _ => {}
            }
        }
    }
}
