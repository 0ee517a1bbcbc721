//! Whether tools do their work, whatever the protocol says. `audit/health` does the counting.

#[cfg(test)]
pub(super) mod cases;
mod failing;
mod slowed;
mod timeouts;
mod version;

use crate::audit::rule::{Check, Need, Rule};

pub static CHECK: Check = Check {
    name: "tool-health",
    summary: "Tools that never work, fail more or slow down",
    heart: &[Need { what: "20 calls of one tool", rules: &[&failing::FAILING] }],
    advice: "Let agents use the tools, since each is compared with its own past.",
    rules: &[&failing::NEVER_WORKS, &failing::FAILING, &slowed::RULE, &timeouts::RULE, &version::CHANGED],
};

/// Whether its findings belong in the report's table of tools.
pub fn is_about_a_tools_health(rule: &Rule) -> bool {
    std::ptr::eq(rule.check, &CHECK) && rule.id != version::CHANGED.id
}
