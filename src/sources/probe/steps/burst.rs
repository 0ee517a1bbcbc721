//! Many requests at once. It comes last, because the server may throttle whatever follows.

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;

use super::lists;
use crate::protocol::revision::Revision;
use crate::sources::probe::request::CredentialChoice;
use crate::sources::probe::server::ProbedServer;
use crate::sources::probe::wire::Until;

const REQUESTS: usize = 30;

pub async fn send(server: &mut ProbedServer, revision: Revision) -> Result<()> {
    let (answer, conversation) = server.open(revision, CredentialChoice::Given).await?;
    let Some(mut conversation) = conversation else {
        server.context.fall_short(&format!("the handshake for the burst got {answer}"));
        return Ok(());
    };
    conversation.step("a burst");
    let list = lists::declared(&conversation).first().copied();
    let mut exchanges = JoinSet::new();
    for _ in 0..REQUESTS {
        let request = match list {
            Some(list) => conversation.request(list.name(), json!({})),
            None => conversation.harmless(),
        };
        let request = request.deliberate();
        let context = server.context.clone();
        if let Some(endpoint) = conversation.streamable() {
            let mut exchange = endpoint.start(&context, &request);
            exchanges.spawn(async move { exchange.drain(context.deadline()).await });
        } else {
            // Its responses share one stream, which is read one answer at a time.
            let mut pending = conversation.channel.send(&request).await;
            conversation.channel.wait(&mut pending, context.deadline(), Until::Response).await;
        }
    }
    exchanges.join_all().await;
    conversation.close().await;
    Ok(())
}
