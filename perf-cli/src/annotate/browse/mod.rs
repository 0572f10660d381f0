//! Functions in the browser, and the ways from one to another.

mod sheet;

use std::sync::Arc;
use std::time::Instant;

use bstr::ByteSlice;
use perf_annotate::{Annotator, Flow, Function, Hits};
use perf_session::Images;

use self::sheet::{Extras, Sheet};
use super::style::{Figure, Offsets};
use super::{Events, Page, Printer, Reading, Style, explained};
use crate::browser::{self, Input, Key, Leave, Line, Screen, View};
use crate::context::Context;
use crate::report::paint::{Paint, percent};
use crate::text::{put, putf};

const KEYS: &str = include_str!("keys.txt");
const HINTS: &str = "Tab hottest  Enter follow  / search  s source  h help  q back";
/// The titles and the heading.
const ROWS_ABOVE: usize = 3;
const LONGEST_FILE_STEM: usize = 100;

/// The samples to show.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub hits: &'a Hits,
    pub events: &'a Events,
}

pub struct Viewer {
    annotator: Annotator,
    images: Arc<Images>,
    style: Style,
    extras: Extras,
    /// The function that is shown, after those whose calls led to it.
    trail: Vec<Sheet>,
    /// The last search, and whether it went forwards.
    search: Option<(String, bool)>,
}

impl Viewer {
    pub fn new(
        code: &Reading,
        style: Style,
        images: &Arc<Images>,
        context: &Context,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            annotator: code.annotator(images, true),
            images: Arc::clone(images),
            style,
            extras: Extras {
                arrows: context
                    .config
                    .boolean("annotate.jump_arrows")?
                    .unwrap_or(true),
                locations: false,
            },
            trail: Vec::new(),
            search: None,
        })
    }

    pub fn is_open(&self) -> bool {
        !self.trail.is_empty()
    }

    /// Goes to a function's hottest instruction, or says why it has none.
    pub fn open(
        &mut self,
        function: Function,
        samples: Samples<'_>,
        screen: &Screen,
    ) -> Result<(), String> {
        let listing = self.annotator.listing(function);
        let listing = listing.map_err(|error| explained(function, &error, &self.images))?;
        let mut sheet = Sheet::new(
            Page::new(listing, samples.hits, samples.events),
            &self.style,
        );
        let hottest = sheet.hottest(&self.style).first().copied();
        sheet
            .cursor
            .jump(hottest.unwrap_or(0), screen.room(ROWS_ABOVE).1);
        self.trail.push(sheet);
        Ok(())
    }

    /// Forgets the way to the function that is shown.
    pub fn cut_trail(&mut self) {
        self.trail.drain(..self.trail.len().saturating_sub(1));
    }

    /// Runs until no function is open, a key is not its own, or the deadline comes.
    pub fn run(
        &mut self,
        screen: &mut Screen,
        samples: Samples<'_>,
        hints: &str,
        deadline: Option<Instant>,
    ) -> anyhow::Result<Leave> {
        for sheet in &mut self.trail {
            sheet.page.count(samples.hits, samples.events);
        }
        while let Some(view) = self.view(screen, samples.events, hints) {
            screen.show(view)?;
            match screen.input(deadline)? {
                Input::Due => return Ok(Leave::Due),
                Input::Key(key) if !(self.restyle(key) || self.obey(key, screen, samples)?) => {
                    return Ok(Leave::Key(key));
                }
                _ => {}
            }
        }
        Ok(Leave::Back)
    }

    fn view(&mut self, screen: &Screen, events: &Events, hints: &str) -> Option<View> {
        let (style, sheet) = (&self.style, self.trail.last_mut()?);
        let window = sheet
            .cursor
            .window(sheet.entries.len(), screen.room(ROWS_ABOVE).1);
        let (page, listing) = (&sheet.page, &sheet.page.listing);
        let own: perf_annotate::Count = page.members().map(|member| page.own(member)).sum();
        let (mut name, mut figures) = (Vec::new(), Vec::new());
        put!(
            &mut name,
            *listing.name,
            "  ",
            self.images.get(listing.function.image).long_name()
        );
        put!(
            &mut figures,
            "Samples: ",
            own.samples,
            " of '",
            events.name,
            "', "
        );
        putf!(
            &mut figures,
            "{:.2}% of all  [percent: {}]",
            percent(own.period, page.all().period),
            style.base()
        );
        let heading = format!("{:>1$} ", style.figure.heading(), style.figure.width() - 1);
        let location = sheet.selected().and_then(|it| sheet::location(it, false));
        let position = format!("{}/{}", sheet.cursor.at + 1, sheet.entries.len());
        Some(View {
            titles: vec![Line::new(name), Line::new(figures)],
            heading: Some(Line::new(heading.repeat(page.members().len()))),
            selected: sheet.cursor.at.checked_sub(window.start),
            lines: window
                .map(|at| sheet.line(at, style, self.extras))
                .collect(),
            left: 0,
            status: [
                format!("{hints}{HINTS}"),
                format!("{}  {position}", location.unwrap_or_default()),
            ],
        })
    }

    /// Returns whether the key is one that changes how functions are shown.
    fn restyle(&mut self, key: Key) -> bool {
        let (style, Key::Char(key)) = (&mut self.style, key) else {
            return false;
        };
        match key {
            's' => {
                style.source = Some(style.source == Some(false));
                self.trail.iter_mut().for_each(|sheet| sheet.lay_out(style));
            }
            'k' => style.line_numbers ^= true,
            'l' => self.extras.locations ^= true,
            'o' | 'f' => style.is_brief ^= true,
            'j' => self.extras.arrows ^= true,
            'J' => style.arrivals ^= true,
            'p' => style.is_global ^= true,
            'b' => style.by_hits ^= true,
            'O' => {
                style.offsets = match style.offsets {
                    Offsets::Targets => Offsets::Calls,
                    Offsets::Calls => Offsets::All,
                    Offsets::All => Offsets::Targets,
                }
            }
            't' => {
                style.figure = match style.figure {
                    Figure::Percent => Figure::Period,
                    Figure::Period => Figure::Samples,
                    Figure::Samples => Figure::Percent,
                }
            }
            _ => return false,
        }
        true
    }

    /// Returns whether the key has a meaning.
    fn obey(
        &mut self,
        key: Key,
        screen: &mut Screen,
        samples: Samples<'_>,
    ) -> anyhow::Result<bool> {
        let Some(sheet) = self.trail.last_mut() else {
            return Ok(false);
        };
        match key {
            Key::Left | Key::Esc | Key::Char('q') => drop(self.trail.pop()),
            Key::Enter | Key::Right => self.follow(screen, samples),
            Key::Tab | Key::BackTab | Key::Char('H') => {
                let hottest = sheet.hottest(&self.style);
                let next = match (key, hottest.iter().position(|at| *at == sheet.cursor.at)) {
                    (Key::Tab, Some(rank)) => (rank + 1) % hottest.len(),
                    (Key::BackTab, Some(rank)) => (rank + hottest.len() - 1) % hottest.len(),
                    _ => 0,
                };
                match hottest.get(next) {
                    Some(at) => sheet.cursor.jump(*at, screen.room(ROWS_ABOVE).1),
                    None => screen.notify("This function has no samples of its own"),
                }
            }
            Key::Char('n') if self.search.is_some() => self.find(screen),
            Key::Char(key @ ('/' | '?' | 'n')) => {
                let title = if key == '?' {
                    "Search backwards"
                } else {
                    "Search"
                };
                if let Some(text) = screen.prompt(title)?.filter(|text| !text.is_empty()) {
                    self.search = Some((text, key != '?'));
                    self.find(screen);
                }
            }
            Key::Char('P') => screen.notify(self.save(samples.events)),
            Key::Char('h') | Key::F(1) => screen.help(KEYS)?,
            _ => return Ok(sheet.cursor.obey(key, sheet.entries.len())),
        }
        Ok(true)
    }

    fn follow(&mut self, screen: &mut Screen, samples: Samples<'_>) {
        let Some(sheet) = self.trail.last_mut() else {
            return;
        };
        let instruction = sheet.selected();
        let reference = instruction.and_then(|it| it.reference.as_ref());
        let callee = reference
            .filter(|it| !it.is_data)
            .and_then(|it| it.function);
        let target = instruction.and_then(|it| sheet.page.listing.jump_target(it));
        match (instruction.map(|it| it.flow), target, callee) {
            (_, Some(target), _) => sheet
                .cursor
                .jump(sheet.position(target), screen.room(ROWS_ABOVE).1),
            (Some(Flow::Return), ..) => drop(self.trail.pop()),
            (.., Some(callee)) => {
                if let Err(reason) = self.open(callee, samples, screen) {
                    screen.notify(reason);
                }
            }
            (Some(Flow::Jump | Flow::Call), ..) => screen.notify("Its target is not known"),
            _ => screen.notify("Only jumps, calls and returns can be followed"),
        }
    }

    /// Goes on from the selected line, and round the end.
    fn find(&mut self, screen: &mut Screen) {
        let (Some(sheet), Some((text, forwards))) = (self.trail.last_mut(), &self.search) else {
            return;
        };
        let (count, at) = (sheet.entries.len(), sheet.cursor.at);
        let mut lines = (1..=count).map(|step| if *forwards { at + step } else { at + count - step } % count);
        match lines.find(|at| {
            sheet
                .line(*at, &self.style, self.extras)
                .text()
                .contains(text)
        }) {
            Some(at) => sheet.cursor.jump(at, screen.room(ROWS_ABOVE).1),
            None => screen.notify(format!("`{text}` is not in this function")),
        }
    }

    fn save(&self, events: &Events) -> String {
        let Some(Sheet { page, .. }) = self.trail.last() else {
            return String::new();
        };
        let style = Style {
            source: self.style.source.or(Some(true)),
            ..self.style
        };
        let mut text = Vec::new();
        let image = self.images.get(page.listing.function.image);
        Printer::new(&style, Paint::NONE, events).write_brief(&mut text, page, image);
        // A name from a recording chooses no directory.
        let plain = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte)
            } else {
                '_'
            }
        };
        let stem = String::from_iter(page.listing.name.bytes().take(LONGEST_FILE_STEM).map(plain));
        browser::save(&format!("{stem}.annotation"), &text)
    }
}

/// `annotate` on a terminal: each function that has samples, hottest first.
pub fn tour(
    mut viewer: Viewer,
    hits: &Hits,
    sections: &[(Vec<Function>, Events)],
    context: &Context,
) -> anyhow::Result<()> {
    let stops = sections.iter().flat_map(|(functions, events)| {
        functions
            .iter()
            .map(move |function| (*function, Samples { hits, events }))
    });
    let (stops, mut screen) = (Vec::from_iter(stops), Screen::open(context)?);
    let hints = if stops.len() > 1 {
        "< > m function  "
    } else {
        ""
    };
    let (mut at, mut wanted) = (0, Vec::from_iter(0..stops.len()));
    loop {
        // The first that has code is shown, and the first reason is given if none has.
        let mut reasons = Vec::new();
        let opens = |index: &usize| {
            let opened = viewer.open(stops[*index].0, stops[*index].1, &screen);
            opened.map_err(|reason| reasons.push(reason)).is_ok()
        };
        match (wanted.drain(..).find(opens), reasons.into_iter().next()) {
            (Some(found), _) => {
                at = found;
                viewer.cut_trail();
            }
            (None, Some(reason)) if !viewer.is_open() => anyhow::bail!(reason),
            (None, Some(reason)) => screen.notify(reason),
            (None, None) => {}
        }
        match viewer.run(&mut screen, stops[at].1, hints, None)? {
            Leave::Key(Key::Char('>')) => wanted.extend(at + 1..stops.len()),
            Leave::Key(Key::Char('<')) => wanted.extend((0..at).rev()),
            Leave::Key(Key::Char('m')) => {
                let item = |(function, samples): &(Function, Samples<'_>)| {
                    let mut line =
                        Line::new(viewer.images.symbol_name(function.image, function.symbol));
                    if sections.len() > 1 {
                        line.push([b"  ", &samples.events.name[..]].concat());
                    }
                    line
                };
                wanted.extend(screen.menu(
                    "Functions",
                    &Vec::from_iter(stops.iter().map(item)),
                    at,
                )?);
            }
            Leave::Key(_) => {}
            _ => return Ok(()),
        }
    }
}
