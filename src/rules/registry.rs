//! Every check and rule, in the order of the checklist.

use std::sync::LazyLock;

use anyhow::bail;

use super::*;
use crate::{
    audit::rule::{Catalogue, Check, Rule},
    util::text::nearest,
};

pub static CHECKS: &[&Check] = &[
    &tls::CHECK,
    &transport::CHECK,
    &content_types::CHECK,
    &messages::CHECK,
    &sessions::CHECK,
    &origin::CHECK,
    &auth::CHECK,
    &pagination::CHECK,
    &tools::CHECK,
    &errors::CHECK,
    &streams::CHECK,
    &rate_limits::CHECK,
    &secrets::CHECK,
    &toolset::CHECK,
    &stdio::CHECK,
    &tool_health::CHECK,
    &clients::CHECK,
    &compatibility::CHECK,
    &expectations::CHECK,
];

pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::new(CHECKS));

/// The error suggests the nearest id.
pub fn find(id: &str) -> anyhow::Result<&'static Rule> {
    if let Some(rule) = CATALOGUE.rules.iter().find(|rule| rule.id == id) {
        return Ok(rule);
    }
    match nearest(id, CATALOGUE.rules.iter().map(|rule| rule.id)) {
        Some(meant) => bail!("unknown rule `{id}`; did you mean `{meant}`?"),
        None => bail!("unknown rule `{id}`; `mcp-lookout rules` lists them"),
    }
}

/// Compiles what the first messages would otherwise wait for.
pub fn warm_up() {
    crate::protocol::secrets::warm_up();
    crate::protocol::bystanders::names_bystander(b"");
    tools::warm_up();
    crate::protocol::refusal::warm_up();
    let _ =
        [jsonschema::draft202012::meta::is_valid, jsonschema::draft7::meta::is_valid].map(|meta| meta(&true.into()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_check_has_a_heart_of_its_own_rules() {
        for check in CHECKS {
            assert!(!check.heart.is_empty(), "{} would pass without evidence", check.name);
            for need in check.heart {
                assert!(!need.rules.is_empty() && !need.what.is_empty(), "{}", check.name);
                assert!(need.rules.iter().all(|rule| rule.check.name == check.name), "{}", check.name);
            }
        }
    }

    #[test]
    fn every_rule_is_declared_whole() {
        for (index, rule) in CATALOGUE.rules.iter().enumerate() {
            assert!(std::ptr::eq(find(rule.id).unwrap(), *rule), "{} is declared twice", rule.id);
            assert!(rule.check.rules.iter().any(|own| own.id == rule.id), "{} is under another check", rule.id);
            assert!(![rule.fires, rule.symptom, rule.expected, rule.fix, rule.needs].contains(&""), "{}", rule.id);
            assert!(!rule.hooks.is_empty(), "{}", rule.id);
            assert_eq!(
                (0..CATALOGUE.rules.len()).filter(|other| CATALOGUE.causes_of(index).has(*other)).count(),
                rule.explained_by.len(),
                "{} names no such rule",
                rule.id
            );
        }
    }
}
