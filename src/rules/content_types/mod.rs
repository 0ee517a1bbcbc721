//! Media types and encodings.

#[cfg(test)]
pub mod cases;
mod requests;
mod responses;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "content-types",
    summary: "Media types and encodings",
    advice: "Send a Streamable HTTP request through the proxy, or run `mcp-lookout probe`.",
    rules: &[
        &responses::INVALID,
        &responses::MISLABELLED,
        &requests::ACCEPT,
        &requests::CONTENT_TYPE,
        &responses::UNEXPLAINED_406,
    ],
};
