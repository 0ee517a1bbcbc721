//! How `probe` and `pin` reach an HTTP server: roots, a client certificate, a Unix socket or a forward proxy.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::net::connect::ConnectOptions;
use crate::net::forward_proxy::ForwardProxy;
use crate::net::identity::Identity;
use crate::net::link::Link;
use crate::net::tls;
use crate::util::shell::quote;

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the server")]
pub struct NetworkFlags {
    /// PEM roots to trust instead of the system's
    #[arg(long, value_name = "FILE", visible_alias = "ca", conflicts_with = "command")]
    upstream_ca: Option<PathBuf>,
    /// PEM certificate chain to show to the server, for mutual TLS
    #[arg(long, value_name = "FILE", requires = "upstream_key", conflicts_with = "command")]
    upstream_cert: Option<PathBuf>,
    /// PEM private key of that certificate
    #[arg(long, value_name = "FILE", requires = "upstream_cert")]
    upstream_key: Option<PathBuf>,
    /// Connect to this Unix socket; the URL still gives the scheme, Host and path
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    upstream_socket: Option<PathBuf>,
    /// Connect through this forward proxy; with a password, better given as MCP_LOOKOUT_UPSTREAM_PROXY
    #[arg(long, value_name = "URL", env = "MCP_LOOKOUT_UPSTREAM_PROXY", hide_env = true)]
    upstream_proxy: Option<String>,
}

pub struct Network {
    pub to_server: ConnectOptions,
    /// The client certificate and the socket are for the server's own origin alone.
    pub to_others: ConnectOptions,
    /// The same as words for curl.
    pub curl_to_server: Vec<String>,
    pub curl_to_others: Vec<String>,
}

impl NetworkFlags {
    /// The forward proxy does not count, since it may come from the environment.
    pub fn is_given(&self) -> bool {
        self.upstream_ca.is_some() || self.upstream_cert.is_some() || self.upstream_socket.is_some()
    }

    pub fn load(&self, url: &Url) -> Result<Network> {
        let mut options = ConnectOptions::default();
        let mut curl = Vec::new();
        if let Some(path) = &self.upstream_ca {
            options.roots = Some(tls::roots(path).with_context(|| named("--upstream-ca", path))?);
            curl.push(curl_word("--cacert", path));
        }
        if let Some(text) = self.upstream_proxy.as_deref().map(str::trim).filter(|text| !text.is_empty()) {
            let proxy = ForwardProxy::parse(text).context("--upstream-proxy")?;
            curl.push(format!("-p -x {}", quote(&proxy.address)));
            if proxy.has_password() {
                curl.push("-U \"$MCP_PROXY_USER\"".into());
            }
            options.link = Link::Proxy(proxy);
        }
        let (to_others, curl_to_others) = (options.clone(), curl.clone());

        if let Some(path) = &self.upstream_socket {
            options.link = Link::socket(path).context("--upstream-socket")?;
            curl.retain(|word| word.starts_with("--cacert"));
            curl.push(curl_word("--unix-socket", path));
        }
        if let (Some(certificate), Some(key)) = (&self.upstream_cert, &self.upstream_key) {
            ensure!(url.scheme() == "https", "--upstream-cert needs an https:// URL");
            let chain = tls::certificates(certificate).with_context(|| named("--upstream-cert", certificate))?;
            let identity = Identity::new(chain, key, "--upstream-cert");
            options.identity = Some(identity.with_context(|| named("--upstream-key", key))?);
            curl.extend([curl_word("--cert", certificate), curl_word("--key", key)]);
        }
        Ok(Network { to_server: options, to_others, curl_to_server: curl, curl_to_others })
    }
}

/// A key's content in place of its path would be printed as the name of a missing file.
fn named(flag: &str, path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.contains("-----BEGIN") {
        format!("{flag} takes a file's path, not its content")
    } else {
        format!("{flag} {path}")
    }
}

fn curl_word(option: &str, path: &Path) -> String {
    format!("{option} {}", quote(&path.to_string_lossy()))
}
