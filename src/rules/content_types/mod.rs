//! Media types and encodings.

#[cfg(test)]
pub mod cases;
mod encodings;
mod requests;
mod responses;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "content-types",
    summary: "Media types and encodings",
    heart: &[Need {
        what: "a Streamable HTTP request that the server answers with a 2xx",
        rules: &[&responses::INVALID],
    }],
    advice: "Let an agent talk to the server, or run `mcp-lookout probe`.",
    rules: &[
        &responses::INVALID,
        &responses::MISLABELLED,
        &requests::ACCEPT,
        &requests::CONTENT_TYPE,
        &responses::UNEXPLAINED_406,
        &encodings::RULE,
    ],
};
