//! Signing in with OAuth: discovery, the authorization server's endpoints, and what becomes of the tokens.

#[cfg(test)]
pub mod cases;
mod challenge;
mod endpoints;
mod grants;
mod metadata;
mod pkce;
mod redirects;
mod resource;
mod responses;
mod scopes;
mod token_use;
mod tokens;
mod unavailable;
mod wording;

use crate::audit::{
    memory::Caps,
    rule::{Check, Need},
};

/// The table that the rules of this check share.
const ATTEMPTS: Option<Caps> = Some(Caps::new("sign_in_attempts", 20_000, 4, 12 * 60));

pub static CHECK: Check = Check {
    name: "auth",
    summary: "Challenges, OAuth metadata, sign-ins and tokens",
    heart: &[
        Need { what: "a 401 for an MCP request", rules: &[&challenge::MISSING] },
        Need { what: "the server's OAuth metadata", rules: &[&metadata::INVALID] },
    ],
    advice: "If the server uses OAuth, let an agent sign in afresh or run `mcp-lookout probe`.",
    rules: &[
        &challenge::MISSING,
        &challenge::METADATA_MISSING,
        &unavailable::RULE,
        &metadata::INVALID,
        &metadata::MISMATCH,
        &metadata::NO_REGISTRATION,
        &endpoints::FAILED,
        &endpoints::REFUSED,
        &responses::INVALID,
        &grants::KEEPS_FAILING,
        &grants::REUSED,
        &pkce::INVALID,
        &pkce::NOT_ENFORCED,
        &redirects::MISMATCH,
        &redirects::UNSAFE,
        &resource::PARAMETER_WRONG,
        &resource::FOREIGN_AUDIENCE,
        &token_use::NEVER_USED,
        &token_use::REFUSED_AT_ONCE,
        &token_use::NEVER_REFRESHED,
        &tokens::NOT_401,
        &scopes::CHALLENGE_INVALID,
        &scopes::LOOP,
    ],
};
