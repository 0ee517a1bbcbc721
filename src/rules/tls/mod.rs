//! Certificates and redirects.

#[cfg(test)]
pub mod cases;
mod certificates;
mod redirects;

use crate::audit::rule::Check;

pub static CHECK: Check = Check {
    name: "tls",
    summary: "Certificates and redirects",
    advice: "Send a request through the proxy, or run `mcp-lookout probe`.",
    rules: &[&certificates::INVALID, &certificates::EXPIRING, &redirects::REDIRECTS, &redirects::UNSAFE],
};
