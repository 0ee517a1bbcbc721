//! No token, an invalid token, and the metadata by which a client would get a real one.

use std::sync::Arc;

use anyhow::Result;
use http::{StatusCode, header::WWW_AUTHENTICATE};
use itertools::Itertools;
use serde_json::{Value, json};
use url::Url;

use super::lists;
use crate::protocol::headers;
use crate::protocol::oauth::{Challenge, urls};
use crate::protocol::revision::Revision;
use crate::protocol::well_known::RESOURCE;
use crate::sources::probe::answer::{Answer, Head};
use crate::sources::probe::context::ProbeContext;
use crate::sources::probe::conversation::Conversation;
use crate::sources::probe::request::{CredentialChoice, Request};
use crate::sources::probe::server::ProbedServer;
use crate::sources::probe::wire::{Channel, Endpoint, Received, Transport};

const MAX_ISSUERS: usize = 3;

/// What is known about the server's protection.
#[derive(Default)]
pub struct AuthProbe {
    /// The first 401.
    challenge: Option<Head>,
    has_read_metadata: bool,
}

impl AuthProbe {
    /// A challenge is judged by whether the well-known addresses work, so those are read before the engine sees one.
    pub async fn discover(server: &ProbedServer) -> Self {
        let mut auth_probe = Self::default();
        let Some(endpoint) = server.endpoint() else { return auth_probe };
        server.context.status_line.step("the connection");
        let channel = Channel::new(server.context.clone(), Transport::Streamable(endpoint.clone()));
        let request = Conversation::new(channel, Revision::V2026_07_28, CredentialChoice::Absent).greeting();
        let head = endpoint.peek(&server.context, &request).await.ok();
        auth_probe.challenge = head.filter(|head| head.status == StatusCode::UNAUTHORIZED);
        auth_probe.read_metadata(&server.context, &endpoint).await;
        auth_probe
    }

    pub fn notice(&mut self, answer: &Answer) {
        if answer.is_unauthorized() && self.challenge.is_none() {
            self.challenge.clone_from(&answer.head);
        }
    }

    /// `spoken` is a revision whose handshake has succeeded.
    pub async fn test(mut self, server: &mut ProbedServer, spoken: Option<Revision>, usual: Revision) -> Result<()> {
        let Some(endpoint) = server.endpoint() else { return Ok(()) };
        if spoken.is_none() && self.challenge.is_none() {
            return Ok(());
        }
        server.context.status_line.step("no token and an invalid token");
        for credential in [CredentialChoice::Absent, CredentialChoice::Invalid] {
            let (answer, conversation) = server.open(spoken.unwrap_or(usual), credential).await?;
            self.notice(&answer);
            // Some servers let anyone shake hands and guard only what follows.
            if let Some(mut conversation) = conversation {
                if let Some(list) = lists::declared(&conversation).first() {
                    self.notice(&conversation.ask(&conversation.request(list.name(), json!({}))).await);
                }
                conversation.close().await;
            }
            self.read_metadata(&server.context, &endpoint).await;
        }
        Ok(())
    }

    async fn read_metadata(&mut self, context: &Arc<ProbeContext>, endpoint: &Endpoint) {
        let Some(challenge) = &self.challenge else { return };
        // A server that asks for a password or a key has no OAuth to discover.
        let is_other_scheme = challenge.headers.has(WWW_AUTHENTICATE) && !Challenge::of(&challenge.headers).is_bearer;
        if self.has_read_metadata || is_other_scheme {
            return;
        }
        self.has_read_metadata = true;
        context.status_line.step("the OAuth metadata");
        context.engine.challenged(&challenge.headers);
        let own = endpoint.url();
        let well_known = [format!("{RESOURCE}{}", own.path().trim_end_matches('/')), RESOURCE.into()];
        let addresses = headers::resource_metadata(&challenge.headers).into_iter().chain(well_known);
        let mut issuers = Vec::new();
        for address in addresses.filter_map(|address| own.join(&address).ok()).unique() {
            if let Ok(Some(document)) = fetch(context, endpoint, address).await {
                let named = document["authorization_servers"].as_array().into_iter().flatten().take(MAX_ISSUERS);
                issuers.extend(named.filter_map(|issuer| Url::parse(issuer.as_str()?).ok()));
                // Clients stop here too, and the root address may describe a neighbour.
                break;
            }
        }
        for issuer in issuers.into_iter().unique() {
            for path in urls::metadata_paths(&issuer) {
                let mut address = issuer.clone();
                address.set_path(&path);
                match fetch(context, endpoint, address).await {
                    Ok(None) => {}
                    Ok(Some(_)) | Err(OutOfReach) => break,
                }
            }
        }
    }
}

struct OutOfReach;

/// Metadata is public, so no credential goes with the request.
async fn fetch(context: &Arc<ProbeContext>, endpoint: &Endpoint, address: Url) -> Result<Option<Value>, OutOfReach> {
    let origin = address.origin().ascii_serialization();
    let is_own = endpoint.is_own(&address);
    let may_ask = endpoint.may_ask(&address);
    let request = Request::get(headers::JSON).at(address).by(CredentialChoice::Absent);
    if !may_ask {
        context.note(&format!("metadata on another origin was not read; --metadata-origin {origin} allows it"));
        return Err(OutOfReach);
    }
    // The engine would take a failure to connect for the MCP server's own.
    if !is_own && let Err(cause) = endpoint.peek(context, &request).await {
        context.fall_short(&format!("the metadata on {origin} cannot be read: {cause}"));
        return Err(OutOfReach);
    }
    let mut exchange = endpoint.start(context, &request);
    let received = exchange.next(context.deadline()).await;
    Ok(match received {
        Ok(Received::Message(document)) if exchange.head.as_ref().is_some_and(|head| head.status.is_success()) => {
            Some(document)
        }
        _ => None,
    })
}
