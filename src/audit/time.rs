//! The engine's notion of time. It comes with each event, never from a clock.

use std::{
    fmt,
    ops::{Add, Sub},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// A moment, read from two clocks. Spans and order follow the steady one, which never jumps. Dates follow the
/// calendar, which an operator or NTP may set. It prints and serialises as the calendar's reading, in RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    /// Microseconds since the Unix epoch, by the steady clock.
    steady: u64,
    /// How many microseconds the calendar is ahead of that.
    skew: i64,
}

impl Time {
    /// The end of the year 9999, the last that RFC 3339 can write.
    const LAST: u64 = 253_402_300_799_000_000;

    /// By the steady clock, in microseconds. Tables keep this alone, since it is half the size.
    pub fn steady_micros(self) -> u64 {
        self.steady
    }

    /// The same moment, at which the calendar is this many microseconds ahead of the steady clock.
    pub fn with_skew(self, skew: i64) -> Self {
        Self { skew, ..self }
    }

    /// The calendar's reading, which can be compared with a date from elsewhere, such as an expiry.
    pub fn date(self) -> Self {
        Self { steady: self.steady.saturating_add_signed(self.skew).min(Self::LAST), skew: 0 }
    }

    /// By the calendar.
    pub fn since_epoch(self) -> Duration {
        Duration::from_micros(self.date().steady)
    }

    /// The date that lies this long before its own.
    pub fn date_before(self, span: Duration) -> Self {
        Self::default() + self.since_epoch().saturating_sub(span)
    }

    /// A date and time with its offset, as other programs write it.
    pub fn from_iso8601(text: &str) -> Option<Self> {
        let time = time::OffsetDateTime::parse(text, &time::format_description::well_known::Iso8601::PARSING).ok()?;
        Some(SystemTime::from(time).into())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self::default() + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + time.since_epoch()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        let micros = span.as_micros().try_into().unwrap_or(u64::MAX);
        Self { steady: self.steady.saturating_add(micros).min(Self::LAST), ..self }
    }
}

/// Zero when `earlier` is not earlier.
impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.steady.saturating_sub(earlier.steady))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        humantime::format_rfc3339_millis((*self).into()).fmt(out)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match humantime::parse_rfc3339(&text) {
            Ok(utc) => Ok(utc.into()),
            // A log collector may have rewritten it in its own zone.
            Err(error) => Self::from_iso8601(&text.replacen(' ', "T", 1)).ok_or_else(|| Error::custom(error)),
        }
    }
}
