//! `[rules.ID]`: what an operator may change about a rule.

use std::{collections::BTreeMap, ops::Index, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use toml::Value;

use super::{ALL, Rule, Severity, registry::index_of};
use crate::text::nearest;

/// A window keeps this many times for each caller.
const MAX_COUNT: usize = 10_000;

/// How invalid arguments are expected to be refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    ByRevision,
    ProtocolError,
    ToolError,
}

const EXPECTATIONS: [(&str, Expect); 3] =
    [("by-revision", Expect::ByRevision), ("protocol-error", Expect::ProtocolError), ("tool-error", Expect::ToolError)];

/// A rule has the limits whose default is not zero.
#[derive(Clone, Copy)]
pub struct Limits {
    pub after: Duration,
    pub within: Duration,
    pub count: usize,
    pub bytes: usize,
    pub length: usize,
    pub expect: Option<Expect>,
}

impl Limits {
    pub const NONE: Self =
        Self { after: Duration::ZERO, within: Duration::ZERO, count: 0, bytes: 0, length: 0, expect: None };

    pub const fn after(seconds: u64) -> Self {
        Self { after: Duration::from_secs(seconds), ..Self::NONE }
    }

    pub const fn count_within(count: usize, seconds: u64) -> Self {
        Self { count, within: Duration::from_secs(seconds), ..Self::NONE }
    }

    /// Each key with its value, as a file would spell it.
    pub fn entries(&self) -> Vec<(&'static str, String)> {
        let span = |span: Duration| (!span.is_zero()).then(|| humantime::format_duration(span).to_string());
        let number = |number: usize| (number > 0).then(|| number.to_string());
        let expect =
            EXPECTATIONS.iter().find(|(_, known)| Some(*known) == self.expect).map(|(name, _)| name.to_string());
        let all = [
            ("after", span(self.after)),
            ("count", number(self.count)),
            ("within", span(self.within)),
            ("bytes", number(self.bytes)),
            ("length", number(self.length)),
            ("expect", expect),
        ];
        all.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Tuning {
    pub is_off: bool,
    pub severity: Option<Severity>,
    pub limits: Limits,
}

impl Tuning {
    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
        let span = || {
            let span = humantime::parse_duration(&text).ok().filter(|span| !span.is_zero());
            span.with_context(|| {
                format!("`{text}` is not a duration above zero, such as \"500ms\", \"30s\" or \"14d\"")
            })
        };
        let number = || {
            let number = text.parse().ok().filter(|number| (1..=MAX_COUNT).contains(number));
            number.with_context(|| format!("`{text}` is not a whole number from 1 to {MAX_COUNT}"))
        };
        match key {
            "severity" => {
                let levels = Severity::ALL.map(|level| (level.name(), Some(level)));
                self.severity = choose(&text, &[&levels[..], &[("off", None)]].concat())?;
                self.is_off = self.severity.is_none();
            }
            "after" => self.limits.after = span()?,
            "within" => self.limits.within = span()?,
            "count" => self.limits.count = number()?,
            "length" => self.limits.length = number()?,
            "expect" => self.limits.expect = Some(choose(&text, &EXPECTATIONS)?),
            _ => {
                let size = text
                    .parse::<ByteSize>()
                    .map_err(|_| anyhow!("`{text}` is not a size, such as 100000 or \"100kB\""))?;
                ensure!(size.0 > 0, "a size must be above zero");
                self.limits.bytes = size.0.try_into()?;
            }
        }
        Ok(())
    }
}

fn choose<T: Copy>(word: &str, choices: &[(&'static str, T)]) -> Result<T> {
    let names = || choices.iter().map(|(name, _)| *name);
    match (choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)), nearest(word, names())) {
        (Some((_, chosen)), _) => Ok(*chosen),
        (None, Some(meant)) => bail!("`{word}` is unknown; did you mean `{meant}`?"),
        (None, None) => bail!("`{word}` is unknown; expected {}", names().collect::<Vec<_>>().join(", ")),
    }
}

/// By the rule's index.
#[derive(Clone)]
pub struct Tunings(Arc<[Tuning]>);

impl Default for Tunings {
    fn default() -> Self {
        Self(ALL.iter().map(|rule| Tuning { is_off: false, severity: None, limits: rule.limits }).collect())
    }
}

impl Tunings {
    pub fn new(tables: &BTreeMap<String, toml::Table>) -> Result<Self> {
        let mut all = Self::default().0.to_vec();
        for (id, table) in tables {
            let tuning = &mut all[index_of(id)?];
            let keys = ["severity"].into_iter().chain(tuning.limits.entries().into_iter().map(|(key, _)| key));
            let keys: Vec<_> = keys.map(|key| (key, key)).collect();
            for (key, value) in table {
                let key = choose(key, &keys).with_context(|| format!("a key of {id}"))?;
                tuning.set(key, value).with_context(|| format!("{id}.{key}"))?;
            }
        }
        Ok(Self(all.into()))
    }

    pub fn of(&self, rule: &Rule) -> &Tuning {
        &self[index_of(rule.id).expect("a rule of the registry")]
    }
}

impl Index<usize> for Tunings {
    type Output = Tuning;

    fn index(&self, rule: usize) -> &Tuning {
        &self.0[rule]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        format!("{:#}", Tunings::new(&toml::from_str(text).unwrap()).err().unwrap())
    }

    #[test]
    fn a_mistake_names_the_nearest_spelling() {
        assert_eq!(refusal("[sse-bufered]"), "unknown rule `sse-bufered`; did you mean `sse-buffered`?");
        assert_eq!(
            refusal("stream-silent.aftr = '1s'"),
            "a key of stream-silent: `aftr` is unknown; did you mean `after`?"
        );
        assert_eq!(
            refusal("stream-cut.severity = 'warn'"),
            "stream-cut.severity: `warn` is unknown; did you mean `warning`?"
        );
        assert!(refusal("stream-silent.after = 30").starts_with("stream-silent.after: `30` is not a duration"));
    }

    #[test]
    fn a_rule_takes_only_the_limits_that_it_has() {
        assert_eq!(refusal("stream-cut.after = '1s'"), "a key of stream-cut: `after` is unknown; expected severity");
    }
}
