//! One client's row in the table of compatibility.

use std::time::Duration;

use itertools::Itertools;

use super::{Compatibility, CompatibilityReport, Found, Kept, List, Reason};
use crate::{
    audit::{
        Time,
        profiles::{
            Breach, Condition, Hit, Limit, Profile, Sighting, Sightings, Subject, Weight, tool_list::MAX_NAMED_TOOLS,
        },
    },
    output::{CheckReport, ClientReport, Redacted, RuleReport, State, StepState},
    protocol::{Implementation, Party},
};

/// Profiles say what a client does with legal messages. While one of these fails, no client is known to work.
const FAULTS_FOR_ALL: [&str; 8] = [
    "tool-schema-invalid",
    "tool-name-invalid",
    "message-malformed",
    "message-shape-invalid",
    "content-type-invalid",
    "content-unusable",
    "response-id-mismatch",
    "auth-metadata-invalid",
];

pub(super) struct Evidence<'a> {
    pub kept: &'a Kept,
    pub sightings: &'a Sightings,
    /// One upstream's.
    pub checks: &'a [CheckReport],
    pub clients: &'a [ClientReport],
    pub now: Time,
    pub window: Duration,
}

impl Evidence<'_> {
    pub fn row(&self, profile: &Profile) -> Option<CompatibilityReport> {
        let named = self.kept.named.contains(&profile.name);
        if profile.only_if_named && !named {
            return None;
        }
        let sighting = self.sightings.of(profile, self.now);
        let version = sighting.as_ref().and_then(|sighting| sighting.version.as_deref());
        let lists = self.lists_of(sighting.as_ref());
        let limits = profile.limits.iter().filter(|limit| limit.holds_for(version));
        let mut reasons: Vec<_> = limits.filter_map(|limit| self.reason(profile, limit, &lists)).collect();
        reasons.sort_by_key(|reason| std::cmp::Reverse(reason.state()));

        let mut state = reasons.iter().map(Reason::state).max().unwrap_or(Compatibility::Works);
        let mut remark = None;
        if let Some((other_state, why)) = self.trouble_in_traffic(profile).or_else(|| self.doubt(profile, &lists))
            && other_state > state
        {
            state = other_state;
            remark = Some(Redacted::own(&why));
        }
        Some(CompatibilityReport {
            upstream: self.checks.first()?.upstream.clone(),
            client: Redacted::own(&profile.name),
            title: Redacted::own(&profile.title),
            state,
            seen: sighting.is_some() || self.rows_in_traffic(profile).next().is_some(),
            named,
            checked: self.checked(profile, &lists),
            remark,
            reasons,
        })
    }

    /// The latest list, and those that some caller still has.
    fn lists_of(&self, sighting: Option<&Sighting>) -> Vec<&List> {
        let is_current = |list: &&List| {
            self.now - list.seen <= self.window
                && !list.toolset.upgrade().is_some_and(|toolset| toolset.is_superseded())
        };
        let mut newest_first = self.kept.lists.iter().rev();
        let latest = newest_first.next();
        let lists = latest.into_iter().chain(newest_first.filter(is_current));
        let lists = lists.filter(|list| list.tool_count > 0);
        lists.filter(|list| !sighting.is_some_and(|sighting| sighting.has_other_list_than(&list.toolset))).collect()
    }

    fn rule(&self, id: &str) -> Option<&RuleReport> {
        self.checks.iter().flat_map(|check| &check.rules).find(|rule| *rule.rule == *id)
    }

    fn reason(&self, profile: &Profile, limit: &Limit, lists: &[&List]) -> Option<Reason> {
        let of_rule = self.found_by_rule(limit);
        let responses = self.kept.responses.iter().rev().filter(|response| self.now - response.seen <= self.window);
        let all = lists.iter().flat_map(|list| &list.found).chain(responses.map(|response| &response.found));
        let found = all.chain(&of_rule).filter(|found| found.hit.condition == limit.condition);
        let found = found.sorted_by_key(|found| !found.hit.is_sure).collect_vec();

        let breach = Breach { profile, limit, hit: &found.first()?.hit };
        let tools = found.iter().flat_map(|found| &found.tools).unique().collect_vec();
        Some(Reason {
            limit: Redacted::own(&limit.id),
            effect: limit.effect,
            weight: breach.weight(),
            message: Redacted::own(&breach.sentence()),
            tool_count: found.iter().map(|found| found.count).fold(tools.len(), usize::max),
            tools: tools.into_iter().take(MAX_NAMED_TOOLS).cloned().collect(),
            fix: Redacted::own(self.kept.profiles.fix(limit)),
            measured: limit.is_measured,
        })
    }

    fn found_by_rule(&self, limit: &Limit) -> Vec<Found> {
        let Condition::Rule { rule, severity, saying } = self.kept.profiles.condition(limit) else { return Vec::new() };
        let mut found = Vec::new();
        for example in self.rule(rule).into_iter().flat_map(|rule| &rule.examples) {
            if example.severity >= *severity
                && saying.as_ref().is_none_or(|pattern| pattern.0.is_match(&example.message))
            {
                let tool = example.tool.as_deref().map(Into::into);
                let hit = Hit::new(limit.condition, tool.as_ref(), format!("of {rule}: {}", example.message));
                found.push(Found { hit, tools: example.tool.iter().cloned().collect(), count: 0 });
            }
        }
        found
    }

    fn rows_in_traffic(&self, profile: &Profile) -> impl Iterator<Item = &ClientReport> {
        self.clients.iter().filter(move |row| {
            let known = self.kept.profiles.recognise(Some(&Implementation::new(&row.client, "")), None);
            known.is_some_and(|known| known.name == profile.name)
        })
    }

    /// What happened to the client itself outranks what its profile predicts.
    fn trouble_in_traffic(&self, profile: &Profile) -> Option<(Compatibility, String)> {
        let step = self.rows_in_traffic(profile).flat_map(|row| &row.steps).max_by_key(|step| step.state)?;
        let (state, words) = match step.state {
            StepState::Stuck => (Compatibility::Breaks, "It is stuck in traffic"),
            StepState::Failing => (Compatibility::Degraded, "Some of its requests fail in traffic"),
            _ => return None,
        };
        Some((state, format!("{words}: {}", step.stop.as_ref()?.message)))
    }

    /// Why finding no breach does not show that it works.
    fn doubt(&self, profile: &Profile, lists: &[&List]) -> Option<(Compatibility, String)> {
        let is_failing = |id: &&str| {
            let Some(rule) = self.rule(id) else { return false };
            rule.state > State::Passed && rule.examples.iter().any(|example| example.party == Party::Server)
        };
        let why = if lists.is_empty() {
            "No complete list with a tool in it was seen.".into()
        } else if let Some(id) = FAULTS_FOR_ALL.into_iter().find(is_failing) {
            format!("The server breaks the rule {id}, and clients differ in what they do then.")
        } else if !self.knows(profile, Subject::Tools) {
            "Too little is known of its limits on tools.".into()
        } else {
            return None;
        };
        Some((Compatibility::Unknown, why))
    }

    fn knows(&self, profile: &Profile, subject: Subject) -> bool {
        let is_about =
            |limit: &Limit| limit.weight == Weight::Sure && self.kept.profiles.condition(limit).subject() == subject;
        profile.limits.iter().any(is_about) || (profile.measured.is_some() && subject != Subject::SignIn)
    }

    fn checked(&self, profile: &Profile, lists: &[&List]) -> Vec<Redacted> {
        let had_evidence = |id| self.rule(id).is_some_and(|rule| rule.evaluated > 0);
        let parts = [
            (Subject::Tools, "the tool list", !lists.is_empty()),
            (Subject::Result, "the results seen", had_evidence("client-limit-on-result")),
            (Subject::SignIn, "the ways to register", had_evidence("client-limit-on-sign-in")),
        ];
        let checked = parts.into_iter().filter(|(subject, _, was_seen)| *was_seen && self.knows(profile, *subject));
        checked.map(|(_, words, _)| Redacted::own(words)).collect()
    }
}
