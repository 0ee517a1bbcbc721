//! Finds the MCP endpoints in a recording, and the entries that belong to each.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use http::{Method, StatusCode};
use url::{Position, Url};

use super::damage::Damaged;
use super::entry::Entry;
use super::recording::Recording;
use super::streams;
use crate::config::parse;

const MOST_SERVERS: usize = 64;

pub struct RecordedServer<'a> {
    /// Its host and port, as the proxy names an upstream; with its path where that origin has several.
    pub name: String,
    pub url: Url,
    pub entries: Vec<&'a Entry>,
    /// The entries that may be its own and cannot be read, in the file's order.
    pub lost: Vec<&'a Damaged>,
    pub fired_live: Option<Vec<String>>,
}

/// What tells one endpoint from another.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct EndpointKey {
    origin: String,
    /// Without its final slash.
    path: String,
}

impl EndpointKey {
    fn of(url: &Url) -> Self {
        Self { origin: url.origin().ascii_serialization(), path: url.path().trim_end_matches('/').to_owned() }
    }

    /// Discovery documents live beside the endpoint, and the engine knows which they are.
    fn owns(&self, entry: &Entry, at: &Self) -> bool {
        let may_be_discovery = entry.request.method == Method::GET && !entry.is_mcp && !entry.is_shared_stream();
        at == self || (at.origin == self.origin && may_be_discovery)
    }

    fn may_own(&self, entry: &Damaged) -> bool {
        let Some(at) = entry.url.as_ref().map(Self::of) else { return entry.resembles_mcp };
        // Any address on the origin may be where the messages of HTTP+SSE go.
        at == *self || (at.origin == self.origin && entry.resembles_mcp)
    }
}

/// All of them, or only the one at `wanted`, whatever its traffic looks like.
pub fn find<'a>(recording: &'a Recording, wanted: Option<&'a Url>) -> Result<Vec<RecordedServer<'a>>> {
    let Recording { entries, damaged, fired_live } = recording;
    let streams = old_transport(entries);
    let home = |entry: &'a Entry| {
        let stream = streams.get(&EndpointKey::of(&entry.url)).copied();
        entry.endpoint.as_ref().or(stream).unwrap_or(&entry.url)
    };
    let mut found = BTreeMap::new();
    for url in entries
        .iter()
        .filter(|entry| entry.is_mcp || entry.endpoint.is_some())
        .map(home)
        .chain(streams.values().copied())
    {
        found.entry(EndpointKey::of(url)).or_insert(url);
    }
    if found.is_empty()
        && wanted.is_none_or(|url| entries.iter().all(|entry| EndpointKey::of(&entry.url) != EndpointKey::of(url)))
        && let Some(first) = damaged.iter().find(|entry| entry.resembles_mcp || entry.url.is_none())
    {
        bail!("it has no MCP traffic that can be read: {first}");
    }
    let addresses = Vec::from_iter(found.values().take(8).map(|url| parse::bare(url).to_string())).join(", ");
    if let Some(url) = wanted {
        let is_recorded = entries.iter().any(|entry| EndpointKey::of(home(entry)) == EndpointKey::of(url));
        let hint = if found.is_empty() { String::new() } else { format!("; it has MCP traffic to {addresses}") };
        ensure!(is_recorded, "no request in it goes to {url}{hint}");
        found = BTreeMap::from([(EndpointKey::of(url), url)]);
    }
    ensure!(!entries.is_empty(), "it has no HTTP request; start recording before the client connects");
    ensure!(
        !found.is_empty(),
        "none of its {} requests is recognisably MCP; record with request bodies, or name the endpoint with --url",
        entries.len()
    );
    ensure!(found.len() <= MOST_SERVERS, "it has over {MOST_SERVERS} MCP endpoints; choose one with --url");

    let keys: Vec<_> = entries.iter().map(|entry| EndpointKey::of(home(entry))).collect();
    let mut servers = Vec::new();
    for (key, url) in &found {
        let has_namesake = found.iter().any(|(other, named)| other != key && host(named) == host(url));
        servers.push(RecordedServer {
            fired_live: fired_live.clone(),
            name: if has_namesake { format!("{}{}", key.origin, key.path) } else { host(url).to_owned() },
            url: parse::bare(url),
            entries: entries
                .iter()
                .zip(&keys)
                .filter(|(entry, at)| key.owns(entry, at))
                .map(|(entry, _)| entry)
                .collect(),
            lost: damaged.iter().filter(|entry| key.may_own(entry)).collect(),
        });
    }
    Ok(servers)
}

/// The damaged entries that the user should hear of. Unless one endpoint was chosen, they may be all there was of another.
pub fn losses<'a>(recording: &'a Recording, servers: &[RecordedServer], is_chosen: bool) -> Vec<&'a Damaged> {
    let own: BTreeSet<_> = servers.iter().flat_map(|server| &server.lost).map(|entry| entry.number).collect();
    let matters = |entry: &&Damaged| own.contains(&entry.number) || (entry.resembles_mcp && !is_chosen);
    recording.damaged.iter().filter(matters).collect()
}

fn host(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// In the HTTP+SSE transport, messages go to an address of their own. Gives the stream's URL for each such address.
fn old_transport(entries: &[Entry]) -> BTreeMap<EndpointKey, &Url> {
    let mut streams = BTreeMap::new();
    let mut unread = BTreeMap::new();
    for entry in entries {
        let key = EndpointKey::of(&entry.url);
        if let Some(address) = streams::message_address(entry) {
            streams.insert(EndpointKey::of(&address), &entry.url);
        } else if entry.is_shared_stream() && !entry.response_body.is_whole {
            unread.insert(key.origin, &entry.url);
        } else if entry.is_mcp
            && entry.status() == Some(StatusCode::ACCEPTED)
            && names_session(&entry.url)
            && let Some(stream) = unread.get(&key.origin)
        {
            // The recording lacks the event that named this address.
            streams.insert(key, *stream);
        }
    }
    streams
}

fn names_session(url: &Url) -> bool {
    url.query_pairs().any(|(name, _)| name.to_lowercase().starts_with("session"))
}
