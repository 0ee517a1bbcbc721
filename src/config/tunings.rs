//! The `[rules.ID]` tables.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use toml::Value;

use super::parse;
use crate::audit::rule::{Expect, Severity, Tuning, Tunings};
use crate::rules;

/// A window keeps this many times for each caller.
const MAX_COUNT: usize = 10_000;

/// Lays these tables over `tunings`, key by key.
pub fn tune(tunings: &mut Tunings, tables: &BTreeMap<String, toml::Table>) -> Result<()> {
    for (id, table) in tables {
        let tuning = tunings.change(rules::find(id)?);
        let keys = ["severity"].into_iter().chain(tuning.limits.entries().into_iter().map(|(key, _)| key));
        let keys: Vec<_> = keys.map(|key| (key, key)).collect();
        for (key, value) in table {
            let done = parse::choice(key, &keys).context("unknown key").and_then(|key| set(tuning, key, value));
            done.with_context(|| format!("{id}.{key}"))?;
        }
    }
    Ok(())
}

fn set(tuning: &mut Tuning, key: &str, value: &Value) -> Result<()> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    let span = || parse::positive(parse::any_duration(&text)?);
    let count = || {
        let count = parse::count(&text).ok().filter(|count| *count <= MAX_COUNT);
        count.with_context(|| format!("expected a whole number from 1 to {MAX_COUNT}"))
    };
    match key {
        "severity" => {
            let levels = Severity::ALL.map(|level| (level.name(), Some(level)));
            tuning.severity = parse::choice(&text, &[&levels[..], &[("off", None)]].concat())?;
            tuning.is_off = tuning.severity.is_none();
        }
        "after" => tuning.limits.after = span()?,
        "within" => tuning.limits.within = span()?,
        "count" => tuning.limits.count = count()?,
        "length" => tuning.limits.length = count()?,
        "expect" => tuning.limits.expect = Some(parse::choice(&text, &Expect::NAMED)?),
        _ => tuning.limits.bytes = parse::size(&text)?,
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuned(text: &str) -> Result<Tunings> {
        let mut tunings = Tunings::default();
        tune(&mut tunings, &toml::from_str(text).unwrap()).map(|()| tunings)
    }

    #[test]
    fn a_mistake_names_its_key_and_the_nearest_spelling_but_never_its_value() {
        for (text, expected) in [
            ("[sse-bufered]", "unknown rule `sse-bufered`; did you mean `sse-buffered`?"),
            ("stream-silent.aftr = '1s'", "stream-silent.aftr: unknown key: expected one of severity, after; did you"),
            ("stream-cut.after = '1s'", "stream-cut.after: unknown key: expected one of severity"),
            ("stream-cut.severity = 'warn'", "did you mean `warning`?"),
            ("stream-cut.severity = 'hunter2'", "stream-cut.severity: expected one of"),
            ("stream-silent.after = 'hunter2'", "stream-silent.after: expected a duration with its unit"),
            ("stream-silent.after = '0s'", "must be above 0"),
            ("burst-unthrottled.count = 10001", "from 1 to 10000"),
        ] {
            let said = format!("{:#}", tuned(text).err().unwrap());
            assert!(said.contains(expected) && !said.contains("hunter2"), "{said}");
        }
    }

    #[test]
    fn a_rules_duration_may_be_longer_than_any_timeout() {
        let tunings = tuned("stream-silent.After = '1000d'").unwrap();
        assert_eq!(tunings.of(rules::find("stream-silent").unwrap()).limits.after.as_secs(), 1000 * 86_400);
    }
}
