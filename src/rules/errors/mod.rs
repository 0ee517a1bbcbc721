//! How failures are told.

mod arguments;
mod by_list;
#[cfg(test)]
pub mod cases;
mod codes;
mod empty_body;
mod integers;
mod stack_traces;
mod structured;
mod tool_results;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "errors",
    summary: "Error bodies, codes and channels; arguments and results against their schemas",
    heart: &[Need {
        what: "a result with isError, or a tool list and then the server's own answer to an invalid call",
        rules: &[&tool_results::WITHOUT_MESSAGE, &tool_results::UNKNOWN_TOOL, &arguments::ACCEPTED, &codes::CODE_WRONG],
    }],
    advice: "Run `mcp-lookout probe`, with --call to try invalid arguments.",
    rules: &[
        &empty_body::RULE,
        &codes::STATUS_WRONG,
        &codes::CODE_WRONG,
        &tool_results::UNKNOWN_TOOL,
        &arguments::ACCEPTED,
        &arguments::WRONG_CHANNEL,
        &tool_results::AS_PROTOCOL_ERROR,
        &tool_results::WITHOUT_MESSAGE,
        &tool_results::OUTPUT_SCHEMA,
        &stack_traces::RULE,
        &structured::RULE,
        &integers::RULE,
    ],
};
