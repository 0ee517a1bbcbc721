//! Bursts, throttling and loops.

mod bursts;
#[cfg(test)]
pub mod cases;
mod loops;
mod retry_after;
mod window;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "rate-limits",
    summary: "Bursts, throttling and loops",
    heart: &[Need {
        what: "a throttled request, or a burst from one caller that is served",
        rules: &[&bursts::UNTHROTTLED, &retry_after::MISSING],
    }],
    advice: "Run `mcp-lookout probe --burst`.",
    rules: &[
        &bursts::UNTHROTTLED,
        &bursts::COLLAPSE,
        &retry_after::MISSING,
        &retry_after::IGNORED,
        &loops::RETRY,
        &loops::RECONNECT,
        &loops::FLOOD,
    ],
};
