//! The proxy's own metrics. An ordinary exchange touches none.

use anyhow::Result;
use prometheus::{IntCounterVec, IntGauge, Opts, Registry};

use super::race::RaceOutcome;
use super::refusal::Reason;

#[derive(Clone)]
pub struct ProxyMetrics {
    pub open_connections: IntGauge,
    refused: IntCounterVec,
    races: IntCounterVec,
    reloads: IntCounterVec,
}

impl ProxyMetrics {
    pub fn register(registry: &Registry) -> Result<Self> {
        let counters = |name: &str, help: &str, label: &str, values: &[&str]| -> Result<_> {
            let counters = IntCounterVec::new(Opts::new(name, help), &[label])?;
            for value in values {
                counters.with_label_values(&[value]);
            }
            registry.register(Box::new(counters.clone()))?;
            Ok(counters)
        };
        let open_connections = IntGauge::new("open_connections", "Downstream connections that are open.")?;
        registry.register(Box::new(open_connections.clone()))?;
        Ok(Self {
            open_connections,
            refused: counters(
                "connections_refused_total",
                "Connections and requests that the proxy itself turned away.",
                "reason",
                &Reason::ALL.map(Reason::label),
            )?,
            races: counters(
                "upstream_races_total",
                "Requests that met an upstream's connection as it was closing.",
                "result",
                &RaceOutcome::ALL.map(RaceOutcome::label),
            )?,
            reloads: counters(
                "config_reloads_total",
                "Attempts to reload the configuration.",
                "result",
                &["ok", "error"],
            )?,
        })
    }

    pub fn refused(&self, reason: Reason) {
        self.refused.with_label_values(&[reason.label()]).inc();
    }

    pub fn raced(&self, outcome: RaceOutcome) {
        self.races.with_label_values(&[outcome.label()]).inc();
    }

    pub fn reloaded(&self, is_ok: bool) {
        self.reloads.with_label_values(&[if is_ok { "ok" } else { "error" }]).inc();
    }
}
