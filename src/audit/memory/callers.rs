//! Whom each credential stands for, so that this is worked out once and not for each request.

use std::time::Duration;

use super::{Memory, table::Weigh};
use crate::audit::{Key, Time};

/// The watch for a credential is renewed this often while it is in use.
const RENEWAL: Duration = Duration::from_secs(10);

/// What stays the same when a token is renewed.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity {
    pub holder: Key,
    /// What the token allows.
    pub scope: Key,
}

impl Identity {
    /// A credential that nothing links to any other is its own holder.
    pub fn of_bare_credential(hash: Key) -> Self {
        Self { holder: hash, scope: Key::default() }
    }
}

#[derive(Clone, Copy)]
pub struct KnownCredential {
    /// From a JWT's claims, a token request or a session.
    pub identity: Option<Identity>,
    pub expiry: Option<Time>,
    pub is_accepted: bool,
    looks_like_key: bool,
    watched: Option<Time>,
}

impl Weigh for KnownCredential {}

impl KnownCredential {
    pub fn new(looks_like_key: bool) -> Self {
        Self { identity: None, expiry: None, is_accepted: false, looks_like_key, watched: None }
    }

    fn is_watch_due(&self, now: Time) -> bool {
        // Anyone can send a word as a token. That must not turn the word into a secret for everyone else.
        let is_secret = self.is_accepted || self.looks_like_key;
        is_secret && self.watched.is_none_or(|watched| now - watched >= RENEWAL)
    }
}

impl Memory {
    /// Whether the server has served a request with this credential.
    pub fn has_accepted(&self, credential: &str) -> bool {
        self.callers.peek(self.key.of(credential.as_bytes()), |known| known.is_accepted) == Some(true)
    }

    /// Starts the watch for a token or a client's secret as soon as an authorization server hands it out.
    pub(in crate::audit) fn watch_issued(&self, secret: &str, now: Time) {
        self.credentials.watch(secret.as_bytes(), now);
    }

    /// Looks up a credential that is in use, and keeps up the watch for it in text.
    pub(in crate::audit) fn note_credential(
        &self,
        hash: Key,
        credential: &[u8],
        now: Time,
        new: impl FnOnce() -> KnownCredential,
    ) -> KnownCredential {
        let (known, is_watch_due) = self.callers.upsert_with(hash, now, new, |known| {
            let is_due = known.is_watch_due(now);
            if is_due {
                known.watched = Some(now);
            }
            (*known, is_due)
        });
        if is_watch_due {
            self.credentials.watch(credential, now);
        }
        known
    }
}
