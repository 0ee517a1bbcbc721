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

pub struct Server<'a> {
    /// Its host and port, as the proxy names an upstream; with its path where that origin has several.
    pub name: String,
    pub url: Url,
    pub entries: Vec<&'a Entry>,
    /// The entries that may be its own and cannot be read, in the file's order.
    pub lost: Vec<&'a Damaged>,
}

/// An origin, and a path without its final slash.
type Place<'a> = (String, &'a str);

fn place(url: &Url) -> Place<'_> {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// All of them, or only the one at `wanted`, whatever its traffic looks like.
pub fn find<'a>(recording: &'a Recording, wanted: Option<&'a Url>) -> Result<Vec<Server<'a>>> {
    let Recording { entries, damaged } = recording;
    let streams = old_transport(entries);
    let home = |entry: &'a Entry| {
        let (origin, path) = place(&entry.url);
        streams.get(&(origin.clone(), path.to_owned())).copied().unwrap_or(&entry.url)
    };
    let mut found = BTreeMap::new();
    for url in entries.iter().filter(|entry| entry.is_mcp).map(home).chain(streams.values().copied()) {
        found.entry(place(url)).or_insert(url);
    }
    if found.is_empty()
        && wanted.is_none_or(|url| entries.iter().all(|entry| place(&entry.url) != place(url)))
        && let Some(first) = damaged.iter().find(|entry| entry.resembles_mcp || entry.url.is_none())
    {
        bail!("it has no MCP traffic that can be read: {first}");
    }
    let addresses = Vec::from_iter(found.values().take(8).map(|url| parse::bare(url).to_string())).join(", ");
    if let Some(url) = wanted {
        let is_recorded = entries.iter().any(|entry| place(home(entry)) == place(url));
        let hint = if found.is_empty() { String::new() } else { format!("; it has MCP traffic to {addresses}") };
        ensure!(is_recorded, "no request in it goes to {url}{hint}");
        found = BTreeMap::from([(place(url), url)]);
    }
    ensure!(!entries.is_empty(), "it has no HTTP request; start recording before the client connects");
    ensure!(
        !found.is_empty(),
        "none of its {} requests is recognisably MCP; record with request bodies, or name the endpoint with --url",
        entries.len()
    );
    ensure!(found.len() <= MOST_SERVERS, "it has over {MOST_SERVERS} MCP endpoints; choose one with --url");

    let places: Vec<_> = entries.iter().map(|entry| place(home(entry))).collect();
    let servers = found.iter().map(|(here, url)| {
        let has_namesake = found.iter().any(|(other, named)| other != here && host(named) == host(url));
        // Discovery documents live beside the endpoint, and the engine knows which they are.
        let belongs = |entry: &Entry, at: &Place| {
            at == here
                || (at.0 == here.0 && entry.request.method == Method::GET && !entry.is_mcp && !entry.is_shared_stream())
        };
        let may_belong = |entry: &&Damaged| match entry.url.as_ref().map(place) {
            // Any address on the origin may be where the messages of HTTP+SSE go.
            Some(at) => at == *here || (at.0 == here.0 && entry.resembles_mcp),
            None => entry.resembles_mcp,
        };
        Server {
            lost: damaged.iter().filter(may_belong).collect(),
            name: if has_namesake { format!("{}{}", here.0, here.1) } else { host(url).to_owned() },
            url: parse::bare(url),
            entries: entries.iter().zip(&places).filter(|(entry, at)| belongs(entry, at)).map(|pair| pair.0).collect(),
        }
    });
    Ok(servers.collect())
}

/// The damaged entries that the user should hear of. Unless one endpoint was chosen, they may be all there was of another.
pub fn losses<'a>(recording: &'a Recording, servers: &[Server], is_chosen: bool) -> Vec<&'a Damaged> {
    let own: BTreeSet<_> = servers.iter().flat_map(|server| &server.lost).map(|entry| entry.number).collect();
    let matters = |entry: &&Damaged| own.contains(&entry.number) || (entry.resembles_mcp && !is_chosen);
    recording.damaged.iter().filter(matters).collect()
}

fn host(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

/// In the HTTP+SSE transport, messages go to an address of their own. Gives the stream's URL for each such address.
fn old_transport(entries: &[Entry]) -> BTreeMap<(String, String), &Url> {
    let (mut streams, mut unread) = (BTreeMap::new(), BTreeMap::new());
    for entry in entries {
        let (origin, path) = place(&entry.url);
        if let Some(address) = streams::message_address(entry) {
            let (origin, path) = place(&address);
            streams.insert((origin, path.to_owned()), &entry.url);
        } else if entry.is_shared_stream() && !entry.response_body.is_whole {
            unread.insert(origin, &entry.url);
        } else if entry.is_mcp && entry.status() == Some(StatusCode::ACCEPTED) && names_session(&entry.url) {
            // The recording lacks the event that named this address.
            streams.extend(unread.get(&origin).map(|stream| ((origin.clone(), path.to_owned()), *stream)));
        }
    }
    streams
}

fn names_session(url: &Url) -> bool {
    url.query_pairs().any(|(name, _)| name.to_lowercase().starts_with("session"))
}
