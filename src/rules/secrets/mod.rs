//! Credentials and keys where they do not belong. No finding quotes one.

#[cfg(test)]
pub mod cases;
mod elicited;
mod from_client;
mod from_server;
mod search;

pub(super) use search::is_opaque;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "secrets",
    summary: "Credentials and keys in URLs, arguments, responses and logs",
    heart: &[Need {
        what: "a message from the server, other than an HTTP refusal",
        rules: &[&from_server::IN_RESPONSE],
    }],
    advice: "Let an agent talk to the server, or run `mcp-lookout probe`.",
    rules: &[
        &from_client::IN_URL,
        &from_server::ECHOED,
        &from_client::IN_ARGUMENTS,
        &from_server::IN_RESPONSE,
        &from_server::IN_LOG,
        &elicited::RULE,
    ],
};
