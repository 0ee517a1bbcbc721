//! How each tool fares against its own past. The engine measures, and the rules of `tool-health` put it into words.
//! docs/tool-health.md says the same for users.

mod cause;
mod failures;
mod groups;
mod latency;
mod pattern;
mod repeats;
mod sample;
mod shift;
#[cfg(test)]
mod simulation;

use std::{sync::Arc, time::Duration};

pub use cause::Cause;
pub use failures::{Failing, Subject, Unbroken};
pub use groups::Quote;
pub use latency::{Bucket, Slowed};
pub use sample::{EndedCall, Sample, ToolFailure};
pub use shift::Onset;

use super::{Key, Time, memory::Weigh};

/// What one call shows about its tool.
#[derive(Default)]
pub struct Assessment {
    /// It worked.
    pub has_worked: bool,
    /// It failed, as has every call before it.
    pub unbroken: Option<Box<Unbroken>>,
    pub failures: Trend<Failing>,
    pub latency: Trend<Slowed>,
}

#[derive(Default)]
pub enum Trend<T> {
    /// The past is too short to tell, or this call is no part of the trouble that is going on.
    #[default]
    Unknown,
    Steady,
    Worse(Box<T>),
}

/// What the outputs are told about a call of a tool.
pub struct ToolRun {
    /// Of a call that worked. `None` where the time was not the tool's, or is not known.
    pub took: Option<Duration>,
    /// The same, however it ended.
    pub waited: Option<Duration>,
    pub failure: Option<GroupedFailure>,
}

/// Its texts are masked.
pub struct GroupedFailure {
    /// It stays the same while the group's pattern widens.
    pub group: Key,
    pub pattern: Arc<str>,
    pub text: Arc<str>,
    /// It counts against the tool.
    pub is_own: bool,
}

/// All that is remembered of one tool.
#[derive(Default)]
pub struct ToolHealth {
    groups: groups::Groups,
    repeats: repeats::Repeats,
    failures: failures::Failures,
    latency: latency::Latency,
}

impl Weigh for ToolHealth {
    fn heap_bytes(&self) -> usize {
        self.groups.heap_bytes() + self.repeats.heap_bytes() + self.failures.heap_bytes() + self.latency.heap_bytes()
    }
}

impl ToolHealth {
    pub(super) fn note(&mut self, sample: Sample, now: Time) -> (ToolRun, Assessment) {
        let (mut run, mut assessment) =
            (ToolRun { took: sample.took(), waited: None, failure: None }, Assessment::default());
        match sample {
            Sample::Worked { took, call } => {
                self.repeats.forget(call);
                assessment.has_worked = true;
                assessment.failures = self.failures.worked(now);
                if let Some(took) = took {
                    assessment.latency = self.latency.note(took, now);
                }
            }
            Sample::GivenUp { waited } => assessment.latency = self.latency.note_at_least(waited, now),
            Sample::Failed(failure) => {
                let placed = self.groups.place(&failure);
                if let Some(evicted) = placed.evicted {
                    self.failures.rename_group(evicted, placed.group);
                }
                if failure.is_own && self.repeats.is_news(&failure, now) {
                    assessment.failures = self.failures.failed(placed.group, failure.cause, &self.groups, now);
                    assessment.unbroken = self.failures.unbroken(&self.groups);
                }
                let ToolFailure { text, is_own, .. } = *failure;
                run.failure = Some(GroupedFailure { group: placed.group, pattern: placed.pattern, text, is_own });
            }
        }
        (run, assessment)
    }
}
