//! The certificates that were seen last, and when each is to be judged again.

use std::time::Duration;

use parking_lot::Mutex;

use crate::audit::{Certificate, Time};

/// A certificate is judged again this often, so that its state outlives the checklist's window.
const RECHECK: Duration = Duration::from_secs(60);
/// The upstream may have renewed its certificate since the last handshake.
const UPSTREAM_TRUSTED_FOR: Duration = Duration::from_secs(3600);

struct Known {
    not_after: Time,
    seen: Time,
    judged: Time,
}

#[derive(Default)]
pub struct Certificates(Mutex<[Option<Known>; 3]>);

impl Certificates {
    pub fn note(&self, which: Certificate, not_after: Time, now: Time) {
        match &mut self.0.lock()[which as usize] {
            Some(known) if known.not_after == not_after => known.seen = now,
            slot => *slot = Some(Known { not_after, seen: now, judged: Time::default() }),
        }
    }

    /// Its expiry, if it is time to judge it.
    pub fn take_due(&self, which: Certificate, now: Time) -> Option<Time> {
        let mut all = self.0.lock();
        let known = all[which as usize].as_mut()?;
        let is_current = which != Certificate::Upstream || now - known.seen < UPSTREAM_TRUSTED_FOR;
        if !is_current || now - known.judged < RECHECK {
            return None;
        }
        known.judged = now;
        Some(known.not_after)
    }
}
