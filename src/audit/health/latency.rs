//! Whether a tool takes longer than it did. No shape is assumed for its times: the test is whether calls beyond some
//! level have become more frequent.

use std::{collections::VecDeque, time::Duration};

use super::{
    Onset, Trend,
    shift::{self, Baseline, Course, Demand, Episode, LONGEST_PAST, RECENT, SHORTEST_PAST, Share, Shift},
};
use crate::audit::Time;

/// No agent notices less than this.
const NOTICEABLE: Duration = Duration::from_millis(100);
/// Fewer slow calls than this are a hiccup.
const FEWEST: u32 = 8;
/// Where such calls were always common, they may come in runs, as when one agent asks heavy questions.
const FEWEST_IF_COMMON: u32 = 32;
const COMMON: f64 = 0.03;
/// How many times as long calls must take.
const FACTOR: u32 = 3;
/// The first calls are the tool's best until it has more of a past.
const FIRST_CALLS: u64 = 24;

/// A range of times. There are four for each doubling, from a microsecond to over an hour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket(u8);

impl Bucket {
    const COUNT: usize = 128;

    pub fn of(time: Duration) -> Self {
        let micros = u32::try_from(time.as_micros()).unwrap_or(u32::MAX).max(4);
        let octave = micros.ilog2();
        Self((4 * octave + (micros >> (octave - 2) & 3)) as u8)
    }

    fn middle(self) -> Duration {
        Duration::from_micros(((9 + 2 * u64::from(self.0 % 4)) << (self.0 / 4)) / 8)
    }

    fn halved(self) -> Self {
        Self(self.0.saturating_sub(4))
    }
}

#[derive(Clone)]
struct Histogram {
    calls: u32,
    counts: [u16; Bucket::COUNT],
}

impl Default for Histogram {
    fn default() -> Self {
        Self { calls: 0, counts: [0; Bucket::COUNT] }
    }
}

impl Histogram {
    fn add(&mut self, bucket: Bucket) {
        self.counts[usize::from(bucket.0)] += 1;
        self.calls += 1;
        if self.calls >= LONGEST_PAST {
            self.counts = self.counts.map(|count| count.div_ceil(2));
            self.calls = self.counts.iter().copied().map(u32::from).sum();
        }
    }

    fn with<'a>(mut self, entries: impl Iterator<Item = &'a Entry>) -> Self {
        for entry in entries {
            self.add(entry.bucket);
        }
        self
    }

    /// Of the calls at `level` or beyond.
    fn share(&self, level: Bucket) -> Share {
        Share { hits: self.counts[usize::from(level.0)..].iter().copied().map(u32::from).sum(), calls: self.calls }
    }

    fn quantile(&self, rank: f64) -> Bucket {
        let mut seen = 0;
        let place = self.counts.iter().position(|count| {
            seen += u32::from(*count);
            f64::from(seen) > rank * f64::from(self.calls)
        });
        Bucket(place.unwrap_or(0) as u8)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    at: Time,
    took: Duration,
    bucket: Bucket,
}

pub struct Slowed {
    pub since: Share,
    /// The median of the slow calls, and what calls of the same rank took before.
    pub takes: Duration,
    pub took: Duration,
    pub earlier_calls: u32,
    pub onset: Onset,
}

struct Slowdown {
    level: Bucket,
    took: Duration,
    episode: Episode,
}

#[derive(Default)]
pub struct Latency {
    lifetime_calls: u64,
    past: Histogram,
    /// The past as it was when it was quickest. A gradual slowdown drags `past` along, but not this.
    best: Histogram,
    /// The newest first. During a slowdown, only its own calls.
    recent: VecDeque<Entry>,
    slowdown: Option<Slowdown>,
}

impl Latency {
    pub fn heap_bytes(&self) -> usize {
        self.recent.capacity() * size_of::<Entry>()
    }

    /// For a call that was not waited for. It says nothing unless it had already taken longer than most.
    pub fn note_at_least(&mut self, waited: Duration, now: Time) -> Trend<Slowed> {
        if waited < NOTICEABLE || Bucket::of(waited) < self.best.quantile(0.5) {
            return Trend::Unknown;
        }
        self.note(waited, now)
    }

    pub fn note(&mut self, took: Duration, now: Time) -> Trend<Slowed> {
        let bucket = Bucket::of(took);
        self.remember(Entry { at: now, took, bucket });
        if self.slowdown.is_none() && took >= NOTICEABLE {
            self.look_for_shift(bucket);
        }
        match &self.slowdown {
            None if self.lifetime_calls >= SHORTEST_PAST => Trend::Steady,
            Some(slowdown) if bucket >= slowdown.level && took >= NOTICEABLE => {
                let (since, takes) = slow_calls(self.recent.iter(), slowdown.level);
                let Episode { before, onset, .. } = slowdown.episode;
                Trend::Worse(Box::new(Slowed { since, takes, took: slowdown.took, earlier_calls: before.calls, onset }))
            }
            _ => Trend::Unknown,
        }
    }

    fn remember(&mut self, entry: Entry) {
        self.lifetime_calls += 1;
        let oldest = if self.recent.len() >= RECENT { self.recent.pop_back() } else { None };
        self.recent.push_front(entry);
        if let Some(slowdown) = &mut self.slowdown {
            match slowdown.episode.note(entry.bucket >= slowdown.level, entry.at) {
                Course::GoesOn => {}
                Course::Ended => {
                    self.recent.clear();
                    self.slowdown = None;
                }
                Course::BecameUsual => *self = Self::default(),
            }
            return;
        }
        if let Some(oldest) = oldest {
            self.past.add(oldest.bucket);
        }
        if self.lifetime_calls <= FIRST_CALLS {
            self.best.add(entry.bucket);
        } else if self.lifetime_calls.is_multiple_of(RECENT as u64)
            && self.past.calls > 0
            && self.past.quantile(0.5) <= self.best.quantile(0.5)
        {
            self.best = self.past.clone();
        }
    }

    fn look_for_shift(&mut self, bucket: Bucket) {
        let level = bucket.halved();
        // Most calls of a slow tool are no slower than ever, and cost no more than this.
        if self.lifetime_calls > FIRST_CALLS && level <= self.best.quantile(0.5).min(self.past_median()) {
            return;
        }
        let Some((shift, took)) = self.sudden(level).or_else(|| self.gradual(level)) else { return };
        let onset = Onset::of(&shift, self.recent.iter().map(|entry| entry.at));
        for entry in self.recent.drain(shift.since.calls as usize..) {
            self.past.add(entry.bucket);
        }
        if self.lifetime_calls - u64::from(shift.since.calls) < FIRST_CALLS {
            self.best = self.past.clone();
        }
        self.slowdown = Some(Slowdown { level, took, episode: Episode::new(&shift, onset) });
    }

    fn past_median(&self) -> Bucket {
        if self.past.calls > 0 { self.past.quantile(0.5) } else { self.best.quantile(0.5) }
    }

    /// Holds the latest calls against all before them.
    fn sudden(&self, level: Bucket) -> Option<(Shift, Duration)> {
        let shift = self.test(self.recent.len(), &self.past, level)?;
        let before = self.past.clone().with(self.recent.iter().skip(shift.since.calls as usize));
        self.if_marked(shift, &before, level)
    }

    /// Holds a few of the latest calls against the tool at its best.
    fn gradual(&self, level: Bucket) -> Option<(Shift, Duration)> {
        let calls = self.lifetime_calls.saturating_sub(FIRST_CALLS).min(FEWEST_IF_COMMON.into());
        self.if_marked(self.test(calls as usize, &self.best, level)?, &self.best, level)
    }

    fn test(&self, calls: usize, past: &Histogram, level: Bucket) -> Option<Shift> {
        let latest = self.recent.iter().take(calls).map(|entry| entry.bucket >= level);
        // Each level is a test of its own, so each needs more evidence.
        let find = |fewest| {
            shift::find(
                latest.clone(),
                Baseline::Past(past.share(level)),
                Demand::new(fewest, 3.0, self.lifetime_calls),
            )
        };
        let shift = find(FEWEST)?;
        if shift.before.rate() >= COMMON { find(FEWEST_IF_COMMON) } else { Some(shift) }
    }

    /// Also what such calls took before.
    fn if_marked(&self, shift: Shift, before: &Histogram, level: Bucket) -> Option<(Shift, Duration)> {
        let (since, takes) = slow_calls(self.recent.iter().take(shift.since.calls as usize), level);
        let took = before.quantile(1.0 - since.rate() / 2.0).middle();
        (takes >= FACTOR * took).then_some((shift, took))
    }
}

/// How many of the calls are at `level` or beyond, and their median.
fn slow_calls<'a>(entries: impl ExactSizeIterator<Item = &'a Entry>, level: Bucket) -> (Share, Duration) {
    let calls = entries.len() as u32;
    let mut slow: Vec<_> = entries.filter(|entry| entry.bucket >= level).map(|entry| entry.took).collect();
    slow.sort_unstable();
    (Share { hits: slow.len() as u32, calls }, slow.get(slow.len() / 2).copied().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_within_an_eighth_of_its_times() {
        for micros in [100, 999, 1024, 150_000, 1_500_000, 4_000_000_000] {
            let time = Duration::from_micros(micros);
            assert!(Bucket::of(time).middle().abs_diff(time) <= time / 8, "{time:?}");
        }
        assert!(usize::from(Bucket::of(Duration::MAX).0) < Bucket::COUNT);
        assert_eq!(Bucket::of(Duration::from_millis(600)).halved(), Bucket::of(Duration::from_millis(300)));
    }
}
