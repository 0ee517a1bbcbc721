//! What MCP looks like on the wire. Nothing here knows of sockets or rules.

pub mod apps;
pub mod bystanders;
pub mod capabilities;
pub mod credential;
pub mod encoding;
pub mod fields;
pub mod formats;
mod header_list;
pub mod headers;
mod implementation;
pub mod json;
pub mod jsonrpc;
pub mod method;
pub mod mirror;
pub mod oauth;
pub mod probing;
pub mod refusal;
pub mod revision;
pub mod secrets;
pub mod shape;
pub mod sse;
pub mod subschemas;
pub mod texts;
pub mod trace;

pub use header_list::HeaderList;
pub use implementation::Implementation;
use serde::{Deserialize, Serialize};

/// One end of a conversation. `Server` is anything upstream of the proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Client,
    Server,
}

impl Party {
    pub fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Server => "server",
        }
    }
}

/// The reserved keys of `_meta`.
pub mod meta {
    pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

/// Where OAuth's discovery documents are served.
pub mod well_known {
    pub const RESOURCE: &str = "/.well-known/oauth-protected-resource";
    pub const AUTHORIZATION_SERVER: &str = "/.well-known/oauth-authorization-server";
    pub const OPENID: &str = "/.well-known/openid-configuration";
}
