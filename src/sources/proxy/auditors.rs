//! Each upstream's engine, and what feeds it besides traffic: the clock and watched logs.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::audit::{Certificate, Engine};
use crate::config::{Config, Upstream};
use crate::live;
use crate::output::{Output, Reporter};
use crate::util::follow::{Follower, Start};
use crate::util::periodic::Periodic;

const TICK: Duration = Duration::from_millis(250);
const LOG_POLL: Duration = Duration::from_millis(200);
const DRAIN_PATIENCE: Duration = Duration::from_millis(500);

pub struct Auditors {
    pub engines: Vec<Arc<Engine>>,
    pub pool: live::Pool,
    reporters: Vec<Arc<Reporter>>,
    feeds: Vec<Periodic>,
}

impl Auditors {
    /// `addresses` are those that the upstreams' listeners have got.
    pub fn start(config: &Config, addresses: &[SocketAddr], output: &Arc<Output>) -> Result<Self> {
        let (key, budget) = (config.process.hash_key(output), config.process.budget());
        let pool = live::Pool::start(config.threads.div_ceil(2))?;
        let mut auditors = Self { engines: Vec::new(), pool, reporters: Vec::new(), feeds: Vec::new() };
        // Upstreams that name the same log share its reader.
        let mut logs: BTreeMap<&Path, Vec<Arc<Engine>>> = BTreeMap::new();
        for (upstream, address) in config.upstreams.iter().zip(addresses) {
            let reporter = output.reporter(&upstream.name, upstream.audit.policy.clone())?;
            let engine = Engine::new(
                &crate::rules::CATALOGUE,
                upstream.audit.settings.clone(),
                key.clone(),
                budget.clone(),
                reporter.clone(),
            );
            engine.recall_lists(reporter.resume());
            reporter.set_address(&super::endpoint(upstream, *address));
            note_certificate(&engine, upstream);
            for path in &upstream.watch_logs {
                logs.entry(path).or_default().push(engine.clone());
            }
            auditors.reporters.push(reporter);
            auditors.engines.push(engine);
        }
        for (path, engines) in logs {
            let watcher =
                watch(path, engines).with_context(|| format!("--watch-log: cannot follow {}", path.display()));
            auditors.feeds.push(watcher?);
        }
        let (engines, output) = (auditors.engines.clone(), output.clone());
        auditors.feeds.push(Periodic::start("tick", TICK, move || {
            let now = live::now();
            engines.iter().for_each(|engine| engine.tick(now));
            output.tick(now);
        })?);
        Ok(auditors)
    }

    pub fn reconfigure(&self, config: &Config) {
        for ((upstream, engine), reporter) in config.upstreams.iter().zip(&self.engines).zip(&self.reporters) {
            reporter.reconfigure(upstream.audit.policy.clone());
            engine.reconfigure(upstream.audit.settings.clone());
            note_certificate(engine, upstream);
        }
    }
}

impl Drop for Auditors {
    fn drop(&mut self) {
        self.pool.drain(DRAIN_PATIENCE);
    }
}

fn note_certificate(engine: &Arc<Engine>, upstream: &Upstream) {
    let own = [(Certificate::Listener, &upstream.identity), (Certificate::Client, &upstream.client_identity)];
    for (which, identity) in own {
        if let Some(not_after) = identity.as_ref().and_then(|identity| identity.not_after) {
            engine.certificate(which, not_after.into(), live::now());
        }
    }
}

fn watch(path: &Path, engines: Vec<Arc<Engine>>) -> std::io::Result<Periodic> {
    let name = path.display().to_string();
    let mut follower = Follower::open(path, Start::End)?;
    if !path.exists() {
        tracing::warn!("--watch-log: {name} does not exist; waiting for it");
    }
    let mut was_failing = false;
    Periodic::start("watch-log", LOG_POLL, move || {
        let outcome = follower.read(|line| {
            for engine in &engines {
                engine.server_log_line(&name, line, live::now());
            }
        });
        if let (Err(error), false) = (&outcome, was_failing) {
            tracing::warn!("--watch-log: cannot read {name} for now: {error}");
        }
        was_failing = outcome.is_err();
    })
}
