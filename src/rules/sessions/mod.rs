//! Handshakes and legacy sessions.

#[cfg(test)]
pub mod cases;
mod ended;
mod handshake;
mod ids;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "sessions",
    summary: "Handshakes and session ids",
    advice: "Let an agent connect afresh, or run `mcp-lookout probe`.",
    rules: &[
        &ids::ON_STATELESS,
        &ids::INVALID,
        &ids::GUESSABLE,
        &ids::MISSING,
        &ended::NOT_404,
        &ended::FLAPPING,
        &ended::REUSED,
        &handshake::SLOW,
    ],
};
