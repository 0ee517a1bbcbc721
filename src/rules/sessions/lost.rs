//! Sessions that are gone before they are of any use.

use super::CHECK;
use crate::{
    audit::{
        Key, Step, Time,
        memory::{Caps, Weigh},
    },
    rules::prelude::*,
};

pub static RULE: Rule = Rule {
    id: "session-lost-at-once",
    severity: Error,
    revisions: LEGACY,
    fires: "A session is refused as unknown within {after} of its handshake, before its client has got as far as that request, and this happens to {count} sessions within {within}. Each must have begun after the last was lost, so that no restart explains it.",
    symptom: "Clients fail right after the handshake with \"Session not found\", always or at random.",
    expected: "A session lasts beyond its handshake",
    fix: "Replicas or instances do not share sessions, or the server makes a new transport for each request. Keep sessions in a shared store, route on Mcp-Session-Id at the load balancer, or run the server stateless.",
    needs: "a request in a session whose handshake was seen",
    spec: Some("2025-11-25/basic/transports#session-management"),
    limits: Limits { after: Duration::from_secs(10), ..Limits::count_within(3, 3600) },
    state: Some(Caps::new("lost_sessions", 1, 1, 24 * 60)),
    field: Some("/response/status"),
    history: true,
    hooks: &[Hook::Reply(judge)],
    ..Rule::over_http(&CHECK)
};

#[derive(Default)]
struct Losses {
    sessions: usize,
    /// Those that began after the one before was lost.
    in_turn: usize,
    first: Time,
    last_in_turn: Time,
}

impl Weigh for Losses {}

fn judge(cx: &Cx, reply: &Reply) -> Verdict {
    let session = &cx.facts.session;
    let (Some(began), Some(method)) = (session.began, cx.facts.method) else { return NotChecked };
    if method == Method::Initialize {
        return NotChecked;
    }
    if reply.status.is_success() {
        return if cx.call.is_some() { Pass } else { NotChecked };
    }
    let age = cx.facts.opened - began;
    let is_new_step = Some(Step::of(method)) > session.reached;
    if !reply.disowns_session || session.is_closing || age > cx.limits().after || !is_new_step {
        return NotChecked;
    }
    let (sessions, in_turn, first) = cx.state(Key::default(), |losses: &mut Losses| {
        if losses.sessions == 0 || cx.now - losses.last_in_turn > cx.limits().within {
            *losses = Losses { first: cx.now, ..Losses::default() };
        }
        if session.refused.is_none() {
            losses.sessions += 1;
            if began >= losses.last_in_turn {
                losses.in_turn += 1;
                losses.last_in_turn = cx.now;
            }
        }
        (losses.sessions, losses.in_turn, losses.first)
    });
    if in_turn < cx.limits().count {
        return NotChecked;
    }
    let message = format!(
        "A session was refused as unknown {} after it was issued, at {} with {}. That makes {sessions} new sessions lost in {}: replicas do not share them",
        duration(age),
        method.name(),
        reply.status,
        duration(cx.now - first),
    );
    Finding::new(message).evidence(excerpt(reply.body.unwrap_or_default())).into()
}
