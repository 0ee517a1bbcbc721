//! What the authorization server has handed out through us. Codes, tokens and client ids are kept as keyed hashes.

use std::time::Duration;

use url::Url;

use super::table::{Caps, Table, Weigh};
use crate::audit::{Key, Time};

const MAX_SCOPES: usize = 64;

pub struct SignIns {
    /// By the hash of the client's id.
    pub(in crate::audit) registrations: Table<Registration>,
    /// Codes and refresh tokens.
    pub(in crate::audit) grants: Table<IssuedGrant>,
    /// Access tokens.
    pub tokens: Table<IssuedToken>,
}

impl SignIns {
    pub(super) fn new() -> Self {
        Self {
            registrations: Table::new(Caps::new("registrations", 10_000, 3, 7 * super::DAY)),
            grants: Table::new(Caps::new("grants", 20_000, 6, 7 * super::DAY)),
            tokens: Table::new(Caps::new("tokens", 20_000, 6, super::DAY)),
        }
    }
}

#[derive(Default)]
pub struct Registration {
    /// Without their queries. Empty where they are not all known.
    pub redirect_uris: Vec<Url>,
}

impl Weigh for Registration {
    fn heap_bytes(&self) -> usize {
        self.redirect_uris.iter().map(|uri| size_of::<Url>() + uri.as_str().len()).sum()
    }
}

/// The hashes of a scope's words.
#[derive(Clone, Default)]
pub struct Scopes(Box<[Key]>);

impl Scopes {
    pub fn of(scope: &str) -> Self {
        Self(scope.split_whitespace().take(MAX_SCOPES).map(|word| Key::default().with(word)).collect())
    }

    pub fn has_all(&self, scope: &str) -> bool {
        scope.split_whitespace().all(|word| self.0.contains(&Key::default().with(word)))
    }
}

/// What a client asked for. It passes from the code to the tokens, and on to their successors.
#[derive(Clone, Default)]
pub struct Wish {
    pub resource: Option<Box<Url>>,
    pub scopes: Scopes,
}

impl Weigh for Wish {
    fn heap_bytes(&self) -> usize {
        url_bytes(self.resource.as_deref()) + size_of_val(&*self.scopes.0)
    }
}

fn url_bytes(url: Option<&Url>) -> usize {
    url.map_or(0, |url| size_of::<Url>() + url.as_str().len())
}

/// The PKCE of the request that a code answered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pkce {
    #[default]
    Unknown,
    Absent,
    Plain,
    /// With the hash of the challenge.
    S256(Key),
}

/// A code or a refresh token.
#[derive(Clone, Default)]
pub struct IssuedGrant {
    /// `None` if it was first seen in use.
    pub issued: Option<Time>,
    /// When a code was exchanged, or a refresh token was replaced by another.
    pub spent: Option<Time>,
    pub pkce: Pkce,
    pub redirect_uri: Option<Box<Url>>,
    pub wish: Wish,
    /// The hash of the latest access token that came with it or from it.
    pub access_token: Option<Key>,
}

impl Weigh for IssuedGrant {
    fn heap_bytes(&self) -> usize {
        url_bytes(self.redirect_uri.as_deref()) + self.wish.heap_bytes()
    }
}

#[derive(Clone, Default)]
pub struct IssuedToken {
    pub issued: Time,
    pub lifetime: Option<Duration>,
    /// The hashes of the address that it was sent to, and of the client's id.
    pub recipient: Key,
    pub client: Key,
    pub wish: Wish,
    pub granted: Scopes,
    pub is_refreshable: bool,
    /// A refresh has brought a successor, so the server may have revoked it.
    pub is_replaced: bool,
}

impl IssuedToken {
    pub fn has_expired(&self, now: Time) -> bool {
        self.lifetime.is_some_and(|lifetime| now - self.issued >= lifetime)
    }
}

impl Weigh for IssuedToken {
    fn heap_bytes(&self) -> usize {
        self.wish.heap_bytes() + size_of_val(&*self.granted.0)
    }
}
