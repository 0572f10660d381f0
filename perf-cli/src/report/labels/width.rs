//! How wide perf makes each of those columns.

use perf_analysis::{Field, Place, Role, Row};
use perf_session::{ImageId, ImageKind};

use super::{ADDRESS_DIGITS, ADDRESS_WIDTH, ID_WIDTH, Labels, MODE_WIDTH, without_digits};
use crate::compat::Release;
use crate::report::columns::Label;
use crate::report::payload;

const ORIGIN_WIDTH: usize = " k ".len();

impl<'a> Labels<'a> {
    /// The least width that perf gives the column because of this row.
    pub fn width(&self, label: Label, row: &Row<'a>) -> usize {
        let settings = self.settings;
        let name_length = |role| self.name_width(&row.place(role));
        match label {
            // perf measures a thread's last name, even where it shows an earlier one.
            Label::Comm => self.last_comm(row).len(),
            Label::Thread => self.last_comm(row).len() + ID_WIDTH,
            Label::CommWithoutDigits => without_digits(row.comm().unwrap_or_default()).len(),
            Label::Image(role) => self.image_width(role, &row.place(role)),
            Label::Symbol(role) => {
                let details = if settings.verbose {
                    ADDRESS_WIDTH + ORIGIN_WIDTH
                } else {
                    0
                };
                MODE_WIDTH + name_length(role).map_or(ADDRESS_WIDTH, |length| length + details)
            }
            Label::BranchAddress(role) => {
                name_length(role).map_or(MODE_WIDTH + ADDRESS_WIDTH, |_| 0)
            }
            Label::AccessSymbol(role) => {
                MODE_WIDTH + ADDRESS_WIDTH + name_length(role).unwrap_or(0)
            }
            Label::CacheLine => {
                MODE_WIDTH + ADDRESS_WIDTH + name_length(Role::Data).map_or(0, |length| length + 1)
            }
            Label::SourceLine(role) => row.place(role).line_name().len(),
            Label::SourceFile => row.place(Role::Code).file_name().len(),
            Label::Parent => name_length(Role::Parent).unwrap_or(0),
            Label::Cgroup => self.cgroup(row.field(Field::Cgroup)).len(),
            Label::PhysicalAddress | Label::PageSize(Field::DataPageSize) | Label::Tlb => {
                MODE_WIDTH + ADDRESS_WIDTH
            }
            Label::Trace => row.text(payload::TRACE).len(),
            Label::TraceField { column, text } => {
                settings.layout.fields[usize::from(column)].width(row, text)
            }
            Label::Address => ADDRESS_WIDTH,
            Label::Time if settings.args.columns.ns => 16,
            Label::Time
            | Label::Snoop
            | Label::Weight(Field::Weight)
            | Label::WeightSum(Field::Weight) => 12,
            Label::Weight(_) | Label::WeightSum(_) => 13,
            Label::MemoryLevel if settings.release == Release::V6_1 => 24,
            Label::MemoryLevel => 39,
            Label::Blocked => 10,
            Label::Transaction if row.field(Field::Transaction) != 0 => 32,
            _ => 0,
        }
    }

    /// perf measures a module's symbol as kallsyms lists it: with a tab and the module's name.
    fn name_width(&self, place: &Place<'_>) -> Option<usize> {
        let (name, images) = (place.name()?, &self.findings.outcome.images);
        let listed = |image: &ImageId| {
            images.get(*image).kind() == ImageKind::Module
                && images
                    .binary(*image)
                    .is_some_and(|binary| binary.origin() == 'k')
        };
        Some(
            name.len()
                + place
                    .image()
                    .filter(listed)
                    .map_or(0, |image| 1 + images.get(image).short_name().len()),
        )
    }

    fn image_width(&self, role: Role, place: &Place<'_>) -> usize {
        let settings = self.settings;
        let free = settings.widths.is_empty()
            && settings.separator.is_none()
            && settings.args.filters.dsos.is_none();
        let (name, unknown) = (
            place.image_name().map_or(0, <[u8]>::len),
            if free { ADDRESS_DIGITS } else { 0 },
        );
        match (role, place.name()) {
            (Role::Data, _) if place.image().is_none() => unknown,
            (Role::Data, _) | (_, Some(_)) => name,
            (Role::Code, None) => name.max(unknown),
            (_, None) => unknown,
        }
    }
}
