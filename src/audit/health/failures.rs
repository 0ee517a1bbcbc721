//! Whether a tool fails more than it did, or more than any tool should.

use std::collections::VecDeque;

use super::{
    Cause, Onset, Quote, Trend,
    groups::Groups,
    shift::{self, Baseline, Course, Demand, Episode, LONGEST_PAST, RECENT, SHORTEST_PAST, Share, Shift},
};
use crate::audit::{Key, Time};

/// Fewer failures than this are a blip, however unlikely.
const FEWEST: u32 = 5;
/// Refusals come in runs, as when an agent looks for a file, so more of them are needed.
const FEWEST_REFUSALS: u32 = 10;

pub struct Failing {
    pub since: Share,
    /// No calls where the tool is held against what any tool may do.
    pub before: Share,
    /// The counts are of the leading group alone, or of its cause, rather than of all failures.
    pub subject: Subject,
    pub leading: Quote,
    pub onset: Onset,
}

/// The failures of a tool that has yet to work.
pub struct Unbroken {
    /// By `Cause`.
    pub counts: [u32; Cause::ALL.len()],
    pub leading: Quote,
}

/// Which failures are counted.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    All,
    Cause(Cause),
    Group(Key),
}

#[derive(Clone, Copy)]
struct Entry {
    at: Time,
    failure: Option<(Key, Cause)>,
}

impl Entry {
    fn is(&self, subject: Subject) -> bool {
        self.failure.is_some_and(|(group, cause)| match subject {
            Subject::All => true,
            Subject::Cause(wanted) => cause == wanted,
            Subject::Group(wanted) => group == wanted,
        })
    }
}

/// The calls before the recent ones.
#[derive(Default)]
struct Past {
    calls: u32,
    causes: [u32; Cause::ALL.len()],
    groups: Vec<(Key, u32)>,
}

impl Past {
    fn add(&mut self, entry: Entry) {
        self.calls += 1;
        if let Some((group, cause)) = entry.failure {
            self.causes[cause as usize] += 1;
            match self.groups.iter_mut().find(|(known, _)| *known == group) {
                Some((_, count)) => *count += 1,
                None => self.groups.push((group, 1)),
            }
        }
        if self.calls >= LONGEST_PAST {
            let groups = self.groups.iter_mut().map(|(_, count)| count);
            for count in groups.chain(&mut self.causes).chain([&mut self.calls]) {
                *count /= 2;
            }
        }
    }

    fn share(&self, subject: Subject) -> Share {
        let hits = match subject {
            Subject::All => self.causes.iter().sum(),
            Subject::Cause(cause) => self.causes[cause as usize],
            Subject::Group(group) => self.groups.iter().find(|(known, _)| *known == group).map_or(0, |known| known.1),
        };
        Share { hits, calls: self.calls }
    }
}

#[derive(Default)]
pub struct Failures {
    lifetime_calls: u64,
    has_worked: bool,
    past: Past,
    /// The newest first. During an episode, only its own calls.
    recent: VecDeque<Entry>,
    episode: Option<(Subject, Episode)>,
}

impl Failures {
    pub fn heap_bytes(&self) -> usize {
        self.recent.capacity() * size_of::<Entry>() + self.past.groups.capacity() * size_of::<(Key, u32)>()
    }

    pub fn worked(&mut self, now: Time) -> Trend<Failing> {
        if !self.has_worked {
            // An outage that it began with is no past to hold it against.
            let faults = self.recent.iter().filter(|entry| !entry.is(Subject::Cause(Cause::Refusal)));
            if faults.count() >= FEWEST as usize {
                *self = Self::default();
            }
            self.has_worked = true;
        }
        self.note(Entry { at: now, failure: None });
        self.calm()
    }

    pub fn failed(&mut self, group: Key, cause: Cause, groups: &Groups, now: Time) -> Trend<Failing> {
        let entry = Entry { at: now, failure: Some((group, cause)) };
        self.note(entry);
        if !self.has_worked {
            return Trend::Unknown;
        }
        if self.episode.is_none() {
            self.look_for_shift(group, cause, groups);
        }
        let Some((subject, episode)) = &self.episode else { return self.calm() };
        let count = |group| self.count(|entry| entry.is(*subject) && entry.is(Subject::Group(group)));
        let Some(leading) = groups.leading(count) else { return Trend::Unknown };
        // The tool's ordinary refusals go on beside its fault.
        if cause == Cause::Refusal && (leading.cause != Cause::Refusal || !entry.is(*subject)) {
            return Trend::Unknown;
        }
        let since = Share { hits: self.count(|entry| entry.is(*subject)), calls: self.recent.len() as u32 };
        Trend::Worse(Box::new(Failing {
            since,
            before: episode.before,
            subject: *subject,
            leading,
            onset: episode.onset,
        }))
    }

    pub fn unbroken(&self, groups: &Groups) -> Option<Box<Unbroken>> {
        if self.has_worked {
            return None;
        }
        let total = |subject| self.past.share(subject).hits + self.count(|entry| entry.is(subject));
        let leading = groups.leading(|group| total(Subject::Group(group)))?;
        Some(Box::new(Unbroken { counts: Cause::ALL.map(|cause| total(Subject::Cause(cause))), leading }))
    }

    /// A group that takes another's place takes its past too, or each of many rare texts would seem new.
    pub fn rename_group(&mut self, old: Key, new: Key) {
        let in_past = self.past.groups.iter_mut().map(|(group, _)| group);
        let in_recent = self.recent.iter_mut().filter_map(|entry| Some(&mut entry.failure.as_mut()?.0));
        for group in in_past.chain(in_recent).filter(|group| **group == old) {
            *group = new;
        }
    }

    fn count(&self, is_wanted: impl Fn(&Entry) -> bool) -> u32 {
        self.recent.iter().filter(|entry| is_wanted(entry)).count() as u32
    }

    fn calm(&self) -> Trend<Failing> {
        if self.episode.is_none() && self.lifetime_calls >= SHORTEST_PAST { Trend::Steady } else { Trend::Unknown }
    }

    fn note(&mut self, entry: Entry) {
        self.lifetime_calls += 1;
        let oldest = if self.recent.len() >= RECENT { self.recent.pop_back() } else { None };
        self.recent.push_front(entry);
        let Some((subject, episode)) = &mut self.episode else {
            if let Some(oldest) = oldest {
                self.past.add(oldest);
            }
            return;
        };
        match episode.note(entry.is(*subject), entry.at) {
            Course::GoesOn => return,
            Course::Ended => self.recent.clear(),
            Course::BecameUsual => self.past = Past::default(),
        }
        self.episode = None;
    }

    fn look_for_shift(&mut self, group: Key, cause: Cause, groups: &Groups) {
        let (fewest, margin) = if cause == Cause::Refusal { (FEWEST_REFUSALS, 3.0) } else { (FEWEST, 0.0) };
        let test = |subject: Subject, baseline: Baseline, margin: f64| {
            let latest = self.recent.iter().map(move |entry| entry.is(subject));
            Some((subject, shift::find(latest, baseline, Demand::new(fewest, margin, self.lifetime_calls))?))
        };
        let against_past = |subject, margin| test(subject, Baseline::Past(self.past.share(subject)), margin);
        let (of_cause, of_group) = (Subject::Cause(cause), Subject::Group(group));
        let mut found = against_past(Subject::All, margin);
        // A tool has several causes and groups, and so several chances for one to look new.
        if found.is_none() && groups.len() > 1 {
            found = against_past(of_cause, margin + 1.0).or_else(|| against_past(of_group, margin + 2.0));
        }
        if found.is_none()
            && let Some(share) = cause.tolerated_share()
        {
            found = test(of_cause, Baseline::Tolerated(share), 0.0);
        }
        if let Some((subject, shift)) = found {
            self.begin_episode(subject, &shift);
        }
    }

    fn begin_episode(&mut self, subject: Subject, shift: &Shift) {
        let onset = Onset::of(shift, self.recent.iter().map(|entry| entry.at));
        for entry in self.recent.drain(shift.since.calls as usize..) {
            self.past.add(entry);
        }
        self.episode = Some((subject, Episode::new(shift, onset)));
    }
}
