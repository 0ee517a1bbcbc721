//! Where commands read from: a running proxy, a data folder, a file or stdin.

use std::path::{Path, PathBuf};

use anyhow::Result;
use http::uri::Authority;

use super::AdminClient;
use crate::config::{default_admin, parse};
use crate::output::{DATABASE_FILE, Reader};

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
    Proxy(Box<AdminClient>),
    Folder(Box<Reader>),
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
            Some(path) => return local(Path::new(path)),
        };
        let token = self.admin_token.as_deref().filter(|token| !token.is_empty());
        Ok(Input::Proxy(AdminClient::new(&url, token, self.ca.as_deref())?.into()))
    }
}

fn local(path: &Path) -> Result<Input> {
    let folder = match path.parent() {
        _ if path.is_dir() && !crate::util::input::is_stdin(path) => path,
        Some(parent) if path.ends_with(DATABASE_FILE) && path.is_file() => parent,
        _ => return Ok(Input::File(path.into())),
    };
    Ok(Input::Folder(Reader::open(folder)?.into()))
}
