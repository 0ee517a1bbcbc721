//! OAuth metadata documents: which requests fetch one, and what their answers show.

use http::{StatusCode, Uri};

use super::Auditor;
use crate::{
    audit::Metadata,
    audit::rule::Published,
    protocol::{
        Party, headers,
        json::{Document, Unreadable},
        well_known::{AUTHORIZATION_SERVER, OPENID, RESOURCE},
    },
    text::whole_words,
};

const MAX_SERVERS: usize = 8;
const MAX_URL_BYTES: usize = 500;

impl Auditor {
    pub fn metadata_document(&self) -> Option<Metadata> {
        let (path, settings) = (self.facts.request.uri.path(), &self.config.settings);
        if !self.facts.is_get() {
            return None;
        }
        if [AUTHORIZATION_SERVER, OPENID].iter().any(|name| path.contains(name)) {
            return Some(Metadata::AuthorizationServer);
        }
        let endpoints = [Some(&*settings.endpoint), settings.public_url.as_ref().map(|url| url.path())];
        let is_endpoint =
            |rest: &str| endpoints.iter().flatten().any(|endpoint| endpoint.trim_end_matches('/') == rest);
        let is_named = || self.memory().server.shown().metadata_path.as_deref() == Some(path);
        match path.strip_prefix(RESOURCE).map(|rest| rest.trim_end_matches('/')) {
            Some("") => Some(Metadata::Root),
            Some(rest) if is_endpoint(rest) => Some(Metadata::Endpoint),
            _ if is_named() => Some(Metadata::Endpoint),
            rest => rest.map(|_| Metadata::Neighbour),
        }
    }

    pub fn learn_from_challenge(&self, challenge: Option<String>) {
        let path = challenge.and_then(|url| Some(url.parse::<Uri>().ok()?.path().to_owned()));
        let mut shown = self.memory().server.learn();
        shown.challenged_revision = Some(self.facts.revision);
        shown.is_protected |= self.facts.credential.is_none();
        if let Some(path) = path.filter(|path| path.len() <= MAX_URL_BYTES) {
            shown.metadata_path = Some(path.into());
        }
    }

    pub fn read_metadata(&mut self, which: Metadata, body: Option<&[u8]>) {
        let Some(status) = self.facts.status() else { return };
        let works = match status {
            StatusCode::OK => Some(true),
            _ if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS => Some(false),
            _ => None,
        };
        let document = body.filter(|_| status == StatusCode::OK).map(Document::parse);
        let json = document.as_ref().and_then(|document| Some(document.as_ref().ok()?.root())).unwrap_or_default();
        // A site that answers every path with its front page has not published anything.
        let is_page =
            !json.exists() && self.facts.response.as_ref().is_some_and(|head| head.media != headers::Media::Json);
        {
            let mut shown = self.memory().server.learn();
            let works = works.map(|works| works && !(is_page && body.is_some()));
            let is_both = which == Metadata::Root && self.config.settings.endpoint.trim_end_matches('/').is_empty();
            if which == Metadata::Root {
                shown.root_metadata = works.or(shown.root_metadata);
            }
            if which == Metadata::Endpoint || is_both {
                shown.endpoint_metadata = works.or(shown.endpoint_metadata);
            }
            if json.get("authorization_servers").is_array() && which != Metadata::Neighbour {
                let servers = json.get("authorization_servers").items().filter_map(|server| server.str());
                shown.authorization_servers =
                    servers.take(MAX_SERVERS).map(|url| whole_words(&url, MAX_URL_BYTES).into()).collect();
            }
        }
        if let (Some(raw), Some(Ok(_) | Err(Unreadable::NotJson(_) | Unreadable::NotUtf8))) = (body, &document) {
            self.judge(&self.engine.catalogue.hooks.metadata, Party::Server, None, &Published { which, json, raw });
        }
    }
}
