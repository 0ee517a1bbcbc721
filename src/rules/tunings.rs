//! What an operator may change about a rule.

use std::{ops::Index, sync::Arc, time::Duration};

use super::{ALL, Rule, Severity, registry::index_of};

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

/// By the rule's index.
#[derive(Clone)]
pub struct Tunings(Arc<[Tuning]>);

impl Default for Tunings {
    fn default() -> Self {
        Self(ALL.iter().map(|rule| Tuning { is_off: false, severity: None, limits: rule.limits }).collect())
    }
}

impl Tunings {
    /// Fails on an unknown id.
    pub fn change(&mut self, id: &str) -> anyhow::Result<&mut Tuning> {
        Ok(&mut Arc::make_mut(&mut self.0)[index_of(id)?])
    }

    pub fn of(&self, rule: &Rule) -> &Tuning {
        &self[index_of(rule.id).expect("a rule of the registry")]
    }
}

impl Index<usize> for Tunings {
    type Output = Tuning;

    fn index(&self, rule: usize) -> &Tuning {
        &self.0[rule]
    }
}
