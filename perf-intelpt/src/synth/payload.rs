//! Every payload is one 32-bit word, then 64-bit words.

use super::{EventData, Kind, Mwait, PowerEntry, PowerExit, Synth};

const EVENT_IS_EXACT: u32 = 0x80;

impl Synth {
    /// Reads a sample's raw payload. One that is too short gives `None`; extra bytes are ignored.
    pub fn parse(kind: Kind, raw: &[u8]) -> Option<Self> {
        let (head, rest) = raw.split_first_chunk()?;
        let flags = u32::from_le_bytes(*head);
        let words = rest.as_chunks().0;
        let first = words.first().copied().map(u64::from_le_bytes);
        let low_bit = flags & 1 != 0;
        Some(match kind {
            Kind::Ptwrite => Self::Ptwrite {
                value: first?,
                exact: low_bit,
            },
            Kind::Mwait => Self::Mwait(Mwait(first?)),
            Kind::PowerEntry => Self::PowerEntry(PowerEntry(first?)),
            Kind::ExStop => Self::ExStop { exact: low_bit },
            Kind::PowerExit => Self::PowerExit(PowerExit(first?)),
            Kind::Cbr => Self::Cbr {
                ratio: head[0],
                max_non_turbo: head[2],
                kilohertz: first? as u32,
            },
            Kind::Psb => Self::Psb { offset: first? },
            Kind::ControlFlowEvent => {
                let pairs = words.as_chunks().0.get(..(flags >> 16) as usize)?;
                let data = pairs.iter().map(|[kind, value]| EventData {
                    kind: kind[0] & 0x3f,
                    value: u64::from_le_bytes(*value),
                });
                Self::ControlFlowEvent {
                    kind: head[0] & 0x1f,
                    vector: head[1],
                    exact: flags & EVENT_IS_EXACT != 0,
                    data: data.collect(),
                }
            }
            Kind::InterruptFlag => Self::InterruptFlag {
                enabled: low_bit,
                branch: (flags & 2 != 0).then_some(first?),
            },
        })
    }

    /// Appends the raw payload.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (flags, word) = match *self {
            Self::Ptwrite { value, exact } => (exact.into(), Some(value)),
            Self::Mwait(Mwait(bits))
            | Self::PowerEntry(PowerEntry(bits))
            | Self::PowerExit(PowerExit(bits))
            | Self::Psb { offset: bits } => (0, Some(bits)),
            Self::ExStop { exact } => (exact.into(), None),
            Self::Cbr {
                ratio,
                max_non_turbo,
                kilohertz,
            } => (
                u32::from_le_bytes([ratio, 0, max_non_turbo, 0]),
                Some(kilohertz.into()),
            ),
            Self::ControlFlowEvent {
                kind,
                vector,
                exact,
                ref data,
            } => {
                let count = u16::try_from(data.len()).unwrap_or(u16::MAX);
                out.extend([
                    kind & 0x1f | if exact { EVENT_IS_EXACT as u8 } else { 0 },
                    vector,
                ]);
                out.extend(count.to_le_bytes());
                for item in &data[..count.into()] {
                    out.extend(
                        [item.kind.into(), item.value]
                            .into_iter()
                            .flat_map(u64::to_le_bytes),
                    );
                }
                return;
            }
            Self::InterruptFlag { enabled, branch } => (
                u32::from(enabled) | u32::from(branch.is_some()) << 1,
                Some(branch.unwrap_or(0)),
            ),
        };
        out.extend(u32::to_le_bytes(flags));
        out.extend(word.into_iter().flat_map(u64::to_le_bytes));
    }
}
