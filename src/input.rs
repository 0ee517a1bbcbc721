//! Files that people hand us, and how to say what is wrong with one.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Context, Result};

/// Reads a file, or stdin for `-`, without its byte order mark.
pub fn open(path: &Path) -> Result<impl Read + Send + use<>> {
    let file = if is_stdin(path) { stdin() } else { File::open(path) };
    let file = file.with_context(|| cannot_read(path))?;
    Ok(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

pub fn is_stdin(path: &Path) -> bool {
    path == "-"
}

pub fn name(path: &Path) -> String {
    if is_stdin(path) { "stdin".into() } else { path.display().to_string() }
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", name(path))
}

pub fn stdin_is_redirected() -> bool {
    stdin().and_then(|file| file.metadata()).is_ok_and(|about| about.is_file() || about.file_type().is_fifo())
}

fn stdin() -> io::Result<File> {
    io::stdin().as_fd().try_clone_to_owned().map(File::from)
}

/// What is wrong with a JSON file and where, without the value that serde quotes, which may be a secret.
pub fn json_mistake(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.rsplit_once(", expected ") {
        Some((_, expected)) => format!("expected {expected}"),
        None if text.starts_with("unknown") => format!("an unknown value at line {}", error.line()),
        None => text,
    }
}

/// The same for TOML, whose own rendering quotes the line.
pub fn toml_mistake(text: &str, error: &toml::de::Error) -> String {
    format!("{}: {}", line_at(text, error.span().map_or(0, |span| span.start)), error.message())
}

pub fn line_at(text: &str, offset: usize) -> String {
    format!("line {}", 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count())
}
