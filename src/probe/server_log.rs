//! Shows the engine the server's own log, once the probe's tokens have had the chance to get into it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::witness::Witness;
use crate::follow::{Follower, Start};
use crate::live;

/// Servers log a request after they have answered it.
const WRITING_TIME: Duration = Duration::from_millis(500);

pub struct ServerLog {
    name: String,
    follower: Follower,
}

impl ServerLog {
    /// Before the first request, so that a wrong path costs nothing and a rotation loses nothing.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        // A follower would wait for a file that does not exist.
        let follower = std::fs::metadata(path).and_then(|_| Follower::open(path, Start::Beginning));
        Ok(Self { follower: follower.with_context(|| format!("--server-log: cannot read {name}"))?, name })
    }
}

pub async fn search(logs: Vec<ServerLog>, witness: &Witness) -> Result<()> {
    if !logs.is_empty() {
        witness.progress.step("the server's log");
        tokio::time::sleep(WRITING_TIME).await;
    }
    for ServerLog { name, follower } in logs {
        let read = follower.finish(|line| witness.engine.server_log_line(&name, line, live::now()));
        read.with_context(|| format!("--server-log: cannot read {name}"))?;
    }
    Ok(())
}
