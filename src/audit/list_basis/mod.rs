//! How far a call can be judged by its caller's tool list.

#[cfg(test)]
mod cases;

use std::{sync::Arc, time::Duration};

use super::{
    Call, Key,
    tools::{ArgumentCheck, Schemas, Tool, Validity},
};
use crate::util::text::duration;

#[derive(Default)]
pub struct ListBasis {
    /// When the call was sent.
    pub age: Duration,
    /// The hash of the name and version that the server gave with the list.
    pub server: Option<Key>,
    /// The called tool as other lists that may be in service define it, where that differs.
    pub rivals: Vec<RivalTool>,
    /// One of those lists does not have the tool.
    pub is_missing_elsewhere: bool,
}

pub struct RivalTool {
    pub tool: Arc<Tool>,
    pub arguments: ArgumentCheck,
}

impl ListBasis {
    /// Ends a finding that rests on the list.
    pub fn age_note(&self) -> String {
        format!("(the tool list was {} old)", duration(self.age))
    }
}

impl Call {
    /// Of its arguments. It is known only where all lists that may be in service agree on it.
    pub fn validity(&self) -> &Validity {
        let own = self.arguments.validity();
        let agrees = |rival: &RivalTool| match (own, rival.arguments.validity()) {
            (Validity::Valid, Validity::Valid) => true,
            (Validity::Invalid { is_coercible: here, .. }, Validity::Invalid { is_coercible: there, .. }) => {
                here == there
            }
            _ => false,
        };
        if self.list.rivals.iter().all(agrees) { own } else { &Validity::Unknown }
    }

    /// All that its result may be checked against.
    pub fn schemas(&self) -> impl Iterator<Item = &Schemas> {
        let rivals = self.list.rivals.iter().filter_map(|rival| rival.arguments.schemas());
        self.arguments.schemas().into_iter().chain(rivals)
    }

    /// Whether its response names another server or version than the list did.
    pub fn is_answered_by_another_version(&self) -> bool {
        match (self.list.server, self.server_key()) {
            (Some(listing), Some(answering)) => listing != answering,
            _ => false,
        }
    }

    pub(super) fn server_key(&self) -> Option<Key> {
        self.server.as_ref().map(|server| Key::default().with(server))
    }
}
