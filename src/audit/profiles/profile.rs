//! One client: how it names itself, its limits, and what it does past each.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::util::text::quoted;

pub struct Profile {
    /// As `--clients` takes it.
    pub name: Arc<str>,
    pub title: String,
    pub identities: Vec<Identity>,
    /// The version that was run against the corpus.
    pub measured: Option<String>,
    /// It describes a mode that few use, so it is judged only when `--clients` names it.
    pub only_if_named: bool,
    pub is_built_in: bool,
    /// The inherited ones too.
    pub limits: Vec<Limit>,
}

/// All the parts that it has must match, in any case. A final `*` stands for any rest.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_agent: Option<String>,
}

impl Profile {
    pub(super) fn is_identified_by(&self, name: Option<&str>, user_agent: Option<&str>) -> bool {
        self.identities
            .iter()
            .any(|own| matches(own.name.as_deref(), name) && matches(own.user_agent.as_deref(), user_agent))
    }
}

fn matches(pattern: Option<&str>, text: Option<&str>) -> bool {
    let Some(pattern) = pattern else { return true };
    let Some(text) = text else { return false };
    match pattern.strip_suffix('*') {
        Some(start) => text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start)),
        None => text.eq_ignore_ascii_case(pattern),
    }
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    CannotSignIn,
    LosesList,
    DropsTool,
    FailsCall,
    TimesOut,
    AltersResult,
    AltersTool,
}

impl Effect {
    /// Otherwise the agent goes on, with less than the server gave.
    pub fn breaks(self) -> bool {
        self < Self::AltersResult
    }

    fn phrase(self, has_tool: bool) -> &'static str {
        match self {
            Self::CannotSignIn => "cannot sign in",
            Self::LosesList if has_tool => "loses the whole list over {tool}",
            Self::LosesList => "loses the whole tool list",
            Self::DropsTool => "drops {tool}",
            Self::FailsCall => "fails to call {tool}",
            Self::TimesOut if has_tool => "gives up on {tool} by default",
            Self::TimesOut => "gives up by default",
            Self::AltersResult => "keeps part of the result of {tool} from the model",
            Self::AltersTool => "keeps part of {tool} from the model",
        }
    }
}

/// How much a breach of a limit counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    #[default]
    Sure,
    /// It depends on what the wire does not show, or the source is weak. It is never more than info.
    Doubtful,
    /// Most servers have it and do well. It is a note in the table, and no finding.
    Minor,
}

#[derive(Clone)]
pub struct Limit {
    pub id: String,
    /// Its index among the distinct conditions.
    pub condition: usize,
    pub effect: Effect,
    pub weight: Weight,
    /// What the client does, where the effect's own words are too vague. `{tool}` stands for the tool.
    pub does: Option<String>,
    pub fix: Option<String>,
    pub note: Option<String>,
    /// It holds only for versions of the client before this one.
    pub before: Option<String>,
    pub is_measured: bool,
    pub source: String,
    /// The date or version at which it held.
    pub seen: Option<String>,
}

impl Limit {
    /// A client whose version is not known is taken to be up to date.
    pub fn holds_for(&self, version: Option<&str>) -> bool {
        let Some(fixed) = &self.before else { return true };
        let (Some(version), Some(fixed)) = (version.and_then(version_numbers), version_numbers(fixed)) else {
            return false;
        };
        version < fixed
    }

    /// Completes "The client …". `tool` is such as `tool "search"`.
    pub fn deed(&self, tool: Option<&str>) -> String {
        let phrase = self.does.as_deref().unwrap_or(self.effect.phrase(tool.is_some()));
        phrase.replace("{tool}", tool.unwrap_or("some tools"))
    }

    pub fn basis(&self) -> &'static str {
        if self.is_measured { "measured" } else { "read" }
    }

    /// Such as "read: its changelog, 2.1.84".
    pub fn provenance(&self) -> String {
        let seen = self.seen.as_ref().map(|seen| format!(", {seen}")).unwrap_or_default();
        format!("{}: {}{seen}", self.basis(), self.source)
    }
}

/// Those of `2.1.7-beta` are 2, 1 and 7.
pub(super) fn version_numbers(version: &str) -> Option<Vec<u64>> {
    let release = version.trim_start_matches('v').split(['-', '+', ' ']).next()?;
    release.split('.').map(|number| number.parse().ok()).collect()
}

/// Something on the wire that meets a condition. Its text is not redacted yet.
pub struct Hit {
    pub condition: usize,
    pub tool: Option<Arc<str>>,
    /// Completes "… because".
    pub because: String,
    /// False where it depends on what the wire does not show.
    pub is_sure: bool,
    /// It is a fault whoever the client is, so another rule reports it.
    pub has_own_rule: bool,
}

impl Hit {
    pub fn new(condition: usize, tool: Option<&Arc<str>>, because: String) -> Self {
        Self { condition, tool: tool.cloned(), because, is_sure: true, has_own_rule: false }
    }
}

/// A hit, with one client's limit that it goes past.
#[derive(Clone, Copy)]
pub struct Breach<'a> {
    pub profile: &'a Profile,
    pub limit: &'a Limit,
    pub hit: &'a Hit,
}

impl Breach<'_> {
    pub fn weight(&self) -> Weight {
        self.limit.weight.max(if self.hit.is_sure { Weight::Sure } else { Weight::Doubtful })
    }

    /// Such as `Claude Code drops tool "search"`.
    pub fn consequence(&self, tool: Option<&str>) -> String {
        let doubt = if self.weight() == Weight::Doubtful { "possibly " } else { "" };
        format!("{} {doubt}{}", self.profile.title, self.limit.deed(tool))
    }

    pub fn sentence(&self) -> String {
        let tool = self.hit.tool.as_ref().map(|tool| format!("tool {}", quoted(tool)));
        format!("{}, because {}", self.consequence(tool.as_deref()), self.hit.because)
    }
}
