//! Sends batches with the official exporters, which read the endpoint, headers and compression from the variables.

use std::{fmt::Display, time::Duration};

use anyhow::{Context, Result, ensure};
use opentelemetry::{InstrumentationScope, KeyValue, logs::LoggerProvider};
use opentelemetry_otlp::{LogExporter, SpanExporter, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    logs::{LogBatch, LogExporter as _, SdkLogger, SdkLoggerProvider},
    trace::{Config, ShouldSample, SpanExporter as _},
};
use prometheus::IntCounter;
use tokio::runtime::Runtime;

use super::{Signal, convert, transport::Transport};

const BATCH: usize = 512;
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Exporters {
    runtime: Runtime,
    spans: Option<Channel<SpanExporter>>,
    logs: Option<Channel<LogExporter>>,
    sampler: Box<dyn ShouldSample>,
    scope: InstrumentationScope,
    /// It only makes empty records.
    logger: SdkLogger,
}

/// One signal's way to its collector.
struct Channel<E> {
    exporter: E,
    noun: &'static str,
    is_failing: bool,
    dropped: IntCounter,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The setting for `TRACES` or `LOGS`, or else the one for both.
fn setting(signal: &str, name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_{signal}_{name}")).or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

pub fn is_asked_for(signal: &str) -> bool {
    let is_disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let exporters = variable(&format!("OTEL_{signal}_EXPORTER"));
    let is_chosen = exporters.as_ref().map(|names| names.to_lowercase().split(',').any(|name| name.trim() == "otlp"));
    !is_disabled && is_chosen.unwrap_or_else(|| setting(signal, "ENDPOINT").is_some())
}

/// `None` if the signal is not asked for.
fn transport(signal: &str) -> Result<Option<Transport>> {
    if !is_asked_for(signal) {
        return Ok(None);
    }
    let is_protobuf = setting(signal, "PROTOCOL").is_none_or(|protocol| protocol.eq_ignore_ascii_case("http/protobuf"));
    ensure!(is_protobuf, "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, which collectors take on port 4318");
    let endpoint = setting(signal, "ENDPOINT").unwrap_or_else(|| "http://localhost:4318".into());
    let url = url::Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.context("OTEL_EXPORTER_OTLP_ENDPOINT must be an http:// or https:// URL")?;
    let timeout = setting(signal, "TIMEOUT").and_then(|millis| millis.parse().ok()).map(Duration::from_millis);
    let roots = setting(signal, "CERTIFICATE").map(|path| crate::net::tls::roots(path.as_ref())).transpose();
    let roots = roots.context("OTEL_EXPORTER_OTLP_CERTIFICATE cannot be used")?;
    tracing::info!("exporting {} to {}", signal.to_lowercase(), url.origin().ascii_serialization());
    Transport::new(&url, roots, timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(USUAL_TIMEOUT)).map(Some)
}

fn resource() -> Resource {
    let attributes = variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
    let is_named = variable("OTEL_SERVICE_NAME").is_some() || attributes.contains("service.name=");
    if is_named {
        return Resource::builder().build();
    }
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    Resource::builder().with_service_name(env!("CARGO_PKG_NAME")).with_attribute(version).build()
}

impl Exporters {
    pub fn new(dropped: IntCounter) -> Result<Self> {
        let resource = resource();
        let (mut spans, mut logs) = (None, None);
        if let Some(transport) = transport("TRACES")? {
            let mut exporter = SpanExporter::builder().with_http().with_http_client(transport).build()?;
            exporter.set_resource(&resource);
            spans = Some(Channel { exporter, noun: "spans", is_failing: false, dropped: dropped.clone() });
        }
        if let Some(transport) = transport("LOGS")? {
            let mut exporter = LogExporter::builder().with_http().with_http_client(transport).build()?;
            exporter.set_resource(&resource);
            logs = Some(Channel { exporter, noun: "log records", is_failing: false, dropped });
        }
        Ok(Self {
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            spans,
            logs,
            sampler: Config::default().sampler,
            scope: InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
            logger: SdkLoggerProvider::builder().build().logger(env!("CARGO_PKG_NAME")),
        })
    }

    pub fn has_spans(&self) -> bool {
        self.spans.is_some()
    }

    pub fn has_logs(&self) -> bool {
        self.logs.is_some()
    }

    pub fn send(&mut self, signals: &[Signal]) {
        for batch in signals.chunks(BATCH) {
            let (mut spans, mut logs) = (Vec::new(), Vec::new());
            for signal in batch {
                match signal {
                    Signal::Span(source) => spans.extend(convert::span(source, &*self.sampler, &self.scope)),
                    Signal::Log(record) => logs.push(convert::log_record(record, &self.logger)),
                }
            }
            if let Some(channel) = &mut self.logs
                && !logs.is_empty()
            {
                let scoped = Vec::from_iter(logs.iter().map(|record| (record, &self.scope)));
                let outcome = self.runtime.block_on(channel.exporter.export(LogBatch::new(&scoped)));
                channel.note(logs.len(), outcome);
            }
            if let Some(channel) = &mut self.spans
                && !spans.is_empty()
            {
                let count = spans.len();
                let outcome = self.runtime.block_on(channel.exporter.export(spans));
                channel.note(count, outcome);
            }
        }
    }
}

impl<E> Channel<E> {
    /// Says so once when exports begin to fail, and once when they work again.
    fn note(&mut self, count: usize, outcome: Result<(), impl Display>) {
        let was_failing = std::mem::replace(&mut self.is_failing, outcome.is_err());
        match outcome {
            Ok(()) if was_failing => tracing::info!("the collector takes {} again", self.noun),
            Ok(()) => {}
            Err(cause) => {
                self.dropped.inc_by(count as u64);
                if !was_failing {
                    tracing::warn!("the collector does not take {}, so they are dropped: {cause}", self.noun);
                }
            }
        }
    }
}
