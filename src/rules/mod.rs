//! The rules: a folder for each check, a file for each rule or close family. They do no I/O and know no other rule.

mod auth;
mod content_types;
pub mod docs;
mod errors;
#[cfg(test)]
mod every_case;
mod finding;
mod hooks;
mod messages;
mod origin;
mod pagination;
mod rate_limits;
mod registry;
mod rule;
mod secrets;
mod sessions;
mod set;
mod stdio;
mod streams;
mod tls;
mod tools;
mod toolset;
mod transport;
mod tunings;

pub use finding::{Finding, Verdict};
pub use hooks::*;
pub use registry::{ALL, CHECKS, HOOKS, causes_of, find, those, warm_up};
pub use rule::{Check, Rule, Severity};
pub use set::RuleSet;
pub use tunings::{Expect, Limits, Tuning, Tunings};

/// What a rule's file needs.
mod prelude {
    pub(super) use std::time::Duration;

    pub(super) use http::{StatusCode, header};

    pub(super) use super::{
        finding::{Finding, Verdict, Verdict::*, excerpt, require, verdict},
        hooks::*,
        rule::{Check, Rule, Severity::*, Transports},
        tunings::Limits,
    };
    pub(super) use crate::{
        audit::{Call, Content, Cx, Ending, Outcome, Transport},
        protocol::{
            Party::{Client, Server},
            headers::{self, Media},
            json::Json,
            jsonrpc,
            method::Method,
            refusal,
            revision::{LEGACY, MODERN, Revision::*},
        },
        text::{duration, quoted},
    };
}
