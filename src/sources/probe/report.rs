//! Adds to the engine's report what only the probe knows. It changes no state and no count.

use super::reproduce;
use super::server::ProbedServer;
use super::walk::WalkResults;
use crate::audit::rule::{Check, Need, Rule};
use crate::output::{Redacted, Report, RuleReport, State};
use crate::protocol::Party;
use crate::rules;

pub fn complete(mut report: Report, results: WalkResults, server: &ProbedServer) -> Report {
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
            complete_rule(row, server);
        }
    }
    Report { cases: results.cases, revisions: results.revisions, ..report }
}

fn complete_rule(rule: &mut RuleReport, server: &ProbedServer) {
    let Some(first) = rule.examples.first() else { return };
    let context = &server.context;
    // A finding outside any exchange, such as on the certificate, shows on the first request as on any other.
    let cause = context.cause_of(first).or_else(|| context.find(|_, request| request.body.is_some()));
    rule.reproduce = cause.and_then(|request| reproduce::command(server, &request));

    // The engine does not take every header that the user gave for a secret.
    let secrets = context.secrets();
    for example in &mut rule.examples {
        for text in [&mut example.message].into_iter().chain(&mut example.evidence) {
            if context.holds_credential(text) {
                *text = Redacted::new(text, &secrets, usize::MAX);
            }
        }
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
