//! Step-up: a 403 that sends the client back for a token with a wider scope.

use serde_json::Value;

use super::{ATTEMPTS, CHECK, wording};
use crate::{
    audit::{
        Key, Time,
        memory::{Scopes, Weigh},
    },
    rules::prelude::*,
};

const SPEC: Option<&str> = Some("2026-07-28/basic/authorization#scope-challenge-handling");

pub static CHALLENGE_INVALID: Rule = Rule {
    id: "scope-challenge-invalid",
    fires: "A request is refused for its token's scope, but not with 403 and a `Bearer` challenge that has `error=\"insufficient_scope\"` and `scope`.",
    symptom: "The call fails, and the person is never asked for the missing permission.",
    expected: "A refusal for scope says which scope is needed",
    fix: "Answer 403 with `WWW-Authenticate: Bearer error=\"insufficient_scope\", scope=\"…\"`, and list every scope that the request needs.",
    needs: "a refusal for scope",
    spec: SPEC,
    explained_by: &["challenge-missing", "bad-token-not-401"],
    field: Some("/response/headers/www-authenticate"),
    hooks: &[Hook::Admission(challenge_invalid)],
    ..Rule::over_http(&CHECK)
};

fn challenge_invalid(cx: &Cx, admission: &Admission) -> Verdict {
    let challenge = &admission.challenge;
    let is_forbidden = admission.status == StatusCode::FORBIDDEN;
    let is_about_scope = challenge.lacks_scope()
        || (is_forbidden && (challenge.scope.is_some() || refusal::calls_scope_insufficient(admission.body)));
    if !is_about_scope || admission.token.is_none() {
        return NotChecked;
    }
    let problem = if !is_forbidden {
        "is not a 403, so clients renew the token with the scope that it has"
    } else if !challenge.is_bearer {
        "has no Bearer challenge in WWW-Authenticate, so the SDK clients do not ask for more"
    } else if !challenge.lacks_scope() {
        "does not give that error in WWW-Authenticate, so the SDK clients do not ask for more"
    } else if challenge.scope.is_none() {
        "names no scope in WWW-Authenticate, so clients ask for the same scopes again"
    } else {
        return Pass;
    };
    Finding::new(format!("A {} for insufficient_scope {problem}", admission.status.as_u16()))
        .evidence(wording::refusal_words(cx, admission.body))
        .into()
}

pub static LOOP: Rule = Rule {
    id: "step-up-loop",
    severity: Error,
    fires: "A 403 asks for a scope that the token has already, or one caller is refused the same scope with {count} tokens within {within}. Two are enough when the second was requested with that scope.",
    symptom: "The person is asked for consent again and again, and the call never succeeds.",
    expected: "One step-up is enough",
    fix: "Have the authorization server grant the scope that the challenge names, and name all the scopes that are needed in one challenge. Refuse without insufficient_scope what this person can never be granted.",
    needs: "a 403 that names a scope",
    spec: SPEC,
    limits: Limits::count_within(3, 600),
    explained_by: &["bad-token-not-401"],
    state: ATTEMPTS,
    field: Some("/response/headers/www-authenticate"),
    history: true,
    hooks: &[Hook::Admission(loops)],
    ..Rule::over_http(&CHECK)
};

/// The tokens with which one caller was refused one scope.
#[derive(Default)]
struct Attempts {
    count: usize,
    last_token: Key,
    last: Time,
}

impl Weigh for Attempts {}

fn loops(cx: &Cx, admission: &Admission) -> Verdict {
    let (Some(token), Some(scope)) = (&admission.token, &admission.challenge.scope) else { return NotChecked };
    if admission.status != StatusCode::FORBIDDEN || !admission.challenge.lacks_scope() {
        return NotChecked;
    }
    let refusal = format!("403 insufficient_scope for the scope {}", quoted(scope));
    let finding = |message| Finding::new(message).evidence(wording::refusal_words(cx, admission.body)).into();
    if granted(token).is_some_and(|granted| granted.has_all(scope)) {
        return finding(format!("A token got {refusal}, which it has already, so a step-up can only loop"));
    }
    let Some(caller) = caller(cx, token) else { return NotChecked };
    let count = cx.state(caller.with(scope), |attempts: &mut Attempts| {
        if cx.now - attempts.last > cx.limits().within {
            *attempts = Attempts::default();
        }
        if attempts.last_token != token.hash {
            *attempts = Attempts { count: attempts.count.saturating_add(1), last_token: token.hash, last: cx.now };
        }
        attempts.count
    });
    let was_asked_for = token.issued.as_ref().is_some_and(|issued| issued.wish.scopes.has_all(scope));
    if was_asked_for && count > 1 {
        return finding(format!(
            "The client stepped up and got {refusal} again: it had asked for that scope, and was not granted it"
        ));
    }
    if count < cx.limits().count {
        return Pass;
    }
    finding(format!("One caller got {refusal} with {count} tokens in a row: its step-up loops"))
}

fn granted(token: &PresentedToken) -> Option<Scopes> {
    let claim = token.claims.as_ref().and_then(|claims| claims.get("scope").or(claims.get("scp")));
    match claim {
        Some(Value::String(scope)) => Some(Scopes::of(scope)),
        Some(Value::Array(words)) => {
            Some(Scopes::of(&Vec::from_iter(words.iter().filter_map(Value::as_str)).join(" ")))
        }
        _ => Some(token.issued.as_ref()?.granted.clone()),
    }
}

/// What stays the same when the token is exchanged for a wider one. An address alone may be that of many people.
fn caller(cx: &Cx, token: &PresentedToken) -> Option<Key> {
    if token.claims.as_ref().is_some_and(|claims| claims.get("sub").is_some()) {
        return Some(cx.facts.caller.across_sessions());
    }
    let client = token.issued.as_ref().map(|issued| issued.client.with(issued.recipient));
    cx.facts.caller.session().or(client)
}
