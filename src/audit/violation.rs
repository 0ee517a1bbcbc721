//! A finding with all that is known about where it was made.

use std::{borrow::Cow, sync::Arc};

use super::{
    CallNumber, Key,
    rule::{Finding, Severity},
};
use crate::protocol::{Implementation, Party, jsonrpc::Id, revision::Revision};

pub const MAX_PATH_BYTES: usize = 200;

/// Its text is not redacted yet.
#[derive(Clone)]
pub struct Violation {
    /// The rule's index in the catalogue.
    pub rule: usize,
    pub party: Party,
    pub severity: Severity,
    pub finding: Arc<Finding>,
    pub exchange: Option<u64>,
    /// The call or the request in which it was found.
    pub call: Option<CallNumber>,
    /// Of the request, without its query.
    pub path: Option<Box<str>>,
    /// The masked name of the neighbour that this path belongs to.
    pub endpoint: Option<Arc<str>>,
    pub method: Option<Cow<'static, str>>,
    pub tool: Option<Arc<str>>,
    pub request_id: Option<Id>,
    pub status: Option<u16>,
    pub revision: Option<Revision>,
    pub client: Option<Implementation>,
    /// Otherwise `client` is its `User-Agent`.
    pub is_client_named: bool,
    pub session: Option<Key>,
    pub trace_id: Option<Box<str>>,
    /// False for a request of the probe, a health checker or a scanner.
    pub concerns_agents: bool,
}
