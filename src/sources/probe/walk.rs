//! The order of the probe's steps.

use anyhow::{Result, bail};

use super::Plan;
use super::answer::{Answer, NoAnswer};
use super::conversation::Conversation;
use super::request::CredentialChoice;
use super::server::ProbedServer;
use super::steps::{auth, burst, calls, faults, lists, transport, twins};
use crate::output::{CaseReport, Negotiation, Redacted};
use crate::protocol::revision::Revision;

/// What the walk found out, besides what the engine did.
#[derive(Default)]
pub struct WalkResults {
    pub revisions: Vec<Negotiation>,
    pub cases: Vec<CaseReport>,
    pub has_conversed: bool,
}

/// Fails when the server cannot be started or reached.
pub async fn walk(server: &mut ProbedServer, plan: &Plan) -> Result<WalkResults> {
    let mut results = WalkResults::default();
    let mut auth_probe = auth::AuthProbe::discover(server).await;
    let mut walked: Vec<Revision> = Vec::new();
    let mut refusal = None;
    let mut slowest_calls = Vec::new();

    for &revision in server.revisions() {
        if revision.is_modern() && server.speaks_old_sse == Some(true) {
            continue;
        }
        server.context.status_line.step(&format!("the handshake of {}", revision.name()));
        let (answer, conversation) = server.open(revision, CredentialChoice::Given).await?;
        results.revisions.push(negotiation(server, revision, &answer, conversation.as_ref()));
        let Some(mut conversation) = conversation else {
            auth_probe.notice(&answer);
            let is_final = answer.ends_negotiation();
            if walked.is_empty() && (is_final || refusal.is_none()) {
                refusal = Some(answer);
            }
            if is_final && walked.is_empty() {
                break;
            }
            continue;
        };
        if walked.iter().all(|done| done.era() != revision.era()) {
            let (cases, slowest) = walk_era(server, &mut conversation, plan, walked.is_empty()).await;
            results.cases.extend(cases);
            if conversation.streamable().is_some() && !conversation.has_given_up() {
                slowest_calls.extend(slowest.map(|call| (revision, call)));
            }
            walked.push(revision);
        }
        let has_given_up = conversation.has_given_up();
        conversation.close().await;
        if has_given_up {
            break;
        }
    }
    results.revisions.sort_by(|a, b| a.revision.cmp(&b.revision));

    for (revision, call) in slowest_calls {
        twins::send(server, revision, &call).await?;
    }

    let revision = walked.first().copied();
    results.has_conversed = revision.is_some();
    auth_probe.test(server, revision, server.revisions()[0]).await?;
    if plan.burst
        && let Some(revision) = revision
    {
        burst::send(server, revision).await?;
    }
    if !results.has_conversed
        && let Some(answer) = refusal
    {
        if let Some(NoAnswer::Unreachable(_)) = answer.no_answer() {
            bail!(server.obstacle(&answer));
        }
        server.context.fall_short(&server.obstacle(&answer));
    }
    Ok(results)
}

/// Gives the cases, and the slowest `--call` that worked, which is the likeliest to overlap with itself.
async fn walk_era<'a>(
    server: &ProbedServer,
    conversation: &mut Conversation,
    plan: &'a Plan,
    is_first: bool,
) -> (Vec<CaseReport>, Option<twins::TimedCall<'a>>) {
    let tools = lists::read_all(conversation).await;
    lists::read_apps(conversation, &tools).await;
    let mut cases = Vec::new();
    let mut worked = Vec::new();
    // Once only: a case may depend on what an earlier one left behind.
    if is_first && let Some(table) = &plan.cases {
        cases = calls::run_table(server, conversation, table, &tools).await;
    }
    for call in &plan.calls {
        let (case, took) = calls::exercise(server, conversation, call, &tools).await;
        cases.push(case);
        worked.extend(took.map(|took| twins::TimedCall { call, schema: tools.schema(&call.tool).clone(), took }));
    }
    lists::invent_cursors(conversation).await;
    if !plan.skips_invented_tool {
        faults::invent_tool(conversation, &tools).await;
    }
    faults::provoke(conversation).await;
    transport::check(conversation, &server.settings.allowed_origins, is_first).await;
    (cases, worked.into_iter().max_by_key(|call| call.took))
}

fn negotiation(server: &ProbedServer, revision: Revision, answer: &Answer, held: Option<&Conversation>) -> Negotiation {
    let (accepted, answer) = match held {
        Some(conversation) if conversation.version == revision.name() => (true, "accepted".to_owned()),
        Some(conversation) => (false, format!("offered {}", conversation.version)),
        None => (false, answer.to_string()),
    };
    Negotiation { revision: Redacted::own(revision.name()), accepted, answer: server.context.redact(&answer) }
}
