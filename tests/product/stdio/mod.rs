//! `mcp-lookout stdio`, around shell scripts as servers.

mod audit;
mod transparency;

use std::process::{Output, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::support::*;

fn wrapped(flags: &[&str], script: &str) -> Command {
    let mut command = lookout(&[&["stdio"], flags, &["--", "sh", "-c", script]].concat());
    command.stdin(Stdio::piped());
    command
}

/// Writes `input`, closes stdin and waits for the end.
async fn converse(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let write = async move { stdin.write_all(input.as_ref()).await.unwrap() };
    within("the wrapper to end", async { tokio::join!(write, child.wait_with_output()).1.unwrap() }).await
}
