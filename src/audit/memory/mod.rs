//! What the engine remembers between exchanges. Every table is bounded; docs/limits.md gives the reasons.

mod credentials;
mod dialog;
mod server;
mod session;
mod suspicions;
mod table;
mod view;
mod walk;
mod window;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

pub use dialog::{Dialog, Standing};
pub use session::Session;
pub use table::Weigh;
use table::{Caps, Table};
pub use view::{History, Relisting, View};
pub use walk::Walk;
pub use window::Window;

use super::{
    HashKey, Time,
    tools::{Page, Schemas, Toolset},
};

const fn caps(name: &'static str, entries: usize, mebibytes: usize, idle_minutes: u64) -> Caps {
    Caps { name, entries, bytes: mebibytes << 20, idle: Duration::from_secs(idle_minutes * 60) }
}

const DAY: u64 = 24 * 60;

pub struct Memory {
    pub key: HashKey,
    pub server: server::Server,
    pub credentials: credentials::Credentials,
    pub sessions: Table<Session>,
    pub dialogs: Table<Dialog>,
    /// When each caller last began a handshake.
    pub handshakes: Table<Time>,
    pub views: Table<View>,
    pub histories: Table<History>,
    pub walks: Table<Arc<Walk>>,
    pub pages: Table<Arc<Page>>,
    pub toolsets: Table<Arc<Toolset>>,
    pub schemas: Table<Arc<Schemas>>,
    pub windows: Table<Window>,
    pub suspicions: suspicions::Suspicions,
    /// Part of a page's key, since its findings depend on the settings.
    generation: AtomicU64,
}

impl Weigh for Time {}

impl Memory {
    pub fn new(key: HashKey) -> Self {
        Self {
            server: server::Server::default(),
            credentials: credentials::Credentials::new(key.clone(), caps("credentials", 200_000, 12, DAY)),
            sessions: Table::new(caps("sessions", 100_000, 12, DAY)),
            dialogs: Table::new(caps("dialogs", 50_000, 12, DAY)),
            handshakes: Table::new(caps("handshakes", 20_000, 1, 60)),
            views: Table::new(caps("views", 100_000, 18, DAY)),
            histories: Table::new(caps("histories", 50_000, 8, 7 * DAY)),
            walks: Table::new(caps("walks", 10_000, 4, 10)),
            pages: Table::new(caps("pages", 2_000, 16, 7 * DAY)),
            toolsets: Table::new(caps("toolsets", 1_000, 16, 7 * DAY)),
            schemas: Table::new(caps("schemas", 10_000, 24, DAY)),
            windows: Table::new(caps("windows", 100_000, 12, 10)),
            suspicions: suspicions::Suspicions::new(caps("suspicions", 5_000, 4, DAY)),
            generation: AtomicU64::new(0),
            key,
        }
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    pub fn settings_changed(&self) {
        self.generation.fetch_add(1, Relaxed);
    }

    pub fn expire(&self, now: Time, report: impl Fn(&'static str, usize, u64)) {
        self.credentials.table.expire(now, &report);
        self.sessions.expire(now, &report);
        self.dialogs.expire(now, &report);
        self.handshakes.expire(now, &report);
        self.views.expire(now, &report);
        self.histories.expire(now, &report);
        self.walks.expire(now, &report);
        self.pages.expire(now, &report);
        self.toolsets.expire(now, &report);
        self.schemas.expire(now, &report);
        self.windows.expire(now, &report);
        self.suspicions.0.expire(now, &report);
    }
}
