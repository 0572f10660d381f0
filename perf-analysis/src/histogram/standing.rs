//! The values of keys as numbers, whose ascending order is the order of perf's rows.

use crate::{Aspect, Field, Place, Profile, Role, TextNumber};

/// The bits of a data source that held the memory level before levels had numbers.
const OLD_LEVEL_BITS: u64 = 0x3fff << 5;

fn pair(high: impl Into<u64>, low: u64) -> u128 {
    u128::from(high.into()) << 64 | u128::from(low)
}

/// perf subtracts addresses to compare them, which puts the kernel's before a process's.
fn signed(value: u64) -> u64 {
    value ^ 1 << 63
}

pub(super) fn of_field(profile: &Profile, field: Field, value: u64) -> u128 {
    let comm = || {
        profile
            .comm_numbers
            .get(&value)
            .map(|number| &profile.comms[*number as usize])
    };
    match field {
        Field::Comm => comm().map_or(0, |comm| comm.rank.into()),
        Field::CommWithoutDigits => comm().map_or(0, |comm| comm.rank_without_digits.into()),
        Field::Weight
        | Field::SecondWeight
        | Field::ThirdWeight
        | Field::Transaction
        | Field::BranchCycles
        | Field::CgroupDevice
        | Field::CgroupInode => (!value).into(),
        Field::Text(_) => {
            TextNumber::index(value).map_or(0, |text| u128::from(profile.text_ranks[text]) + 1)
        }
        Field::DataSource(_) => pair(value & OLD_LEVEL_BITS, value),
        _ => signed(value).into(),
    }
}

/// The same number for two places if and only if they are alike in this aspect.
pub(super) fn identity(place: Place<'_>, role: Role, aspect: Aspect) -> u128 {
    const UNNAMED: u64 = u32::MAX as u64 + 1;
    let (start, size) = place.extent().unwrap_or_default();
    match (aspect, role, place.function_rank()) {
        (Aspect::Image, Role::Code, _) => place.image_rank().into(),
        (Aspect::Image, ..) => (!place.image_rank()).into(),
        (Aspect::Symbol, Role::Code, Some(rank)) => rank.into(),
        (Aspect::Symbol, Role::Code, None) => pair(1_u64, signed(place.address())),
        (Aspect::Symbol, _, Some(rank)) => u128::from(signed(start)) << 32 | u128::from(rank),
        (Aspect::Symbol, _, None) => pair(UNNAMED, signed(place.ip())),
        (Aspect::SymbolName, ..) => place.name_rank().into(),
        (Aspect::SymbolOffset, _, rank) => {
            pair(rank.map_or(UNNAMED, u64::from), !signed(place.address()))
        }
        (Aspect::SourceLine, ..) => place.line_rank().into(),
        (Aspect::SourceFile, ..) => place.file_rank().into(),
        (Aspect::SymbolSize, ..) => size.into(),
        (Aspect::MappingSize, ..) => place.mapping_size().into(),
        (Aspect::Address, Role::From | Role::To, _) => {
            pair(!place.image_rank(), signed(place.ip()))
        }
        (Aspect::Address, ..) => signed(place.ip()).into(),
        (Aspect::CacheLine(bytes), ..) => {
            let image = place.image().map_or(0, |image| image.index() as u64 + 1);
            let space = (place.mode() as u64) << 60
                | (!image & 0xfff_ffff) << 32
                | u64::from(place.site().owner as u32);
            pair(
                space,
                place.address() - place.address().checked_rem(bytes.into()).unwrap_or(0),
            )
        }
    }
}

/// What rows are sorted by, where that is not their identity: functions go by name.
pub(super) fn display_order(place: Place<'_>, role: Role, aspect: Aspect) -> Option<u128> {
    match (role, aspect) {
        (Role::Code, Aspect::Symbol) => Some(place.name_rank().into()),
        (Role::Code, Aspect::SymbolOffset) => {
            Some(pair(place.name_rank(), !signed(place.address())))
        }
        _ => None,
    }
}
