//! The demo: a small server with deliberate flaws, and agents that run into them.
//!
//! Both are ordinary peers on sockets. They know nothing of the audit, and it knows nothing of them.

mod agent;
mod screen;
mod server;
mod traffic;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

pub use screen::Screen;
pub use server::{ALLOWED_ORIGIN, Server};
pub use traffic::Traffic;

const ENDPOINT: &str = "/mcp";
const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource/mcp";
const ISSUER_METADATA: &str = "/.well-known/oauth-authorization-server";
/// The client whose handshake the server refuses.
const LOCKED_OUT: &str = "shop-plugin";

/// For tokens and session ids.
pub fn random_id() -> std::io::Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(format!("demo{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)))
}

pub fn endpoint_url(address: std::net::SocketAddr) -> String {
    format!("http://{address}{ENDPOINT}")
}
