//! When things arrived on one response.

use std::time::Duration;

use super::Time;

/// Shorter pauses between events are not remembered.
const NOTABLE_GAP: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Timeline {
    /// Silence before this is no evidence: we were not reading.
    pub listening_since: Time,
    pub last_byte: Time,
    /// The last event or comment, else the end of the request.
    pub last_item: Time,
    /// When the latest notable pause ended, and how long it was.
    pub gap: Option<(Time, Duration)>,
    pub messages: u64,
    /// When the last of the request's responses came.
    pub answered: Option<Time>,
    /// An event had an id, so a legacy client can resume.
    pub is_resumable: bool,
    pub retry: Option<Duration>,
    pub is_mid_event: bool,
}

impl Timeline {
    /// How long we have been listening since `moment`.
    pub fn since(&self, moment: Time, now: Time) -> Duration {
        now - moment.max(self.listening_since)
    }

    pub fn note_item(&mut self, now: Time) {
        let pause = self.since(self.last_item, now);
        if pause >= NOTABLE_GAP {
            self.gap = Some((now, pause));
        }
        self.last_item = now;
    }
}
