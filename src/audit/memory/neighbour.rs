//! Other MCP servers behind the same upstream, as a gateway has them at `/billing/mcp` and `/search/mcp`.

use std::sync::Arc;

use super::{Server, Weigh};
use crate::{audit::Key, protocol::secrets::looks_like_key};

/// One server answers at several of these, one for each transport.
const TRANSPORT_SEGMENTS: [&str; 5] = ["", "mcp", "sse", "message", "messages"];

pub struct Neighbour {
    pub key: Key,
    /// Its mount point, masked.
    pub name: Arc<str>,
    pub server: Server,
}

impl Weigh for Arc<Neighbour> {
    fn heap_bytes(&self) -> usize {
        // With an allowance for the names and versions that its server gives.
        size_of::<Neighbour>() + self.name.len() + 2048
    }
}

/// Where the server that has this path is mounted: `/billing` for `/billing/mcp`, and nothing for `/sse`.
pub fn mount_point(mut path: &str) -> &str {
    while let Some((folder, last)) = path.rsplit_once('/')
        && TRANSPORT_SEGMENTS.contains(&last)
    {
        path = folder;
    }
    path
}

/// The same for all paths of one server. Some give each user a path with a key in it.
pub fn mount_key(path: &str) -> Key {
    let segments = mount_point(path).split('/');
    segments.fold(Key::default(), |key, segment| key.with(if looks_like_key(segment) { "*" } else { segment }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transports_of_one_server_share_a_mount_point() {
        for path in ["/", "/mcp", "/mcp/", "/sse", "/mcp/sse", "/messages/"] {
            assert_eq!(mount_point(path), "", "{path}");
        }
        assert_eq!(["/search/mcp/", "/search", "/mcp/search"].map(mount_point), ["/search", "/search", "/mcp/search"]);
        assert!(mount_key("/s/Zk8qW3nR7vT2xL5mB9cY4hJ6/mcp") == mount_key("/s/Pd4sG8aK1uE6wQ3zN7fV2tM9/sse"));
    }
}
