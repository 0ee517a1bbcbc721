//! What the specification allows and a real client cannot take. The limits are data, in `audit/profiles/data/`.

#[cfg(test)]
pub mod cases;
mod limits;
mod unportable;
mod wording;

pub use unportable::TOOLS as UNPORTABLE_TOOLS;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "compatibility",
    summary: "The limits of the clients that were seen or named",
    heart: &[Need { what: "a list with a tool in it", rules: &[&limits::TOOLS] }],
    advice: "Let an agent list the tools, or run `mcp-lookout probe`.",
    rules: &[&limits::TOOLS, &limits::RESULT, &limits::TIME, &limits::SIGN_IN, &unportable::RESULT],
};
