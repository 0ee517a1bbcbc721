//! How a rule is declared. The registry, the docs and the metric series all derive from this.

use serde::{Deserialize, Serialize};

use super::{Hook, Limits};
use crate::{
    audit::{Settings, Source, Transport, memory::Caps},
    protocol::{
        Party,
        revision::{EVERY, Revisions},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Info, Self::Warning, Self::Error];

    pub fn name(self) -> &'static str {
        ["info", "warning", "error"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Transports {
    All,
    Http,
    Streamable,
    Stdio,
}

impl Transports {
    pub fn has(self, transport: Transport) -> bool {
        match self {
            Self::All => true,
            Self::Http => transport != Transport::Stdio,
            Self::Streamable => transport == Transport::Streamable,
            Self::Stdio => transport == Transport::Stdio,
        }
    }
}

/// One line of the checklist.
pub struct Check {
    pub name: &'static str,
    pub summary: &'static str,
    /// It passes only when each of these was met, whatever its other rules have passed.
    pub heart: &'static [Need],
    /// How to get it checked. It is shown after any traffic, so it claims nothing about what was seen.
    pub advice: &'static str,
    pub rules: &'static [&'static Rule],
}

/// Evidence without which a check cannot pass.
pub struct Need {
    /// Completes "It needs …".
    pub what: &'static str,
    /// The need is met when one of these rules of the check had evidence.
    pub rules: &'static [&'static Rule],
}

impl Check {
    pub fn unmet_needs(&self, had_evidence: impl Fn(&Rule) -> bool) -> Vec<&'static Need> {
        self.heart.iter().filter(|need| !need.rules.iter().any(|rule| had_evidence(rule))).collect()
    }
}

impl Need {
    /// One sentence that names them all.
    pub fn describe(needs: &[&Self]) -> String {
        let parts: Vec<_> = needs.iter().map(|need| need.what).collect();
        format!("It needs {}.", parts.join("; and "))
    }
}

pub struct Rule {
    pub id: &'static str,
    pub check: &'static Check,
    pub severity: Severity,
    /// The severity that some of its findings have instead.
    pub also: Option<Severity>,
    /// `None` blames whoever sent the message.
    pub party: Option<Party>,
    pub revisions: Revisions,
    pub transports: Transports,
    /// When it fires. `{after}` and the like stand for its limits.
    pub fires: &'static str,
    /// What people notice.
    pub symptom: &'static str,
    pub expected: &'static str,
    pub fix: &'static str,
    /// Completes "needs …": the evidence without which it is not checked.
    pub needs: &'static str,
    /// Its place in the specification, from the revision on.
    pub spec: Option<&'static str>,
    /// The part of a recorded call that is at fault, as a JSON pointer such as `/response/headers/content-type`.
    pub field: Option<&'static str>,
    pub limits: Limits,
    /// Rules whose findings make this one's a mere consequence, in the same exchange and against the same party.
    pub explained_by: &'static [&'static str],
    /// Its finding does not say why a request failed, so it does not explain a stuck client.
    pub is_incidental: bool,
    /// It fires at most once in an exchange.
    pub once: bool,
    /// It fires against a probe's deliberately wrong request too.
    pub blames_probes: bool,
    /// It depends on when each event arrived.
    pub timing: bool,
    /// It infers from what did not happen.
    pub absence: bool,
    /// It judges a run of requests, and would misjudge the failures alone.
    pub history: bool,
    /// The table in which it keeps state between exchanges, through `Cx::state`.
    pub state: Option<Caps>,
    pub hooks: &'static [Hook],
}

impl Rule {
    /// The defaults: a warning against the server, in every revision and transport.
    pub const fn of(check: &'static Check) -> Self {
        Self {
            id: "",
            check,
            severity: Severity::Warning,
            also: None,
            party: Some(Party::Server),
            revisions: EVERY,
            transports: Transports::All,
            fires: "",
            symptom: "",
            expected: "",
            fix: "",
            needs: "",
            spec: None,
            field: None,
            limits: Limits::NONE,
            explained_by: &[],
            is_incidental: false,
            once: false,
            blames_probes: false,
            timing: false,
            absence: false,
            history: false,
            state: None,
            hooks: &[],
        }
    }

    /// The same for a rule that has no meaning on stdio.
    pub const fn over_http(check: &'static Check) -> Self {
        Self { transports: Transports::Http, ..Self::of(check) }
    }

    /// The same for a rule of the Streamable HTTP transport alone.
    pub const fn streamable(check: &'static Check) -> Self {
        Self { transports: Transports::Streamable, ..Self::of(check) }
    }

    pub fn spec_url(&self) -> Option<String> {
        self.spec.map(|place| format!("https://modelcontextprotocol.io/specification/{place}"))
    }

    /// Completes "it …" with why it cannot run under these settings, whatever the traffic.
    pub fn obstacle(&self, settings: &Settings) -> Option<&'static str> {
        let is_stdio = settings.source == Source::Stdio;
        let fired_live = settings.fired_live.as_ref().map(|fired| fired.iter().any(|id| id == self.id));
        Some(match self.transports {
            _ if settings.rules.of(self).is_off => "is switched off in the configuration",
            Transports::Http | Transports::Streamable if is_stdio => "applies only to HTTP",
            Transports::Stdio if !is_stdio => {
                "applies only to a stdio server: run `mcp-lookout stdio` or `mcp-lookout probe -- COMMAND`"
            }
            _ if self.absence && settings.replicated => {
                "is off with `replicated = true`, since another replica may see the rest"
            }
            _ if (self.absence || self.history || self.timing) && fired_live == Some(false) => {
                "needs all of the traffic, and this recording has only chosen calls"
            }
            _ if self.timing && settings.source == Source::Recording && fired_live.is_none() => {
                "needs to know when each event arrived, which a recording does not show"
            }
            _ => return None,
        })
    }
}
