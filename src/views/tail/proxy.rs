//! Reads the violations of a running proxy.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Result, anyhow};
use twox_hash::XxHash3_64;

use super::feed::{FeedItem, ItemSender, items, parse_list};
use super::line;
use crate::net::client::ClientResponse;
use crate::protocol::headers::Media;
use crate::util::input::lines::Lines;
use crate::views::admin::{AdminClient, FetchError};

const ROUTE: &str = "/api/violations";
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// More than a proxy sends again on a new connection.
const REMEMBERED_LINES: usize = 2000;

pub async fn recent(client: &AdminClient, sender: &ItemSender) -> Result<()> {
    for record in parse_list(&client.document(ROUTE).await?, &format!("{}{ROUTE}", client.url))? {
        sender.send(Ok(FeedItem::record(record))).await?;
    }
    Ok(())
}

pub async fn follow(client: &AdminClient, sender: &ItemSender) -> Result<()> {
    let mut shown = VecDeque::new();
    let mut is_down = false;
    loop {
        let cause = match client.get(ROUTE, Media::Sse).await {
            Ok(reply) => {
                is_down = false;
                sender.send(Ok(FeedItem::note(format!("following {}", client.url)))).await?;
                let ended = relay(client, reply, &mut shown, sender).await;
                ended.err().unwrap_or_else(|| anyhow!("{} ended the stream", client.url))
            }
            Err(FetchError::Transient(cause)) => cause,
            Err(other) => return Err(other.into()),
        };
        if !is_down {
            is_down = true;
            sender.send(Ok(FeedItem::note(format!("{cause:#}; trying again until it is back")))).await?;
        }
        tokio::time::sleep(RECONNECT_PAUSE).await;
    }
}

/// Each connection starts with the proxy's recent records, of which those in `shown` are left out.
async fn relay(
    client: &AdminClient,
    mut reply: ClientResponse,
    shown: &mut VecDeque<u64>,
    sender: &ItemSender,
) -> Result<()> {
    let mut lines = Lines::new();
    let earlier = foldhash::HashSet::from_iter(shown.iter().copied());
    while let Some(chunk) = client.chunk(&mut reply).await? {
        let mut completed = Vec::new();
        lines.push(&chunk, &mut |line| completed.push(line.to_owned()))?;
        for text in completed {
            if let Some(comment) = text.strip_prefix(": ").filter(|comment| comment.contains("skipped")) {
                sender.send(Ok(FeedItem::note(comment.to_owned()))).await?;
            }
            let line = line::read(&text);
            let digest = XxHash3_64::oneshot(text.as_bytes());
            if (line.record.is_none() && !line.is_damaged) || earlier.contains(&digest) {
                continue;
            }
            if shown.len() == REMEMBERED_LINES {
                shown.pop_front();
            }
            shown.push_back(digest);
            for item in items(line) {
                sender.send(Ok(item)).await?;
            }
        }
    }
    Ok(())
}
