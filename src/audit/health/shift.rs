//! Tells whether something has become more frequent among a tool's calls, and when it has stopped being so.
//!
//! Each possible starting point among the latest calls is tried, with the likelihood ratio of "the rate changed there"
//! to "one rate explains all". Both rates are estimated, so a short past proves little. The ratio that is needed grows
//! with the number of calls, which keeps the chance of any false alarm in a tool's whole life small.

use std::time::Duration;

use crate::audit::Time;

/// How many of the latest calls are kept one by one.
pub const RECENT: usize = 128;
/// A past of this many calls is halved, so that it follows a tool over the long run.
pub const LONGEST_PAST: u32 = 8192;
/// Fewer calls than this are no past to compare with, and so no evidence of health.
pub const SHORTEST_PAST: u64 = 20;
/// The log of the likelihood ratio at which trouble is over.
const RECOVERY: f64 = 9.0;
/// Trouble that has lasted for both of these is what the tool is like.
const LONGEST_EPISODE: (u32, Duration) = (1000, Duration::from_secs(24 * 3600));
/// A fault may take this many calls to show for the first time.
const LATENT_CALLS: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub hits: u32,
    pub calls: u32,
}

impl Share {
    pub fn add(&mut self, is_hit: bool) {
        self.hits = self.hits.saturating_add(is_hit.into());
        self.calls = self.calls.saturating_add(1);
    }

    pub fn rate(self) -> f64 {
        f64::from(self.hits) / f64::from(self.calls.max(1))
    }

    /// Never 0 or 1, which no number of calls can prove.
    fn estimate(self) -> f64 {
        (f64::from(self.hits) + 0.5) / (f64::from(self.calls) + 1.0)
    }

    fn odds(self) -> f64 {
        self.estimate() / (1.0 - self.estimate())
    }

    /// The log of how much likelier these calls are at their own rate than at `rate`.
    fn surprise(self, rate: f64) -> f64 {
        let term = |count: u32, own: f64, other: f64| match count {
            0 => 0.0,
            _ => f64::from(count) * (own / other).ln(),
        };
        term(self.hits, self.rate(), rate) + term(self.calls - self.hits, 1.0 - self.rate(), 1.0 - rate)
    }
}

/// What the latest calls are held against.
#[derive(Clone, Copy)]
pub enum Baseline {
    /// All earlier calls. These are the ones that are no longer kept one by one.
    Past(Share),
    /// A rate that is acceptable in any tool.
    Tolerated(f64),
}

/// How much it takes.
#[derive(Clone, Copy)]
pub struct Demand {
    pub hits: u32,
    /// The log of the likelihood ratio.
    pub evidence: f64,
}

impl Demand {
    /// For a tool that has had this many calls. `margin` is added to the evidence.
    pub fn new(hits: u32, margin: f64, lifetime_calls: u64) -> Self {
        Self { hits, evidence: 6.0 + margin + (lifetime_calls.max(1) as f64).ln() }
    }
}

#[derive(Clone, Copy)]
pub struct Shift {
    /// The latest calls, from the first hit of the trouble on.
    pub since: Share,
    /// No calls where the baseline is a tolerated rate.
    pub before: Share,
    usual_rate: f64,
    /// By how much the evidence exceeds the demand.
    pub surplus: f64,
}

/// `latest` says for each of the latest calls whether it is a hit, the newest first.
pub fn find(latest: impl Iterator<Item = bool> + Clone, baseline: Baseline, demand: Demand) -> Option<Shift> {
    let mut all = if let Baseline::Past(past) = baseline { past } else { Share::default() };
    for is_hit in latest.clone() {
        all.add(is_hit);
    }
    let (mut since, mut best) = (Share::default(), None::<Shift>);
    for is_hit in latest {
        since.add(is_hit);
        if !is_hit || since.hits < demand.hits {
            continue;
        }
        let (before, usual_rate, evidence) = match baseline {
            Baseline::Past(_) => {
                let before = Share { hits: all.hits - since.hits, calls: all.calls - since.calls };
                if !is_marked(since, before.rate()) || since.odds() < 3.0 * before.odds() {
                    continue;
                }
                (before, before.estimate(), since.surprise(all.rate()) + before.surprise(all.rate()))
            }
            Baseline::Tolerated(rate) if is_marked(since, rate) => (Share::default(), rate, since.surprise(rate)),
            Baseline::Tolerated(_) => continue,
        };
        let surplus = evidence - demand.evidence;
        if surplus > best.map_or(0.0, |best| best.surplus) {
            best = Some(Shift { since, before, usual_rate, surplus });
        }
    }
    best
}

/// With enough calls any change is certain, but not every one matters.
fn is_marked(since: Share, usual_rate: f64) -> bool {
    since.rate() >= usual_rate + 0.1
}

/// The span within which trouble began.
#[derive(Clone, Copy)]
pub struct Onset {
    earliest: Time,
    latest: Time,
}

impl Onset {
    /// `times` are those of the latest calls, the newest first.
    pub fn of(shift: &Shift, times: impl Iterator<Item = Time> + Clone) -> Self {
        let calls = shift.since.calls as usize;
        let nth = |back: usize| times.clone().take(back).last().unwrap_or_default();
        // The first hits may have been ordinary ones, just before the trouble.
        Self { earliest: nth(calls + LATENT_CALLS), latest: nth(calls - calls / 3) }
    }

    pub fn includes(self, moment: Time) -> bool {
        (self.earliest..=self.latest).contains(&moment)
    }
}

/// Trouble that is going on. Its calls never become part of the past.
pub struct Episode {
    pub since: Share,
    pub before: Share,
    pub onset: Onset,
    usual_rate: f64,
    /// The evidence that the usual rate is back: a CUSUM of the log of the likelihood ratio.
    recovery: f64,
}

#[derive(PartialEq)]
pub enum Course {
    GoesOn,
    Ended,
    BecameUsual,
}

impl Episode {
    pub fn new(shift: &Shift, onset: Onset) -> Self {
        Self { since: shift.since, before: shift.before, onset, usual_rate: shift.usual_rate, recovery: 0.0 }
    }

    pub fn note(&mut self, is_hit: bool, now: Time) -> Course {
        // Were it to sink to the usual rate, no call would be evidence either way.
        let (usual, lately) = (self.usual_rate, self.since.estimate());
        let troubled = lately.max(usual + 0.1 * (1.0 - usual));
        let ratio = if is_hit { usual / troubled } else { (1.0 - usual) / (1.0 - troubled) };
        // No one call may end it.
        self.recovery = (self.recovery + ratio.ln().min(1.0)).max(0.0);
        self.since.add(is_hit);
        if self.recovery >= RECOVERY {
            Course::Ended
        } else if self.since.calls >= LONGEST_EPISODE.0 && now - self.onset.latest >= LONGEST_EPISODE.1 {
            Course::BecameUsual
        } else {
            Course::GoesOn
        }
    }
}
