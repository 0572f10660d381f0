//! The event that each id belongs to.

use foldhash::HashMap;

/// The kernel numbers its events one after another, so few ids of a recording share a slot.
const SLOTS: usize = 256;

/// A map from ids to the indexes of events, which is asked once for every sample.
#[derive(Clone, Debug, Default)]
pub(crate) struct EventIds {
    all: HashMap<u64, usize>,
    /// The latest id with each remainder.
    slots: Vec<Option<(u64, u32)>>,
}

impl EventIds {
    pub fn insert(&mut self, id: u64, index: usize) {
        self.all.insert(id, index);
        self.slots.resize(SLOTS, None);
        self.slots[id as usize % SLOTS] = u32::try_from(index).ok().map(|index| (id, index));
    }

    #[inline]
    pub fn get(&self, id: u64) -> Option<usize> {
        match self.slots.get(id as usize % SLOTS) {
            Some(&Some((known, index))) if known == id => Some(index as usize),
            _ => self.search(id),
        }
    }

    #[inline(never)]
    fn search(&self, id: u64) -> Option<usize> {
        self.all.get(&id).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_share_a_slot_are_told_apart() {
        let (mut ids, far) = (EventIds::default(), SLOTS as u64);
        [(7, 0), (7 + far, 1), (8, 2), (8, 3)]
            .into_iter()
            .for_each(|(id, index)| ids.insert(id, index));
        let found = [7, 7 + far, 8, 8 + far].map(|id| ids.get(id));
        assert_eq!(found, [Some(0), Some(1), Some(3), None]);
    }
}
