//! OAuth, as far as it shows at the endpoint.

#[cfg(test)]
pub mod cases;
mod challenge;
mod metadata;
mod tokens;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "auth",
    summary: "Challenges, OAuth metadata and bad tokens",
    heart: &[
        Need { what: "a 401 for an MCP request", rules: &[&challenge::MISSING] },
        Need { what: "the server's OAuth metadata", rules: &[&metadata::INVALID] },
    ],
    advice: "If the server uses OAuth, let an agent sign in afresh or run `mcp-lookout probe`.",
    rules: &[
        &challenge::MISSING,
        &challenge::METADATA_MISSING,
        &metadata::INVALID,
        &metadata::MISMATCH,
        &tokens::NOT_401,
    ],
};
