//! OAuth, as far as it shows at the endpoint.

#[cfg(test)]
pub mod cases;
mod challenge;
mod metadata;
mod tokens;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "auth",
    summary: "Challenges, OAuth metadata and bad tokens",
    advice: "No 401 or OAuth metadata was seen. If the server is protected, run `mcp-lookout probe` or let an agent sign in.",
    rules: &[
        &challenge::MISSING,
        &challenge::METADATA_MISSING,
        &metadata::INVALID,
        &metadata::MISMATCH,
        &tokens::NOT_401,
    ],
};
