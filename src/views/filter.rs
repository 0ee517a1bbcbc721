//! Filters as the API's parameters and as flags. A flag becomes a parameter, so that both mean the same.

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use crate::audit::Time;
use crate::audit::rule::Severity;
use crate::config::parse;
use crate::output::{CallOutcome, Filter};
use crate::protocol::Party;
use crate::rules;

pub type Parameters = Vec<(&'static str, String)>;

/// These narrow the findings, whose counts are not kept by session or time.
pub const OF_FINDINGS: [&str; 10] =
    ["rule", "check", "severity", "party", "upstream", "tool", "client", "client_contains", "method", "grep"];
pub const OF_LINES: [&str; 3] = ["session", "since", "until"];
pub const OF_CALLS: [&str; 3] = ["outcome", "failed", "slower_than"];

/// Adds one of the parameters above to the filter.
pub fn apply(filter: &mut Filter, name: &str, value: &str) -> Result<()> {
    match name {
        "rule" => filter.rules.push(rule(value)?.into()),
        "check" => filter.checks.push(check(value)?.into()),
        "severity" => {
            let severity = parse::choice(value, &Severity::ALL.map(|severity| (severity.name(), severity)))?;
            filter.severity = Some(filter.severity.map_or(severity, |other| other.min(severity)));
        }
        "party" => filter
            .parties
            .push(parse::choice(value, &[Party::Client, Party::Server].map(|party| (party.name(), party)))?),
        "upstream" => filter.upstreams.push(value.into()),
        "tool" => filter.tools.push(value.into()),
        "client" => filter.clients.push(value.into()),
        "client_contains" => filter.client_parts.push(value.to_lowercase()),
        "method" => filter.methods.push(value.into()),
        "grep" => filter.text = (!value.is_empty()).then(|| value.to_lowercase()),
        "session" => filter.sessions.push(value.into()),
        "since" => filter.since = Some(moment(value)?),
        "until" => filter.until = Some(moment(value)?),
        "outcome" => filter.outcomes.push(outcome(value)?),
        "failed" => filter.only_failed = value.is_empty() || parse::boolean(value)?,
        "slower_than" => filter.slower_than = Some(parse::duration(value)?),
        _ => anyhow::bail!("there is no such filter"),
    }
    Ok(())
}

pub fn from_parameters(parameters: &Parameters) -> Result<Filter> {
    let mut filter = Filter::default();
    for (name, value) in parameters {
        apply(&mut filter, name, value)?;
    }
    Ok(filter)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters (all must match; of a repeated or comma-separated one, any value)")]
pub struct FilterFlags {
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
    /// A JSON-RPC method such as tools/call, or for calls an HTTP method such as GET
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    method: Vec<String>,
    /// A session's hash as --full shows it, or its start
    #[arg(long, value_name = "HASH", value_delimiter = ',')]
    session: Vec<String>,
    /// Text in a message, error, name, header or body, in any case; or a whole request or trace id
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    grep: Option<String>,
    /// From this long ago (15m), or from this time (2030-01-31, "2030-01-31 18:00"; UTC unless it has an offset)
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Up to this long ago, or this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub until: Option<Time>,
}

impl FilterFlags {
    pub fn parameters(&self) -> Result<Parameters> {
        let is_reversed = self.since.zip(self.until).is_some_and(|(since, until)| since > until);
        ensure!(!is_reversed, "--since is later than --until, so nothing could match");
        let mut all = Parameters::new();
        all.extend(self.rule.iter().map(|rule| ("rule", rule.to_string())));
        all.extend(self.check.iter().map(|check| ("check", check.to_string())));
        all.extend(self.severity.iter().map(|severity| ("severity", severity.name().into())));
        all.extend(self.party.iter().map(|party| ("party", party.name().into())));
        all.extend(self.upstream.iter().map(|name| ("upstream", name.clone())));
        all.extend(self.tool.iter().map(|name| ("tool", name.clone())));
        all.extend(self.client.iter().map(|part| ("client_contains", part.clone())));
        all.extend(self.method.iter().map(|name| ("method", name.clone())));
        all.extend(self.session.iter().map(|start| ("session", start.clone())));
        all.extend(self.grep.iter().map(|text| ("grep", text.clone())));
        all.extend(self.since.map(|time| ("since", time.to_string())));
        all.extend(self.until.map(|time| ("until", time.to_string())));
        Ok(all)
    }
}

fn rule(id: &str) -> Result<&'static str> {
    Ok(rules::find(id.trim())?.id)
}

pub fn check(name: &str) -> Result<&'static str> {
    parse::choice(name.trim(), &Vec::from_iter(rules::CHECKS.iter().map(|check| (check.name, check.name))))
}

pub fn outcome(name: &str) -> Result<CallOutcome> {
    let all = Vec::from_iter(CallOutcome::all().map(|outcome| (outcome.name(), outcome)));
    parse::choice(&name.trim().replace('-', "_"), &all)
}

pub fn moment(text: &str) -> Result<Time> {
    let text = text.trim();
    if let Ok(span) = humantime::parse_duration(text.trim_end_matches(" ago")) {
        return Ok(SystemTime::now().checked_sub(span).map(Time::from).unwrap_or_default());
    }
    parse::time(text).ok().context("expected a duration such as 15m or 2h, or a time such as 2030-01-31T18:00:00Z")
}
