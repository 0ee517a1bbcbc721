//! Reaching the endpoint, and its HTTP statuses.

#[cfg(test)]
pub mod cases;
mod cors;
mod deprecated;
mod failures;
mod statuses;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "transport",
    summary: "Reaching the endpoint, and its HTTP statuses",
    advice: "Send a request through the proxy, or run `mcp-lookout probe`.",
    rules: &[
        &failures::UNREACHABLE,
        &failures::SERVER_ERROR,
        &failures::HOST_REJECTED,
        &statuses::NOTIFICATION,
        &statuses::GET,
        &deprecated::RULE,
        &cors::RULE,
    ],
};
