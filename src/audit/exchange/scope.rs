//! What is known of one exchange as a whole, and its way to the memory, the rules and the outputs.

use std::sync::Arc;

use super::{list_digest::ListDigest, sign_in::OAuthRequest};
use crate::{
    audit::{
        Budget, Call, CallError, Caller, Ending, Engine, Facts, FinishedCall, Kind, Observation, RequestHead, Secrets,
        Settings, Time, Transcript, Violation,
        config::Config,
        judge::{Judge, Scene},
        memory::{Dialog, Memory, Server},
        rule::{Cx, Hooked, Hooks, Verdict},
        timeline::Timeline,
        tools::Page,
    },
    protocol::Party,
};

/// The life of an exchange. It only goes forward.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Stage {
    /// No response has begun.
    Request,
    /// The response's head has come. Most responses are judged at their end, when their body is there too.
    Response,
    /// The rules have seen the response. A stream spends its life here, and so does stdio.
    Judged,
    /// It has been counted, and takes no more events.
    Over,
}

pub struct Scope {
    /// All that the rules may read of the exchange.
    pub facts: Facts,
    /// Until its answer has been judged.
    pub oauth: Option<Box<OAuthRequest>>,
    pub transcript: Transcript,
    /// A violation has been found since the outputs were last shown a call.
    pub has_unshown_violation: bool,
    /// From the estimate of a step's cost until the end of that step.
    pub list_digest: ListDigest,
    engine: Arc<Engine>,
    config: Arc<Config>,
    stage: Stage,
    /// That of the event at hand.
    now: Time,
    judge: Judge,
    passes_reported: Time,
    /// Secrets beyond those in the heads: an OAuth exchange's values, or those that a tool list repeats.
    more_secrets: Vec<Arc<Secrets>>,
    /// What the body of an HTTP error said.
    refusal: Option<CallError>,
    /// The reported violations that belong to no one call.
    violations: Vec<Violation>,
}

impl Scope {
    /// Inlined, so that it is built where it will lie.
    #[inline(always)]
    pub fn new(engine: &Arc<Engine>, request: RequestHead, now: Time) -> Self {
        let config = engine.config.load_full();
        Self {
            facts: Facts {
                id: engine.next_exchange_id(),
                opened: now,
                caller: Caller::at(request.address),
                request,
                timeline: Timeline { last_item: now, ..Timeline::default() },
                ..Facts::default()
            },
            oauth: None,
            transcript: Transcript::default(),
            has_unshown_violation: false,
            list_digest: ListDigest::default(),
            engine: engine.clone(),
            config,
            stage: Stage::Request,
            now,
            judge: Judge::default(),
            passes_reported: Time::default(),
            more_secrets: Vec::new(),
            refusal: None,
            violations: Vec::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn set_now(&mut self, now: Time) {
        self.now = now;
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn advance(&mut self, stage: Stage) {
        if stage > self.stage {
            self.stage = stage;
        }
    }

    pub fn is_mcp(&self) -> bool {
        self.facts.kind == Kind::Mcp
    }

    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// An exchange that stays open follows a reload.
    pub fn follow_settings(&mut self) {
        if !Arc::ptr_eq(&self.config, &self.engine.config.load()) {
            self.config = self.engine.config.load_full();
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn memory(&self) -> &Memory {
        &self.engine.memory
    }

    pub fn server(&self) -> &Server {
        self.facts.server(self.memory())
    }

    /// For changing the facts while reading the rest.
    pub fn parts(&mut self) -> (&mut Facts, &Settings, &Memory) {
        (&mut self.facts, &self.config.settings, &self.engine.memory)
    }

    pub fn transcript_and_budget(&mut self) -> (&mut Transcript, &Budget) {
        (&mut self.transcript, &self.engine.transcript_budget)
    }

    /// Changes the dialog of the calling agent, if it has one.
    pub fn dialog<R>(&self, change: impl FnOnce(&mut Dialog) -> R) -> Option<R> {
        self.memory().dialogs.update(self.facts.caller.agent(), self.now, change)
    }

    pub fn start_dialog<R>(&self, change: impl FnOnce(&mut Dialog) -> R) -> R {
        self.memory().dialogs.upsert(self.facts.caller.agent(), self.now, change)
    }

    pub fn hooks(&self) -> &'static Hooks {
        &self.engine.catalogue.hooks
    }

    pub fn scene<'a>(&'a self, from: Party, call: Option<&'a Call>) -> Scene<'a> {
        Scene { engine: &self.engine, config: &self.config, facts: &self.facts, call, from, now: self.now }
    }

    /// Asks the rules of one hook about something that `from` sent. Returns those that fired.
    pub fn judge<T>(
        &mut self,
        hooks: &[Hooked<impl Fn(&Cx, &T) -> Verdict>],
        from: Party,
        call: Option<&Call>,
        subject: &T,
    ) -> Vec<usize> {
        let scene = Scene { engine: &self.engine, config: &self.config, facts: &self.facts, call, from, now: self.now };
        self.judge.ask(&scene, hooks, subject)
    }

    /// Takes over what the rules said of a page when it was first seen.
    pub fn judge_as_before(&mut self, call: &Call, page: &Page) {
        self.judge.add_passes(&page.passed);
        for (rule, finding) in &page.findings {
            let violation = self.scene(Party::Server, Some(call)).violation(*rule, finding.clone());
            self.judge.add(violation);
        }
    }

    /// On a channel that carries many conversations, one message's fault explains nothing about the next.
    pub fn forget_findings(&mut self) {
        self.judge.forget_findings();
    }

    /// All that must be masked in text about this exchange.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.engine.secrets(&self.facts.request);
        if let Some(response) = &self.facts.response {
            secrets.add_headers(&response.headers);
        }
        if let Some(target) = &self.facts.announced_target {
            secrets.add_target(target);
        }
        for more in &self.more_secrets {
            secrets.include(more);
        }
        secrets
    }

    /// In place of the earlier ones, so that a long-lived channel does not pile them up.
    pub fn set_more_secrets(&mut self, secrets: impl IntoIterator<Item = Arc<Secrets>>) {
        self.more_secrets.clear();
        self.more_secrets.extend(secrets);
    }

    pub fn add_more_secrets(&mut self, secrets: Secrets) {
        self.more_secrets.push(secrets.into());
    }

    pub fn refusal(&self) -> Option<&CallError> {
        self.refusal.as_ref()
    }

    pub fn set_refusal(&mut self, refusal: CallError) {
        self.refusal = Some(refusal);
    }

    pub fn forget_refusal(&mut self) {
        self.refusal = None;
    }

    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    pub fn keep_violation(&mut self, violation: Violation) {
        self.violations.push(violation);
    }

    pub fn observe(&self, observation: Observation) {
        self.engine.sink.observed(observation);
    }

    pub fn has_new_violations(&self) -> bool {
        self.judge.has_violations()
    }

    /// Hands the violations since the last call to the outputs, and returns them.
    pub fn report_violations(&mut self) -> Vec<Violation> {
        if self.facts.is_from_bystander() {
            self.judge.excuse_client(self.engine.catalogue);
        }
        let violations = self.judge.take_violations(self.engine.catalogue);
        for violation in &violations {
            self.engine.sink.violated(violation, &|| self.secrets(), self.now);
        }
        violations
    }

    pub fn report_call(&self, call: &FinishedCall) {
        self.engine.sink.finished(call, &|| self.secrets());
    }

    pub fn revise_call(&self, call: &FinishedCall) {
        self.engine.sink.revised(call, &|| self.secrets());
    }

    pub fn passes_reported(&self) -> Time {
        self.passes_reported
    }

    pub fn report_passes(&mut self) {
        self.passes_reported = self.now;
        self.engine.sink.passed(&self.judge.take_passes(), self.now);
    }

    /// Counts the exchange, once.
    pub fn finish(&mut self, ending: &Ending) {
        if self.stage == Stage::Over {
            return;
        }
        self.stage = Stage::Over;
        if let Some(kind) = self.facts.stream {
            self.observe(Observation::StreamClosed(kind, ending));
        }
        let status = self.facts.status().map(|status| status.as_u16());
        self.observe(Observation::Exchange { kind: self.facts.kind, status });
    }
}
