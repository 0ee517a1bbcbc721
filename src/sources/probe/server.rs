//! Starts conversations with the server: finds its transport and follows its redirects.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::StatusCode;
use tokio::time::Instant;

use super::Era;
use super::answer::{Answer, AnswerOutcome, NoAnswer};
use super::context::ProbeContext;
use super::conversation::Conversation;
use super::request::{CredentialChoice, Request};
use super::wire::{Channel, Endpoint, Received, ServerProcess, StdioTarget, Transport};
use crate::audit::Settings;
use crate::config::parse;
use crate::output::Redacted;
use crate::protocol::headers::{self, Media};
use crate::protocol::revision::Revision::{self, *};
use crate::util::shell::TOKEN_VARIABLE;

const MAX_REDIRECTS: usize = 3;
/// An HTTP+SSE server sends its `endpoint` event at once; any other stream may stay silent for ever.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(3);
/// A legacy stdio server need not answer `server/discover` at all.
const DISCOVER_PATIENCE: Duration = Duration::from_secs(2);

pub enum Destination {
    Http(Arc<Endpoint>),
    Stdio(StdioTarget),
}

pub struct ProbedServer {
    pub context: Arc<ProbeContext>,
    pub destination: Destination,
    pub settings: Settings,
    era: Option<Era>,
    /// `None` until one transport has worked.
    pub speaks_old_sse: Option<bool>,
    /// How long the slowest successful handshake took.
    slowest_start: Option<Duration>,
}

/// The handshake's answer, with the conversation if it succeeded.
pub type Opening = (Answer, Option<Conversation>);

impl ProbedServer {
    pub fn new(context: Arc<ProbeContext>, destination: Destination, era: Option<Era>, settings: Settings) -> Self {
        Self { context, destination, settings, era, speaks_old_sse: None, slowest_start: None }
    }

    /// In the order in which they are tried.
    pub fn revisions(&self) -> &'static [Revision] {
        const ALL: [Revision; 5] = [V2025_11_25, V2025_06_18, V2025_03_26, V2024_11_05, V2026_07_28];
        match self.era {
            None => &ALL,
            Some(Era::Legacy) => &ALL[..4],
            Some(Era::Modern) => &ALL[4..],
        }
    }

    /// Why a handshake failed, and what the user can do about it.
    pub fn obstacle(&self, answer: &Answer) -> Redacted {
        let advice = match (&self.destination, answer.status(), answer.redirect()) {
            (Destination::Stdio(local), ..) => local.advice().into(),
            (Destination::Http(endpoint), Some(StatusCode::UNAUTHORIZED), _)
                if endpoint.remote.credentials.is_empty() =>
            {
                format!("; put a token in {TOKEN_VARIABLE}, or give --header")
            }
            (_, Some(StatusCode::UNAUTHORIZED), _) => "; the server does not accept the given credential".into(),
            (_, Some(StatusCode::NOT_FOUND), _) => "; does the URL have the endpoint's path, such as /mcp?".into(),
            (.., Some(location)) => {
                let address = location.split('?').next().unwrap_or_default();
                format!(" to {address}, which is not followed; name that URL if it is the server's")
            }
            _ => String::new(),
        };
        self.context.redact(&match answer.no_answer() {
            Some(NoAnswer::Unreachable(cause)) => format!("the server cannot be reached: {cause}"),
            Some(NoAnswer::Untrusted(cause)) => format!("{cause}; --upstream-ca names a private authority"),
            _ => format!("the handshake got {answer}{advice}"),
        })
    }

    pub fn endpoint(&self) -> Option<Arc<Endpoint>> {
        match &self.destination {
            Destination::Http(endpoint) => Some(endpoint.clone()),
            Destination::Stdio(_) => None,
        }
    }

    /// Fails only when the server's command cannot be started.
    pub async fn open(&mut self, revision: Revision, credential: CredentialChoice) -> Result<Opening> {
        let endpoint = match &self.destination {
            Destination::Http(endpoint) => endpoint.clone(),
            Destination::Stdio(local) => {
                let process = ServerProcess::start(local, &self.context)?;
                return Ok(self.greet(Transport::Stdio(Box::new(process)), revision, credential).await);
            }
        };
        // By convention that path is the old transport, where a POST would only draw an error page.
        let old_first = self.speaks_old_sse.unwrap_or_else(|| endpoint.url().path().ends_with("/sse"));
        if old_first {
            match self.open_old_sse(&endpoint, revision, credential).await {
                Ok(opening) => return Ok(opening),
                Err(answer) if self.speaks_old_sse.is_some() || answer.is_unauthorized() => return Ok((answer, None)),
                Err(_) => {}
            }
        }
        let opening = self.open_streamable(&endpoint, revision, credential).await;
        let is_not_understood = opening.0.no_answer().is_some()
            && matches!(opening.0.status().map(|status| status.as_u16()), Some(400 | 404 | 405));
        if is_not_understood && !old_first && self.speaks_old_sse.is_none() && revision == V2025_11_25 {
            return Ok(self.open_old_sse(&endpoint, revision, credential).await.unwrap_or(opening));
        }
        Ok(opening)
    }

    async fn open_streamable(
        &mut self,
        endpoint: &Arc<Endpoint>,
        revision: Revision,
        credential: CredentialChoice,
    ) -> Opening {
        let mut redirects = 0;
        loop {
            let opening = self.greet(Transport::Streamable(endpoint.clone()), revision, credential).await;
            match opening.0.redirect().and_then(|location| endpoint.url().join(location).ok()) {
                Some(url) if endpoint.is_own(&url) && redirects < MAX_REDIRECTS => {
                    redirects += 1;
                    self.settings.endpoint = url.path().to_owned();
                    self.settings.upstream_url = Some(parse::bare(&url));
                    self.context.engine.reconfigure(self.settings.clone());
                    endpoint.move_to(url);
                }
                _ => {
                    if opening.1.is_some() {
                        self.speaks_old_sse = Some(false);
                    }
                    return opening;
                }
            }
        }
    }

    /// Fails unless a GET gives a stream that names an address for POSTs.
    async fn open_old_sse(
        &mut self,
        endpoint: &Arc<Endpoint>,
        revision: Revision,
        credential: CredentialChoice,
    ) -> Result<Opening, Answer> {
        let request = Request { era: Some(Era::Legacy), ..Request::get(headers::SSE).by(credential) };
        let mut stream = endpoint.start(&self.context, &request);
        stream.wait_for_head(self.context.deadline()).await.map_err(Answer::missing)?;
        let head = stream.head.clone();
        let is_stream =
            head.as_ref().is_some_and(|h| h.status == StatusCode::OK && Media::of(&h.headers) == Media::Sse);
        let deadline = Instant::now() + ENDPOINT_PATIENCE;
        let address = match stream.next(deadline).await {
            Ok(Received::Endpoint(address)) if is_stream => address,
            _ => return Err(Answer { head, outcome: AnswerOutcome::NoAnswer(NoAnswer::Ended), had_progress: false }),
        };
        self.speaks_old_sse = Some(true);
        let Some(post_url) = endpoint.url().join(address.trim()).ok().filter(|url| endpoint.is_own(url)) else {
            let cause = "its `endpoint` event names another origin, where the probe sends nothing";
            return Ok((Answer::missing(NoAnswer::Broken(cause.into())), None));
        };
        let transport = Transport::OldSse { endpoint: endpoint.clone(), post_url, stream: Box::new(stream) };
        Ok(self.greet(transport, revision, credential).await)
    }

    async fn greet(&mut self, transport: Transport, revision: Revision, credential: CredentialChoice) -> Opening {
        let patience = match (&transport, self.slowest_start) {
            (Transport::Stdio(_), Some(start)) if revision.is_modern() => 2 * start + DISCOVER_PATIENCE,
            _ => self.context.timeout,
        };
        let mut conversation = Conversation::new(Channel::new(self.context.clone(), transport), revision, credential);
        let started = Instant::now();
        let answer = conversation.shake_hands(patience.min(self.context.timeout)).await;
        if answer.result().is_none() {
            conversation.close().await;
            return (answer, None);
        }
        self.slowest_start = self.slowest_start.max(Some(started.elapsed()));
        (answer, Some(conversation))
    }
}
