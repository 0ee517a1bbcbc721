//! What a rule answers.

use std::{
    borrow::Cow,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use super::Severity;
use crate::{
    audit::{Key, Step},
    protocol::Party,
    util::text::whole_words,
};

const EXCERPT_BYTES: usize = 400;

pub enum Verdict {
    /// The rule had no evidence either way.
    NotChecked,
    Pass,
    Fail(Box<Finding>),
}

/// Its text may quote the wire freely: it is redacted on its way out.
#[derive(Clone, Default)]
pub struct Finding {
    /// What was seen against what was expected.
    pub message: String,
    pub evidence: Option<String>,
    /// Where this case calls for another than the rule's.
    pub fix: Option<Cow<'static, str>>,
    pub severity: Option<Severity>,
    /// Where this case has another than the rule's.
    pub field: Option<String>,
    pub tool: Option<Arc<str>>,
    /// Findings about different things are not repeats of each other.
    pub topic: u64,
    /// The topic in words that stay the same from run to run, where the rule, method and tool do not say it.
    pub subject: Option<String>,
    /// The first few that a change of the list concerns.
    pub tools: Vec<Arc<str>>,
    pub unless: Option<Key>,
    /// It says that its client does not get past this step.
    pub step: Option<Step>,
}

impl Finding {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn evidence(self, evidence: impl Into<String>) -> Self {
        Self { evidence: Some(evidence.into()).filter(|text| !text.is_empty()), ..self }
    }

    pub fn fix(self, fix: &'static str) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity: Some(severity), ..self }
    }

    pub fn field(self, field: String) -> Self {
        Self { field: Some(field), ..self }
    }

    /// `pointer` leads to the fault from the root of the message that `from` sent.
    pub fn in_message(self, from: Party, pointer: &str) -> Self {
        self.field(format!("/{}/body{pointer}", if from == Party::Client { "request" } else { "response" }))
    }

    pub fn about(self, topic: u64) -> Self {
        Self { topic, ..self }
    }

    /// A topic that a baseline can tell from the rule's others.
    pub fn named(self, subject: &str) -> Self {
        Self { topic: topic(subject), subject: Some(subject.to_owned()), ..self }
    }

    pub fn stops_at(self, step: Step) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Holds the finding for the rule's `after`, during which `Cx::withdraw` with this key drops it.
    pub fn unless(self, key: Key) -> Self {
        Self { unless: Some(key), ..self }
    }
}

impl From<Finding> for Verdict {
    fn from(finding: Finding) -> Self {
        Self::Fail(Box::new(finding))
    }
}

/// Passes when the condition holds, and fails otherwise.
pub fn require(holds: bool, otherwise: impl FnOnce() -> Finding) -> Verdict {
    if holds { Verdict::Pass } else { otherwise().into() }
}

/// Passes when nothing was found.
pub fn verdict(found: Option<Finding>) -> Verdict {
    found.map_or(Verdict::Pass, Verdict::from)
}

/// For `Finding::about`.
pub fn topic(thing: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(thing)
}

pub fn excerpt(raw: &[u8]) -> String {
    whole_words(String::from_utf8_lossy(raw).trim(), EXCERPT_BYTES).into_owned()
}
