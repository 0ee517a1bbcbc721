//! Which records to show.

use std::time::SystemTime;

use anyhow::{Context, Result};

use crate::audit::Time;
use crate::audit::rule::Severity;
use crate::config::parse;
use crate::output::{Record, Redacted};
use crate::protocol::Party;
use crate::rules;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (all must match; of a repeated or comma-separated one, any value)")]
pub struct Filter {
    /// A rule, as `mcp-lookout rules` lists them
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = rule)]
    rule: Vec<&'static str>,
    /// A check of the checklist, such as streams
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = check)]
    check: Vec<&'static str>,
    /// This severity or worse
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    severity: Vec<Severity>,
    /// Whose fault it is
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',')]
    party: Vec<Party>,
    /// An upstream's name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    upstream: Vec<String>,
    /// A tool's name
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tool: Vec<String>,
    /// Part of a client's name and version, in any case
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    client: Vec<String>,
    /// A session's hash as --full shows it, or its start
    #[arg(long, value_name = "HASH", value_delimiter = ',')]
    session: Vec<String>,
    /// From this long ago (15m), or from this time (2030-01-31, "2030-01-31 18:00"; UTC unless it has an offset)
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Up to this long ago, or this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub until: Option<Time>,
}

impl Filter {
    pub fn check(&self) -> Result<()> {
        let is_reversed = self.since.zip(self.until).is_some_and(|(since, until)| since > until);
        anyhow::ensure!(!is_reversed, "--since is later than --until, so nothing could match");
        Ok(())
    }

    pub fn admits(&self, record: &Record) -> bool {
        let holds = |field: &Option<Redacted>, test: &dyn Fn(&str) -> bool| field.as_deref().is_some_and(test);
        any(&self.rule, |rule| *record.rule == **rule)
            && any(&self.check, |check| *record.check == **check)
            && any(&self.severity, |severity| record.severity >= *severity)
            && any(&self.party, |party| record.party == *party)
            && any(&self.upstream, |upstream| *record.upstream == **upstream)
            && any(&self.tool, |tool| record.tool.as_deref() == Some(tool))
            && any(&self.client, |part| {
                holds(&record.client, &|name| name.to_lowercase().contains(&part.to_lowercase()))
            })
            && any(&self.session, |start| holds(&record.session, &|hash| hash.starts_with(start)))
            && self.since.is_none_or(|since| record.timestamp >= since)
            && self.until.is_none_or(|until| record.timestamp <= until)
    }
}

fn any<T>(wanted: &[T], matches: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn rule(id: &str) -> Result<&'static str> {
    Ok(rules::find(id.trim())?.id)
}

fn check(name: &str) -> Result<&'static str> {
    parse::choice(name.trim(), &Vec::from_iter(rules::CHECKS.iter().map(|check| (check.name, check.name))))
}

fn moment(text: &str) -> Result<Time> {
    let text = text.trim();
    if let Ok(span) = humantime::parse_duration(text.trim_end_matches(" ago")) {
        return Ok(SystemTime::now().checked_sub(span).map(Time::from).unwrap_or_default());
    }
    let stamp = text.to_uppercase().replacen(' ', "T", 1);
    let completed = ["", "Z", "T00:00Z"].iter().find_map(|rest| Time::from_iso8601(&format!("{stamp}{rest}")));
    completed.context("expected a duration such as 15m or 2h, or a time such as 2030-01-31T18:00:00Z")
}
