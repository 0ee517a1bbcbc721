//! Shows the engine the server's own log, once the probe's tokens have had the chance to get into it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::context::ProbeContext;
use crate::util::follow::{Follower, Start};
use crate::{live, util::input};

/// Servers log a request after they have answered it.
const WRITING_TIME: Duration = Duration::from_millis(500);

pub struct ServerLog {
    path: PathBuf,
    /// `None` for a gzipped log, which is read once.
    follower: Option<Follower>,
}

impl ServerLog {
    /// Before the first request, so that a wrong path costs nothing and a rotation loses nothing.
    pub fn open(path: &Path) -> Result<Self> {
        let mut log = Self { path: path.to_owned(), follower: None };
        if !input::is_gzipped(path) {
            // A follower would wait for a file that does not exist.
            let follower = std::fs::metadata(path).and_then(|_| Follower::open(path, Start::Beginning));
            log.follower = Some(follower.with_context(|| input::cannot_read(path)).context("--server-log")?);
        }
        Ok(log)
    }

    fn each_line(self, on_line: impl FnMut(&str)) -> Result<()> {
        let read = match self.follower {
            Some(follower) => follower.finish(on_line),
            None => input::each_line(input::open(&self.path)?, on_line),
        };
        read.with_context(|| input::cannot_read(&self.path))
    }
}

pub async fn search(logs: Vec<ServerLog>, context: &ProbeContext) -> Result<()> {
    if !logs.is_empty() {
        context.status_line.step("the server's log");
        tokio::time::sleep(WRITING_TIME).await;
    }
    for log in logs {
        let name = log.path.display().to_string();
        log.each_line(|line| context.engine.server_log_line(&name, line, live::now())).context("--server-log")?;
    }
    Ok(())
}
