//! Runs the binary.

use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use super::{eventually, within};

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-lookout");

/// The binary with these arguments, ready to be adjusted and then run or spawned.
pub fn lookout(args: &[&str]) -> Command {
    let mut command = captured(BINARY);
    command.args(args);
    command
}

/// A program whose output is captured, and which sees none of the developer's own settings.
pub fn captured(program: &str) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let is_ours = |name: &str| name.starts_with("MCP_LOOKOUT_") || name.starts_with("OTEL_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_ours(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

#[derive(Debug)]
pub struct Finished {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs the binary to its end.
pub async fn run(args: &[&str]) -> Finished {
    Running::spawn(&mut lookout(args)).finish().await
}

/// A process that is killed when dropped. A failing test shows its stderr.
pub struct Running {
    pub child: Child,
    stdout: Arc<Mutex<Vec<u8>>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    readers: JoinSet<()>,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        let (mut child, mut readers) = (command.spawn().unwrap(), JoinSet::new());
        let stdout = collect(child.stdout.take(), &mut readers);
        let stderr = collect(child.stderr.take(), &mut readers);
        Self { child, stdout, stderr, readers }
    }

    /// The whole lines so far.
    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.stdout.lock()).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock()).into()
    }

    /// The violation log so far.
    pub fn log(&self) -> Vec<Value> {
        self.stdout().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Waits for a line on stderr that holds `text`.
    pub async fn says(&self, text: &str) -> String {
        eventually(text, async || self.stderr().lines().find(|line| line.contains(text)).map(str::to_owned)).await
    }

    /// `name` is such as `TERM` or `HUP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to exit by itself.
    pub async fn finish(&mut self) -> Finished {
        let status = within("the process to exit", self.child.wait()).await.unwrap();
        within("its output to end", std::mem::take(&mut self.readers).join_all()).await;
        Finished { code: status.code().expect("a signal killed it"), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- stdout\n{:.4000}\n--- stderr\n{:.4000}", self.stdout(), self.stderr());
        }
    }
}

fn collect(pipe: Option<impl AsyncRead + Send + Unpin + 'static>, readers: &mut JoinSet<()>) -> Arc<Mutex<Vec<u8>>> {
    let collected = Arc::<Mutex<Vec<u8>>>::default();
    if let Some(pipe) = pipe {
        let (collected, mut pipe, mut line) = (collected.clone(), BufReader::new(pipe), Vec::new());
        readers.spawn(async move {
            while pipe.read_until(b'\n', &mut line).await.unwrap() > 0 {
                collected.lock().append(&mut line);
            }
        });
    }
    collected
}
