//! A legacy session, from its handshake to its end.

use std::sync::Arc;

use super::{Identity, Neighbour, table::Weigh};
use crate::{
    audit::{Step, Time},
    protocol::{Implementation, capabilities::Capabilities, revision::Revision},
};

/// The default is a session that began before we looked.
#[derive(Clone, Default)]
pub struct Session {
    /// When its id was issued.
    pub began: Option<Time>,
    /// The furthest that its client has got since the handshake.
    pub reached: Option<Step>,
    pub revision: Option<Revision>,
    pub client: Option<Implementation>,
    pub server: Option<Implementation>,
    /// Whose token it was last served with.
    pub holder: Option<Identity>,
    pub client_capabilities: Option<Capabilities>,
    /// Its stream is a GET of the 2024-11-05 transport that passes through us.
    pub is_http_sse: bool,
    /// Whose stream that is. The address that its client POSTs to need not show it.
    pub neighbour: Option<Arc<Neighbour>>,
    /// The client has sent DELETE, and was not refused.
    pub is_closing: bool,
    /// The DELETE succeeded.
    pub has_ended: bool,
    /// When the server called it unknown, and whether with 404.
    pub refused: Option<(Time, bool)>,
    pub posts_since_refusal: u32,
}

impl Weigh for Session {
    fn heap_bytes(&self) -> usize {
        self.client.iter().chain(&self.server).map(|party| party.name_and_version().len()).sum()
    }
}
