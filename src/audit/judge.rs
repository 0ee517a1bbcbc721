//! Asks the rules of one hook, and decides which of their findings are reported.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use http::header;

use super::{
    Call, Engine, Facts, MAX_PATH_BYTES, Observation, Skip, Time, Violation,
    attempt::is_from_probe,
    config::{Config, Occasions},
    rule::{Catalogue, Cx, Finding, Hooked, RuleSet, Verdict},
};
use crate::protocol::{Implementation, Party, headers, revision::Revision, trace::TraceContext};
use crate::util::text::whole_words;

/// Where a subject was met.
pub(super) struct Scene<'a> {
    pub engine: &'a Arc<Engine>,
    pub config: &'a Config,
    pub facts: &'a Facts,
    pub call: Option<&'a Call>,
    /// Who sent the subject: the one to blame for a rule that judges either party.
    pub from: Party,
    pub now: Time,
}

impl Scene<'_> {
    /// A server is held to the modern revision only once it has shown that it speaks it.
    pub fn revision(&self, party: Party) -> Revision {
        let asked = self.call.map_or(self.facts.revision, |call| call.revision);
        let server = self.facts.server(&self.engine.memory);
        if party == Party::Client || !asked.is_modern() {
            return asked;
        }
        // A server that also serves old clients may take a request without the header for one of theirs.
        let lacks_header = self.call.is_some_and(|call| call.mismatch.is_some() && !call.has_modern_answer)
            && !self.facts.request.headers.has(headers::VERSION);
        if lacks_header && !server.shown().is_modern_only {
            return Revision::V2025_03_26;
        }
        if server.is_modern(self.now) { asked } else { Revision::V2025_11_25 }
    }

    /// A call keeps its client's name, since it may end on another exchange than it began on.
    pub fn client(&self) -> Option<Implementation> {
        match self.call {
            Some(Call { client: Some(client), .. }) => Some(client.clone()),
            _ if self.facts.kind.is_sign_in() => {
                self.facts.caller.name_while_signing_in(&self.facts.request, &self.engine.memory, self.now)
            }
            _ => self.facts.caller.name(&self.engine.memory, self.now),
        }
    }

    pub fn trace(&self) -> Option<TraceContext> {
        self.call.and_then(|call| call.trace).or_else(|| self.facts.request.trace())
    }

    pub fn violation(&self, rule: usize, finding: Arc<Finding>) -> Violation {
        let (facts, call) = (self.facts, self.call);
        let tool = finding.tool.clone().or_else(|| call?.tool.clone());
        let config = &self.config.rules_for(tool.as_deref())[rule];
        let user_agent = || Some(Implementation::new(&facts.header(header::USER_AGENT)?, ""));
        let (client, is_exchange) = (self.client(), facts.id != 0);
        let of_request = (is_exchange && facts.is_http()).then(|| facts.call_number());
        Violation {
            rule,
            party: config.party(self.from),
            severity: config.severity.or(finding.severity).unwrap_or(config.rule.severity),
            exchange: is_exchange.then_some(facts.id),
            call: call.map(|call| call.number).or(of_request),
            method: call.map(Call::method_name),
            path: of_request.map(|_| whole_words(facts.request.uri.path(), MAX_PATH_BYTES).into()),
            endpoint: facts.endpoint().cloned(),
            tool,
            request_id: call.map(|call| call.id.clone()),
            status: facts.status().map(|status| status.as_u16()),
            revision: is_exchange.then(|| self.revision(Party::Client)),
            is_client_named: client.is_some(),
            client: client.or_else(user_agent),
            session: if facts.is_http() { facts.caller.session() } else { None },
            trace_id: self.trace().map(TraceContext::trace_id),
            concerns_agents: !is_from_probe(facts, call) && !facts.is_from_bystander(),
            finding,
        }
    }
}

/// Collects what the rules say about one exchange.
#[derive(Default)]
pub(super) struct Judge {
    passed: RuleSet,
    /// Against the client and against the server. `None` until a rule fires.
    fired: Option<Box<[RuleSet; 2]>>,
    unreported: Vec<Violation>,
}

impl Judge {
    /// Returns the rules that fired.
    pub fn ask<T>(&mut self, scene: &Scene, hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>], subject: &T) -> Vec<usize> {
        self.ask_about(scene.call.and_then(|call| call.tool.as_deref()), scene, hooks, subject)
    }

    /// The same, with the thresholds of this tool.
    pub fn ask_about<T>(
        &mut self,
        tool: Option<&str>,
        scene: &Scene,
        hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>],
        subject: &T,
    ) -> Vec<usize> {
        let Scene { engine, config, facts, call, from, now } = *scene;
        let configs = config.rules_for(tool);
        let revisions = [scene.revision(Party::Client), scene.revision(Party::Server)];
        let blaming = |party: Party| Occasions::one(facts.transport, party, revisions[party as usize]);
        let occasion = blaming(Party::Client).or(blaming(Party::Server));
        let is_deliberate = call.map_or(facts.is_deliberate, |call| call.is_deliberate);
        // Healthy traffic has no reason to hold any rule back.
        let may_hold_back = is_deliberate || self.fired.is_some() || call.is_some_and(|call| !call.overdue.is_empty());
        let mut cx = Cx {
            settings: &config.settings,
            memory: &engine.memory,
            facts,
            call,
            now,
            tables: &engine.rule_tables,
            configs,
            sender: from,
            revisions,
            rule: 0,
        };
        let occasions = configs.occasions(from);
        let mut fired = Vec::new();
        for &Hooked { index, ref judge } in hooks {
            if !occasions[index].overlaps(occasion) {
                continue;
            }
            let party = || configs[index].party(from);
            if may_hold_back && self.holds_back(scene, index, party(), is_deliberate) {
                continue;
            }
            cx.rule = index;
            match catch_unwind(AssertUnwindSafe(|| judge(&cx, subject))) {
                Ok(Verdict::NotChecked) => {}
                Ok(Verdict::Pass) if config.settings.client_is_probe && party() == Party::Client => {}
                Ok(Verdict::Pass) => self.passed.add(index),
                Ok(Verdict::Fail(finding)) => {
                    fired.push(index);
                    self.found(scene, index, finding);
                }
                Err(_) => engine.sink.observed(Observation::Skipped(Skip::Panic)),
            }
        }
        fired
    }

    #[cold]
    fn holds_back(&self, scene: &Scene, index: usize, party: Party, is_deliberate: bool) -> bool {
        let rule = scene.engine.catalogue.rules[index];
        if is_deliberate && party == Party::Client && !rule.blames_probes {
            return true;
        }
        if rule.once && self.fired.as_ref().is_some_and(|fired| fired[party as usize].has(index)) {
            return true;
        }
        scene.call.is_some_and(|call| call.overdue.contains(&index))
    }

    #[cold]
    fn found(&mut self, scene: &Scene, rule: usize, finding: Box<Finding>) {
        let unless = finding.unless;
        let violation = scene.violation(rule, finding.into());
        // A rule that judges a whole list learns only here which tool its finding is about.
        let config = &scene.config.rules_for(violation.tool.as_deref())[rule];
        if config.is_off {
            return;
        }
        let Some(key) = unless else { return self.add(violation) };
        let due = scene.now + config.limits.after;
        let secrets = || scene.engine.secrets(&scene.facts.request);
        scene.engine.memory.suspicions.hold(key.with(rule), violation, due, &secrets);
    }

    pub fn add(&mut self, violation: Violation) {
        self.fired.get_or_insert_default()[violation.party as usize].add(violation.rule);
        self.unreported.push(violation);
    }

    /// Drops the findings against a client that is no agent, except that it exposed a secret.
    pub fn excuse_client(&mut self, catalogue: &Catalogue) {
        self.unreported.retain(|found| found.party == Party::Server || catalogue.rules[found.rule].blames_probes);
    }

    pub fn add_passes(&mut self, rules: &RuleSet) {
        self.passed.add_all(rules);
    }

    pub fn has_violations(&self) -> bool {
        !self.unreported.is_empty()
    }

    /// The violations since the last call, without those that are the consequence of another.
    pub fn take_violations(&mut self, catalogue: &Catalogue) -> Vec<Violation> {
        let mut violations = std::mem::take(&mut self.unreported);
        for violation in &violations {
            self.passed.remove(violation.rule);
        }
        if let Some(fired) = &self.fired {
            violations.retain(|found| !catalogue.causes_of(found.rule).overlaps(&fired[found.party as usize]));
        }
        violations
    }

    pub fn take_passes(&mut self) -> RuleSet {
        std::mem::take(&mut self.passed)
    }

    /// From here on, earlier findings explain no other and hold no rule back.
    pub fn forget_findings(&mut self) {
        self.fired = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::rig::Rig;

    #[test]
    fn a_rule_that_panics_is_counted_and_the_next_still_runs() {
        let rig = Rig::new(1 << 20);
        let (engine, facts, mut judge) = (&rig.engine, Facts::default(), Judge::default());
        let index = engine.catalogue.hooks.log_line[0].index;
        let rules: [fn(&Cx, &()) -> Verdict; 2] = [|_, ()| panic!("on purpose"), |_, ()| Finding::new("next").into()];
        let config = &engine.config.load_full();
        let scene = Scene { engine, config, facts: &facts, call: None, from: Party::Server, now: Time::default() };
        judge.ask(&scene, &rules.map(|judge| Hooked { index, judge }), &());
        assert_eq!(judge.take_violations(engine.catalogue).len(), 1);
        assert_eq!(rig.metric("audit_skipped_total", "panic"), 1);
    }
}
