//! `X-Forwarded-*`: who the client is, and what the upstream is told about it.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, HeaderName, HeaderValue};
use ipnet::IpNet;

use super::headers::{items, joined};

const FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");
const HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

/// The other end of a client connection.
pub struct Peer {
    address: IpAddr,
    text: Option<HeaderValue>,
    uses_tls: bool,
}

impl Peer {
    pub fn new(address: SocketAddr, uses_tls: bool) -> Self {
        let address = address.ip().to_canonical();
        Self { address, text: HeaderValue::try_from(address.to_string()).ok(), uses_tls }
    }

    /// The nearest address that is not a trusted proxy. Anything left of it may be forged.
    pub fn caller(&self, headers: &HeaderMap, trusted: &[IpNet]) -> IpAddr {
        let mut caller = self.address;
        if is_trusted(caller, trusted) {
            for address in items(headers, &FOR).rev().map_while(address) {
                caller = address;
                if !is_trusted(caller, trusted) {
                    break;
                }
            }
        }
        caller
    }

    /// The scheme of the URL that the client used.
    pub fn scheme(&self, headers: &HeaderMap, trusted: &[IpNet]) -> &'static str {
        let is_told_https =
            || items(headers, &PROTO).next().is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"https"));
        if self.uses_tls || (is_trusted(self.address, trusted) && is_told_https()) { "https" } else { "http" }
    }

    /// Only adds: what an earlier hop wrote stays. `replaced_host` is the client's Host, if it is not passed on.
    pub fn announce(&self, headers: &mut HeaderMap, replaced_host: Option<&HeaderValue>) {
        if let Some(address) = &self.text
            && headers.append(FOR, address.clone())
            && let Some(chain) = joined(headers, &FOR, b", ")
        {
            headers.insert(FOR, chain);
        }
        headers.entry(PROTO).or_insert(if self.uses_tls {
            const { HeaderValue::from_static("https") }
        } else {
            const { HeaderValue::from_static("http") }
        });
        if let Some(host) = replaced_host {
            headers.entry(HOST).or_insert_with(|| host.clone());
        }
    }
}

fn is_trusted(address: IpAddr, trusted: &[IpNet]) -> bool {
    trusted.iter().any(|network| network.contains(&address))
}

/// Some load balancers add the port.
fn address(item: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(item).ok()?;
    let address: IpAddr = text.parse().or_else(|_| text.parse::<SocketAddr>().map(|address| address.ip())).ok()?;
    Some(address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caller(peer: &str, chain: &[&'static str]) -> String {
        let headers = chain.iter().map(|value| (FOR, HeaderValue::from_static(value))).collect();
        Peer::new(peer.parse().unwrap(), false).caller(&headers, &["10.0.0.0/8".parse().unwrap()]).to_string()
    }

    #[test]
    fn only_a_trusted_proxy_names_the_caller() {
        assert_eq!(caller("192.0.2.1:1", &["198.51.100.7"]), "192.0.2.1");
        assert_eq!(caller("10.0.0.1:1", &["198.51.100.7"]), "198.51.100.7");
        assert_eq!(caller("[::ffff:10.0.0.1]:1", &["198.51.100.7:4711"]), "198.51.100.7");
        assert_eq!(caller("10.0.0.1:1", &[]), "10.0.0.1");
    }

    #[test]
    fn what_the_caller_wrote_itself_is_ignored() {
        assert_eq!(caller("10.0.0.1:1", &["203.0.113.9", "198.51.100.7, 10.0.0.2"]), "198.51.100.7");
        assert_eq!(caller("10.0.0.1:1", &["203.0.113.9, unknown"]), "10.0.0.1");
    }
}
