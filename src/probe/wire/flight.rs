//! One HTTP exchange, from sending to its end. It advances only while it is being read.

use std::pin::Pin;
use std::sync::Arc;

use tokio::time::Instant;

use super::inbox::{Inbox, Mail};
use crate::audit::{Certificate, Ending, Event};
use crate::live;
use crate::net::client::Reply;
use crate::net::connect::Failure;
use crate::probe::answer::{Head, Silence};
use crate::probe::witness::{Watch, Witness};
use crate::protocol::encoding::Encoding;

pub type Sending = Pin<Box<dyn Future<Output = Result<Reply, Failure>> + Send>>;

enum Stage {
    Sending(Sending),
    Reading(Box<Reply>),
    Over(Silence),
}

pub struct Flight {
    witness: Arc<Witness>,
    watch: Watch,
    stage: Stage,
    inbox: Inbox,
    pub head: Option<Head>,
}

impl Flight {
    pub fn new(witness: Arc<Witness>, watch: Watch, sending: Sending) -> Self {
        let inbox = Inbox::new(Encoding::Identity, witness.message_limit);
        Self { witness, watch, stage: Stage::Sending(sending), inbox, head: None }
    }

    pub async fn wait_for_head(&mut self, deadline: Instant) -> Result<(), Silence> {
        while self.head.is_none() {
            self.advance(deadline).await?;
        }
        Ok(())
    }

    pub async fn next(&mut self, deadline: Instant) -> Result<Mail, Silence> {
        loop {
            match self.inbox.mail.pop_front() {
                Some(mail) => return Ok(mail),
                None => self.advance(deadline).await?,
            }
        }
    }

    /// Reads on to the body's end, and says how it ended.
    pub async fn drain(&mut self, deadline: Instant) -> Silence {
        loop {
            if let Err(silence) = self.next(deadline).await {
                return silence;
            }
        }
    }

    /// Disconnects, as a client does that has lost interest.
    pub fn abandon(mut self) {
        self.watch.feed(Event::End(Ending::ClientGone));
    }

    async fn advance(&mut self, deadline: Instant) -> Result<(), Silence> {
        match &mut self.stage {
            Stage::Over(silence) => return Err(silence.clone()),
            Stage::Sending(sending) => match self.watch.wait(sending, deadline).await.ok_or(Silence::TimedOut)? {
                Ok(reply) => self.begin(reply),
                Err(failure) => self.fail(failure),
            },
            Stage::Reading(reply) => match self.watch.wait(reply.chunk(), deadline).await.ok_or(Silence::TimedOut)? {
                Ok(Some(chunk)) => {
                    self.watch.feed(Event::ResponseData(chunk.clone()));
                    if let Err(silence) = self.inbox.push(&chunk) {
                        self.end(silence, Ending::Aborted);
                    }
                }
                Ok(None) => {
                    self.inbox.finish();
                    self.end(Silence::Ended, Ending::Complete);
                }
                Err(cause) => self.end(Silence::Broken(cause.to_string()), Ending::Cut(cause.to_string())),
            },
        }
        Ok(())
    }

    fn begin(&mut self, reply: Reply) {
        if let Some(not_after) = reply.not_after {
            self.witness.engine.certificate(Certificate::Upstream, not_after.into(), live::now());
        }
        self.watch.feed(Event::ResponseHead { status: reply.status, headers: reply.headers.clone() });
        self.inbox = Inbox::new(Encoding::of(&reply.headers), self.witness.message_limit);
        self.head = Some(Head { status: reply.status, headers: reply.headers.clone() });
        self.stage = Stage::Reading(Box::new(reply));
    }

    fn fail(&mut self, failure: Failure) {
        match failure {
            Failure::Unreachable(cause) => self.end(Silence::Unreachable(cause.clone()), Ending::Unreachable(cause)),
            Failure::TlsInvalid(cause) => self.end(Silence::Untrusted(cause.clone()), Ending::TlsInvalid(cause)),
            Failure::Exhausted(cause) => self.end(Silence::Unreachable(cause), Ending::Aborted),
        }
    }

    fn end(&mut self, silence: Silence, ending: Ending) {
        self.watch.feed(Event::End(ending));
        self.stage = Stage::Over(silence);
    }
}
