//! Whether the tool list stays what it was.

#[cfg(test)]
pub mod cases;
mod changes;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "toolset",
    summary: "Changes of the tool list",
    heart: &[Need {
        what: "two complete tool lists for one caller, or one and a pin",
        rules: &[&changes::CHANGED, &changes::FLAPPING, &changes::DIFFERS_FROM_PIN],
    }],
    advice: "Let one caller list the tools twice, or set --pin.",
    rules: &[&changes::CHANGED, &changes::FLAPPING, &changes::DIFFERS_FROM_PIN, &changes::ORDER_UNSTABLE],
};
