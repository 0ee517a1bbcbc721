//! Every check and rule, in the order of the checklist.

use std::sync::LazyLock;

use anyhow::anyhow;

use super::*;
use crate::text::nearest;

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
];

/// A rule's place here is its index everywhere.
pub static ALL: LazyLock<Vec<&Rule>> = LazyLock::new(|| CHECKS.iter().flat_map(|check| check.rules).copied().collect());

pub static HOOKS: LazyLock<Hooks> = LazyLock::new(|| {
    let mut hooks = Hooks::default();
    for (index, rule) in ALL.iter().enumerate() {
        rule.hooks.iter().for_each(|hook| hooks.add(index, hook));
    }
    hooks
});

pub(super) fn index_of(id: &str) -> anyhow::Result<usize> {
    ALL.iter().position(|rule| rule.id == id).ok_or_else(|| match nearest(id, ALL.iter().map(|rule| rule.id)) {
        Some(meant) => anyhow!("unknown rule `{id}`; did you mean `{meant}`?"),
        None => anyhow!("unknown rule `{id}`; `mcp-lookout rules` lists them"),
    })
}

/// The error suggests the nearest id.
pub fn find(id: &str) -> anyhow::Result<&'static Rule> {
    Ok(ALL[index_of(id)?])
}

pub fn those(is_wanted: impl Fn(&Rule) -> bool) -> RuleSet {
    (0..ALL.len()).filter(|index| is_wanted(ALL[*index])).collect()
}

/// The rules that make a finding of this one a mere consequence.
pub fn causes_of(rule: usize) -> RuleSet {
    static CAUSES: LazyLock<Vec<RuleSet>> =
        LazyLock::new(|| ALL.iter().map(|rule| those(|cause| rule.explained_by.contains(&cause.id))).collect());
    CAUSES[rule]
}

/// Compiles what the first messages would otherwise wait for.
pub fn warm_up() {
    crate::protocol::secrets::warm_up();
    tools::warm_up();
    let _ =
        [jsonschema::draft202012::meta::is_valid, jsonschema::draft7::meta::is_valid].map(|meta| meta(&true.into()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_declared_whole() {
        assert!(ALL.len() <= RuleSet::CAPACITY);
        for (index, rule) in ALL.iter().enumerate() {
            assert_eq!(index_of(rule.id).unwrap(), index, "{} is declared twice", rule.id);
            assert!(rule.check.rules.iter().any(|own| own.id == rule.id), "{} is under another check", rule.id);
            assert!(![rule.fires, rule.symptom, rule.expected, rule.fix, rule.needs].contains(&""), "{}", rule.id);
            assert!(!rule.hooks.is_empty(), "{}", rule.id);
            assert_eq!(causes_of(index).iter().count(), rule.explained_by.len(), "{} names no such rule", rule.id);
        }
    }
}
