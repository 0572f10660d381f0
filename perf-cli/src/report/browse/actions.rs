//! What a key or a menu item asks of the browser.

use bstr::ByteSlice;
use perf_analysis::{Field, Key as Grouped, Zoom};
use perf_annotate::Function;
use perf_session::Images;

use super::outline::{Item, Outline};
use crate::browser::{Key, Line};
use crate::report::columns::Label;

/// One way in which the rows were narrowed.
#[derive(Clone, PartialEq, Eq)]
pub enum Narrowing {
    Comm(Vec<u8>),
    /// A thread, process or socket, with the name of a thread.
    Number(Field, u64, Vec<u8>),
    Binary(Vec<u8>),
    Symbols(String),
}

impl Narrowing {
    /// Whether this one replaces the other.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(own, ..), Self::Number(other, ..)) => own == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// What it keeps: `Thread: ls`.
    pub fn describe(&self) -> Vec<u8> {
        let with_number =
            |name: &[u8], number: u64| [name, format!("({})", number as i32).as_bytes()].concat();
        let (kind, name) = match self {
            Self::Comm(name) => ("Thread", name.clone()),
            Self::Number(Field::Socket, number, _) => {
                ("Socket", (*number as i32).to_string().into())
            }
            Self::Number(Field::Process, number, name) => ("Process", with_number(name, *number)),
            Self::Number(_, number, name) => ("Thread", with_number(name, *number)),
            Self::Binary(name) => ("DSO", name.clone()),
            Self::Symbols(text) => ("Symbols", text.clone().into()),
        };
        [kind.as_bytes(), b": ", &name].concat()
    }

    pub fn add_to(&self, zoom: &mut Zoom) {
        match self {
            Self::Comm(name) => zoom.comm = Some(name.clone()),
            Self::Number(field, number, _) => zoom.fields.push((*field, *number)),
            Self::Binary(name) => zoom.image = Some(name.clone()),
            Self::Symbols(_) => {}
        }
    }
}

/// The selected line, and what can be done with it.
pub struct Selection<'a, 'b> {
    pub outline: &'b Outline<'a>,
    pub item: &'b Item<'a>,
    pub images: &'b Images,
}

impl Selection<'_, '_> {
    fn has_key(&self, key: Grouped) -> bool {
        let depth = self.outline.lines[self.item.line].depth;
        self.outline.body.levels[depth].keys.contains(&key)
    }

    /// Whether all samples of the line are in one function, or one binary.
    fn is_within(&self, keys: &[Grouped]) -> bool {
        self.item.depth > 0 || keys.iter().any(|key| self.has_key(*key))
    }

    pub fn function(&self) -> Result<Function, &'static str> {
        let table = &self.outline.body.table;
        let depth = self.outline.lines[self.item.line].depth;
        let keys = table.settings.keys(FUNCTION_LABELS);
        if !self.is_within(&keys) {
            return Err(match depth + 1 < self.outline.body.levels.len() {
                true => "Open this row down to a symbol first",
                false => "Only rows that go by symbol can be annotated (--sort sym)",
            });
        }
        let place = self.outline.place(self.item);
        let known = place.image().zip(place.symbol());
        let (image, symbol) = known.ok_or("This address is in no known function")?;
        Ok(Function::new(image, symbol.index))
    }

    /// What one of the keys `t`, `d`, `k` and `S` zooms into.
    pub fn narrowing(&self, key: char) -> Result<Narrowing, &'static str> {
        let row = &self.outline.lines[self.item.line].row;
        let comm = row.comm().unwrap_or_default().to_vec();
        let by_number = |field| {
            let number = || Narrowing::Number(field, row.field(field), comm.clone());
            self.has_key(Grouped::Field(field)).then(number)
        };
        match key {
            't' => (by_number(Field::Thread).or_else(|| by_number(Field::Process)))
                .or_else(|| {
                    self.has_key(Grouped::COMM)
                        .then(|| Narrowing::Comm(comm.clone()))
                })
                .ok_or("This row does not go by thread (--sort comm or pid)"),
            'S' => by_number(Field::Socket).ok_or("This row does not go by socket (--sort socket)"),
            'k' => {
                let kernel = self.images.get(
                    self.images
                        .kernel_image()
                        .ok_or("The kernel is not in this recording")?,
                );
                let by_path = self.outline.body.table.settings.plan.image_paths;
                Ok(Narrowing::Binary(
                    if by_path {
                        kernel.long_name()
                    } else {
                        kernel.short_name()
                    }
                    .into(),
                ))
            }
            _ if !self.is_within(&[Grouped::IMAGE, Grouped::SYMBOL]) => {
                Err("This row does not go by binary (--sort dso)")
            }
            _ => (self.outline.place(self.item).image_name())
                .map(|name| Narrowing::Binary(name.into()))
                .ok_or("This address is in no binary"),
        }
    }

    /// The items of its menu, each with the key that does the same.
    pub fn menu(&self, narrowings: &[Narrowing]) -> Vec<(Key, Line)> {
        const LONGEST_NAME: usize = 60;
        let mut items = Vec::new();
        let mut add = |key: char, words: &str, name: &[u8]| {
            let mut line = Line::new([format!("{key}  {words}").as_bytes(), name].concat());
            line.fit(line.width().min(words.len() + LONGEST_NAME));
            items.push((Key::Char(key), line));
        };
        if let Ok(function) = self.function() {
            add(
                'a',
                "Annotate ",
                &self.images.symbol_name(function.image, function.symbol),
            );
        }
        if let Some(is_open) = self.item.is_open {
            add(
                '+',
                if is_open {
                    "Collapse"
                } else {
                    "Expand one level"
                },
                b"",
            );
        }
        for key in ['t', 'd', 'S'] {
            if let Ok(narrowing) = self.narrowing(key) {
                let is_in = narrowings.iter().any(|it| it.is_like(&narrowing));
                let name = narrowing.describe().replacen(":", "", 1);
                add(
                    key,
                    if is_in { "Zoom out of " } else { "Zoom into " },
                    &name,
                );
            }
        }
        if self.outline.body.graphs.is_some() {
            add('I', "Turn call graphs round", b"");
        }
        add('q', "Exit", b"");
        items
    }
}

/// The labels whose rows are each within one function.
const FUNCTION_LABELS: [Label; 4] = [
    Label::Symbol(perf_analysis::Role::Code),
    Label::Symbol(perf_analysis::Role::To),
    Label::SymbolOffset,
    Label::SourceLine(perf_analysis::Role::Code),
];
