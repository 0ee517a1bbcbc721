//! A scenario with what it claims about one rule.

use std::{collections::BTreeSet, time::Duration};

use super::{CLOUD_KEY, Player, SESSION, Step, TOKEN};
use crate::{
    audit::rule::{Rule, Severity},
    audit::{Capture, Settings, Source},
    config::tunings::tune,
    output::{Policy, Record},
    protocol::Party,
    rules,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Fires,
    Passes,
    Skips,
}

impl Claim {
    pub fn fires() -> Self {
        Self::Fires
    }

    pub fn passes() -> Self {
        Self::Passes
    }

    pub fn skips() -> Self {
        Self::Skips
    }
}

#[derive(Clone)]
pub struct Case {
    pub claim: Claim,
    pub rule: &'static Rule,
    pub name: &'static str,
    pub steps: Vec<Step>,
    pub settings: Settings,
    also: BTreeSet<&'static str>,
    count: usize,
    party: Option<Party>,
    severity: Severity,
    phrases: Vec<String>,
    secrets: Vec<String>,
}

impl Case {
    pub fn new(claim: Claim, rule: &str, name: &'static str, steps: Vec<Step>) -> Self {
        let rule = rules::find(&rule.replace('_', "-")).unwrap();
        let source = if matches!(steps[..], [Step::Stdio(_), ..]) { Source::Stdio } else { Source::Http };
        Self {
            claim,
            rule,
            name,
            steps,
            settings: Settings { source, ..Settings::default() },
            also: BTreeSet::new(),
            count: usize::from(claim == Claim::Fires),
            party: rule.party,
            severity: rule.severity,
            phrases: Vec::new(),
            secrets: [TOKEN, CLOUD_KEY, SESSION].map(Into::into).into(),
        }
    }

    /// Another rule that fires.
    pub fn also(mut self, rule: &'static str) -> Self {
        self.also.insert(rule);
        self
    }

    pub fn count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// For a rule that judges either party; the server, unless the case says so.
    pub fn blames(self, party: Party) -> Self {
        Self { party: Some(party), ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// A part of the message, the evidence or the fix.
    pub fn says(mut self, phrase: &str) -> Self {
        self.phrases.push(phrase.into());
        self
    }

    /// A secret besides `TOKEN`, `CLOUD_KEY` and `SESSION`.
    pub fn hides(mut self, secret: &str) -> Self {
        self.secrets.push(secret.into());
        self
    }

    pub fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// With `--public-url`.
    pub fn public(self) -> Self {
        self.set(|settings| settings.public_url = super::PUBLIC_URL.parse().ok())
    }

    pub fn replicated(self) -> Self {
        self.set(|settings| settings.replicated = true)
    }

    /// The lines of the rule's table in a configuration file.
    pub fn tuned(self, table: &str) -> Self {
        let tables = [(self.rule.id.to_owned(), toml::from_str(table).unwrap())].into();
        self.set(|settings| tune(&mut settings.rules, &tables).unwrap())
    }

    /// It logs every violation, repeats too.
    fn policy(&self) -> Policy {
        let (window, rules) = (Duration::from_secs(30 * 86_400), self.settings.rules.clone());
        Policy { window, repeat_interval: Duration::ZERO, rules, silences: [].into() }
    }

    pub fn player(&self) -> Player {
        Player::new(self.settings.clone(), self.policy())
    }

    pub fn recording_player(&self) -> Player {
        Player::recording(self.settings.clone(), self.policy(), super::record_options(64 << 20, None))
    }

    pub fn check(&self) {
        // With every body kept, a secret has the most places to show.
        let mut player = self.clone().set(|settings| settings.capture = Capture::All).recording_player();
        player.play_all(&self.steps);
        let (log, output) = (player.log(), player.all_output());
        let lines: Vec<_> = log.iter().map(|record| describe(record)).collect();
        let context = format!("{} {}; the log:\n{}\n", self.rule.id, self.name, lines.join("\n"));
        let (own, others): (Vec<_>, Vec<_>) = log.iter().partition(|record| &*record.rule == self.rule.id);

        assert_eq!(own.len(), self.count, "violations in {context}");
        // Most of what a case spoils troubles some client too, and the cases of those rules are enough for that.
        let is_aside = |record: &Record| {
            record.severity == Severity::Info
                && (*record.check == *"compatibility" || *record.rule == *"tool-schema-unportable")
        };
        let others = others.iter().filter(|record| self.rule.check.name == "compatibility" || !is_aside(record));
        let others: BTreeSet<_> = others.map(|record| &*record.rule).collect();
        assert_eq!(others, self.also, "other rules in {context}");
        assert_eq!(player.rule(self.rule.id).evaluated == 0, self.claim == Claim::Skips, "not checked in {context}");
        if let Some(last) = own.last() {
            assert_eq!((last.party, last.severity), (self.party.unwrap_or(Party::Server), self.severity), "{context}");
            assert!(
                self.phrases.iter().all(|phrase| describe(last).contains(phrase)),
                "{:?} in {context}",
                self.phrases
            );
        }
        assert_eq!(self.secrets.iter().find(|secret| output.contains(*secret)), None, "written out in {context}");
        let calls = player.calls();
        for (line, id) in log.iter().filter_map(|line| Some((line, line.call?))) {
            let call = calls.iter().find(|call| call.summary.id == id);
            assert!(
                call.is_some_and(|call| call.summary.conclusion.has_rule(&line.rule)),
                "no call of {} in {context}",
                line.rule
            );
        }
        let panics = output.lines().find(|line| line.starts_with("mcp_lookout_") && line.contains("\"panic\""));
        assert!(panics.is_none_or(|line| line.ends_with(" 0")), "a panic in {context}");
    }
}

fn describe(record: &Record) -> String {
    let evidence = record.evidence.as_deref().unwrap_or_default();
    format!("{} ({}): {} | {evidence} | {}", record.rule, record.party.name(), record.message, record.fix)
}
