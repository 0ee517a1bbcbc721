//! The time of live traffic. Durations must not change when someone sets the system's clock.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicI64, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use crate::audit::Time;

/// The calendar is read this often, so that most moments cost one reading of a clock.
const CALENDAR_INTERVAL: Duration = Duration::from_millis(100);

struct Clock {
    started: Instant,
    /// The calendar's reading at the start, from which the steady clock counts on.
    origin: Time,
    skew: AtomicI64,
    /// When the calendar is to be read again, in microseconds of the steady clock.
    next_calendar_reading: AtomicU64,
}

impl Clock {
    fn start(started: Instant, date: SystemTime) -> Self {
        Self { started, origin: date.into(), skew: 0.into(), next_calendar_reading: 0.into() }
    }

    fn read(&self, instant: Instant, calendar: impl FnOnce() -> SystemTime) -> Time {
        let steady = self.origin + (instant - self.started);
        if steady.steady_micros() >= self.next_calendar_reading.load(Relaxed) {
            let date = Time::from(calendar());
            self.skew.store(date.steady_micros() as i64 - steady.steady_micros() as i64, Relaxed);
            self.next_calendar_reading.store((steady + CALENDAR_INTERVAL).steady_micros(), Relaxed);
        }
        steady.with_skew(self.skew.load(Relaxed))
    }
}

pub fn now() -> Time {
    static CLOCK: LazyLock<Clock> = LazyLock::new(|| Clock::start(Instant::now(), SystemTime::now()));
    let clock = &*CLOCK;
    clock.read(Instant::now(), SystemTime::now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_the_calendar_changes_dates_and_no_duration() {
        let date = |text| humantime::parse_rfc3339(text).unwrap();
        let (started, noon) = (Instant::now(), date("2030-01-31T12:00:00Z"));
        for set_to in ["2030-01-31T12:10:01.500Z", "2030-01-31T11:50:01.500Z"] {
            let clock = Clock::start(started, noon);
            let sent = clock.read(started, || noon);
            let answered = clock.read(started + Duration::from_millis(1500), || date(set_to));
            assert_eq!(answered - sent, Duration::from_millis(1500));
            assert_eq!(answered.to_string(), set_to);
            assert_eq!(answered.date(), Time::from(date(set_to)));
        }
    }
}
