//! What the agents do. It comes in rounds: the first meets every flaw, and later ones vary.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::header::{AUTHORIZATION, ORIGIN};
use serde_json::json;

use super::agent::Agent;
use super::{ISSUER_METADATA, LOCKED_OUT, RESOURCE_METADATA, Server, endpoint_url};
use crate::net::client::HttpClient;
use crate::protocol::headers;
use crate::protocol::method::Method;
use crate::protocol::revision::Revision::*;

/// Slow enough that only the price crawler counts as a burst.
const PAUSE: Duration = Duration::from_secs(4);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const BURST: usize = 40;
const OUTLET_SHELVES: usize = 15;
const TRIES: usize = 3;
const QUERIES: [&str; 4] = ["lamp", "desk", "chair", "rug"];

pub struct Traffic {
    server: Arc<Server>,
    desktop: Agent,
    coder: Agent,
    analyst: Agent,
    support: Agent,
    crawler: Agent,
    canary: Agent,
    plugin: Agent,
}

impl Traffic {
    pub fn new(server: Arc<Server>, proxy: SocketAddr) -> Result<Self> {
        let client = Arc::new(HttpClient::new(&endpoint_url(proxy).parse()?, None, CONNECT_TIMEOUT)?);
        let agent =
            |name, version, revision| Agent::new(name, version, revision, server.issue_token()?, client.clone());
        Ok(Self {
            desktop: agent("desktop-assistant", "2.4.1", V2025_11_25)?,
            coder: agent("coding-agent", "1.8.0", V2026_07_28)?,
            analyst: agent("sales-analyst", "3.0.2", V2026_07_28)?,
            support: agent("support-bot", "0.9.3", V2025_06_18)?,
            crawler: agent("price-crawler", "0.2.0", V2026_07_28)?,
            canary: agent("canary", "1.0.0", V2026_07_28)?,
            plugin: agent(LOCKED_OUT, "0.4.0", V2025_06_18)?,
            server,
        })
    }

    /// The rounds after the first.
    pub async fn keep_going(&self) -> Result<Infallible> {
        let mut notifications = self.coder.clone().listen().await?;
        tokio::spawn(async move { while let Ok(Some(_)) = notifications.chunk().await {} });
        let mut number = 0;
        loop {
            tokio::time::sleep(PAUSE).await;
            number += 1;
            self.round(number).await?;
        }
    }

    pub async fn round(&self, number: usize) -> Result<()> {
        tokio::try_join!(
            shop(self.desktop.clone(), number),
            fulfil(self.coder.clone(), number),
            when(number.is_multiple_of(2), analyse(self.analyst.clone())),
            when(number.is_multiple_of(3), answer_customer(self.support.clone())),
            when(number.is_multiple_of(4), lose_stock_count(self.analyst.clone())),
            when(number.is_multiple_of(5), crawl(self.crawler.clone())),
            when(number.is_multiple_of(6), keep_trying(self.plugin.clone())),
            when(number.is_multiple_of(7), knock(self.coder.clone())),
            // Ever rarer, so that a demo left running does not pile up tool lists.
            when(number == 0 || (number > 2 && number.is_power_of_two()), self.release()),
        )?;
        Ok(())
    }

    async fn release(&self) -> Result<()> {
        let mut agent = self.canary.clone();
        agent.connect().await?;
        self.server.upgrade(&agent.token);
        agent.connect().await
    }
}

async fn when(is_due: bool, scene: impl Future<Output = Result<()>>) -> Result<()> {
    if is_due { scene.await } else { Ok(()) }
}

/// A healthy legacy session, tool errors included.
async fn shop(mut agent: Agent, round: usize) -> Result<()> {
    agent.connect().await?;
    let notifications = agent.listen().await?;
    for query in &QUERIES[round % QUERIES.len()..] {
        agent.call("search_products", json!({"query": query, "limit": 3})).await?;
    }
    // The shop has a hundred orders.
    agent.call("get_order", json!({"order": 150 - round * 37 % 150})).await?;
    agent.call("count_stock", json!({"warehouse": "local"})).await?;
    drop(notifications);
    agent.end_session().await
}

/// A modern agent, whose second receipt is throttled.
async fn fulfil(mut agent: Agent, round: usize) -> Result<()> {
    let order = json!({"order": 1 + round % 100});
    agent.connect().await?;
    agent.call("get_order", order.clone()).await?;
    agent.call("track_shipment", order.clone()).await?;
    agent.call("send_receipt", order.clone()).await?;
    when(round.is_multiple_of(3), agent.call("send_receipt", order)).await
}

async fn analyse(mut agent: Agent) -> Result<()> {
    agent.connect().await?;
    agent.call("search_products", json!({"query": "desk", "limit": 0})).await?;
    agent.call("export_sales", json!({})).await
}

async fn lose_stock_count(mut agent: Agent) -> Result<()> {
    // The server breaks this connection, which an agent has to live with.
    let _ = agent.call("count_stock", json!({"warehouse": "overseas"})).await;
    Ok(())
}

/// An older client that is careless with its session.
async fn answer_customer(mut agent: Agent) -> Result<()> {
    agent.connect().await?;
    agent.call("whoami", json!({})).await?;
    agent.call("get_invoice", json!({"order": 42})).await?;
    let mut forgetful = agent.clone();
    forgetful.headers.remove(headers::SESSION);
    forgetful.request(Method::Ping, json!({})).await?;
    agent.end_session().await?;
    agent.call("get_order", json!({"order": 42})).await
}

async fn crawl(mut agent: Agent) -> Result<()> {
    for query in QUERIES.iter().cycle().take(BURST) {
        agent.call("search_products", json!({"query": query})).await?;
    }
    for shelf in 0..OUTLET_SHELVES {
        agent.call("search_products", json!({"query": format!("outlet shelf {shelf}")})).await?;
    }
    Ok(())
}

/// The server refuses each handshake, so no session opens.
async fn keep_trying(mut agent: Agent) -> Result<()> {
    for _ in 0..TRIES {
        let _ = agent.connect().await;
    }
    Ok(())
}

/// What the server rightly refuses: no token, then a foreign web page.
async fn knock(mut agent: Agent) -> Result<()> {
    let mut stranger = agent.clone();
    stranger.headers.remove(AUTHORIZATION);
    stranger.request(Method::Discover, json!({})).await?;
    stranger.fetch(RESOURCE_METADATA).await?;
    stranger.fetch(ISSUER_METADATA).await?;
    agent.headers.insert(ORIGIN, "https://elsewhere.example".parse()?);
    agent.request(Method::Discover, json!({})).await.map(drop)
}
