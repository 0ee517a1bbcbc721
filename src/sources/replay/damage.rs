//! Entries that cannot be read. One matters only if it may be part of an MCP conversation.

use std::fmt;

use serde::Deserialize;
use url::Url;

pub struct Damaged {
    /// Its place in the file, from 1.
    pub number: usize,
    /// `None` if even that cannot be read.
    pub url: Option<Url>,
    /// It mentions JSON-RPC or one of MCP's headers.
    pub resembles_mcp: bool,
    pub cause: String,
}

impl Damaged {
    pub fn new(json: &str, cause: String) -> Self {
        #[derive(Deserialize)]
        struct Entry {
            request: Request,
        }
        #[derive(Deserialize)]
        struct Request {
            url: String,
        }
        let url = serde_json::from_str::<Entry>(json).ok().and_then(|entry| Url::parse(&entry.request.url).ok());
        let json = json.to_ascii_lowercase();
        let signs = [r#"\"jsonrpc\""#, r#""mcp-session-id""#, r#""mcp-protocol-version""#];
        Self { number: 0, url, resembles_mcp: signs.iter().any(|sign| json.contains(sign)), cause }
    }
}

impl fmt::Display for Damaged {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "entry {}: {}", self.number, self.cause)
    }
}
