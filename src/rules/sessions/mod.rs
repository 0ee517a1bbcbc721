//! Handshakes and legacy sessions.

#[cfg(test)]
pub mod cases;
mod ended;
mod handshake;
mod ids;
mod lost;
mod order;
mod version;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "sessions",
    summary: "Handshakes and session ids",
    heart: &[Need {
        what: "a request after the handshake that is served in a session or under 2026-07-28",
        rules: &[&ended::FLAPPING, &ids::ON_STATELESS],
    }],
    advice: "If the server keeps sessions, let an agent list its tools or run `mcp-lookout probe`.",
    rules: &[
        &ids::ON_STATELESS,
        &ids::INVALID,
        &ids::GUESSABLE,
        &ids::MISSING,
        &ended::NOT_404,
        &ended::FLAPPING,
        &ended::REUSED,
        &lost::RULE,
        &handshake::SLOW,
        &version::RULE,
        &order::RULE,
    ],
};
