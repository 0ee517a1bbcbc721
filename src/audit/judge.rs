//! Runs the rules of one hook, and decides which of their findings are reported.

use std::{
    hash::Hash,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use http::header;

use super::{
    Call, Client, Engine, Facts, Key, Observation, Settings, Skip, Time,
    engine::Tuned,
    memory::{Memory, Window},
    sink::LazySecrets,
};
use crate::{
    protocol::{Party, headers, revision::Revision},
    rules::{self, Finding, Hooked, Limits, RuleSet, Severity, Verdict},
};

/// What a rule may read, beside its hook's subject.
pub struct Cx<'a> {
    pub settings: &'a Settings,
    pub memory: &'a Memory,
    pub facts: &'a Facts,
    /// The client's request that the subject belongs to, where that is known.
    pub call: Option<&'a Call>,
    /// The revision that the judged party is held to.
    pub revision: Revision,
    pub limits: &'a Limits,
    pub now: Time,
    rule: usize,
}

impl Cx<'_> {
    /// The rule's own count of recent events for `owner` and `topic`.
    pub fn window<R>(&self, owner: Key, topic: impl Hash, read: impl FnOnce(&mut Window) -> R) -> R {
        self.memory.windows.upsert(owner.with((self.rule, topic)), self.now, read)
    }

    /// The same, without starting a count where there is none.
    pub fn existing_window<R>(&self, owner: Key, topic: impl Hash, read: impl FnOnce(&mut Window) -> R) -> Option<R> {
        self.memory.windows.update(owner.with((self.rule, topic)), self.now, read)
    }

    /// A legacy cancellation is a request of its own, which another replica may have carried.
    pub fn sees_cancellations(&self, call: &Call) -> bool {
        !self.settings.replicated || !call.revision.is_legacy()
    }

    /// Withdraws the finding that this rule made with [`Finding::unless`], and tells whether there was one.
    pub fn withdraw(&self, key: Key) -> bool {
        self.memory.suspicions.withdraw(key.with(self.rule))
    }
}

/// Where a subject was met.
pub(super) struct Scene<'a> {
    pub engine: &'a Arc<Engine>,
    pub tuned: &'a Tuned,
    pub facts: &'a Facts,
    pub call: Option<&'a Call>,
    /// Who sent the subject: the one to blame for a rule that judges either party.
    pub from: Party,
    pub now: Time,
}

/// A finding with all that a line of the log says about it. Its text is not redacted yet.
pub struct Charge {
    pub rule: usize,
    pub party: Party,
    pub severity: Severity,
    pub finding: Arc<Finding>,
    pub exchange: Option<u64>,
    pub method: Option<std::borrow::Cow<'static, str>>,
    pub tool: Option<Arc<str>>,
    pub request_id: Option<crate::protocol::jsonrpc::Id>,
    pub status: Option<u16>,
    pub revision: Option<Revision>,
    pub client: Option<Client>,
    pub session: Option<Key>,
    pub trace_id: Option<Box<str>>,
}

impl Scene<'_> {
    /// A server is held to the modern revision only once it has shown that it speaks it.
    pub fn revision(&self, party: Party) -> Revision {
        let asked = self.call.map_or(self.facts.revision, |call| call.revision);
        let server = &self.engine.memory.server;
        if party == Party::Client || !asked.is_modern() {
            return asked;
        }
        // A server that also serves old clients may take a request without the header for one of theirs.
        let lacks_header = self.call.is_some_and(|call| call.mismatch.is_some() && !call.has_modern_answer)
            && !self.facts.request.headers.contains_key(headers::VERSION);
        if lacks_header && !server.shown().is_modern_only {
            return Revision::V2025_03_26;
        }
        if server.is_modern(self.now) { asked } else { Revision::V2025_11_25 }
    }

    pub fn charge(&self, rule: usize, finding: Arc<Finding>) -> Charge {
        let (facts, call, declared) = (self.facts, self.call, rules::ALL[rule]);
        let user_agent = || Some(Client::new(&headers::text(&facts.request.headers, header::USER_AGENT)?, ""));
        let is_exchange = facts.id != 0;
        Charge {
            rule,
            party: declared.party.unwrap_or(self.from),
            severity: self.tuned.settings.rules[rule].severity.or(finding.severity).unwrap_or(declared.severity),
            exchange: is_exchange.then_some(facts.id),
            method: call.map(Call::method_name),
            tool: finding.tool.clone().or_else(|| call?.tool.clone()),
            request_id: call.map(|call| call.id.clone()),
            status: facts.status().map(|status| status.as_u16()),
            revision: is_exchange.then(|| self.revision(Party::Client)),
            client: call
                .and_then(|call| call.client.clone())
                .or_else(|| facts.session.client.clone())
                .or_else(user_agent),
            session: facts.session_key.filter(|_| facts.is_http()),
            trace_id: call.and_then(|call| call.trace_id.clone()).or_else(|| facts.trace_id()),
            finding,
        }
    }
}

/// What the rules have said about one exchange.
#[derive(Default)]
pub(super) struct Verdicts {
    pub passed: RuleSet,
    /// Against the client and against the server.
    pub fired: [RuleSet; 2],
    pub charges: Vec<Charge>,
}

impl Verdicts {
    pub fn judge<T>(&mut self, scene: &Scene, hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>], subject: &T) {
        let Scene { engine, tuned, facts, call, now, .. } = *scene;
        let revisions = [scene.revision(Party::Client), scene.revision(Party::Server)];
        let [mut client, server] = tuned.rules.by_party(scene.from, facts.transport, revisions);
        if call.map_or(facts.is_deliberate, |call| call.is_deliberate) {
            client = client.among(tuned.rules.blames_probes);
        }
        let spent = self.fired[0].among(client).with(self.fired[1].among(server)).among(tuned.rules.once);
        let asked = client.with(server).without(spent).without(call.map(|call| call.overdue).unwrap_or_default());
        for Hooked { index, judge } in hooks {
            if !asked.has(*index) {
                continue;
            }
            let party = if client.has(*index) { Party::Client } else { Party::Server };
            let revision = revisions[party as usize];
            let (settings, memory) = (&tuned.settings, &engine.memory);
            let limits = &settings.rules[*index].limits;
            let cx = Cx { settings, memory, facts, call, revision, limits, now, rule: *index };
            match catch_unwind(AssertUnwindSafe(|| judge(&cx, subject))) {
                Ok(Verdict::NotChecked) => {}
                Ok(Verdict::Pass) if settings.client_is_probe && party == Party::Client => {}
                Ok(Verdict::Pass) => self.passed.add(*index),
                Ok(Verdict::Fail(finding)) => match finding.unless {
                    Some(key) => {
                        let (charge, due) = (scene.charge(*index, finding.into()), now + limits.after);
                        memory.suspicions.hold(key.with(*index), charge, due, &|| engine.secrets(&facts.request));
                    }
                    None => self.add(scene.charge(*index, finding.into())),
                },
                Err(_) => engine.sink.observed(Observation::Skipped(Skip::Panic)),
            }
        }
    }

    pub fn add(&mut self, charge: Charge) {
        self.fired[charge.party as usize].add(charge.rule);
        self.charges.push(charge);
    }

    /// The findings so far that are not the consequence of another.
    pub fn take_causes(&mut self) -> impl Iterator<Item = Charge> + use<> {
        let fired = self.fired;
        let is_cause = move |charge: &Charge| !rules::causes_of(charge.rule).overlaps(fired[charge.party as usize]);
        std::mem::take(&mut self.charges).into_iter().filter(is_cause)
    }

    pub fn report(&mut self, engine: &Engine, secrets: LazySecrets, now: Time) {
        if !self.charges.is_empty() {
            self.passed = self.passed.without(self.charges.iter().map(|charge| charge.rule).collect());
            self.take_causes().for_each(|charge| engine.sink.violated(&charge, secrets, now));
        }
    }

    pub fn report_passes(&mut self, engine: &Engine, now: Time) {
        if !self.passed.is_empty() {
            engine.sink.passed(std::mem::take(&mut self.passed), now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{audit::rig::Rig, rules::HOOKS};

    #[test]
    fn a_rule_that_panics_is_counted_and_the_next_still_runs() {
        let rig = Rig::new(1 << 20);
        let (engine, facts, mut verdicts) = (&rig.engine, Facts::default(), Verdicts::default());
        let index = HOOKS.log_line[0].index;
        let judges: [fn(&Cx, &()) -> Verdict; 2] = [|_, ()| panic!("on purpose"), |_, ()| Finding::new("next").into()];
        let tuned = &engine.tuned.load_full();
        let scene = Scene { engine, tuned, facts: &facts, call: None, from: Party::Server, now: Time::default() };
        verdicts.judge(&scene, &judges.map(|judge| Hooked { index, judge }), &());
        assert_eq!(verdicts.charges.len(), 1);
        assert_eq!(rig.metric("audit_skipped_total", "panic"), 1);
    }
}
