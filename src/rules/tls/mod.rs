//! Certificates and redirects.

#[cfg(test)]
pub mod cases;
mod certificates;
mod client_certificate;
mod redirects;

use crate::audit::rule::{Check, Need};

pub static CHECK: Check = Check {
    name: "tls",
    summary: "Certificates and redirects",
    heart: &[
        Need {
            what: "a certificate, from an https upstream or --tls-cert",
            rules: &[&certificates::INVALID, &certificates::EXPIRING],
        },
        Need { what: "a response from the endpoint", rules: &[&redirects::REDIRECTS, &redirects::UNSAFE] },
    ],
    advice: "Plain HTTP and recordings show no certificate. Run `mcp-lookout probe` against the https URL that agents use.",
    rules: &[
        &certificates::INVALID,
        &certificates::EXPIRING,
        &redirects::REDIRECTS,
        &redirects::UNSAFE,
        &client_certificate::RULE,
    ],
};
