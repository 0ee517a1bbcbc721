//! Whether each client gets in and gets its calls answered, whatever the cause when it does not.

#[cfg(test)]
pub mod cases;
mod handshakes;
mod offer;
mod paths;
mod stuck;
mod words;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "clients",
    summary: "Whether every client gets in",
    heart: &[Need { what: "an agent that gets a list or an answer to a call", rules: &[&stuck::RULE] }],
    advice: "Let an agent connect through the proxy. Health checkers, scanners and `mcp-lookout probe` do not count.",
    rules: &[
        &stuck::RULE,
        &paths::WRONG_PATH,
        &paths::OLD_TRANSPORT,
        &handshakes::NO_COMMON_VERSION,
        &handshakes::ABANDONED,
        &offer::NOTHING_OFFERED,
        &offer::TOOL_GONE,
    ],
};
