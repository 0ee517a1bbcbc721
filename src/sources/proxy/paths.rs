//! Chooses an upstream by the start of a request's path.

use crate::config::parse::is_under;

const WELL_KNOWN: &str = "/.well-known/";

/// The length of the longest prefix that covers the path. With no prefixes, every path is covered.
pub fn longest_match(prefixes: &[String], path: &str) -> Option<usize> {
    if prefixes.is_empty() {
        return Some(0);
    }
    let described = described_path(path);
    let covers = |prefix: &&String| is_under(prefix, path) || described.is_some_and(|path| is_under(prefix, path));
    prefixes.iter().filter(covers).map(String::len).max()
}

/// OAuth puts a server's documents at `/.well-known/NAME` followed by the server's own path.
fn described_path(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(WELL_KNOWN)?;
    Some(&rest[rest.find('/')?..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_covers_whole_segments_and_their_well_known_documents() {
        let prefixes = ["/billing".to_owned(), "/billing/v2".to_owned()];
        for (path, length) in [
            ("/billing", Some(8)),
            ("/billing/", Some(8)),
            ("/billing/v2/mcp", Some(11)),
            ("/billing/.well-known/openid-configuration", Some(8)),
            ("/.well-known/oauth-protected-resource/billing/mcp", Some(8)),
            ("/.well-known/oauth-authorization-server/billing", Some(8)),
            ("/.well-known/oauth-protected-resource", None),
            ("/.well-known/billing", None),
            ("/billing-old/mcp", None),
            ("/Billing/mcp", None),
            ("*", None),
        ] {
            assert_eq!(longest_match(&prefixes, path), length, "{path}");
        }
        assert_eq!(longest_match(&[], "/any"), Some(0));
    }
}
