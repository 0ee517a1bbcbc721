//! Counts over a sliding window, in bounded memory.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::audit::Time;

/// A count may outlive the window by one slice.
pub const SLICES: u32 = 60;

/// By the time at which each slice ends.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally(BTreeMap<Time, Vec<u64>>);

impl Tally {
    /// The counters of the current slice. Their number, `width`, is the same in every call.
    pub fn at(&mut self, now: Time, window: Duration, width: usize) -> &mut [u64] {
        let end = self.slice_end(now, window);
        if self.0.len() > 2 * SLICES as usize && !self.0.contains_key(&end) {
            self.0.pop_first();
        }
        let counts = self.0.entry(end).or_default();
        counts.resize(width, 0);
        counts
    }

    /// Of the slice that `now` is in, or that would begin with it.
    pub fn slice_end(&self, now: Time, window: Duration) -> Time {
        let slice = window / SLICES;
        let current = self.0.range(now..).next().map(|(end, _)| *end).filter(|end| *end - now <= slice);
        current.unwrap_or(now + slice)
    }

    /// Adds the counts of another that are still within the window.
    pub fn absorb(&mut self, other: &Self, now: Time, window: Duration) {
        for (end, counts) in other.0.iter().filter(|(end, _)| now - **end < window) {
            let near = self.0.range(end..).next().map(|(own, _)| *own).filter(|own| *own - *end <= window / SLICES);
            let totals = self.0.entry(near.unwrap_or(*end)).or_insert_with(|| vec![0; counts.len()]);
            add(totals, counts);
        }
    }

    /// Each new counter takes over the one at its place, or starts at zero.
    pub fn rearranged(&self, places: &[Option<usize>]) -> Self {
        let pick = |counts: &[u64]| {
            places.iter().map(|place| place.and_then(|place| counts.get(place).copied()).unwrap_or(0)).collect()
        };
        Self(self.0.iter().map(|(end, counts)| (*end, pick(counts))).collect())
    }

    /// When the last slice began in which this counter rose.
    pub fn last_slice_start(&self, counter: usize, window: Duration) -> Time {
        let last = self.0.iter().rfind(|(_, counts)| counts.get(counter).is_some_and(|count| *count > 0));
        last.map(|(end, _)| end.date_before(window / SLICES)).unwrap_or_default()
    }

    pub fn add_to(&self, totals: &mut [u64], now: Time, window: Duration) {
        for (_, counts) in self.0.iter().filter(|(end, _)| now - **end < window) {
            add(totals, counts);
        }
    }
}

fn add(totals: &mut [u64], counts: &[u64]) {
    for (total, count) in totals.iter_mut().zip(counts) {
        *total += count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_leave_with_the_window_and_memory_stays_flat() {
        let (mut tally, window) = (Tally::default(), Duration::from_secs(600));
        let at = |seconds| Time::default() + Duration::from_secs(seconds);
        (0..100_000).for_each(|second| tally.at(at(second), window, 1)[0] += 1);
        let total = |now| {
            let mut totals = [0];
            tally.add_to(&mut totals, at(now), window);
            totals[0]
        };
        assert!((600..=611).contains(&total(99_999)));
        assert_eq!(total(100_611), 0);
        assert!(tally.0.len() <= 121);
    }
}
