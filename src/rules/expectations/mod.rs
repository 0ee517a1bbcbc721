//! What the team itself expects, beyond the specification. docs/guides/expectations.md has the tables.

mod calls;
#[cfg(test)]
pub(super) mod cases;
mod failure_rate;
mod offered;
mod patterns;

use crate::audit::expectations::ToolExpectation;
use crate::audit::rule::{Check, Cx, Need, Rule};

static RULES: [&Rule; 6] =
    [&offered::MISSING, &offered::FORBIDDEN, &calls::TOO_SLOW, &failure_rate::RULE, &calls::TOO_LARGE, &patterns::RULE];

pub static CHECK: Check = Check {
    name: "expectations",
    summary: "The team's own limits for tools and results",
    heart: &[Need {
        what: "a `[tools.NAME]` or `[patterns.NAME]` table, and traffic that it applies to",
        rules: &RULES,
    }],
    advice: "Set them in the file that --config names.",
    rules: &RULES,
};

/// The name of the called tool, and what is expected of it.
fn of_called_tool<'a>(cx: &Cx<'a>) -> Option<(&'a str, &'a ToolExpectation)> {
    let name = cx.call?.tool.as_deref()?;
    let expected = cx.settings.expectations.tools.get(name)?;
    if cx.is_at_configured_server() { Some((name, expected)) } else { None }
}
