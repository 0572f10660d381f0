//! The names of inlined functions and the paths of source files, each kept once.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::Images;

/// Stands for one text in a session: see [`Images::text`].
///
/// Equal texts have equal ids. Which id a text gets depends on the order in which threads ran, so
/// ids have no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextId(NonZeroU32);

#[derive(Default)]
pub(super) struct Texts {
    list: boxcar::Vec<Arc<[u8]>>,
    ids: Mutex<HashMap<Arc<[u8]>, TextId>>,
}

impl Images {
    /// The text with this id, which must come from the same session.
    #[inline]
    pub fn text(&self, id: TextId) -> &[u8] {
        &self.texts.list[id.0.get() as usize - 1]
    }

    pub(crate) fn intern(&self, text: &[u8]) -> TextId {
        let text = &*super::spelled(text.into(), self.one_line_names);
        let mut ids = (self.texts.ids.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(id) = ids.get(text) {
            return *id;
        }
        let text: Arc<[u8]> = text.into();
        let index = self.texts.list.push(Arc::clone(&text));
        let id = TextId(NonZeroU32::MIN.saturating_add(index as u32));
        ids.insert(text, id);
        id
    }
}
