//! `[[silences]]`: known violations that are counted apart.

use anyhow::{Context, Result, bail, ensure};

use super::file::Section;
use super::parse;
use crate::output::Silence;
use crate::util::text::nearest;

pub const KEYS: &[&str] = &["rule", "upstream", "method", "tool", "client", "reason", "expires"];

pub fn silence(section: &Section) -> Result<Silence> {
    let reason = section.value("reason", parse::text)?;
    let silence = Silence {
        rule: section.value("rule", |id| Ok(crate::rules::find(id)?.id.to_owned()))?,
        upstream: section.value("upstream", parse::text)?,
        method: section.value("method", parse::text)?,
        tool: section.value("tool", parse::text)?,
        client: section.value("client", parse::text)?,
        reason: reason.with_context(|| format!("{}needs a `reason`", section.place))?,
        expires: section.value("expires", parse::time)?,
    };
    let fields = [&silence.rule, &silence.upstream, &silence.method, &silence.tool, &silence.client];
    ensure!(
        fields.iter().any(|field| field.is_some()),
        "{}needs a rule, upstream, method, tool or client, or it would silence everything",
        section.place
    );
    Ok(silence)
}

/// A silence for an upstream that does not exist would do nothing, unnoticed.
pub fn check_upstream(section: &Section, names: &[&str]) -> Result<()> {
    section.value("upstream", |name| {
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
