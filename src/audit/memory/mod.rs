//! What the engine remembers between exchanges. Every table is bounded; docs/limits.md gives the reasons.
//! Rules may read it. All that writes is visible to the engine alone.

mod callers;
mod certificates;
mod credentials;
mod dialog;
mod discovery;
mod lineup;
mod names;
mod neighbour;
mod server;
mod session;
mod sign_ins;
mod suspicions;
mod table;
mod troubles;
mod versions;
mod view;
mod walk;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

pub use callers::{Identity, KnownCredential};
pub use dialog::{Ask, Dialog, Handshake, Standing};
pub use discovery::Issuer;
use foldhash::HashMap;
pub use lineup::Lineup;
pub use neighbour::{Neighbour, mount_key, mount_point};
use parking_lot::Mutex;
pub use server::Server;
pub use session::Session;
pub use sign_ins::{IssuedGrant, IssuedToken, Pkce, Scopes, Wish};
pub use table::{Caps, Census, Table, Weigh};
pub(super) use troubles::{Comebacks, Obstacle, Sender};
pub use troubles::{RECENT_REQUESTS, Streak};
pub use versions::ServerChange;
pub use view::{EarlierList, HeldList, History, Relisting, View};
pub use walk::Walk;

use super::{
    HashKey, Key, Time,
    health::ToolHealth,
    profiles::Sightings,
    tools::{Page, Schemas, Toolset},
};

const DAY: u64 = 24 * 60;

pub struct Memory {
    pub key: HashKey,
    /// The configured one. `Facts::server` gives that of an exchange.
    pub(super) server: Server,
    pub(super) neighbours: Table<Arc<Neighbour>>,
    pub discovery: discovery::Discovery,
    pub(super) certificates: certificates::Certificates,
    pub(super) callers: Table<KnownCredential>,
    pub(super) names: names::Names,
    pub credentials: credentials::Credentials,
    pub sign_ins: sign_ins::SignIns,
    pub sessions: Table<Session>,
    pub dialogs: Table<Dialog>,
    /// When each caller last began a handshake.
    pub handshakes: Table<Time>,
    pub(super) troubles: Table<troubles::Troubles>,
    pub views: Table<View>,
    pub histories: Table<History>,
    /// By the same keys, until each has been compared with a new list.
    pub(super) earlier_lists: Mutex<HashMap<Key, EarlierList>>,
    pub lineups: Table<Arc<Lineup>>,
    pub walks: Table<Arc<Walk>>,
    pub pages: Table<Arc<Page>>,
    pub toolsets: Table<Arc<Toolset>>,
    pub schemas: Table<Arc<Schemas>>,
    /// By the tool's name.
    pub(super) tools: Table<ToolHealth>,
    pub(super) sightings: Sightings,
    /// Whether a breach of a limit of no client in use has been reported.
    pub(super) unportable: Table<bool>,
    pub suspicions: suspicions::Suspicions,
    /// Part of a page's key, since its findings depend on the settings.
    generation: AtomicU64,
}

impl Weigh for Time {}
impl Weigh for bool {}

impl Memory {
    pub fn new(key: HashKey) -> Self {
        Self {
            server: Server::default(),
            neighbours: Table::new(Caps::new("neighbours", 1_000, 4, 7 * DAY)),
            discovery: Default::default(),
            certificates: Default::default(),
            callers: Table::new(Caps::new("callers", 100_000, 16, 7 * DAY)),
            names: names::Names::new(Caps::new("names", 20_000, 3, DAY)),
            credentials: credentials::Credentials::new(key.clone(), Caps::new("credentials", 200_000, 17, DAY)),
            sign_ins: sign_ins::SignIns::new(),
            sessions: Table::new(Caps::new("sessions", 100_000, 25, DAY)),
            dialogs: Table::new(Caps::new("dialogs", 50_000, 20, DAY)),
            handshakes: Table::new(Caps::new("handshakes", 20_000, 2, 60)),
            troubles: Table::new(Caps::new("troubles", 10_000, 4, 60)),
            views: Table::new(Caps::new("views", 100_000, 28, DAY)),
            histories: Table::new(Caps::new("histories", 50_000, 10, 7 * DAY)),
            earlier_lists: Mutex::default(),
            lineups: Table::new(Caps::new("lineups", 5_000, 2, 7 * DAY)),
            walks: Table::new(Caps::new("walks", 10_000, 4, 10)),
            pages: Table::new(Caps::new("pages", 2_000, 16, 7 * DAY)),
            toolsets: Table::new(Caps::new("toolsets", 1_000, 16, 7 * DAY)),
            schemas: Table::new(Caps::new("schemas", 10_000, 32, DAY)),
            tools: Table::new(Caps::new("tools", 2_000, 16, 30 * DAY)),
            sightings: Sightings::default(),
            unportable: Table::new(Caps::new("unportable", 10_000, 1, 7 * DAY)),
            suspicions: suspicions::Suspicions::new(Caps::new("suspicions", 5_000, 4, DAY)),
            generation: AtomicU64::new(0),
            key,
        }
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    pub(super) fn settings_changed(&self) {
        self.generation.fetch_add(1, Relaxed);
    }

    pub(super) fn expire(&self, now: Time) -> Vec<Census> {
        vec![
            self.neighbours.expire(now),
            self.callers.expire(now),
            self.names.0.expire(now),
            self.credentials.table.expire(now),
            self.sign_ins.registrations.expire(now),
            self.sign_ins.grants.expire(now),
            self.sign_ins.tokens.expire(now),
            self.sessions.expire(now),
            self.dialogs.expire(now),
            self.handshakes.expire(now),
            self.troubles.expire(now),
            self.views.expire(now),
            self.histories.expire(now),
            self.lineups.expire(now),
            self.walks.expire(now),
            self.pages.expire(now),
            self.toolsets.expire(now),
            self.schemas.expire(now),
            self.tools.expire(now),
            self.unportable.expire(now),
            self.suspicions.0.expire(now),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        audit::{Key, Outcome},
        protocol::jsonrpc::Id,
        testing::rig::Rig,
    };

    #[test]
    fn dialogs_has_room_for_as_many_agents_as_its_limit_says() {
        let (rig, id, now) = (Rig::new(1 << 20), Id::Number(1), Time::default());
        let dialogs = &rig.engine.memory.dialogs;
        for agent in 0..50_000 {
            dialogs.upsert(Key::default().with(agent), now, |dialog| {
                dialog.begin(&id);
                dialog.begin_token(&id, &id, now);
                dialog.release(&id);
                dialog.end_token(&id, Outcome::Ok, now);
            });
        }
        let census = dialogs.expire(now);
        assert_eq!((census.entries, census.evicted), (50_000, 0));
    }
}
