//! A running `mcp-lookout demo`.

use super::{Running, lookout};

pub struct Demo(pub Running);

impl Demo {
    pub async fn start() -> Self {
        let process = Running::spawn(&mut lookout(&["demo", "--listen=127.0.0.1:0", "--admin=127.0.0.1:0"]));
        process.says("  Token ").await;
        Self(process)
    }

    /// What the banner gives for a label.
    pub fn told(&self, label: &str) -> String {
        self.0.stderr().lines().find_map(|line| line.trim().strip_prefix(label)).unwrap().trim().to_owned()
    }
}
