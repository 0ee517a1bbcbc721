//! The way to a server, below TLS: straight over TCP, through a forward proxy, or by a Unix socket.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::UnixStream;

use super::connect::RequestError;
use super::forward_proxy::ForwardProxy;

const BACKLOG_PAUSE: Duration = Duration::from_millis(5);

#[derive(Clone, Default)]
pub enum Link {
    #[default]
    Direct,
    Proxy(ForwardProxy),
    Socket(PathBuf),
}

impl Link {
    /// The socket need not exist yet.
    pub fn socket(path: &Path) -> Result<Self> {
        std::os::unix::net::SocketAddr::from_pathname(path).ok().context("a socket's path has at most 107 bytes")?;
        Ok(Self::Socket(path.to_owned()))
    }

    /// Completes the name of the server, for people.
    pub fn describe(&self) -> String {
        match self {
            Self::Direct => String::new(),
            Self::Proxy(proxy) => format!(" through {}", proxy.address),
            Self::Socket(path) => format!(" at {}", path.display()),
        }
    }
}

/// It has no deadline of its own.
pub(super) async fn connect_unix(path: &Path) -> Result<UnixStream, RequestError> {
    loop {
        match UnixStream::connect(path).await {
            // Where TCP would wait for room in the server's backlog, a Unix socket fails at once.
            Err(error) if error.kind() == ErrorKind::WouldBlock => tokio::time::sleep(BACKLOG_PAUSE).await,
            Err(error) => return Err(RequestError::during(&format!("connecting to {}", path.display()), &error)),
            Ok(stream) => return Ok(stream),
        }
    }
}
