//! The proxy's own metrics. None is touched per exchange.

use anyhow::Result;
use prometheus::{IntCounterVec, IntGauge, Opts, Registry};

use super::refusal::Reason;

#[derive(Clone)]
pub struct Meters {
    pub open_connections: IntGauge,
    refused: IntCounterVec,
    reloads: IntCounterVec,
}

impl Meters {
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

    pub fn reloaded(&self, is_ok: bool) {
        self.reloads.with_label_values(&[if is_ok { "ok" } else { "error" }]).inc();
    }
}
