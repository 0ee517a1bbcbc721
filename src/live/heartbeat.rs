//! Notices when we were not running, so that our own delay is never held against the server.
//!
//! A stopped process, a throttled container and a busy thread all look alike: a timer fires late.

use std::{ops::Range, time::Duration};

use crate::audit::{Event, Time};

/// The time between beats while an exchange is open. With `SHORT_STALL` it finds every stall of 50 ms,
/// which is the least that can make separate events look as if they had come together.
pub const BEAT: Duration = Duration::from_millis(20);
const SHORT_STALL: Duration = Duration::from_millis(30);
/// After a longer one, even a silence of many seconds may have ended unseen.
const LONG_STALL: Duration = Duration::from_millis(250);
/// For this long after a stall, we may still be reading what came during it.
const AFTERMATH: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Stall {
    Short,
    Long,
}

impl Stall {
    /// What the engine must be told before the event that is in doubt.
    pub fn event(self) -> Event {
        match self {
            Self::Short => Event::Delayed,
            Self::Long => Event::Paused,
        }
    }
}

#[derive(Default)]
pub struct Heartbeat {
    due: Option<Time>,
    stall_ended: Time,
    stall_length: Duration,
    /// The times, in steady microseconds, that are plainly free of doubt. Nearly every event has one of them.
    calm: Range<u64>,
}

impl Heartbeat {
    /// Notes that we are running, and mean to beat again after `interval`.
    pub fn beat(&mut self, now: Time, interval: Duration) {
        if self.lateness(now) > SHORT_STALL {
            self.stall_length = self.recent_stall(now);
            self.stall_ended = now;
        }
        self.due = Some(now + interval);
        self.calm = (self.stall_ended + AFTERMATH).steady_micros()..(now + interval).steady_micros();
    }

    /// The stall that puts the time of `event` in doubt, if one does.
    pub fn doubt(&self, event: &Event, now: Time) -> Option<Stall> {
        if self.calm.contains(&now.steady_micros()) {
            return None;
        }
        let stall = self.recent_stall(now);
        if stall > LONG_STALL {
            Some(Stall::Long)
        } else if stall > SHORT_STALL && matches!(event, Event::ResponseData(_)) {
            Some(Stall::Short)
        } else {
            None
        }
    }

    fn lateness(&self, now: Time) -> Duration {
        self.due.map_or(Duration::ZERO, |due| now - due)
    }

    /// An event that waited may be read before the late beat or after it.
    fn recent_stall(&self, now: Time) -> Duration {
        if now - self.stall_ended < AFTERMATH { self.stall_length.max(self.lateness(now)) } else { self.lateness(now) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(millis: u64) -> Time {
        Time::default() + Duration::from_millis(1000 + millis)
    }

    fn caveat_for_data(heartbeat: &Heartbeat, millis: u64) -> &'static str {
        match heartbeat.doubt(&Event::ResponseData("x".into()), at(millis)).map(Stall::event) {
            Some(Event::Paused) => "paused",
            Some(Event::Delayed) => "delayed",
            _ => "none",
        }
    }

    #[test]
    fn a_stall_is_noticed_before_and_after_the_late_beat_and_then_forgotten() {
        for (stall, expected) in [(45, "none"), (51, "delayed"), (200, "delayed"), (600, "paused")] {
            let mut heartbeat = Heartbeat::default();
            heartbeat.beat(at(0), BEAT);
            assert_eq!(caveat_for_data(&heartbeat, stall), expected);
            heartbeat.beat(at(stall), BEAT);
            assert_eq!(caveat_for_data(&heartbeat, stall + 1), expected);
            for beat in [20, 40, 60] {
                heartbeat.beat(at(stall + beat), BEAT);
            }
            assert_eq!(caveat_for_data(&heartbeat, stall + 61), "none");
        }
    }

    #[test]
    fn a_short_stall_does_not_restart_the_count_of_a_long_silence() {
        let mut heartbeat = Heartbeat::default();
        heartbeat.beat(at(0), BEAT);
        assert!(heartbeat.doubt(&Event::Tick, at(200)).is_none());
    }
}
