//! A client that does not get through, for a reason that no other rule knows.

use super::{CHECK, words::*};
use crate::{
    audit::{
        Access, Step, Stop,
        memory::{RECENT_REQUESTS, Streak},
    },
    rules::prelude::*,
};

/// A stop that healthy clients meet too must come this many times as often.
const ROUTINE_FACTOR: usize = 3;
/// Throttling is meant to stop a burst, so it must also last.
const LONG_THROTTLE: Duration = Duration::from_secs(60);

pub static RULE: Rule = Rule {
    id: "client-stuck",
    severity: Error,
    also: Some(Warning),
    party: None,
    fires: "A client's requests stop at the same step {count} times in a row, or 5 times in its last 20, and no other rule says why. A warning when it stops less often and has not got through {after} later. A stop that healthy clients meet too, such as a 401 without a token, must come three times as often.",
    symptom: "The agent shows the server as failed, has none of its tools, or loses its calls.",
    expected: "Every client gets through every step",
    fix: "Find what sends this answer, in the server's log or a gateway's, and compare the request with that of a client that works.",
    needs: "a request of an agent that gets through, or several that do not",
    limits: Limits { count: 3, ..Limits::after(30) },
    history: true,
    hooks: &[Hook::Attempt(judge)],
    ..Rule::of(&CHECK)
};

fn judge(cx: &Cx, attempted: &Attempted) -> Verdict {
    let Some(stop) = attempted.attempt.stop else {
        // A handshake alone does not show that the client can work.
        return if attempted.attempt.step >= Step::List { Pass } else { NotChecked };
    };
    let Some(streak) = &attempted.streak else { return NotChecked };
    let tries = streak.tries as usize;
    let is_persistent = match stop {
        Stop::Failed | Stop::GaveUp => tries >= cx.limits().count,
        // Rules of their own judge these.
        Stop::EraRefused | Stop::WrongPath | Stop::StreamRefused => false,
        // Its requests with a token may go to another replica.
        Stop::Challenged if cx.settings.replicated => false,
        Stop::Throttled if cx.now - streak.since < LONG_THROTTLE => false,
        _ => tries >= cx.limits().count.saturating_mul(ROUTINE_FACTOR),
    };
    if is_persistent {
        return at_once(cx, streak, describe(cx, attempted, "cannot", &how_often(cx, streak)));
    }
    if stop == Stop::SessionEnded && tries > 1 && cx.facts.ignores_session_end() {
        return stayed_away(cx, attempted, streak);
    }
    if stop != Stop::Failed {
        return NotChecked;
    }
    if streak.recent_stops as usize >= cx.limits().count.max(RECENT_REQUESTS as usize / 4) {
        let share = format!("{} times in its last {RECENT_REQUESTS} tries or fewer", streak.recent_stops);
        return at_once(cx, streak, describe(cx, attempted, "often fails to", &share));
    }
    stayed_away(cx, attempted, streak)
}

fn stayed_away(cx: &Cx, attempted: &Attempted, streak: &Streak) -> Verdict {
    // A person may take minutes to sign in again.
    if cx.facts.status() == Some(StatusCode::UNAUTHORIZED) || !is_essential(attempted) {
        return NotChecked;
    }
    let times =
        format!("{}, and it has not got through in the {} since", how_often(cx, streak), duration(cx.limits().after));
    unless_it_returns(cx, streak, describe(cx, attempted, "failed to", &times).severity(Warning))
}

/// Whether an agent is without the server's tools when this request fails.
fn is_essential(attempted: &Attempted) -> bool {
    use Method::*;
    matches!(attempted.method, Some(Initialize | Initialized | Discover | ListTools | CallTool))
}

fn describe(cx: &Cx, attempted: &Attempted, verb: &str, times: &str) -> Finding {
    let (who, goal) = (client(cx, attempted), attempted.attempt.step.goal());
    let message =
        format!("{who} {verb} {goal}: {} {times}{}", what_happened(cx, attempted), server_said(cx, attempted));
    let mut finding = finding(cx, attempted, message);
    finding.fix = fix(cx, attempted).map(Into::into);
    if !is_essential(attempted) {
        finding.severity = Some(Warning);
    }
    finding
}

fn fix(cx: &Cx, attempted: &Attempted) -> Option<&'static str> {
    let is_anonymous = cx.facts.caller.access() == Access::Anonymous;
    Some(match (attempted.attempt.stop?, attempted.attempt.step) {
        (Stop::Challenged, _) if is_anonymous => {
            "The client never sends a credential. Configure one, or check that it supports this server's way to sign in, and that no gateway drops the Authorization header."
        }
        (Stop::Challenged, _) => "Have the client get a new token when it is challenged, or sign it in again.",
        (Stop::Failed, Step::SignIn) => {
            "Check the client's key, or that its token has the issuer, audience and scopes that the server expects."
        }
        (Stop::Redirected, _) => "Configure the client with the address that it is redirected to.",
        (Stop::Failed, _) if cx.facts.is_session_disowned => {
            "The client sends the id of a session that the server does not know. Have it send initialize without one."
        }
        (Stop::SessionEnded, _) if cx.facts.ignores_session_end() => {
            "The client keeps a session that has ended. On 404 it must drop the session id and send a new initialize."
        }
        (Stop::SessionEnded, _) => {
            "Keep sessions for longer and in a store that all replicas share, or run the server stateless."
        }
        _ if attempted.outcome == Outcome::Throttled => "Raise this caller's rate limit or quota.",
        _ if attempted.outcome == Outcome::Abandoned => {
            "The client's timeout is shorter than the server takes. Raise it, answer sooner or report progress, and check that no hop buffers the response."
        }
        _ => return None,
    })
}
