//! The part of the configuration that every auditing command shares.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use tracing::level_filters::LevelFilter;

use super::layers::Layers;
use super::options::*;
use super::record::{self, RecordConfig};
use super::{expectations, parse, profiles};
use crate::audit::{Budget, HashKey, Settings, pin::Pin};
use crate::output::{LogFormat, Output, Policy, RecordOptions};
use crate::util::input;

/// How one server's traffic is judged and reported. The caller fills in the settings that
/// describe the server and the way to it, such as `endpoint` and `upstream_url`.
#[derive(Clone)]
pub struct AuditConfig {
    pub settings: Settings,
    pub policy: Policy,
}

impl AuditConfig {
    pub(super) fn new(layers: Layers) -> Result<Self> {
        let rules = layers.tunings()?;
        let shared = layers.shared;
        let pin = layers.load(&PIN, |path| {
            shared.pins.get_or_make(path, || Ok(Arc::new(Pin::of_file(path, &input::read(path)?)?)))
        })?;
        let expectations = expectations::load(layers)?;
        let pin_policies = [("exact", false), ("compatible", true)];
        let settings = Settings {
            public_url: layers.get(&PUBLIC_URL, parse::url)?.as_ref().map(parse::bare),
            allowed_origins: layers.all(&ALLOW_ORIGIN, parse::origin)?,
            replicated: layers.value(&REPLICATED, parse::boolean)?,
            audit_limit: layers.value(&AUDIT_LIMIT, parse::size)?,
            credential_headers: layers.all(&CREDENTIAL_HEADERS, parse::header_name)?,
            caller_header: layers.get(&CALLER_HEADER, parse::header_name)?,
            secret_patterns: layers.all(&SECRET_PATTERNS, |text| shared.pattern(text))?,
            private_text: record::private_text(layers, &expectations)?,
            capture: layers.value(&CAPTURE, record::capture)?,
            pin,
            pin_accepts_compatible: layers.value(&PIN_POLICY, |text| parse::choice(text, &pin_policies))?,
            expectations: expectations.into(),
            tool_rules: layers.tool_tunings(&rules)?.into(),
            profiles: shared.profiles.clone(),
            clients: layers.all(&CLIENTS, |word| profiles::named(&shared.profiles, word))?.concat(),
            rules: rules.clone(),
            ..Settings::default()
        };
        let policy = Policy {
            window: layers.value(&WINDOW, parse::positive_duration)?,
            repeat_interval: layers.value(&REPEAT_INTERVAL, parse::duration)?,
            rules,
            silences: shared.silences.clone(),
        };
        Ok(Self { settings, policy })
    }
}

/// What exists once per process.
#[derive(Clone)]
pub struct ProcessConfig {
    pub(super) audit_budget: usize,
    pub(super) hash_key: Option<String>,
    pub log_format: Option<LogFormat>,
    pub log_level: LevelFilter,
    pub record: RecordConfig,
}

impl ProcessConfig {
    pub(super) fn new(layers: Layers) -> Result<Self> {
        let formats = [("json", LogFormat::Json), ("text", LogFormat::Text)];
        let levels = [
            ("off", LevelFilter::OFF),
            ("error", LevelFilter::ERROR),
            ("warn", LevelFilter::WARN),
            ("info", LevelFilter::INFO),
            ("debug", LevelFilter::DEBUG),
            ("trace", LevelFilter::TRACE),
        ];
        Ok(Self {
            audit_budget: layers.value(&AUDIT_BUDGET, parse::size)?,
            hash_key: layers.get(&HASH_KEY, parse::secret)?,
            log_format: layers.get(&LOG_FORMAT, |text| parse::choice(text, &formats))?,
            log_level: layers.value(&LOG_LEVEL, |text| parse::choice(text, &levels))?,
            record: RecordConfig::new(layers)?,
        })
    }

    /// A new budget; clone it to share it between engines.
    pub fn budget(&self) -> Budget {
        Budget::new(self.audit_budget)
    }

    /// The configured key, else the data folder's, else a new random one.
    pub fn hash_key(&self, output: &Output) -> HashKey {
        self.hash_key.as_deref().or(output.stored_hash_key()).map_or_else(HashKey::random, HashKey::from_secret)
    }

    /// Starts the violation log on `writer`, and the record of calls if there is to be one.
    pub fn output(
        &self,
        writer: impl Write + Send + 'static,
        is_terminal: bool,
        record: Option<RecordOptions>,
    ) -> Result<Arc<Output>> {
        let format = self.log_format.unwrap_or(if is_terminal { LogFormat::Text } else { LogFormat::Json });
        Output::new(Box::new(writer), format, wants_colour(is_terminal), record)
    }
}

/// Colour is for terminals, unless `NO_COLOR` is set.
pub fn wants_colour(is_terminal: bool) -> bool {
    is_terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
