//! Many requests at once. It comes last, because the server may throttle whatever follows.

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;

use super::lists;
use crate::probe::request::Credential;
use crate::probe::server::Server;
use crate::probe::wire::Until;
use crate::protocol::revision::Revision;

const REQUESTS: usize = 30;

pub async fn send(server: &mut Server, revision: Revision) -> Result<()> {
    let (answer, conversation) = server.open(revision, Credential::Given).await?;
    let Some(mut conversation) = conversation else {
        server.witness.fall_short(&format!("the handshake for the burst got {answer}"));
        return Ok(());
    };
    conversation.step("a burst");
    let list = lists::declared(&conversation).first().copied();
    let mut flights = JoinSet::new();
    for _ in 0..REQUESTS {
        let request = match list {
            Some(list) => conversation.request(list.name(), json!({})),
            None => conversation.harmless(),
        };
        let request = request.deliberate();
        let witness = server.witness.clone();
        if let Some(endpoint) = conversation.streamable() {
            let mut flight = endpoint.launch(&witness, &request);
            flights.spawn(async move { flight.drain(witness.deadline()).await });
        } else {
            // Its responses share one stream, which is read one answer at a time.
            let mut pending = conversation.wire.send(&request).await;
            conversation.wire.wait(&mut pending, witness.deadline(), Until::Response).await;
        }
    }
    flights.join_all().await;
    conversation.close().await;
    Ok(())
}
