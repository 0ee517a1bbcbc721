//! Lists that come in pages.

mod abandoned;
#[cfg(test)]
pub mod cases;
mod cursors;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "pagination",
    summary: "Lists that come in pages",
    advice: "No list had a second page. Run `mcp-lookout probe`, which also tries an invented cursor.",
    rules: &[&abandoned::RULE, &cursors::LOOP, &cursors::SCOPE, &cursors::MISHANDLED],
};
