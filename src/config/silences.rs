//! `[[silences]]`: known violations that are counted apart.

use anyhow::{Context, Result, bail, ensure};

use super::file::Section;
use super::options::Arity;
use super::parse;
use crate::audit::Time;
use crate::output::Silence;
use crate::util::text::nearest;

pub const KEYS: &[&str] = &["rule", "upstream", "tool", "client", "reason", "expires"];

pub fn silence(section: &Section) -> Result<Silence> {
    let reason = field(section, "reason", parse::text)?;
    let silence = Silence {
        rule: field(section, "rule", |id| Ok(crate::rules::find(id)?.id.to_owned()))?,
        upstream: field(section, "upstream", parse::text)?,
        tool: field(section, "tool", parse::text)?,
        client: field(section, "client", parse::text)?,
        reason: reason.with_context(|| format!("{}needs a `reason`", section.place))?,
        expires: field(section, "expires", expiry)?,
    };
    ensure!(
        [&silence.rule, &silence.upstream, &silence.tool, &silence.client].iter().any(|field| field.is_some()),
        "{}needs a rule, upstream, tool or client, or it would silence everything",
        section.place
    );
    Ok(silence)
}

/// A silence for an upstream that does not exist would do nothing, unnoticed.
pub fn check_upstream(section: &Section, names: &[&str]) -> Result<()> {
    field(section, "upstream", |name| {
        if names.contains(&name) {
            return Ok(());
        }
        match nearest(name, names.iter().copied()) {
            Some(meant) => bail!("no upstream has this name; did you mean `{meant}`?"),
            None => bail!("no upstream has this name; there are: {}", names.join(", ")),
        }
    })?;
    Ok(())
}

fn field<T>(section: &Section, key: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let Some(given) = section.given(key, Arity::One)? else { return Ok(None) };
    given.texts.first().map(|text| parse(text.trim())).transpose().context(given.source)
}

fn expiry(text: &str) -> Result<Time> {
    let is_date = text.len() == "2030-01-31".len();
    let moment = if is_date { format!("{text}T00:00:00Z") } else { text.to_owned() };
    let time = humantime::parse_rfc3339_weak(&moment).ok();
    Ok(time.context("expected a date or a UTC time, such as 2030-01-31 or 2030-01-31T18:00:00Z")?.into())
}
