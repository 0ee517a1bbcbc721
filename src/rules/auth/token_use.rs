//! What becomes of a token after it is issued.

use std::fmt::Write;

use super::{ATTEMPTS, CHECK, resource, wording};
use crate::{
    audit::{Step, Time, memory::Weigh},
    protocol::oauth::REFRESH_GRANT,
    rules::prelude::*,
};

const SPEC: Option<&str> = Some("2026-07-28/basic/authorization#access-token-usage");

/// A 401 that a new token could mend. One for a lost session is not.
fn is_challenge(cx: &Cx, admission: &Admission) -> bool {
    admission.status == StatusCode::UNAUTHORIZED && !cx.facts.is_session_disowned
}

pub static NEVER_USED: Rule = Rule {
    id: "token-never-used",
    party: Some(Client),
    severity: Error,
    fires: "A client is issued a token and comes back without it, {count} times in a row, or once and the token is still unused {after} later.",
    symptom: "Sign-in succeeds and starts again, and the agent never gets its tools.",
    expected: "Clients send the tokens that they get",
    fix: "Check that the client stores the token and sends it as `Authorization: Bearer`, and that no gateway or redirect in front of the proxy drops that header.",
    needs: "a token that is issued through the proxy",
    spec: SPEC,
    limits: Limits { count: 2, ..Limits::after(30) },
    absence: true,
    state: ATTEMPTS,
    hooks: &[Hook::OAuth(issued), Hook::Admission(came_back)],
    ..Rule::over_http(&CHECK)
};

/// Of one address, since it last used a new token.
#[derive(Default)]
struct Unused {
    /// When it was last issued a token, until it comes back.
    issued: Option<Time>,
    /// How often it came back without the token.
    rounds: usize,
    was_challenged: bool,
}

impl Weigh for Unused {}

fn issued(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if !exchange.gives_token() || cx.facts.is_late {
        return NotChecked;
    }
    // The authorization server may serve other resources too, and we do not see their tokens used.
    let resource = exchange.request.get("resource").and_then(|resource| resource.parse().ok());
    let is_ours = resource.map(|resource| !resource::is_foreign(cx, &resource));
    let is_in_use = exchange.answer.get("access_token").is_some_and(|token| cx.memory.has_accepted(token));
    cx.state(cx.facts.caller.address(), |unused: &mut Unused| {
        if is_ours.unwrap_or(unused.was_challenged) && !is_in_use {
            unused.issued = Some(cx.now);
        }
        unused.was_challenged = false;
    });
    NotChecked
}

fn came_back(cx: &Cx, admission: &Admission) -> Verdict {
    if let Some(token) = &admission.token
        && let Some(issued) = &token.issued
        && token.is_new
    {
        cx.existing_state(issued.recipient, |unused: &mut Unused| *unused = Unused::default());
        cx.withdraw(issued.recipient);
        return Pass;
    }
    if !is_challenge(cx, admission) || cx.facts.is_deliberate {
        return NotChecked;
    }
    let address = cx.facts.caller.address();
    let rounds = cx.state(address, |unused: &mut Unused| {
        unused.was_challenged = true;
        // A request that was under way could not have had the token.
        let issued = unused.issued.take_if(|issued| *issued < cx.facts.opened)?;
        if cx.facts.opened - issued > cx.limits().after {
            return None;
        }
        unused.rounds = unused.rounds.saturating_add(1);
        Some(unused.rounds)
    });
    let Some(rounds) = rounds else { return NotChecked };
    let sent = if admission.token.is_some() { "another token" } else { "no Authorization header" };
    let message =
        format!("The client was issued an access token and never used it: it came back with {sent} and got 401");
    if rounds < cx.limits().count {
        return Finding::new(message).stops_at(Step::SignIn).unless(address).into();
    }
    cx.withdraw(address);
    Finding::new(format!("{message}, {rounds} times in a row")).stops_at(Step::SignIn).into()
}

pub static REFUSED_AT_ONCE: Rule = Rule {
    id: "token-refused-at-once",
    severity: Error,
    fires: "A token gets 401 at its first use, within {within} of being issued through the proxy or, by its own claims, by an authorization server that the metadata names.",
    symptom: "Sign-in succeeds, and the client then reports a 401 or signs in again without end.",
    expected: "New tokens are accepted",
    fix: "Compare the issuer, audience, keys and clock that the server expects with those of the token. Replicas must share their token store, and a gateway must pass Authorization on.",
    needs: "a token that has just been issued",
    spec: SPEC,
    limits: Limits { within: Duration::from_secs(60), ..Limits::NONE },
    field: Some("/request/headers/authorization"),
    history: true,
    hooks: &[Hook::Admission(refused_at_once)],
    ..Rule::over_http(&CHECK)
};

fn refused_at_once(cx: &Cx, admission: &Admission) -> Verdict {
    let Some(token) = &admission.token else { return NotChecked };
    let Some(age) = age(cx, token) else { return NotChecked };
    if !token.is_new || age > cx.limits().within {
        return NotChecked;
    }
    if admission.status.is_success() {
        return Pass;
    }
    let is_stale = token.issued.as_ref().is_some_and(|issued| issued.is_replaced || issued.has_expired(cx.now));
    let lacks_scope = admission.challenge.lacks_scope();
    if !is_challenge(cx, admission) || is_stale || lacks_scope || resource::other_resource(cx, token).is_some() {
        return NotChecked;
    }
    let mut message = format!("An access token that was issued {} before got 401 at its first use", duration(age));
    if let Some(issuer) = token.claims.as_ref().and_then(|claims| claims.get("iss")?.as_str()) {
        let _ = write!(message, "; its issuer is {}", quoted(issuer));
    }
    if let Some(audience) = resource::audiences(token).first() {
        let _ = write!(message, "; its audience is {}", quoted(audience));
    }
    Finding::new(message).evidence(wording::refusal_words(cx, admission.body)).into()
}

fn age(cx: &Cx, token: &PresentedToken) -> Option<Duration> {
    if let Some(issued) = &token.issued {
        return Some(cx.now - issued.issued);
    }
    let claims = token.claims.as_ref()?;
    let issuer = claims.get("iss")?.as_str()?.trim_end_matches('/');
    let is_named =
        cx.memory.discovery.shown().authorization_servers.iter().any(|named| named.trim_end_matches('/') == issuer);
    if !is_named || cx.facts.caller.has_expired_token(cx.now) {
        return None;
    }
    let issued = Duration::try_from_secs_f64(claims.get("iat")?.as_f64()?).ok()?;
    Some(cx.now.since_epoch().abs_diff(issued))
}

pub static NEVER_REFRESHED: Rule = Rule {
    id: "token-never-refreshed",
    party: Some(Client),
    severity: Error,
    fires: "A token that has expired, or that once worked and came with a refresh token, gets 401 {count} times one after another, and the client asks for no new one.",
    symptom: "The agent works for an hour or so, and then fails until someone connects it anew.",
    expected: "Clients renew their tokens after a 401",
    fix: "On a 401, have the client use its refresh token or sign in again. A token that was pasted into a header is never renewed.",
    needs: "an expired JWT, or a token that was issued through the proxy and is refused later",
    spec: SPEC,
    limits: Limits { count: 3, ..Limits::NONE },
    absence: true,
    state: ATTEMPTS,
    field: Some("/request/headers/authorization"),
    hooks: &[Hook::OAuth(refreshed), Hook::Admission(never_refreshed)],
    ..Rule::over_http(&CHECK)
};

/// The refusals of one token.
#[derive(Default)]
struct Refusals {
    count: usize,
    first: Time,
    last: Time,
}

impl Weigh for Refusals {}

/// When an address last asked for a refresh.
#[derive(Default)]
struct Refreshed(Time);

impl Weigh for Refreshed {}

fn refreshed(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if exchange.grant_type() != Some(REFRESH_GRANT) {
        return NotChecked;
    }
    cx.state(cx.facts.caller.address(), |refreshed: &mut Refreshed| refreshed.0 = cx.now);
    Pass
}

fn never_refreshed(cx: &Cx, admission: &Admission) -> Verdict {
    let Some(token) = &admission.token else { return NotChecked };
    if !is_challenge(cx, admission) {
        return NotChecked;
    }
    let (what, since) = match &token.issued {
        Some(issued) if issued.is_replaced => return NotChecked,
        Some(issued) if issued.is_refreshable && !token.is_new => {
            ("an access token that came with a refresh token", Some(issued.issued))
        }
        Some(issued) if issued.has_expired(cx.now) => ("an expired access token", Some(issued.issued)),
        _ if cx.facts.caller.has_expired_token(cx.now) => ("an expired access token", None),
        _ => return NotChecked,
    };
    let (count, first) = cx.state(token.hash, |refusals: &mut Refusals| {
        if refusals.count == 0 {
            refusals.first = cx.now;
        }
        // Requests that were sent together fail together.
        if cx.facts.opened > refusals.last {
            refusals.count = refusals.count.saturating_add(1);
        }
        refusals.last = cx.now;
        (refusals.count, refusals.first)
    });
    let refreshed = cx.existing_state(cx.facts.caller.address(), |refreshed: &mut Refreshed| refreshed.0);
    if count < cx.limits().count || refreshed.is_some_and(|at| at > since.unwrap_or(first)) {
        return NotChecked;
    }
    Finding::new(format!("The client sent {what} {count} times and got 401 each time, and was not seen to refresh it"))
        .stops_at(Step::SignIn)
        .evidence(wording::refusal_words(cx, admission.body))
        .into()
}
