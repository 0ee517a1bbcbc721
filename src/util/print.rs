//! A command's result, on a stdout whose reader may stop early, as `head` does.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};

pub fn print(mut stdout: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}
