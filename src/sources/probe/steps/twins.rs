//! The same call from two clients at once, with the same request id, as happens whenever two agents start together.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::time::Instant;

use crate::protocol::{probing, revision::Revision};
use crate::sources::probe::answer::NoAnswer;
use crate::sources::probe::cases::ToolCall;
use crate::sources::probe::conversation::Conversation;
use crate::sources::probe::request::CredentialChoice;
use crate::sources::probe::server::ProbedServer;
use crate::sources::probe::wire::{Pending, Until};

/// Beyond the time that a server takes which runs one call after the other.
const PATIENCE: Duration = Duration::from_secs(3);
const LAST_CHANCE: Duration = Duration::from_secs(1);

/// A `--call` that has worked.
pub struct TimedCall<'a> {
    pub call: &'a ToolCall,
    pub schema: Value,
    pub took: Duration,
}

pub async fn send(server: &mut ProbedServer, revision: Revision, timed: &TimedCall<'_>) -> Result<()> {
    // A server that has room for only one client cannot mix two up.
    let (_, Some(mut one)) = server.open(revision, CredentialChoice::Given).await? else { return Ok(()) };
    if let (_, Some(mut other)) = server.open(revision, CredentialChoice::Given).await? {
        one.step("one request id from two clients");
        let unique = getrandom::u64().ok().context("this system gives no random numbers")?;
        race(&mut one, &mut other, timed, &format!("{}-{unique:016x}", probing::TWIN)).await;
        other.close().await;
    }
    one.close().await;
    Ok(())
}

async fn race(one: &mut Conversation, other: &mut Conversation, timed: &TimedCall<'_>, id: &str) {
    let (mut first, mut second) = (start(one, timed, id, 1).await, start(other, timed, id, 2).await);
    let deadline = Instant::now() + one.context().timeout.min(PATIENCE + 3 * timed.took);
    match tokio::join!(is_over(one, &mut first, deadline), is_over(other, &mut second, deadline)) {
        (false, true) => give_up(one, first, timed).await,
        (true, false) => give_up(other, second, timed).await,
        _ => {}
    }
}

async fn start(conversation: &mut Conversation, timed: &TimedCall<'_>, id: &str, number: u8) -> Pending {
    let mut request = conversation.call(&timed.call.tool, &timed.call.arguments, &timed.schema).deliberate();
    if let Some(body) = &mut request.body {
        body["id"] = id.into();
        body["params"]["_meta"]["progressToken"] = format!("{id}-{number}").into();
    }
    conversation.channel.send(&request).await
}

async fn is_over(conversation: &mut Conversation, pending: &mut Pending, deadline: Instant) -> bool {
    conversation.channel.wait(pending, deadline, Until::Response).await.no_answer() != Some(&NoAnswer::TimedOut)
}

/// A silent call counts as lost only once a later one has overtaken it, since the server may just be slow.
async fn give_up(conversation: &mut Conversation, mut silent: Pending, timed: &TimedCall<'_>) {
    let later = conversation.call(&timed.call.tool, &timed.call.arguments, &timed.schema).deliberate();
    let was_overtaken = conversation.ask(&later).await.result().is_some();
    if !is_over(conversation, &mut silent, Instant::now() + LAST_CHANCE).await
        && was_overtaken
        && let Some(exchange) = silent.exchange
    {
        exchange.abandon();
    }
}
