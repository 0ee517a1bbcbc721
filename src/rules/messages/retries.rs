//! Multi round-trip requests: the retry that follows an `input_required` result.

use super::CHECK;
use crate::audit::{
    Key, Retry, Time,
    memory::{Caps, Weigh},
};
use crate::rules::prelude::*;

const ROUNDS: Option<Caps> = Some(Caps::new("rounds", 10_000, 4, 24 * 60));
/// For one caller's calls with the same arguments.
const MAX_ROUNDS: usize = 32;

pub static INVALID: Rule = Rule {
    id: "input-retry-invalid",
    party: Some(Client),
    also: Some(Info),
    revisions: MODERN,
    fires: "The retry after an `input_required` result drops, changes or invents `requestState`, or leaves a requested input out. Info where the server serves it all the same, and for a retry with the first request's id.",
    symptom: "The server refuses the retry, or asks the user the same question again and again.",
    expected: "A retry echoes requestState and brings what was asked for",
    fix: "Repeat the request under a new id, with requestState exactly as it came and a response under each key of inputRequests.",
    needs: "an `input_required` result, then its retry",
    spec: Some("2026-07-28/basic/patterns/mrtr#client-requirements-basic-workflow"),
    absence: true,
    state: ROUNDS,
    hooks: &[Hook::Round(invalid)],
    ..Rule::of(&CHECK)
};

pub static STATE_REFUSED: Rule = Rule {
    id: "request-state-refused",
    severity: Error,
    revisions: MODERN,
    fires: "The server refuses, as invalid or expired, a `requestState` that it gave for this very call within {within} and that comes back for the first time.",
    symptom: "Tools that ask the user something work on one replica, and fail at random on several.",
    expected: "The server takes its own requestState back",
    fix: "Give all replicas the same key for requestState, keep it over a restart, and let a state live as long as a person may take to answer.",
    needs: "an `input_required` result with a `requestState`, then its retry",
    spec: Some("2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow"),
    limits: Limits { within: Duration::from_secs(60), ..Limits::NONE },
    state: ROUNDS,
    hooks: &[Hook::Round(state_refused)],
    ..Rule::of(&CHECK)
};

/// One `input_required` result, as digests.
struct Round {
    state: Option<u64>,
    asked: Vec<u64>,
    request: Key,
    at: Time,
    was_retried: bool,
}

/// Several agents may be making the same call, so a retry may belong to any of these.
#[derive(Default)]
struct Rounds {
    all: Vec<Round>,
    has_forgotten: bool,
}

impl Weigh for Rounds {
    fn heap_bytes(&self) -> usize {
        let keys: usize = self.all.iter().map(|round| round.asked.capacity()).sum();
        self.all.capacity() * size_of::<Round>() + keys * size_of::<u64>()
    }
}

/// Judges the answer's call if it is a retry, and then notes what the answer asks for.
fn follow(cx: &Cx, answer: &Answer, judge: impl Fn(&Retry, &mut Rounds) -> Verdict) -> Verdict {
    let call = answer.call;
    let key = call.view.with((call.method, call.digest));
    let verdict = call.retry.as_ref().and_then(|retry| cx.existing_state(key, |rounds| judge(retry, rounds)));
    if let Ok(result) = answer.body
        && answer.fields.result_type.is("input_required")
    {
        let round = Round {
            state: Retry::state_digest(result.get("requestState")),
            asked: Retry::key_digests(result.get("inputRequests")),
            request: Key::default().with(&call.id),
            at: cx.now,
            was_retried: false,
        };
        cx.state(key, |rounds: &mut Rounds| {
            if rounds.all.len() == MAX_ROUNDS {
                rounds.all.remove(0);
                rounds.has_forgotten = true;
            }
            rounds.all.push(round);
        });
    }
    verdict.unwrap_or(NotChecked)
}

fn invalid(cx: &Cx, answer: &Answer) -> Verdict {
    follow(cx, answer, |retry, rounds| {
        if rounds.has_forgotten {
            return NotChecked;
        }
        let matching: Vec<&Round> = rounds.all.iter().filter(|round| round.state == retry.state).collect();
        let is_answered = |round: &&Round| round.asked.iter().all(|key| retry.answered.contains(key));
        let problem = match retry.state {
            None if matching.is_empty() => "lacks /params/requestState, which the server gave",
            Some(_) if rounds.all.iter().all(|round| round.state.is_none()) => {
                "has /params/requestState, though the server gave none"
            }
            Some(_) if matching.is_empty() => "has another /params/requestState than the server gave",
            _ if retry.answered.len() < Retry::MAX_KEYS && !matching.iter().any(is_answered) => {
                "lacks a key of the server's inputRequests in /params/inputResponses"
            }
            _ if matching.iter().all(|round| round.request == Key::default().with(&answer.call.id)) => {
                return Finding::new("The retry has the same /id as the request that it follows").severity(Info).into();
            }
            _ => return Pass,
        };
        let finding = Finding::new(format!("The retry after input_required {problem}"));
        if answer.outcome == Outcome::Ok { finding.severity(Info).into() } else { finding.into() }
    })
}

fn state_refused(cx: &Cx, answer: &Answer) -> Verdict {
    follow(cx, answer, |retry, rounds| {
        let is_its_round = |round: &&mut Round| round.state.is_some() && round.state == retry.state;
        let Some(round) = rounds.all.iter_mut().rfind(is_its_round) else { return NotChecked };
        // A server may let each state be used only once.
        let was_retried = std::mem::replace(&mut round.was_retried, true);
        let Err(failure) = answer.body else { return Pass };
        let (age, message) = (answer.call.sent - round.at, failure.message());
        if was_retried || age > cx.limits().within || !refusal::mentions_request_state(message.as_bytes()) {
            return NotChecked;
        }
        let age = duration(age);
        Finding::new(format!("The server refused the /params/requestState that it gave {age} before"))
            .evidence(quoted(&message))
            .into()
    })
}
