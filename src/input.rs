//! Where `report` and `tail` read from: a running proxy, a file or stdin.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use http::uri::Authority;

use crate::admin::Remote;
use crate::config::{default_admin, parse};

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching a proxy")]
pub struct AdminFlags {
    /// The proxy's admin token; better given as MCP_LOOKOUT_ADMIN_TOKEN
    #[arg(long, value_name = "SECRET", env = "MCP_LOOKOUT_ADMIN_TOKEN", hide_env = true, allow_hyphen_values = true)]
    admin_token: Option<String>,
    /// PEM roots to trust for an https admin URL instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

pub enum Input {
    Proxy(Box<Remote>),
    /// `-` is stdin.
    File(PathBuf),
}

impl AdminFlags {
    /// With no `source`, the proxy on this machine.
    pub fn input(&self, source: Option<&str>) -> Result<Input> {
        let is_address = |text: &str| text.parse::<Authority>().is_ok_and(|address| address.port().is_some());
        let url = match source {
            None => parse::url(&format!("http://{}", default_admin()?))?,
            Some(url) if url.contains("://") => parse::url(url)?,
            Some(address) if is_address(address) && !Path::new(address).exists() => {
                parse::url(&format!("http://{address}"))?
            }
            Some(path) => return Ok(Input::File(path.into())),
        };
        let token = self.admin_token.as_deref().filter(|token| !token.is_empty());
        Ok(Input::Proxy(Remote::new(&url, token, self.ca.as_deref())?.into()))
    }
}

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
