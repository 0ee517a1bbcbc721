//! The names and versions that the server has given itself, and when it changed them.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use crate::audit::Time;

/// A version that comes back sooner never left: replicas take turns during a rolling deploy.
const OVERLAP: Duration = Duration::from_secs(60);
const MAX_REPLACED: usize = 8;

/// Its texts are masked.
#[derive(Clone)]
pub struct ServerChange {
    pub from: Arc<str>,
    pub to: Arc<str>,
    pub at: Time,
}

#[derive(Default)]
pub struct Versions(Mutex<State>);

#[derive(Default)]
struct State {
    current: Option<Arc<str>>,
    /// Each with the time at which another last took its place.
    replaced: Vec<(Arc<str>, Time)>,
    last_change: Option<ServerChange>,
}

impl Versions {
    pub fn current(&self) -> Option<Arc<str>> {
        self.0.lock().current.clone()
    }

    pub fn last_change(&self) -> Option<ServerChange> {
        self.0.lock().last_change.clone()
    }

    /// `name` is masked, since findings about other exchanges will quote it.
    pub(in crate::audit) fn note(&self, name: Arc<str>, now: Time) -> Option<ServerChange> {
        let mut state = self.0.lock();
        let previous = state.current.replace(name.clone())?;
        if previous == name {
            return None;
        }
        state.replaced.retain(|(known, at)| now - *at < OVERLAP && *known != previous);
        let never_left = state.replaced.iter().any(|(known, _)| *known == name);
        if state.replaced.len() >= MAX_REPLACED {
            state.replaced.remove(0);
        }
        state.replaced.push((previous.clone(), now));
        if never_left {
            return None;
        }
        state.last_change = Some(ServerChange { from: previous, to: name, at: now });
        state.last_change.clone()
    }
}
