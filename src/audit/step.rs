//! The steps that an agent must take to do its work.

use serde::{Deserialize, Serialize};

use crate::protocol::method::Method;

/// In the order in which a client takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Reach,
    SignIn,
    Version,
    List,
    Call,
}

impl Step {
    pub const ALL: [Self; 5] = [Self::Reach, Self::SignIn, Self::Version, Self::List, Self::Call];

    /// The step that a client takes with this method. A ping or the like only has to reach the endpoint.
    pub fn of(method: Method) -> Self {
        match method {
            Method::CallTool | Method::GetPrompt | Method::ReadResource => Self::Call,
            Method::Initialize | Method::Initialized | Method::Discover => Self::Version,
            _ if method.list_field().is_some() => Self::List,
            _ => Self::Reach,
        }
    }

    pub fn name(self) -> &'static str {
        ["reach", "sign_in", "version", "list", "call"][self as usize]
    }

    /// Completes "the client cannot …".
    pub fn goal(self) -> &'static str {
        ["reach the endpoint", "sign in", "agree on a version", "get its lists", "get its calls answered"]
            [self as usize]
    }
}
