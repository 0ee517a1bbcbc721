//! Lists that come in pages.

mod abandoned;
#[cfg(test)]
pub mod cases;
mod cursors;

use crate::audit::{
    memory::Caps,
    rule::{Check, Need},
};

const PAGING: Option<Caps> = Some(Caps::new("paging", 50_000, 5, 7 * 24 * 60));

pub static CHECK: Check = Check {
    name: "pagination",
    summary: "Lists that come in pages",
    heart: &[Need {
        what: "a list's second page, or the answer to an invalid cursor",
        rules: &[&cursors::LOOP, &cursors::MISHANDLED],
    }],
    advice: "Run `mcp-lookout probe`, which reads every page and tries an invented cursor.",
    rules: &[&abandoned::RULE, &cursors::LOOP, &cursors::SCOPE, &cursors::MISHANDLED],
};
