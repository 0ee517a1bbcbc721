//! The stops that clients have met and not got past, which shows who keeps failing and who never came back.
//!
//! They are filed by `User-Agent` and name, which are all that a client keeps while it signs in, changes its session
//! and moves between addresses.

use std::time::Duration;

use smallvec::SmallVec;

use super::table::Weigh;
use crate::{
    audit::{Key, Step, Stop, Time},
    protocol::method::Method,
};

/// For one `User-Agent`. The one met longest ago gives way.
const MAX_TROUBLES: usize = 32;
/// A stop is forgotten when it has not come again for this long.
const MEMORY: Duration = Duration::from_secs(3600);
/// How many of the latest requests a failure's share is taken from.
pub const RECENT_REQUESTS: u32 = 20;

/// Who sent a request, and what it was.
#[derive(Clone, Copy)]
pub(in crate::audit) struct Sender {
    /// The hash of the client's name, if it is known.
    pub name: Option<Key>,
    pub caller: Key,
    /// The caller that it would be without credentials.
    pub address: Key,
    /// Which of the servers behind the upstream it asked.
    pub endpoint: Key,
    pub is_signed_in: bool,
    pub uses_http_sse: bool,
    pub method: Option<Method>,
}

/// What a streak is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::audit) enum Obstacle {
    /// `place` tells wrong paths apart.
    Stop { step: Step, stop: Stop, place: Key },
    /// The client was answered at `initialize`, and has sent nothing else yet.
    BareHandshake,
}

struct Trouble {
    sender: Sender,
    obstacle: Obstacle,
    /// Since the sender last got through.
    requests: u32,
    tries: u32,
    first: Time,
    last: Time,
    /// When the latest try ended, and how long it had waited.
    last_try: Time,
    waited: Duration,
    /// Another caller with the same client has got through since.
    is_outrun: bool,
    /// A bit for each of the latest requests, set where it stopped.
    history: u32,
}

/// How often a client has met the same stop without getting past it.
#[derive(Clone, Copy)]
pub struct Streak {
    pub requests: u32,
    /// Requests that were under way together are one try.
    pub tries: u32,
    pub since: Time,
    /// How many of its latest `RECENT_REQUESTS` stopped, in a row or not.
    pub recent_stops: u32,
    /// A finding held with this key is dropped when the client gets through.
    pub comeback: Key,
}

#[derive(Default)]
pub struct Troubles(Vec<Trouble>);

impl Weigh for Troubles {
    fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<Trouble>()
    }
}

/// The `comeback` keys of streaks that are over.
pub(in crate::audit) type Comebacks = SmallVec<[Key; 2]>;

impl Trouble {
    fn new(sender: Sender, obstacle: Obstacle, now: Time) -> Self {
        let (last_try, waited) = (Time::default(), Duration::ZERO);
        let (requests, tries, history) = (0, 0, 0);
        Self { sender, obstacle, requests, tries, first: now, last: now, last_try, waited, is_outrun: false, history }
    }

    fn comeback(&self, user_agent: Key) -> Key {
        user_agent.with((self.sender.name, self.obstacle))
    }

    fn stop(&self) -> Option<Stop> {
        match self.obstacle {
            Obstacle::Stop { stop, .. } => Some(stop),
            Obstacle::BareHandshake => None,
        }
    }

    /// A client without a session may not repeat its name, so a missing one matches any.
    fn may_be_of(&self, sender: &Sender) -> bool {
        self.sender.name.is_none() || sender.name.is_none() || self.sender.name == sender.name
    }

    /// Whether a request that got through shows that the way is open where this one stopped.
    fn is_overcome_by(&self, sender: &Sender) -> bool {
        let is_handshake = |method: Option<Method>| method.is_some_and(Method::is_handshake);
        let is_same_request =
            self.sender.method == sender.method || (is_handshake(self.sender.method) && is_handshake(sender.method));
        match self.stop() {
            Some(Stop::WrongPath) => true,
            _ if self.sender.endpoint != sender.endpoint => false,
            None => sender.method != Some(Method::Initialize),
            Some(Stop::Failed | Stop::GaveUp | Stop::SessionEnded | Stop::ErrorAnswer) => is_same_request,
            Some(Stop::Challenged) => is_same_request || sender.is_signed_in,
            Some(_) => true,
        }
    }

    fn start_over(&mut self) {
        self.requests = 0;
        self.tries = 0;
    }

    fn push_history(&mut self, has_stopped: bool) {
        self.history = (self.history << 1 | u32::from(has_stopped)) & ((1 << RECENT_REQUESTS) - 1);
    }
}

impl Troubles {
    pub(in crate::audit) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `started` is when the request began, and `waited` how long the client waited for it.
    pub(in crate::audit) fn note_stop(
        &mut self,
        user_agent: Key,
        sender: Sender,
        obstacle: Obstacle,
        (started, waited): (Time, Duration),
        now: Time,
    ) -> Streak {
        self.0.retain(|trouble| now - trouble.last < MEMORY);
        let is_alike = |trouble: &Trouble| trouble.obstacle == obstacle && trouble.sender.name == sender.name;
        let is_new_try =
            !self.0.iter().any(|trouble| is_alike(trouble) && trouble.tries > 0 && trouble.last_try > started);

        let trouble = self.entry(sender, obstacle, now);
        // A timeout is always the same, and a person's patience is not.
        if trouble.stop() == Some(Stop::GaveUp) && waited.abs_diff(trouble.waited) > waited / 5 {
            trouble.start_over();
        }
        if trouble.requests == 0 {
            trouble.first = now;
        }
        trouble.requests = trouble.requests.saturating_add(1);
        trouble.last = now;
        trouble.waited = waited;
        trouble.is_outrun = false;
        if is_new_try {
            trouble.tries = trouble.tries.saturating_add(1);
            trouble.last_try = now;
            trouble.push_history(true);
        }

        let (recent_stops, comeback) = (trouble.history.count_ones(), trouble.comeback(user_agent));
        let mut streak = Streak { requests: 0, tries: 0, since: now, recent_stops, comeback };
        for trouble in self.0.iter().filter(|trouble| is_alike(trouble) && !trouble.is_outrun && trouble.requests > 0) {
            streak.requests = streak.requests.saturating_add(trouble.requests);
            streak.tries = streak.tries.saturating_add(trouble.tries);
            streak.since = streak.since.min(trouble.first);
        }
        streak
    }

    fn entry(&mut self, sender: Sender, obstacle: Obstacle, now: Time) -> &mut Trouble {
        let known = self.0.iter().position(|trouble| {
            let own = &trouble.sender;
            trouble.obstacle == obstacle
                && (own.name, own.caller, own.method) == (sender.name, sender.caller, sender.method)
        });
        let trouble = known.map_or_else(|| Trouble::new(sender, obstacle, now), |index| self.0.remove(index));
        if self.0.len() >= MAX_TROUBLES {
            self.0.remove(0);
        }
        self.0.reserve_exact(1);
        self.0.push_mut(trouble)
    }

    /// The sender's request got through.
    pub(in crate::audit) fn note_pass(&mut self, user_agent: Key, sender: &Sender, now: Time) -> Comebacks {
        let mut comebacks = Comebacks::new();
        self.0.retain_mut(|trouble| {
            if now - trouble.last >= MEMORY {
                return false;
            }
            if !trouble.may_be_of(sender) {
                return true;
            }
            let is_overcome = trouble.is_overcome_by(sender);
            // A client that only ends its session has not gone on.
            let has_gone_on = is_overcome || (trouble.stop().is_some() && sender.method.is_some());
            if trouble.requests > 0 && !trouble.is_outrun && has_gone_on {
                comebacks.push(trouble.comeback(user_agent));
            }
            if !is_overcome {
                return true;
            }
            if trouble.stop() != Some(Stop::Failed) {
                return false;
            }
            // One user's refused key is not mended by another's good one.
            if trouble.sender.caller != sender.caller && trouble.sender.caller != sender.address {
                trouble.is_outrun = true;
                return true;
            }
            // It got through in another way than it had tried, so that was a probe and no failure.
            if (trouble.sender.caller, trouble.sender.method) != (sender.caller, sender.method) || sender.uses_http_sse
            {
                return false;
            }
            trouble.start_over();
            trouble.push_history(false);
            trouble.history != 0
        });
        comebacks
    }

    /// The sender has moved on to another stop. `is_explained` says that a rule has named the cause at that step.
    pub(in crate::audit) fn note_move(
        &mut self,
        user_agent: Key,
        sender: &Sender,
        (step, stop): (Step, Stop),
        is_explained: bool,
    ) -> Comebacks {
        let mut comebacks = Comebacks::new();
        self.0.retain(|trouble| {
            let is_over = match trouble.obstacle {
                Obstacle::BareHandshake => sender.method != Some(Method::Initialize),
                Obstacle::Stop { step: own, .. } if is_explained && own == step => true,
                // It has fallen back, or has turned out to speak the current transport.
                Obstacle::Stop { stop: Stop::EraRefused, .. } => stop != Stop::EraRefused && sender.method.is_some(),
                Obstacle::Stop { stop: Stop::StreamRefused, .. } => sender.method.is_some(),
                Obstacle::Stop { .. } => false,
            };
            if is_over && trouble.may_be_of(sender) {
                comebacks.push(trouble.comeback(user_agent));
                return false;
            }
            true
        });
        comebacks
    }
}
