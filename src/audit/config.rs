//! The settings, with what follows from them for each rule. It is worked out once, and replaced as a whole on a reload.

use std::collections::BTreeMap;

use super::{
    Settings, Transport,
    rule::{Catalogue, Limits, Rule, Severity, Tunings},
};
use crate::protocol::{Party, revision::Revision};

pub(super) struct Config {
    pub settings: Settings,
    /// By the rule's index.
    rules: Box<[RuleConfig]>,
    /// The same for each tool that has thresholds of its own.
    by_tool: BTreeMap<String, Box<[RuleConfig]>>,
}

pub(super) struct RuleConfig {
    pub rule: &'static Rule,
    pub is_off: bool,
    /// Where the operator has set one.
    pub severity: Option<Severity>,
    pub limits: Limits,
    /// Whom it blames for what the client sent, and for what the server did.
    blamed: [Party; 2],
    /// For each transport, a bit for each revision in which the rule runs.
    scope: [u8; Transport::ALL.len()],
}

impl Config {
    pub fn new(catalogue: &Catalogue, settings: Settings) -> Self {
        let all = |tunings: &Tunings| {
            let settings = Settings { rules: tunings.clone(), ..settings.clone() };
            catalogue.rules.iter().map(|rule| RuleConfig::new(rule, &settings)).collect()
        };
        let by_tool = settings.tool_rules.iter().map(|(tool, tunings)| (tool.clone(), all(tunings))).collect();
        Self { rules: all(&settings.rules), by_tool, settings }
    }

    pub fn rules_for(&self, tool: Option<&str>) -> &[RuleConfig] {
        tool.and_then(|tool| self.by_tool.get(tool)).unwrap_or(&self.rules)
    }
}

impl RuleConfig {
    fn new(rule: &'static Rule, settings: &Settings) -> Self {
        let tuning = settings.rules.of(rule);
        let mut scope = [0; Transport::ALL.len()];
        if rule.obstacle(settings).is_none() {
            for transport in Transport::ALL.into_iter().filter(|transport| rule.transports.has(*transport)) {
                for revision in Revision::ALL.into_iter().filter(|revision| rule.revisions.contains(revision)) {
                    scope[transport as usize] |= 1 << revision as u8;
                }
            }
        }
        let blamed = [Party::Client, Party::Server].map(|sender| rule.party.unwrap_or(sender));
        Self { rule, is_off: tuning.is_off, severity: tuning.severity, limits: tuning.limits, blamed, scope }
    }

    pub fn applies(&self, transport: Transport, revision: Revision) -> bool {
        self.scope[transport as usize] & (1 << revision as u8) != 0
    }

    /// Whom it blames for what `sender` sent.
    pub fn party(&self, sender: Party) -> Party {
        self.blamed[sender as usize]
    }
}
