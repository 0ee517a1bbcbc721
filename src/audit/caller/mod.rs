//! Who is calling. A token is not a caller, since it is renewed, and one caller may be several agents.
//! docs/callers.md says the same for users.

#[cfg(test)]
mod cases;
mod grant;
mod jwt;

use std::net::IpAddr;

pub use grant::Grant;
use http::header;
use smallvec::SmallVec;

use super::{
    Key, RequestHead, Settings, Time,
    memory::{Identity, KnownCredential, Memory, Session},
};
use crate::protocol::{Implementation, bystanders::names_bystander, credential::Credential, secrets};

/// What the server has made of the caller's credentials.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Access {
    /// It sent none.
    #[default]
    Anonymous,
    /// They have not been served yet, so what they claim may be made up.
    Unverified,
    Accepted,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anonymous => "anonymous",
            Self::Unverified => "unverified",
            Self::Accepted => "accepted",
        }
    }
}

/// The credential in `Authorization`, which is the one that gets renewed.
#[derive(Clone, Copy)]
struct Token {
    hash: Key,
    identity: Identity,
}

#[derive(Default)]
pub struct Caller {
    address: Option<IpAddr>,
    session: Option<Key>,
    /// Who the request says that it comes from, by `caller_header` or by its credentials.
    claimed: Option<Key>,
    /// The hash of its credentials, until the server has accepted them.
    unverified: Option<Key>,
    access: Access,
    /// It was `Unverified` when the request came.
    has_new_credential: bool,
    token: Option<Token>,
    token_expiry: Option<Time>,
    credentials: SmallVec<[Credential; 1]>,
    user_agent: Key,
    audience: Key,
    rights: Key,
    /// As this request or its session gives it.
    name: Option<Implementation>,
}

impl Caller {
    /// All that is known of a request that is not MCP.
    pub(super) fn at(address: Option<IpAddr>) -> Self {
        Self { address, ..Self::default() }
    }

    pub(super) fn identify(
        request: &RequestHead,
        session: &Session,
        settings: &Settings,
        memory: &Memory,
        now: Time,
    ) -> Self {
        let mut caller = Self { address: request.address, name: session.client.clone(), ..Self::default() };
        let scope = caller.read_credentials(request, session, settings, memory, now);
        if let Some(name) = &settings.caller_header
            && let Some(value) = request.headers.get(name)
            && !value.is_empty()
        {
            caller.claimed = Some(memory.key.of(value).with("caller_header"));
            caller.unverified = None;
        }
        if let Some(user_agent) = request.headers.get(header::USER_AGENT) {
            caller.user_agent = Key::default().with(user_agent);
        }
        let cookie = || Some(memory.key.of(request.headers.get(header::COOKIE)?));
        let who = caller.claimed.or_else(cookie).unwrap_or_default();
        caller.rights = scope;
        let is_anonymous = caller.access == Access::Anonymous;
        caller.audience =
            who.with((scope, is_anonymous, request.uri.path().trim_end_matches('/'), request.uri.query()));
        caller
    }

    /// Returns the key of all that they allow.
    fn read_credentials(
        &mut self,
        request: &RequestHead,
        session: &Session,
        settings: &Settings,
        memory: &Memory,
        now: Time,
    ) -> Key {
        // Keys are added up, since headers come in any order.
        let [mut hashes, mut holders, mut scopes] = [Key::default(); 3];
        let mut accepted = 0;
        let mut count = 0;
        for (header, credential) in request.credentials(settings) {
            let hash = memory.key.of(credential);
            let known = memory.note_credential(hash, credential, now, || first_sight(credential, memory));
            let mut identity = known.identity.unwrap_or(Identity::of_bare_credential(hash));
            if header == header::AUTHORIZATION {
                // A new token in an old session is the old one's successor.
                if known.identity.is_none() && !known.is_accepted {
                    identity = session.holder.unwrap_or(identity);
                }
                self.token = Some(Token { hash, identity });
            }
            hashes = hashes.and(hash);
            holders = holders.and(identity.holder);
            scopes = scopes.and(identity.scope);
            self.token_expiry = self.token_expiry.or(known.expiry);
            if secrets::is_distinctive(credential) {
                self.credentials.push(Credential::new(credential));
            }
            count += 1;
            accepted += usize::from(known.is_accepted);
        }
        if count > 0 {
            self.claimed = Some(holders);
            self.access = Access::Accepted;
        }
        if accepted < count {
            self.access = Access::Unverified;
            self.has_new_credential = true;
            self.unverified = Some(hashes);
        }
        scopes
    }

    /// The server has served this request, so its credentials are what they claim to be.
    pub(super) fn accept(&mut self, request: &RequestHead, settings: &Settings, memory: &Memory, now: Time) {
        if self.access != Access::Unverified {
            return;
        }
        self.access = Access::Accepted;
        self.unverified = None;
        for (_, credential) in request.credentials(settings) {
            let hash = memory.key.of(credential);
            memory.callers.update(hash, now, |known| {
                known.is_accepted = true;
                if let Some(token) = self.token
                    && token.hash == hash
                {
                    known.identity = Some(token.identity);
                }
            });
            // Noting it again starts the watch for it in text.
            memory.note_credential(hash, credential, now, || first_sight(credential, memory));
        }
    }

    pub(super) fn set_session(&mut self, session: Option<Key>) {
        self.session = session;
    }

    pub(super) fn set_name(&mut self, name: Option<Implementation>) {
        self.name = name;
    }

    /// Its stable identity: the holder of its credentials, else its session, else its address.
    pub fn id(&self) -> Key {
        self.unverified.or(self.claimed).or(self.session).unwrap_or_else(|| self.across_sessions())
    }

    /// What stays the same over a new handshake.
    pub fn across_sessions(&self) -> Key {
        self.claimed.unwrap_or_else(|| self.address())
    }

    /// Who it is taken for when it sends no credentials, as in the requests of its sign-in.
    pub fn address(&self) -> Key {
        Key::default().with(self.address)
    }

    /// The closest that we can get to one running agent, which has request ids and a memory of its own.
    pub fn agent(&self) -> Key {
        self.session.unwrap_or_else(|| self.program())
    }

    /// The same for the agents of one caller that send the same `User-Agent`.
    fn program(&self) -> Key {
        self.across_sessions().with(self.user_agent)
    }

    /// Whether several agents may be behind `agent`. Only a session tells them apart.
    pub fn is_shared(&self) -> bool {
        self.session.is_none()
    }

    /// The same for all requests that the server has no reason to offer different tools to.
    pub fn audience(&self) -> Key {
        self.audience
    }

    /// The key of all that its credentials allow.
    pub fn rights(&self) -> Key {
        self.rights
    }

    pub fn session(&self) -> Option<Key> {
        self.session
    }

    pub fn access(&self) -> Access {
        self.access
    }

    /// Whether it sent a credential that the server had not served before this request.
    pub fn has_new_credential(&self) -> bool {
        self.has_new_credential
    }

    /// Whom its `Authorization` stands for.
    pub(super) fn token_identity(&self) -> Option<Identity> {
        self.token.map(|token| token.identity)
    }

    /// When its token expires, if that is a JWT that says so.
    pub fn token_expiry(&self) -> Option<Time> {
        self.token_expiry
    }

    pub fn has_expired_token(&self, now: Time) -> bool {
        self.token_expiry.is_some_and(|expiry| expiry <= now.date())
    }

    /// Those of its credentials that could not turn up in a text by chance.
    pub fn credentials(&self) -> &[Credential] {
        &self.credentials
    }

    /// `None` where a name would be a guess.
    pub(super) fn name(&self, memory: &Memory, now: Time) -> Option<Implementation> {
        if self.name.is_some() {
            return self.name.clone();
        }
        if self.is_shared()
            && let Some(name) = memory.names.recall(self.program(), now)
        {
            return Some(name);
        }
        memory.names.recall(self.user_agent, now)
    }

    /// After a handshake that succeeded. A client without a session will not say its name again.
    pub(super) fn remember_name(&self, settings: &Settings, memory: &Memory, now: Time) {
        // Others at the same address may have introduced themselves to another replica.
        if settings.replicated && self.claimed.is_none() {
            return;
        }
        if let Some(name) = &self.name {
            memory.names.note(self.program(), name, now);
        }
    }

    /// The same for a client that is sent to sign in. Its OAuth requests will not say its name.
    pub(super) fn remember_signing_in(&self, request: &RequestHead, memory: &Memory, now: Time) {
        if let Some(name) = &self.name {
            memory.names.note(self.signing_in(request), name, now);
        }
    }

    /// The client that an OAuth request comes from, if only one was challenged at its address with its `User-Agent`.
    pub(super) fn name_while_signing_in(
        &self,
        request: &RequestHead,
        memory: &Memory,
        now: Time,
    ) -> Option<Implementation> {
        memory.names.recall(self.signing_in(request), now)
    }

    fn signing_in(&self, request: &RequestHead) -> Key {
        self.address().with(("signing in", request.headers.get(header::USER_AGENT)))
    }

    /// Whether the name that this request or its session gives is that of a monitor or a scanner.
    pub(super) fn is_named_as_bystander(&self) -> bool {
        self.name.as_ref().is_some_and(|name| names_bystander(name.name().as_bytes()))
    }

    /// A `User-Agent` that spells out the client's own name identifies it wherever else it turns up.
    pub(super) fn remember_user_agent(&self, request: &RequestHead, memory: &Memory, now: Time) {
        if let Some(name) = &self.name
            && let Some(user_agent) = request.headers.get(header::USER_AGENT)
            && name.is_product_of(user_agent)
        {
            memory.names.note(self.user_agent, name, now);
        }
    }
}

/// What a credential says of itself.
fn first_sight(credential: &[u8], memory: &Memory) -> KnownCredential {
    let text = String::from_utf8_lossy(credential);
    let mut known = KnownCredential::new(secrets::looks_like_key(&text));
    if let Some(claims) = secrets::jwt_claims(&text) {
        known.identity = jwt::identity(&claims, &memory.key);
        known.expiry = jwt::expiry(&claims);
    }
    known
}
