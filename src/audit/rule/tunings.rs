//! What an operator may change about a rule.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{Rule, Severity};

/// How invalid arguments are expected to be refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    ByRevision,
    ProtocolError,
    ToolError,
}

impl Expect {
    pub const NAMED: [(&str, Self); 3] =
        [("by-revision", Self::ByRevision), ("protocol-error", Self::ProtocolError), ("tool-error", Self::ToolError)];
}

/// A rule has the limits whose default is not zero.
#[derive(Clone, Copy)]
pub struct Limits {
    pub after: Duration,
    pub within: Duration,
    pub count: usize,
    pub bytes: usize,
    pub length: usize,
    pub expect: Option<Expect>,
}

impl Limits {
    pub const NONE: Self =
        Self { after: Duration::ZERO, within: Duration::ZERO, count: 0, bytes: 0, length: 0, expect: None };

    pub const fn after(seconds: u64) -> Self {
        Self { after: Duration::from_secs(seconds), ..Self::NONE }
    }

    pub const fn count_within(count: usize, seconds: u64) -> Self {
        Self { count, within: Duration::from_secs(seconds), ..Self::NONE }
    }

    /// Each key with its value, as a file would spell it.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let span = |span: Duration| (!span.is_zero()).then(|| humantime::format_duration(span).to_string());
        let number = |number: usize| (number > 0).then(|| number.to_string());
        let expect =
            Expect::NAMED.iter().find(|(_, known)| Some(*known) == self.expect).map(|(name, _)| name.to_string());
        let all = [
            ("after", span(self.after)),
            ("count", number(self.count)),
            ("within", span(self.within)),
            ("bytes", number(self.bytes)),
            ("length", number(self.length)),
            ("expect", expect),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Tuning {
    pub is_off: bool,
    pub severity: Option<Severity>,
    pub limits: Limits,
}

/// The rules that the operator has changed, by id.
#[derive(Clone, Default)]
pub struct Tunings(Arc<BTreeMap<&'static str, Tuning>>);

impl Tunings {
    pub fn change(&mut self, rule: &Rule) -> &mut Tuning {
        let current = self.of(rule);
        Arc::make_mut(&mut self.0).entry(rule.id).or_insert(current)
    }

    pub fn of(&self, rule: &Rule) -> Tuning {
        self.0.get(rule.id).copied().unwrap_or(Tuning { is_off: false, severity: None, limits: rule.limits })
    }
}
