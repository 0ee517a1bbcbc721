//! Definitions, as the model and the client will read them.

#[cfg(test)]
pub mod cases;
mod directives;
mod header_annotations;
mod invisible;
mod naming;
mod orders;
mod schemas;

use crate::audit::rule::{Check, Need};

pub use orders::warm_up;

pub static CHECK: Check = Check {
    name: "tools",
    summary: "Names, descriptions and schemas of tools",
    heart: &[Need { what: "a list with a tool in it", rules: &[&schemas::INVALID, &naming::NAME_INVALID] }],
    advice: "Let an agent list the tools, or run `mcp-lookout probe`.",
    rules: &[
        &directives::RULE,
        &invisible::RULE,
        &naming::DESCRIPTION_MISSING,
        &naming::NAME_INVALID,
        &schemas::INVALID,
        &super::compatibility::UNPORTABLE_TOOLS,
        &header_annotations::RULE,
    ],
};
