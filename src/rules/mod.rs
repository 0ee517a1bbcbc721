//! The rules: a folder for each check, a file for each rule or close family. They do no I/O.

mod auth;
mod clients;
mod compatibility;
mod content_types;
pub mod docs;
mod errors;
#[cfg(test)]
pub mod every_case;
mod expectations;
mod messages;
mod origin;
mod pagination;
mod rate_limits;
mod registry;
mod secrets;
mod sessions;
mod stdio;
mod streams;
mod tls;
mod tool_health;
mod tools;
mod toolset;
mod transport;

#[cfg(test)]
pub use compatibility::cases as compatibility_cases;
pub use registry::{CATALOGUE, CHECKS, find, warm_up};
pub use tool_health::is_about_a_tools_health;

/// What a rule's file needs.
mod prelude {
    pub(super) use std::time::Duration;

    pub(super) use http::{StatusCode, header};

    pub(super) use crate::{
        audit::{
            Call, Content, Ending, Outcome, Transport,
            rule::{Severity::*, Verdict::*, *},
        },
        protocol::{
            Party::{Client, Server},
            headers::{self, Media},
            json::Json,
            jsonrpc,
            method::Method,
            refusal,
            revision::{LEGACY, MODERN, Revision::*},
        },
        util::text::{duration, quoted},
    };
}
