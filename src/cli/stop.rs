//! SIGINT and SIGTERM, for the commands that end in good order when they get one.

use anyhow::{Result, bail};
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Stop {
    interrupt: Signal,
    terminate: Signal,
}

impl Stop {
    /// From here on, neither signal ends the process by itself.
    pub fn catch() -> std::io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Waits for one, and tells what it did to us.
    pub async fn signalled(&mut self) -> &'static str {
        tokio::select! {
            _ = self.interrupt.recv() => "interrupted",
            _ = self.terminate.recv() => "terminated",
        }
    }
}

/// A signal drops the work, and with it any server that it has started.
pub async fn unless_stopped<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let mut stop = Stop::catch()?;
    tokio::select! {
        outcome = work => outcome,
        how = stop.signalled() => bail!(how),
    }
}
