//! Sets of CPUs, in the three forms that records have for them.

use crate::cursor::Cursor;

/// The CPUs that an event or a run was bound to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuSet {
    /// The CPU numbers, where -1 stands for whichever CPU a thread runs on.
    pub cpus: Vec<i32>,
}

const LIST: u16 = 0;
const MASK: u16 = 1;
const RANGE: u16 = 2;
const ANY: i32 = -1;

impl CpuSet {
    pub(super) fn parse(fields: &mut Cursor<'_>) -> Option<Self> {
        let cpus = match fields.u16()? {
            LIST => {
                let count = fields.u16()?.into();
                let cpu = |cpu: u16| if cpu == u16::MAX { ANY } else { cpu.into() };
                fields.list(count, 2, |mut entry| entry.u16().map(cpu))?
            }
            MASK => mask(fields)?,
            RANGE => {
                let [any, _] = fields.array()?;
                let (first, last) = (fields.u16()?, fields.u16()?);
                let any = (any != 0).then_some(ANY);
                any.into_iter()
                    .chain((first..=last).map(i32::from))
                    .collect()
            }
            _ => return None,
        };
        Some(Self { cpus })
    }
}

fn mask(fields: &mut Cursor<'_>) -> Option<Vec<i32>> {
    let (count, word_size) = (fields.u16()?.into(), fields.u16()?);
    let words = match word_size {
        4 => fields.list(count, 4, |mut word| word.u32().map(u64::from))?,
        8 => fields.bytes(4).and(fields.words(count))?.iter().collect(),
        _ => return None,
    };
    let bits = i32::from(word_size) * 8;
    let members = |(index, word): (i32, u64)| {
        let set = (0..bits).filter(move |bit| word >> bit & 1 != 0);
        set.map(move |bit| index * bits + bit)
    };
    Some((0..).zip(words).flat_map(members).collect())
}
