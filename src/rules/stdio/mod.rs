//! Faults that only a local server can have.

#[cfg(test)]
pub mod cases;
mod exited;
mod polluted;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "stdio",
    summary: "A local server's stdout and exit",
    heart: &[Need { what: "a line on the server's stdout", rules: &[&polluted::RULE] }],
    advice: "Run `mcp-lookout stdio -- COMMAND` or `mcp-lookout probe -- COMMAND`.",
    rules: &[&polluted::RULE, &exited::RULE],
};
