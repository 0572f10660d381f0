//! From the names of columns to what they show.

use super::Heading;
use crate::column::{Column, Common};
use crate::fields::{self, PREFIX};
use crate::source::Described;

/// The columns of a table of these events, or what is wrong with the names.
pub fn choose(
    events: &[Described<'_>],
    names: Option<Vec<String>>,
) -> Result<Vec<(Heading, Column)>, String> {
    let names = names.unwrap_or_else(|| usual(events));
    if names.is_empty() {
        return Err("a table needs at least one column".into());
    }
    let named = |(index, name): (usize, &String)| match names[..index].contains(name) {
        true => Err(format!("the column '{name}' is named twice")),
        false => column(events, name),
    };
    names.iter().enumerate().map(named).collect()
}

/// The usual ones, and the fields if all the events are one tracepoint.
fn usual(events: &[Described<'_>]) -> Vec<String> {
    let mut names: Vec<String> = Common::USUAL.iter().map(|it| it.name().into()).collect();
    if events
        .iter()
        .all(|it| it.format.map(|it| it.id()) == events[0].format.map(|it| it.id()))
    {
        add_fields(events, &mut names);
    }
    names
}

fn add_fields(events: &[Described<'_>], names: &mut Vec<String>) {
    let formats = events.iter().filter_map(|event| event.format);
    for name in formats
        .flat_map(|format| format.fields())
        .map(fields::column_name)
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
}

fn column(events: &[Described<'_>], name: &str) -> Result<(Heading, Column), String> {
    if let Some(common) = Common::named(name) {
        return Ok(((name.into(), common.shape()), Column::Common(common)));
    }
    for field in [Some(name), name.strip_prefix(PREFIX)]
        .into_iter()
        .flatten()
    {
        let mut owners =
            (events.iter()).filter_map(|it| Some((&it.name, it.format?.field(field)?)));
        let Some((first, model)) = owners.next() else {
            continue;
        };
        let shape = fields::shape(model);
        return match owners.find(|(_, it)| fields::shape(it) != shape) {
            None => Ok(((name.into(), shape), Column::Field(field.into()))),
            Some((other, it)) => Err(format!(
                "the field '{field}' is `{}` in {first} but `{}` in {other}: make a table of each",
                model.type_name(),
                it.type_name()
            )),
        };
    }
    if let Some(event) = events.iter().find(|it| it.lacks_format) {
        return Err(format!(
            "there is no column '{name}': the format of {} cannot be read",
            event.name
        ));
    }
    let mut known: Vec<String> = Common::ALL.iter().map(|it| it.name().into()).collect();
    add_fields(events, &mut known);
    Err(format!(
        "there is no column '{name}': choose from {}",
        known.join(", ")
    ))
}
