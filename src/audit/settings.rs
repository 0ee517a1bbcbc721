//! What the operator has told the engine about one server.

use std::{collections::BTreeMap, sync::Arc};

use http::HeaderName;
use url::Url;

use super::{Capture, expectations::Expectations, pin::Pin, profiles::Profiles, rule::Tunings};
use crate::protocol::secrets::{Pattern, PrivateText};

/// What feeds an engine, which decides what its events can prove.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Http,
    /// Bodies arrive whole, so nothing shows when each event did.
    Recording,
    Stdio,
}

#[derive(Clone)]
pub struct Settings {
    pub source: Source,
    /// The path of the MCP endpoint.
    pub endpoint: String,
    pub upstream_url: Option<Url>,
    pub public_url: Option<Url>,
    /// Whether clients reach the endpoint over TLS.
    pub listener_tls: bool,
    /// We have one to show to the upstream.
    pub has_client_certificate: bool,
    /// Whether the upstream sees the client's `Host`.
    pub preserves_host: bool,
    pub allowed_origins: Vec<String>,
    pub replicated: bool,
    /// For an export of our own record, which has chosen calls and the times of their events: the rules that fired on
    /// them while all of the traffic was seen.
    pub fired_live: Option<Vec<String>>,
    /// The only client is our own, whose good conduct passes no check.
    pub client_is_probe: bool,
    pub audit_limit: usize,
    pub credential_headers: Vec<HeaderName>,
    /// A header whose value says who is calling, in place of what the credentials say.
    pub caller_header: Option<HeaderName>,
    pub secret_patterns: Vec<Pattern>,
    pub private_text: PrivateText,
    pub capture: Capture,
    pub pin: Option<Arc<Pin>>,
    /// Changes that break no caller are no error.
    pub pin_accepts_compatible: bool,
    pub expectations: Arc<Expectations>,
    pub profiles: Arc<Profiles>,
    /// The names of the profiles that the server must work with, seen in traffic or not.
    pub clients: Vec<Arc<str>>,
    pub rules: Tunings,
    /// In their place, for each tool that has thresholds of its own.
    pub tool_rules: Arc<BTreeMap<String, Tunings>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: Source::Http,
            endpoint: "/mcp".into(),
            upstream_url: None,
            public_url: None,
            listener_tls: false,
            has_client_certificate: false,
            preserves_host: true,
            allowed_origins: Vec::new(),
            replicated: false,
            fired_live: None,
            client_is_probe: false,
            audit_limit: 16 << 20,
            credential_headers: Vec::new(),
            caller_header: None,
            secret_patterns: Vec::new(),
            private_text: PrivateText::default(),
            capture: Capture::Failures,
            pin: None,
            pin_accepts_compatible: false,
            expectations: Arc::default(),
            profiles: Profiles::built_in(),
            clients: Vec::new(),
            rules: Tunings::default(),
            tool_rules: Arc::default(),
        }
    }
}

impl Settings {
    /// The endpoint's path, and the one that clients know it by.
    pub fn endpoints(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&*self.endpoint).chain(self.public_url.as_ref().map(Url::path))
    }

    /// Has this exact value reported and redacted like a well-known secret. `None` if it is too long for a pattern.
    pub fn add_secret(&mut self, value: &str) -> Option<()> {
        self.secret_patterns.push(regex::escape(value).parse().ok()?);
        Some(())
    }
}
