//! All rules, numbered and sorted by the hooks at which they are asked.

use super::{Check, Hooks, Rule, RuleSet};

pub struct Catalogue {
    /// A rule's place here is its index everywhere.
    pub rules: Vec<&'static Rule>,
    pub hooks: Hooks,
    /// For each rule, those in its `explained_by`.
    causes: Vec<RuleSet>,
}

impl Catalogue {
    pub fn new(checks: &[&'static Check]) -> Self {
        let rules: Vec<&Rule> = checks.iter().flat_map(|check| check.rules).copied().collect();
        let mut hooks = Hooks::default();
        let mut causes = Vec::new();
        for (index, rule) in rules.iter().enumerate() {
            for hook in rule.hooks {
                hooks.add(index, hook);
            }
            causes.push((0..rules.len()).filter(|other| rule.explained_by.contains(&rules[*other].id)).collect());
        }
        Self { rules, hooks, causes }
    }

    /// The rules that make a finding of this one a mere consequence.
    pub fn causes_of(&self, rule: usize) -> &RuleSet {
        &self.causes[rule]
    }
}
