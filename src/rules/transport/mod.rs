//! Reaching the endpoint, and its HTTP statuses.

#[cfg(test)]
pub mod cases;
mod cors;
mod deprecated;
mod failures;
mod firewall;
mod preflight;
mod statuses;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "transport",
    summary: "Reaching the endpoint, and its HTTP statuses",
    heart: &[Need {
        what: "an MCP request that the server answers with a 2xx",
        rules: &[&failures::HOST_REJECTED, &deprecated::RULE],
    }],
    advice: "Let an agent talk to the server, or run `mcp-lookout probe`.",
    rules: &[
        &failures::UNREACHABLE,
        &failures::SERVER_ERROR,
        &failures::HOST_REJECTED,
        &statuses::NOTIFICATION,
        &statuses::GET,
        &deprecated::RULE,
        &cors::RULE,
        &preflight::RULE,
        &firewall::RULE,
    ],
};
