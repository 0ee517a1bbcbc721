//! Label values that come from the wire: redacted, and from a capped set.

use std::{collections::HashSet, sync::Arc};

use parking_lot::RwLock;

use super::Redacted;
use crate::audit::LazySecrets;

pub const OTHER: &str = "other";
/// A client that gave no name.
pub const UNKNOWN: &str = "unknown";
const MAX_CHARS: usize = 128;

pub struct Labels {
    capacity: usize,
    admitted: RwLock<HashSet<Arc<str>>>,
}

impl Labels {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, admitted: RwLock::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.admitted.read().contains(name)
    }

    /// Whether `name` may be a label as it is: redaction leaves it alone, and there is room.
    pub fn admit(&self, name: &str, secrets: LazySecrets) -> bool {
        if self.has(name) {
            return true;
        }
        if name.is_empty()
            || self.admitted.read().len() >= self.capacity
            || *Redacted::new(name, &secrets(), MAX_CHARS) != *name
        {
            return false;
        }
        let mut admitted = self.admitted.write();
        if admitted.len() >= self.capacity {
            return false;
        }
        admitted.insert(name.into());
        true
    }
}
