//! What challenges and OAuth metadata have shown about signing in at this origin.

use std::ops::Deref;

use parking_lot::{Mutex, MutexGuard};
use url::Url;

use crate::protocol::{
    HeaderList, headers,
    oauth::{Challenge, urls::MAX_URL_BYTES},
    revision::Revision,
};

#[derive(Default)]
pub struct Discovery(Mutex<Discovered>);

#[derive(Default)]
pub struct Discovered {
    /// Whether protected resource metadata was served at the root address, and at the endpoint's.
    pub root_metadata: Option<bool>,
    pub endpoint_metadata: Option<bool>,
    /// Of the last request that was challenged.
    pub challenged_revision: Option<Revision>,
    /// A challenge has asked for an OAuth token.
    pub asks_for_token: bool,
    /// The address that the latest such challenge gave, and whether that was seen to work.
    pub metadata_url: Option<Url>,
    pub serves_named_metadata: bool,
    /// These two as the protected resource metadata gives them.
    pub resource: Option<Url>,
    pub authorization_servers: Vec<Box<str>>,
    /// The authorization server on this origin, as its metadata describes it.
    pub issuer: Option<Issuer>,
    /// By `oauth::Endpoint`, the paths of those that are on this origin, without a final slash.
    pub oauth_paths: [Option<Box<str>>; 3],
}

#[derive(Clone)]
pub struct Issuer {
    pub name: Box<str>,
    /// It says that its redirects carry `iss`.
    pub promises_iss: bool,
}

impl Discovery {
    /// `response` has the headers of a 401 from the endpoint.
    pub(in crate::audit) fn challenged(&self, response: &HeaderList) {
        let is_bearer = Challenge::of(response).is_bearer;
        let named = headers::resource_metadata(response).filter(|url| url.len() <= MAX_URL_BYTES);
        let mut shown = self.learn();
        shown.asks_for_token |= is_bearer;
        if let Some(url) = named.and_then(|url| Url::parse(&url).ok()) {
            shown.serves_named_metadata &= shown.metadata_url.as_ref() == Some(&url);
            shown.metadata_url = Some(url);
        }
    }

    pub fn shown(&self) -> impl Deref<Target = Discovered> {
        self.0.lock()
    }

    pub(in crate::audit) fn learn(&self) -> MutexGuard<'_, Discovered> {
        self.0.lock()
    }
}
