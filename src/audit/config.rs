//! The settings, with what follows from them for each rule. It is worked out once, and replaced as a whole on a reload.

use std::{collections::BTreeMap, ops::Index};

use super::{
    Settings, Transport,
    rule::{Catalogue, Limits, Rule, Severity, Tunings},
};
use crate::protocol::{Party, revision::Revision};

pub(super) struct Config {
    pub settings: Settings,
    rules: RuleConfigs,
    /// The same for each tool that has thresholds of its own.
    by_tool: BTreeMap<String, RuleConfigs>,
}

/// By the rule's index.
pub(super) struct RuleConfigs {
    each: Box<[RuleConfig]>,
    /// When each runs: on what the client sent, and on what the server did. They lie apart, since every hook reads them.
    occasions: [Box<[Occasions]>; 2],
}

/// A bit for each combination of a transport, a party to blame, and the revision that this party is held to.
#[derive(Clone, Copy, Default)]
pub(super) struct Occasions(u64);

pub(super) struct RuleConfig {
    pub rule: &'static Rule,
    pub is_off: bool,
    /// Where the operator has set one.
    pub severity: Option<Severity>,
    pub limits: Limits,
    /// Whom it blames for what the client sent, and for what the server did.
    blamed: [Party; 2],
}

impl Config {
    pub fn new(catalogue: &Catalogue, settings: Settings) -> Self {
        let all =
            |tunings: &Tunings| RuleConfigs::new(catalogue, &Settings { rules: tunings.clone(), ..settings.clone() });
        let by_tool = settings.tool_rules.iter().map(|(tool, tunings)| (tool.clone(), all(tunings))).collect();
        Self { rules: all(&settings.rules), by_tool, settings }
    }

    pub fn rules_for(&self, tool: Option<&str>) -> &RuleConfigs {
        tool.and_then(|tool| self.by_tool.get(tool)).unwrap_or(&self.rules)
    }
}

impl RuleConfigs {
    fn new(catalogue: &Catalogue, settings: &Settings) -> Self {
        let each: Box<[_]> = catalogue.rules.iter().map(|rule| RuleConfig::new(rule, settings)).collect();
        let occasions = [Party::Client, Party::Server]
            .map(|sender| each.iter().map(|config| config.occasions(sender, settings)).collect());
        Self { each, occasions }
    }

    /// When each rule runs on what `sender` sent.
    pub fn occasions(&self, sender: Party) -> &[Occasions] {
        &self.occasions[sender as usize]
    }
}

impl Index<usize> for RuleConfigs {
    type Output = RuleConfig;

    fn index(&self, rule: usize) -> &RuleConfig {
        &self.each[rule]
    }
}

impl Occasions {
    pub fn one(transport: Transport, blamed: Party, revision: Revision) -> Self {
        const { assert!(Transport::ALL.len() * 2 * Revision::ALL.len() <= u64::BITS as usize) };
        Self(1 << ((transport as usize * 2 + blamed as usize) * Revision::ALL.len() + revision as usize))
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl RuleConfig {
    fn new(rule: &'static Rule, settings: &Settings) -> Self {
        let tuning = settings.rules.of(rule);
        let blamed = [Party::Client, Party::Server].map(|sender| rule.party.unwrap_or(sender));
        Self { rule, is_off: tuning.is_off, severity: tuning.severity, limits: tuning.limits, blamed }
    }

    fn occasions(&self, sender: Party, settings: &Settings) -> Occasions {
        let mut occasions = Occasions::default();
        if self.rule.obstacle(settings).is_some() {
            return occasions;
        }
        for transport in Transport::ALL.into_iter().filter(|transport| self.rule.transports.has(*transport)) {
            for revision in Revision::ALL.into_iter().filter(|revision| self.rule.revisions.contains(revision)) {
                occasions = occasions.or(Occasions::one(transport, self.party(sender), revision));
            }
        }
        occasions
    }

    /// Whom it blames for what `sender` sent.
    pub fn party(&self, sender: Party) -> Party {
        self.blamed[sender as usize]
    }
}
