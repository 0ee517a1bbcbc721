//! The steps that an agent must take to do its work.

use serde::{Deserialize, Serialize};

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

    pub fn name(self) -> &'static str {
        ["reach", "sign_in", "version", "list", "call"][self as usize]
    }

    /// Completes "the client cannot …".
    pub fn goal(self) -> &'static str {
        ["reach the endpoint", "sign in", "agree on a version", "list", "call"][self as usize]
    }
}
