//! Rules in words: for `mcp-lookout rules` and docs/rules.md.

use std::fmt::Write;

use serde_json::{Value, json};

use super::CHECKS;
use crate::audit::rule::{Rule, Transports};
use crate::protocol::revision::{EVERY, Revision};

const INTRODUCTION: &str = include_str!("introduction.md");

impl Rule {
    /// With its default limits filled in.
    pub fn fires_when(&self) -> String {
        let fill = |text: String, (key, value): (&str, String)| text.replace(&format!("{{{key}}}"), &value);
        self.limits.entries().into_iter().fold(self.fires.to_owned(), fill)
    }

    pub fn party_name(&self) -> &'static str {
        self.party.map_or("either", |party| party.name())
    }

    fn scope(&self) -> String {
        let (first, last) = (self.revisions.start().name(), self.revisions.end().name());
        let revisions = match (*self.revisions.start(), *self.revisions.end()) {
            _ if self.revisions == EVERY => "every revision".into(),
            (_, Revision::Later | Revision::Unknown) => format!("{first} and later"),
            (start, end) if start == end => first.into(),
            _ => format!("{first} to {last}"),
        };
        let transports = match self.transports {
            Transports::All => "any transport",
            Transports::Http => "HTTP",
            Transports::Streamable => "Streamable HTTP",
            Transports::Stdio => "stdio",
        };
        let limits = [(self.absence, "; off when replicated"), (self.timing, "; not in recordings")];
        format!(
            "{revisions}, {transports}{}",
            limits.iter().filter(|(holds, _)| *holds).map(|(_, text)| *text).collect::<String>()
        )
    }

    /// Labelled facts, each a line of plain text.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let setting = |(key, value): (&str, String)| match value.parse::<usize>() {
            Ok(_) => format!("`{key} = {value}`"),
            Err(_) => format!("`{key} = \"{value}\"`"),
        };
        let all = [
            ("Fires when", self.fires_when()),
            ("Symptom", self.symptom.into()),
            ("Fix", self.fix.into()),
            ("Needs", self.needs.into()),
            ("Applies to", self.scope()),
            ("Settings", self.limits.entries().into_iter().map(setting).collect::<Vec<_>>().join(", ")),
            ("Yields to", self.explained_by.iter().map(|id| format!("`{id}`")).collect::<Vec<_>>().join(", ")),
            ("Specification", self.spec_url().unwrap_or_default()),
        ];
        all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn to_json(&self) -> Value {
        let revisions = Revision::KNOWN.into_iter().filter(|revision| self.revisions.contains(revision));
        json!({
            "id": self.id,
            "check": self.check.name,
            "severity": self.severity,
            "party": self.party_name(),
            "revisions": revisions.map(Revision::name).collect::<Vec<_>>(),
            "fires": self.fires_when(),
            "symptom": self.symptom,
            "expected": self.expected,
            "fix": self.fix,
            "needs": self.needs,
            "settings": self.limits.entries().into_iter().collect::<Value>(),
            "spec": self.spec_url(),
        })
    }
}

pub fn markdown() -> String {
    let mut page = format!("{INTRODUCTION}\n| Check | Covers | Rules |\n|---|---|---|\n");
    for check in CHECKS {
        let _ = writeln!(page, "| [{0}](#{0}) | {1} | {2} |", check.name, check.summary, check.rules.len());
    }
    for check in CHECKS {
        let _ = writeln!(page, "\n## {}\n\nTo pass, this check needs:\n", check.name);
        for need in check.heart {
            let ids: Vec<_> = need.rules.iter().map(|rule| format!("`{}`", rule.id)).collect();
            let _ = writeln!(page, "- {} ({})", need.what, ids.join(" or "));
        }
        for rule in check.rules {
            let _ = writeln!(
                page,
                "\n### {}\n\nSeverity: {}. Party: {}.\n",
                rule.id,
                rule.severity.name(),
                rule.party_name()
            );
            page.extend(rule.facts().iter().map(|(label, text)| format!("- **{label}:** {text}\n")));
        }
    }
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_page_is_current() {
        let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
        assert!(page == super::markdown(), "run: cargo run -- rules --format markdown > docs/rules.md");
    }
}
