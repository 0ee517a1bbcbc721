//! Adds to the engine's report what only the probe knows. It changes no state and no count.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::findings::DistinctFindings;
use super::request::Request;
use super::server::ProbedServer;
use super::walk::WalkResults;
use super::{Plan, reproduce};
use crate::audit::rule::{Check, Need, Rule};
use crate::config::parse;
use crate::output::{Record, Redacted, Report, RuleReport, State};
use crate::protocol::Party;
use crate::protocol::secrets::looks_like_key;
use crate::rules;

const LONGEST_URL: usize = 600;

pub fn complete(
    mut report: Report,
    results: WalkResults,
    server: &ProbedServer,
    plan: &Plan,
    findings: &DistinctFindings,
) -> Report {
    for (row, check) in report.checks.iter_mut().zip(rules::CHECKS) {
        if row.reason.is_some()
            && let Some(reason) = why_unchecked(check, &row.rules, &results, server)
        {
            row.reason = Some(Redacted::own(&reason));
        }
        for (row, rule) in row.rules.iter_mut().zip(check.rules) {
            if row.state == State::NotChecked && rule.party == Some(Party::Client) {
                row.reason = Some(Redacted::own("It judges clients, which only their own traffic shows."));
            }
            if row.state == State::NotChecked && rule.id == "unknown-tool-wrong-channel" && plan.skips_invented_tool {
                row.reason = Some(Redacted::own("It needs the call that --skip-invented-tool leaves out."));
            }
            complete_rule(row, server, findings);
        }
    }
    Report { cases: results.cases, revisions: results.revisions, ..report }
}

fn complete_rule(rule: &mut RuleReport, server: &ProbedServer, findings: &DistinctFindings) {
    let Some(first) = rule.examples.first() else { return };
    let context = &server.context;
    rule.reproduce = cause_of(first, server).and_then(|request| reproduce::command(server, &request));

    // The engine does not take every header that the user gave for a secret.
    let secrets = context.secrets();
    for example in &mut rule.examples {
        locate(example, server, findings);
        for text in [&mut example.message].into_iter().chain(&mut example.evidence) {
            if context.holds_credential(text) {
                *text = Redacted::new(text, &secrets, usize::MAX);
            }
        }
    }
}

fn cause_of(example: &Record, server: &ProbedServer) -> Option<Request> {
    let cause = server.context.cause_of(example.exchange, example.request_id.as_deref());
    // A finding outside any exchange, such as on the certificate, shows on the first request as on any other.
    cause.or_else(|| server.context.find(|_, request| request.body.is_some()))
}

/// Adds the URL that was asked, and the eras and methods with which the fault showed.
fn locate(example: &mut Record, server: &ProbedServer, findings: &DistinctFindings) {
    let context = &server.context;
    let sightings = findings.sightings(example);
    let causes = sightings.iter().filter_map(|seen| context.cause_of(seen.exchange, seen.request_id.as_deref()));
    let eras: BTreeSet<_> = causes.filter_map(|request| request.era).collect();
    example.eras = eras.into_iter().map(|era| Redacted::own(era.name())).collect();

    let methods: Vec<&str> = sightings.iter().filter_map(|seen| seen.method.as_deref()).unique().collect();
    if methods.len() > 1 {
        example.methods = methods.into_iter().map(|method| context.redact(method)).collect();
    }

    if let Some(url) = cause_of(example, server).and_then(|request| request.url) {
        // Some hosted servers keep an API key or a session id in the path.
        let mut secrets = context.secrets();
        for key in url.path().split('/').filter(|segment| looks_like_key(segment)) {
            secrets.add(key);
        }
        example.url = Some(Redacted::new(parse::bare(&url).as_str(), &secrets, LONGEST_URL));
    }
}

/// The engine's advice for a check without evidence is to run the probe, which is no help here.
fn why_unchecked(check: &Check, rows: &[RuleReport], results: &WalkResults, server: &ProbedServer) -> Option<String> {
    let had_evidence = |id: &str| rows.iter().any(|row| *row.rule == *id && row.evaluated > 0);
    let unmet = check.unmet_needs(|rule| had_evidence(rule.id));
    let cannot_run = |rule: &&Rule| rule.obstacle(&server.settings).is_some();
    if unmet.iter().any(|need| need.rules.iter().all(cannot_run)) {
        return None;
    }
    let is_plain_http = server.endpoint().is_some_and(|endpoint| endpoint.url().scheme() == "http");
    let advice = match check.name {
        "tls" if is_plain_http => return Some("The URL is plain HTTP. Probe the https URL that agents use.".into()),
        "clients" => return Some("It judges agents, which only their own traffic through the proxy shows.".into()),
        _ if !results.has_conversed => {
            return Some("No handshake succeeded; the probe's error message says why.".into());
        }
        _ if !server.context.shortfalls().is_empty() => "The probe did not finish; its error messages say why.",
        "auth" if had_evidence("challenge-missing") => "Give --metadata-origin if that is on another origin.",
        "auth" => "The server answered no request with 401, with or without a token.",
        "rate-limits" => "Give --burst to send 30 quick requests.",
        "content-types" if server.speaks_old_sse == Some(true) => "This server speaks the HTTP+SSE transport.",
        "toolset" if server.settings.pin.is_none() => "Give --pin.",
        "errors" => "Give --call to try invalid arguments.",
        "streams" => "Give --call with a tool that reports progress.",
        _ => return Some(Need::describe(&unmet)),
    };
    Some(format!("{} {advice}", Need::describe(&unmet)))
}
