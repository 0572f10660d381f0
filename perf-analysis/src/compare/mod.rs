//! The rows of several recordings, side by side.

mod blocks;
mod noise;
mod streams;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use blocks::{Block, Blocks};
pub use noise::Change;
pub use streams::Stream;

use crate::{Aspect, Field, Histogram, Key, Row, Totals};

/// What one recording has of a [`Match`].
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Side<'a> {
    /// The first of its rows that match.
    pub row: Row<'a>,
    /// The sums of all that do.
    pub totals: Totals,
}

/// The rows that mean the same in each recording.
///
/// Functions and binaries go by their names, so a function that a new build has moved still
/// matches. Addresses without a symbol cannot be followed that way, and all match each other.
pub struct Match<'a> {
    sides: Vec<Option<Side<'a>>>,
}

impl<'a> Match<'a> {
    /// Joins the rows of the first member of histograms that have the same keys.
    ///
    /// `None` stands for a recording that lacks the event. The matches are in the order of their keys.
    pub fn all(histograms: &'a [Option<Histogram<'a>>]) -> Vec<Self> {
        let mut matches = BTreeMap::new();
        for (index, histogram) in histograms.iter().enumerate() {
            let Some(histogram) = histogram else { continue };
            for row in histogram.rows() {
                let meaning = histogram.keys().iter().map(|key| meaning(&row, *key));
                let sides = matches
                    .entry(meaning.collect::<Vec<_>>())
                    .or_insert_with(|| vec![None; histograms.len()]);
                let totals = Totals::default();
                sides[index].get_or_insert(Side { row, totals }).totals += &row.own(0);
            }
        }
        matches.into_values().map(|sides| Self { sides }).collect()
    }

    /// What the recording with this index has, if it has any sample here.
    pub fn side(&self, index: usize) -> Option<&Side<'a>> {
        self.sides.get(index)?.as_ref()
    }

    /// The sums of that side, which are 0 if there is none.
    pub fn totals(&self, index: usize) -> Totals {
        self.side(index).map(|side| side.totals).unwrap_or_default()
    }

    /// The first recording that has a sample here, and its row.
    pub fn first(&self) -> (usize, Row<'a>) {
        let mut sides = self.sides.iter().enumerate();
        sides
            .find_map(|(index, side)| Some((index, side.as_ref()?.row)))
            .expect("a match is made from a row")
    }

    /// Whether any recording after the first has a sample here.
    pub fn is_in_later(&self) -> bool {
        self.sides.iter().skip(1).any(Option::is_some)
    }
}

/// The value of a key in terms that hold across recordings, in the order of perf's rows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Meaning<'a> {
    Number(u128),
    Text(Cow<'a, [u8]>),
    Offset(&'a [u8], u64),
    Unknown,
}

fn meaning<'a>(row: &Row<'a>, key: Key) -> Meaning<'a> {
    let text =
        |text: Option<&'a [u8]>| text.map_or(Meaning::Unknown, |it| Meaning::Text(it.into()));
    let (place, aspect) = match key {
        Key::COMM => return text(row.comm()),
        Key::Field(Field::CommWithoutDigits) => {
            let name = row.comm().unwrap_or_default().iter().copied();
            return Meaning::Text(name.filter(|byte| !byte.is_ascii_digit()).collect());
        }
        Key::Field(Field::Text(index)) => return text(Some(row.text(index))),
        Key::Field(_) => return Meaning::Number(row.identity(key)),
        Key::Place(role, aspect) => (row.place(role), aspect),
    };
    match aspect {
        Aspect::Image => text(place.image_name()),
        Aspect::Symbol | Aspect::SymbolName => text(place.name()),
        Aspect::SourceLine => Meaning::Text(place.line_name().into()),
        Aspect::SourceFile => text(Some(place.file_name())),
        Aspect::SymbolOffset => match place.name().zip(place.extent()) {
            Some((name, (start, _))) => Meaning::Offset(name, !place.address().wrapping_sub(start)),
            None => Meaning::Number(place.address().into()),
        },
        Aspect::SymbolSize | Aspect::MappingSize | Aspect::Address | Aspect::CacheLine(_) => {
            Meaning::Number(row.identity(key))
        }
    }
}
