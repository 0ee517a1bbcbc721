//! The pages of a list that a caller has fetched so far, as a chain from the last to the first.

use std::sync::{Arc, Weak};

use super::table::Weigh;
use crate::{
    audit::{Key, tools::Page},
    protocol::method::Method,
};

/// A longer walk is not followed.
const MAX_PAGES: usize = 1000;

pub struct Walk {
    previous: Option<Arc<Walk>>,
    /// The cursor that fetched this page; `None` for the first.
    cursor: Option<Key>,
    /// Dangling for other lists than tools.
    page: Weak<Page>,
    pub is_public: Option<bool>,
    pub length: usize,
}

impl Weigh for Arc<Walk> {
    fn heap_bytes(&self) -> usize {
        // The whole chain, as it outlives the entries of its earlier pages; at a discount, as they mostly share it.
        size_of::<Walk>() + 4 * self.length
    }
}

impl Walk {
    pub fn cursor_key(method: Method, cursor: &str) -> Key {
        Key::default().with((method, cursor))
    }

    pub fn extend(previous: Option<Arc<Self>>, cursor: Option<Key>, page: Weak<Page>, is_public: Option<bool>) -> Self {
        let previous = previous.filter(|walk| walk.length < MAX_PAGES);
        Self { length: previous.as_ref().map_or(1, |walk| walk.length + 1), previous, cursor, page, is_public }
    }

    fn steps(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |step| step.previous.as_deref())
    }

    pub fn has_used(&self, cursor: Key) -> bool {
        self.steps().any(|step| step.cursor == Some(cursor))
    }

    /// Every page from the first on, if all are still known.
    pub fn pages(&self) -> Option<Vec<Arc<Page>>> {
        let mut pages: Vec<_> = self.steps().map(|step| step.page.upgrade()).collect::<Option<_>>()?;
        pages.reverse();
        self.steps().last()?.cursor.is_none().then_some(pages)
    }
}
