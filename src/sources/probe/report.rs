//! Adds to the engine's report what only the probe knows. It changes no state and no count.

use super::reproduce;
use super::server::ProbedServer;
use super::walk::WalkResults;
use crate::audit::rule::Check;
use crate::output::{Redacted, Report, RuleReport, State};
use crate::protocol::Party;
use crate::rules;

pub fn complete(mut report: Report, results: WalkResults, server: &ProbedServer) -> Report {
    for (row, check) in report.checks.iter_mut().zip(rules::CHECKS) {
        if row.reason.is_some()
            && let Some(reason) = why_unchecked(check, &results, server)
        {
            row.reason = Some(Redacted::own(reason));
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
fn why_unchecked(check: &Check, results: &WalkResults, server: &ProbedServer) -> Option<&'static str> {
    if check.rules.iter().all(|rule| rule.obstacle(&server.settings).is_some()) {
        return None;
    }
    Some(match check.name {
        _ if !results.has_conversed => "No handshake succeeded; the probe's error message says why.",
        _ if !server.context.shortfalls().is_empty() => "The probe did not finish; its error messages say why.",
        "auth" => "The server answered no request with 401, with or without a token. Anyone who reaches it can use it.",
        "rate-limits" if server.endpoint().is_none() => "A local server has one client, so no burst is sent.",
        "rate-limits" => "No burst was judged. Give --burst to send 30 quick requests.",
        "content-types" if server.speaks_old_sse == Some(true) => "Its rules do not apply to the HTTP+SSE transport.",
        "pagination" => "The server served no list.",
        "tools" => "The server listed no tool.",
        "toolset" if server.settings.pin.is_none() => "There is nothing to compare the tools with. Give --pin.",
        "toolset" => "The server gave no complete tool list.",
        "streams" => "No tool was run. Give --call with one that reports progress.",
        _ => return None,
    })
}
