//! What the tests share: the binary, scripted upstreams, a client and certificates.

mod body;
mod certificates;
mod client;
mod collector;
mod demo;
mod process;
mod proxy;
mod saved;
mod upstream;
mod wire;

use std::time::Duration;

pub use body::*;
pub use certificates::*;
pub use client::*;
pub use collector::*;
pub use demo::*;
pub use process::*;
pub use proxy::*;
pub use saved::*;
pub use upstream::*;
pub use wire::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Fails the test, naming `what`, instead of hanging.
pub async fn within<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("timed out waiting for {what}"))
}

/// Polls until `probe` finds something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    within(what, async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    })
    .await
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// A folder for a test's files, removed when dropped.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}
