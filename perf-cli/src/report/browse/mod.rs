//! A report in the browser.
//!
//! All that the user chooses is kept apart from the rows, which are made again after a zoom and
//! whenever `top` has new samples.

mod actions;
mod outline;
mod pass;
mod text;

use std::ffi::OsString;
use std::io::Read;
use std::sync::Arc;
use std::time::Instant;

use bstr::ByteSlice;
use perf_analysis::{NameTest, Zoom};
use perf_annotate::Function;
use perf_session::Images;

use self::actions::Narrowing;
use self::outline::{Folds, Id};
use self::pass::{Change, Pass};
use super::columns::Column;
use super::gather::Findings;
use super::labels::Labels;
use super::paint::Paint;
use super::sections::{self, Section, abbreviated};
use super::settings::Settings;
use super::sheet::Sheet;
use crate::annotate::browse::{Samples, Viewer};
use crate::annotate::{Events, Reading, Style};
use crate::browser::{Cursor, Key, Leave, Line, Quit, Screen};
use crate::context::Context;
use crate::inspect;

const RECORDING_KEYS: &str =
    "i\tShow the recording's header\ns\tSwitch to another recording in this directory\n";

/// What the command around the browser adds to it.
#[derive(Default)]
pub struct Surroundings<'a> {
    pub deadline: Option<Instant>,
    /// Goes at the start of the title, where no width cuts it off.
    pub marks: &'a str,
    /// Goes at the end of the title.
    pub remark: &'a str,
    /// Its own lines of the help.
    pub keys: &'a str,
}

/// What the user has chosen, besides the settings.
#[derive(Default)]
struct State {
    /// The index of the section.
    section: usize,
    /// Each with the line that was selected before it.
    narrowings: Vec<(Narrowing, Option<Id>)>,
    folds: Folds,
    cursor: Cursor,
    /// The line that the cursor follows.
    selected: Option<Id>,
    is_turned: bool,
    has_heading: bool,
    names_binaries: bool,
    has_whole_names: bool,
}

pub struct Browser<'a> {
    pub screen: Screen,
    context: &'a Context,
    settings: Settings<'a>,
    hidden: Vec<Column>,
    /// `--symbol-filter`.
    functions: Option<NameTest>,
    viewer: Viewer,
    state: State,
}

impl<'a> Browser<'a> {
    pub fn open(
        mut settings: Settings<'a>,
        hidden: Vec<Column>,
        images: &Arc<Images>,
        context: &'a Context,
    ) -> anyhow::Result<Self> {
        let args = settings.args;
        (settings.paint, settings.separator) = (Paint::ALWAYS, None);
        let style = Style::new(
            &args.code,
            args.columns.show_nr_samples,
            args.columns.show_total_period,
            context,
        )?;
        let code = Reading::new(&args.code, &args.symbols, context)?;
        Ok(Self {
            viewer: Viewer::new(&code, style, images, context)?,
            state: State {
                has_heading: context.config.boolean("ui.show-headers")?.unwrap_or(true),
                names_binaries: settings.verbose,
                ..State::default()
            },
            functions: settings.functions.clone(),
            screen: Screen::open(context)?,
            context,
            settings,
            hidden,
        })
    }

    /// The sections that can be shown, and the names of all events.
    fn sections(&self, findings: &Findings) -> anyhow::Result<(Vec<Section>, Vec<Vec<u8>>)> {
        let names = sections::event_names(&findings.outcome.metadata, self.context);
        Ok((sections::shown(&self.settings, findings, &names)?, names))
    }

    pub fn annotate(&mut self, function: Function, findings: &Findings) -> anyhow::Result<()> {
        let (sections, names) = self.sections(findings)?;
        let samples = Samples {
            hits: &findings.hits,
            events: &events(&sections[self.state.section], &names, findings),
        };
        if let Err(reason) = self.viewer.open(function, samples, &self.screen) {
            self.screen.notify(reason);
        }
        Ok(())
    }

    /// Shows the findings until the deadline, or a key that is not the browser's.
    pub fn run(&mut self, findings: &Findings, around: &Surroundings<'_>) -> anyhow::Result<Leave> {
        let (sections, names) = self.sections(findings)?;
        anyhow::ensure!(!sections.is_empty(), "there are no events to show");
        loop {
            let settings = &self.settings;
            let (section, labels) = (
                &sections[self.state.section],
                Labels::new(settings, findings),
            );
            let sheet = Sheet::new(settings, &findings.profile, section, &self.hidden);
            let title = section.title(settings, &names, &sheet);
            let title = [around.marks.as_bytes(), &title, around.remark.as_bytes()].concat();
            let (body, events) = (sheet.body(&labels), events(section, &names, findings));
            let pass = Pass {
                screen: &mut self.screen,
                viewer: &mut self.viewer,
                state: &mut self.state,
                samples: Samples {
                    hits: &findings.hits,
                    events: &events,
                },
                images: &findings.outcome.images,
                around,
                title: Line::new(title),
                sections: sections.len(),
            };
            match pass.run(&body, &self.hidden)? {
                Change::Leave(Leave::Back) => self.go_back(findings)?,
                Change::Leave(leave) => return Ok(leave),
                Change::Rows => {}
                Change::Relative => self.settings.relative ^= true,
                Change::Member(member) => self.settings.sort_member = member,
                Change::Limit(limit) => {
                    (self.settings.row_limit, self.settings.graph.threshold) = (limit, limit.into())
                }
            }
            self.narrow();
        }
    }

    fn narrow(&mut self) {
        let settings = &mut self.settings;
        (settings.zoom, settings.functions) = (Zoom::default(), self.functions.clone());
        for (narrowing, _) in &self.state.narrowings {
            narrowing.add_to(&mut settings.zoom);
            if let Narrowing::Symbols(text) = narrowing {
                let text = text.to_ascii_lowercase();
                let contains = move |name: &[u8]| name.to_ascii_lowercase().contains_str(&text);
                settings.functions = Some(Arc::new(contains));
            }
        }
    }

    /// Esc, with nothing to zoom out of.
    fn go_back(&mut self, findings: &Findings) -> anyhow::Result<()> {
        if self.choose_event(findings)? {
            return Ok(());
        }
        let answers = ["Yes", "No"].map(Line::new);
        match self
            .screen
            .menu("Do you really want to exit?", &answers, 0)?
        {
            Some(0) => Err(Quit.into()),
            _ => Ok(()),
        }
    }

    /// Offers the events, if there are several. Returns whether one was chosen.
    fn choose_event(&mut self, findings: &Findings) -> anyhow::Result<bool> {
        let (sections, names) = self.sections(findings)?;
        if sections.len() < 2 {
            return Ok(false);
        }
        let item = |section: &Section| {
            let totals = section.totals(&findings.profile);
            let mut line = Line::new(format!(
                "{:>5} ",
                abbreviated(section.samples(&self.settings, &totals))
            ));
            line.push(section.name(&names, &section.members(&self.settings, &totals)));
            line
        };
        let items = Vec::from_iter(sections.iter().map(item));
        let chosen = self
            .screen
            .menu("Available samples", &items, self.state.section)?;
        chosen.inspect(|index| self.state.switch_to(*index));
        Ok(chosen.is_some())
    }

    /// Shows a recording until the user leaves, or chooses another.
    pub fn browse(mut self, findings: &Findings) -> anyhow::Result<Option<OsString>> {
        let lost = match findings.outcome.lost_samples {
            0 => String::new(),
            lost => format!(", lost: {lost}"),
        };
        if let Some(damage) = &findings.outcome.damage {
            self.screen
                .notify(format!("The recording is damaged: {damage}"));
        }
        let around = Surroundings {
            deadline: None,
            marks: "",
            remark: &lost,
            keys: RECORDING_KEYS,
        };
        loop {
            match self.run(findings, &around)? {
                Leave::Key(Key::Char('i')) => {
                    let (mut text, input) = (Vec::new(), &self.settings.args.input);
                    let metadata = &findings.outcome.metadata;
                    if let Err(error) =
                        inspect::header::write(&mut text, self.context, input, metadata, true)
                    {
                        self.screen.notify(format!("{error:#}"));
                    }
                    self.screen
                        .page("Header", &Vec::from_iter(text.lines().map(Line::new)))?;
                }
                Leave::Key(Key::Char('s')) => {
                    let names = recordings_here();
                    let items =
                        Vec::from_iter(names.iter().map(|it| Line::new(it.as_encoded_bytes())));
                    if names.is_empty() {
                        self.screen.notify("This directory has no recordings");
                    } else if let Some(index) = self.screen.menu("Recordings", &items, 0)? {
                        return Ok(Some(std::path::Path::new(".").join(&names[index]).into()));
                    }
                }
                _ => {}
            }
        }
    }
}

impl State {
    fn switch_to(&mut self, section: usize) {
        (self.section, self.cursor, self.selected) = (section, Cursor::default(), None);
    }
}

fn events(section: &Section, names: &[Vec<u8>], findings: &Findings) -> Events {
    let members = section.events.clone().collect();
    section.annotated(&findings.outcome.metadata, names, members)
}

fn recordings_here() -> Vec<OsString> {
    let is_recording = |name: &OsString| {
        let mut magic = [0; 8];
        let read =
            perf_buildid::open_regular(name.as_ref()).and_then(|mut it| it.read_exact(&mut magic));
        read.is_ok() && matches!(&magic, b"PERFILE2" | b"2ELIFREP")
    };
    let entries = std::fs::read_dir(".").into_iter().flatten().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name()).filter(is_recording));
    names.sort();
    names
}
