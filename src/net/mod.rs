//! Sockets, connecting and TLS, and a small HTTP client built on them. It knows nothing of MCP or of the audit.

pub mod client;
pub mod connect;
mod dial;
pub mod forward_proxy;
pub mod identity;
pub mod link;
pub mod socket;
pub mod tcp;
pub mod tls;

use std::net::IpAddr;

/// Whether a host name can only mean this machine, whatever a DNS server says.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.to_canonical().is_loopback())
}
