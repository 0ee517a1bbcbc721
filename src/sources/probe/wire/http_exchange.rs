//! One HTTP exchange, from sending to its end. It advances only while it is being read.

use std::pin::Pin;
use std::sync::Arc;

use tokio::time::Instant;

use super::inbox::{Inbox, Received};
use crate::audit::{Certificate, Ending, Event};
use crate::live;
use crate::net::client::ClientResponse;
use crate::net::connect::RequestError;
use crate::protocol::HeaderList;
use crate::protocol::encoding::Encoding;
use crate::sources::probe::answer::{Head, NoAnswer};
use crate::sources::probe::context::{AuditedExchange, ProbeContext};

pub type Sending = Pin<Box<dyn Future<Output = Result<ClientResponse, RequestError>> + Send>>;

enum Stage {
    Sending(Sending),
    Reading(Box<ClientResponse>),
    Over(NoAnswer),
}

pub struct HttpExchange {
    context: Arc<ProbeContext>,
    audited: AuditedExchange,
    stage: Stage,
    inbox: Inbox,
    pub head: Option<Head>,
}

impl HttpExchange {
    pub fn new(context: Arc<ProbeContext>, audited: AuditedExchange, sending: Sending) -> Self {
        let inbox = Inbox::new(Encoding::Identity, context.message_limit);
        Self { context, audited, stage: Stage::Sending(sending), inbox, head: None }
    }

    pub async fn wait_for_head(&mut self, deadline: Instant) -> Result<(), NoAnswer> {
        while self.head.is_none() {
            self.advance(deadline).await?;
        }
        Ok(())
    }

    pub async fn next(&mut self, deadline: Instant) -> Result<Received, NoAnswer> {
        loop {
            match self.inbox.received.pop_front() {
                Some(received) => return Ok(received),
                None => self.advance(deadline).await?,
            }
        }
    }

    /// Reads on to the body's end, and says how it ended.
    pub async fn drain(&mut self, deadline: Instant) -> NoAnswer {
        loop {
            if let Err(no_answer) = self.next(deadline).await {
                return no_answer;
            }
        }
    }

    /// Disconnects, as a client does that has lost interest.
    pub fn abandon(mut self) {
        self.audited.feed(Event::End(Ending::ClientGone));
    }

    async fn advance(&mut self, deadline: Instant) -> Result<(), NoAnswer> {
        match &mut self.stage {
            Stage::Over(no_answer) => return Err(no_answer.clone()),
            Stage::Sending(sending) => match self.audited.wait(sending, deadline).await.ok_or(NoAnswer::TimedOut)? {
                Ok(reply) => self.begin(reply),
                Err(failure) => self.fail(failure),
            },
            Stage::Reading(reply) => {
                match self.audited.wait(reply.chunk(), deadline).await.ok_or(NoAnswer::TimedOut)? {
                    Ok(Some(chunk)) => {
                        self.audited.feed(Event::ResponseData(chunk.clone()));
                        if let Err(no_answer) = self.inbox.push(&chunk) {
                            self.end(no_answer, Ending::Aborted);
                        }
                    }
                    Ok(None) => {
                        self.inbox.finish();
                        self.end(NoAnswer::Ended, Ending::Complete);
                    }
                    Err(cause) => self.end(NoAnswer::Broken(cause.to_string()), Ending::Cut(cause.to_string())),
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, reply: ClientResponse) {
        if let Some(not_after) = reply.not_after {
            self.context.engine.certificate(Certificate::Upstream, not_after.into(), live::now());
        }
        let headers = HeaderList::from(&reply.headers);
        self.audited.feed(Event::ResponseHead { status: reply.status, headers: headers.clone() });
        self.inbox = Inbox::new(Encoding::of(&headers), self.context.message_limit);
        self.head = Some(Head { status: reply.status, headers });
        self.stage = Stage::Reading(Box::new(reply));
    }

    fn fail(&mut self, failure: RequestError) {
        match failure {
            RequestError::Unreachable(cause) => {
                self.end(NoAnswer::Unreachable(cause.clone()), Ending::Unreachable(cause))
            }
            RequestError::TlsInvalid(cause) => self.end(NoAnswer::Untrusted(cause.clone()), Ending::TlsInvalid(cause)),
            RequestError::Exhausted(cause) => self.end(NoAnswer::Unreachable(cause), Ending::Aborted),
        }
    }

    fn end(&mut self, no_answer: NoAnswer, ending: Ending) {
        self.audited.feed(Event::End(ending));
        self.stage = Stage::Over(no_answer);
    }
}
