//! One tool's calls and their times, over a sliding window. A tool uses few buckets, so only those take room.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use crate::audit::{Time, health::Bucket};
use crate::output::tally::SLICES;

#[derive(Clone, Copy, Default)]
struct Times {
    count: u32,
    seconds: f64,
}

#[derive(Default)]
struct Slice {
    end: Time,
    calls: u64,
    failures: u64,
    /// A slice may begin before a window does, and a failure before a fix must not show after it.
    last_call: Time,
    last_failure: Time,
    times: Vec<(Bucket, Times)>,
}

/// The newest slice last.
#[derive(Default)]
pub struct Usage(VecDeque<Slice>);

#[derive(Default)]
pub struct Totals {
    pub calls: u64,
    pub failures: u64,
    /// The number of calls in each bucket, and their seconds in all.
    times: BTreeMap<Bucket, (u64, f64)>,
}

impl Usage {
    pub fn add(&mut self, has_failed: bool, took: Option<Duration>, now: Time, window: impl FnOnce() -> Duration) {
        if self.0.back().is_none_or(|slice| slice.end < now) {
            if self.0.len() > SLICES as usize {
                self.0.pop_front();
            }
            self.0.push_back(Slice { end: now + window() / SLICES, ..Slice::default() });
        }
        let Some(slice) = self.0.back_mut() else { return };
        slice.calls += 1;
        slice.last_call = now;
        if has_failed {
            slice.failures += 1;
            slice.last_failure = now;
        }
        let Some(took) = took else { return };
        let bucket = Bucket::of(took);
        match slice.times.iter_mut().find(|(known, _)| *known == bucket) {
            Some((_, times)) => {
                times.count = times.count.saturating_add(1);
                times.seconds += took.as_secs_f64();
            }
            None => slice.times.push((bucket, Times { count: 1, seconds: took.as_secs_f64() })),
        }
    }

    pub fn add_to(&self, totals: &mut Totals, now: Time, window: Duration) {
        for slice in self.0.iter().filter(|slice| now - slice.last_call < window) {
            totals.calls += slice.calls - slice.failures;
            if now - slice.last_failure < window {
                totals.calls += slice.failures;
                totals.failures += slice.failures;
            }
            for (bucket, times) in &slice.times {
                let (count, seconds) = totals.times.entry(*bucket).or_default();
                *count += u64::from(times.count);
                *seconds += times.seconds;
            }
        }
    }
}

impl Totals {
    /// In milliseconds: the mean of the bucket that holds this rank.
    pub fn quantile(&self, rank: f64) -> Option<f64> {
        let timed: u64 = self.times.values().map(|(count, _)| count).sum();
        let mut seen = 0;
        let (count, seconds) = self.times.values().find(|(count, _)| {
            seen += count;
            seen as f64 >= rank * timed as f64
        })?;
        Some((seconds / *count as f64 * 1e6).round() / 1e3)
    }
}
