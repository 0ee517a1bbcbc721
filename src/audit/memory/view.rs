//! What the server has offered to one caller in one era.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use super::{Lineup, table::Weigh};
use crate::{
    audit::{Key, Time, tools::Toolset},
    protocol::capabilities::Capabilities,
};

/// Returns to an earlier list that are further apart than this are roll-backs, not flapping.
const FLAPPING_SPAN: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct View {
    pub capabilities: Option<(Capabilities, Time)>,
    /// Until the server says that it changed.
    pub tools: Option<HeldList>,
    /// The server said that the list changed, and it has not been fetched since.
    pub change_announced: bool,
    /// A session's lists are compared with its own, since a server may change them for one session alone.
    pub history: Option<Box<History>>,
}

/// The complete list that a caller got last.
pub struct HeldList {
    pub toolset: Weak<Toolset>,
    pub fetched: Time,
    /// The hash of the name and version that the server gave with it.
    pub server: Option<Key>,
    /// Kept here to spare each call a look-up.
    pub lineup: Arc<Lineup>,
}

impl Weigh for View {
    fn heap_bytes(&self) -> usize {
        self.history.as_ref().map_or(0, |_| size_of::<History>())
    }
}

/// The lists that one caller has had.
#[derive(Default)]
pub struct History {
    latest: Weak<Toolset>,
    latest_at: Time,
    /// The digests of the latest list and of those before it.
    contents: [Option<u64>; 4],
    order: u64,
    returns: u32,
    last_return: Time,
}

impl Weigh for History {}

/// The last list that a caller had before this process started.
#[derive(Clone)]
pub struct EarlierList {
    pub fingerprint: String,
    /// Redacted, as it was stored. `None` where it was too large for that.
    pub toolset: Option<Arc<Toolset>>,
    pub seen: Time,
}

/// How a list compares with the caller's last.
pub struct Relisting {
    /// `None` once it was evicted.
    pub previous: Option<Arc<Toolset>>,
    pub previous_age: Duration,
    pub is_changed: bool,
    pub is_reordered: bool,
    /// How often the list has lately gone back to an earlier one, unannounced. Zero unless it just did.
    pub returns: u32,
}

impl History {
    /// `None` for the caller's first list.
    pub fn note(&mut self, toolset: &Arc<Toolset>, is_announced: bool, now: Time) -> Option<Relisting> {
        let (last, content) = (self.contents[0], Some(toolset.content));
        let is_changed = last != content;
        let is_return = is_changed && !is_announced && self.contents.contains(&content);
        if is_return {
            self.returns = if now - self.last_return > FLAPPING_SPAN { 1 } else { self.returns.saturating_add(1) };
            self.last_return = now;
        }
        if is_changed {
            self.contents.rotate_right(1);
            self.contents[0] = content;
        }
        let previous = std::mem::replace(&mut self.latest, Arc::downgrade(toolset));
        let is_reordered = std::mem::replace(&mut self.order, toolset.order) != toolset.order && !is_changed;
        let previous_age = now - std::mem::replace(&mut self.latest_at, now);
        let returns = if is_return { self.returns } else { 0 };
        last.map(|_| Relisting { previous: previous.upgrade(), previous_age, is_changed, is_reordered, returns })
    }
}
