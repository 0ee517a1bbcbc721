//! Bursts, throttling and loops.

mod bursts;
#[cfg(test)]
pub mod cases;
mod loops;
mod retry_after;
mod window;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "rate-limits",
    summary: "Bursts, throttling and loops",
    advice: "No burst or throttling was seen. Run `mcp-lookout probe --burst`.",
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
