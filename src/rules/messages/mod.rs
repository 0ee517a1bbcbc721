//! JSON-RPC, and what each revision allows in it.

mod apps;
mod capabilities;
#[cfg(test)]
pub mod cases;
mod envelope;
mod ids;
mod misrouted;
mod not_allowed;
mod request_headers;
mod resources;
mod retries;
mod sampling;
mod shape;
mod subscriptions;
mod tasks;
mod unusable;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "messages",
    summary: "JSON-RPC, schemas, versions and capabilities",
    heart: &[
        Need { what: "a JSON-RPC response that can be paired with its request", rules: &[&ids::MISMATCH] },
        Need { what: "a message of a core method in a known revision", rules: &[&shape::RULE] },
    ],
    advice: "Let an agent talk to the server, or run `mcp-lookout probe`.",
    rules: &[
        &envelope::MALFORMED,
        &shape::RULE,
        &ids::MISMATCH,
        &ids::REUSED,
        &envelope::BATCH,
        &request_headers::VERSION_MISSING,
        &request_headers::MISMATCH,
        &request_headers::ACCEPTED,
        &capabilities::NOT_IMPLEMENTED,
        &capabilities::UNDECLARED,
        &not_allowed::RULE,
        &subscriptions::RULE,
        &not_allowed::DEPRECATED,
        &unusable::RULE,
        &misrouted::RULE,
        &resources::RULE,
        &apps::RULE,
        &sampling::RULE,
        &retries::INVALID,
        &retries::STATE_REFUSED,
        &tasks::INVALID,
        &tasks::REQUEST_INVALID,
    ],
};
