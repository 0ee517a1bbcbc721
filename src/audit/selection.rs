//! Which rules apply to a subject, worked out once for each configuration.

use super::{Settings, Transport};
use crate::{
    protocol::{Party, revision::Revision},
    rules::{self, RuleSet},
};

const TRANSPORTS: [Transport; 3] = [Transport::Streamable, Transport::HttpSse, Transport::Stdio];

pub(super) struct Selection {
    pub once: RuleSet,
    pub blames_probes: RuleSet,
    enabled: RuleSet,
    by_transport: [RuleSet; TRANSPORTS.len()],
    by_revision: [RuleSet; Revision::ALL.len()],
    /// By who sent the subject.
    against_client: [RuleSet; 2],
}

impl Selection {
    pub fn new(settings: &Settings) -> Self {
        Self {
            enabled: rules::those(|rule| rule.obstacle(settings).is_none()),
            once: rules::those(|rule| rule.once),
            blames_probes: rules::those(|rule| rule.blames_probes),
            by_transport: TRANSPORTS.map(|transport| rules::those(|rule| rule.transports.has(transport))),
            by_revision: Revision::ALL.map(|revision| rules::those(|rule| rule.revisions.contains(&revision))),
            against_client: [Party::Client, Party::Server]
                .map(|from| rules::those(|rule| rule.party.unwrap_or(from) == Party::Client)),
        }
    }

    /// The rules that may blame the client, and the server, for what `from` sent.
    pub fn by_party(&self, from: Party, transport: Transport, revisions: [Revision; 2]) -> [RuleSet; 2] {
        let usable = self.enabled.among(self.by_transport[transport as usize]);
        let [client, server] = revisions.map(|revision| usable.among(self.by_revision[revision as usize]));
        let against_client = self.against_client[from as usize];
        [client.among(against_client), server.without(against_client)]
    }
}
