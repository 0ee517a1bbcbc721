//! One agent that tries again is one piece of evidence against a tool, not many. `retry-loop` and `burst-collapse`
//! tell of the repeats themselves.

use std::time::Duration;

use super::{Cause, ToolFailure};
use crate::audit::{Key, Time};

const MAX_SERIES: usize = 16;

struct Series {
    key: Key,
    counted: Time,
    seen: Time,
    tries: u32,
}

/// The one seen last comes last.
#[derive(Default)]
pub struct Repeats(Vec<Series>);

impl Repeats {
    pub fn heap_bytes(&self) -> usize {
        self.0.capacity() * size_of::<Series>()
    }

    /// The same call has worked, so its next failure is news.
    pub fn forget(&mut self, key: Key) {
        self.0.retain(|series| series.key != key);
    }

    pub fn is_news(&mut self, failure: &ToolFailure, now: Time) -> bool {
        // Beyond `most` tries it is no longer a retry or a burst, but how the tool is being used.
        let (pause, most) = match failure.cause {
            _ if failure.is_breakdown => (Duration::from_secs(1), 60),
            Cause::Refusal => (Duration::from_secs(30), u32::MAX),
            _ => (Duration::from_secs(30), 10),
        };
        let known = self.0.iter().position(|series| series.key == failure.series).map(|index| self.0.remove(index));
        let mut series = match known {
            Some(series) if now - series.seen < pause => series,
            _ => Series { key: failure.series, counted: now, seen: now, tries: 0 },
        };
        series.tries = series.tries.saturating_add(1);
        series.seen = now;
        let is_news = series.tries == 1 || series.tries > most || now - series.counted >= pause;
        if is_news {
            series.counted = now;
        }
        if self.0.len() >= MAX_SERIES {
            self.0.remove(0);
        }
        self.0.push(series);
        is_news
    }
}
