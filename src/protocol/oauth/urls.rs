//! How OAuth compares URLs.

use url::{Host, Position, Url};

use crate::protocol::well_known::{AUTHORIZATION_SERVER, OPENID};

/// The longest address that is remembered.
pub const MAX_URL_BYTES: usize = 500;

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost") || name == "127.0.0.1",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether only the machine that uses it can mean anything by it.
pub fn is_local(url: &Url) -> bool {
    is_loopback(url) || matches!(url.host_str(), Some("0.0.0.0" | "[::]"))
}

/// Whether what is sent there crosses a network unencrypted.
pub fn is_clear_text(url: &Url) -> bool {
    url.scheme() == "http" && !is_loopback(url)
}

/// The scheme is left out, since a gateway in front may end TLS.
pub fn is_same_host(one: &Url, other: &Url) -> bool {
    (one.host(), one.port()) == (other.host(), other.port())
}

/// Without its query and fragment, which may hold secrets.
pub fn bare(url: &Url) -> &str {
    &url[..Position::AfterPath]
}

/// Whether `url` is `resource` or lies below it, whatever their final slashes.
pub fn covers(resource: &Url, url: &Url) -> bool {
    let rest = url.path().strip_prefix(resource.path().trim_end_matches('/'));
    resource.origin() == url.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The paths of an authorization server's metadata, in the order in which clients try them.
pub fn metadata_paths(issuer: &Url) -> Vec<String> {
    let path = issuer.path().trim_end_matches('/');
    let mut paths = vec![format!("{AUTHORIZATION_SERVER}{path}"), format!("{OPENID}{path}"), format!("{path}{OPENID}")];
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn an_issuer_with_a_path_has_three_addresses() {
        assert_eq!(
            metadata_paths(&url("https://id.example/tenant/")),
            [
                "/.well-known/oauth-authorization-server/tenant",
                "/.well-known/openid-configuration/tenant",
                "/tenant/.well-known/openid-configuration",
            ]
        );
        assert_eq!(metadata_paths(&url("https://id.example")).len(), 2);
    }

    #[test]
    fn a_resource_covers_whole_segments() {
        let endpoint = url("https://a.example/api/mcp");
        let covering = ["https://a.example", "https://a.example/api", "https://A.example:443/api/mcp/"];
        assert!(covering.iter().all(|resource| covers(&url(resource), &endpoint)));
        let others = ["http://a.example", "https://a.example/ap", "https://a.example/api/mcp/more"];
        assert!(!others.iter().any(|resource| covers(&url(resource), &endpoint)));
    }
}
