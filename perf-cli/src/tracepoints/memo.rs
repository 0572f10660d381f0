//! Remembering what was made from recent payloads. Most payloads repeat.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

/// Few enough to stay in a core's own cache.
const SLOTS: usize = 1 << 10;
/// A longer payload or result is not kept.
const MAX_LENGTH: usize = 1 << 10;

struct Slot<T> {
    /// The event, and the stamp of the kernel's mappings.
    context: Option<(usize, u64)>,
    payload: Vec<u8>,
    made: Vec<T>,
}

/// Each payload has one slot, and takes it over from whichever was there.
pub struct Memo<T>(Vec<Slot<T>>);

impl<T: Copy> Memo<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Appends what `make` appends, or what it did when it last had this payload and context.
    #[inline]
    pub fn append(
        &mut self,
        context: (usize, u64),
        payload: &[u8],
        out: &mut Vec<T>,
        make: impl FnOnce(&mut Vec<T>),
    ) {
        if self.0.is_empty() {
            let empty = || Slot {
                context: None,
                payload: Vec::new(),
                made: Vec::new(),
            };
            self.0.resize_with(SLOTS, empty);
        }
        let slot = &mut self.0[FixedState::default().hash_one(payload) as usize % SLOTS];
        if slot.context == Some(context) && slot.payload == payload {
            return out.extend_from_slice(&slot.made);
        }
        let start = out.len();
        make(out);
        if payload.len().max(out.len() - start) <= MAX_LENGTH {
            slot.context = Some(context);
            payload.clone_into(&mut slot.payload);
            out[start..].clone_into(&mut slot.made);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_reused_only_for_its_own_payload_and_context() {
        let (mut memo, mut out) = (Memo::new(), Vec::new());
        let calls = [
            ((0, 0), b"a"),
            ((0, 0), b"a"),
            ((0, 1), b"a"),
            ((1, 1), b"a"),
            ((1, 1), b"b"),
        ];
        for (index, (context, payload)) in calls.into_iter().enumerate() {
            memo.append(context, payload, &mut out, |out| out.push(index));
        }
        assert_eq!(out, [0, 0, 2, 3, 4]);
    }
}
