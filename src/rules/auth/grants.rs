//! Codes and refresh tokens that the token endpoint will not take.

use super::{ATTEMPTS, CHECK, wording};
use crate::{
    audit::{Key, Step, Time, memory::Weigh},
    protocol::oauth::{CODE_GRANT, REFRESH_GRANT},
    rules::prelude::*,
};

/// A refresh token that is refused this soon after it was issued has hardly expired.
const YOUNG: Duration = Duration::from_secs(12 * 3600);

/// Whether the refusal says no more than that the code or refresh token is no good, which one may well be.
pub fn is_merely_dead(exchange: &OAuthExchange) -> bool {
    let Some(error) = exchange.error else { return false };
    // The last two are GitHub's words for the first.
    let is_dead = matches!(error.code, "invalid_grant" | "bad_verification_code" | "bad_refresh_token");
    let says = |phrase| wording::refusal_says(exchange, phrase);
    // Some servers list every possible cause, and expiry is then among them.
    let names_cause = !says(refusal::mentions_expiry)
        && (says(refusal::mentions_pkce) || says(refusal::mentions_redirect) || says(refusal::mentions_resource));
    is_dead && matches!(exchange.grant_type(), Some(CODE_GRANT | REFRESH_GRANT)) && !names_cause
}

fn noun(exchange: &OAuthExchange) -> &'static str {
    if exchange.grant_type() == Some(REFRESH_GRANT) { "refresh token" } else { "code" }
}

pub static KEEPS_FAILING: Rule = Rule {
    id: "grant-keeps-failing",
    severity: Error,
    fires: "One client's codes, or its refresh tokens, get `invalid_grant` {count} times in a row. Old refresh tokens that are each followed by a new sign-in do not count.",
    symptom: "People have to sign in again and again, or never get in.",
    expected: "Codes and refresh tokens are honoured",
    fix: "Keep codes and refresh tokens in a store that outlives restarts and that all replicas share, and check their lifetimes. A client that sends the same dead token again must sign in anew.",
    needs: "a token request through the proxy",
    spec: Some("2026-07-28/basic/authorization"),
    limits: Limits { count: 3, ..Limits::NONE },
    state: ATTEMPTS,
    field: Some("/response/body/error"),
    history: true,
    hooks: &[Hook::OAuth(keeps_failing)],
    ..Rule::over_http(&CHECK)
};

/// The refusals of one client's grants of one type, since the last that was honoured.
#[derive(Default)]
struct Streak {
    count: usize,
    last_grant: Key,
    last_refusal: Time,
}

impl Weigh for Streak {}

/// When a client last completed a sign-in.
#[derive(Default)]
struct SignedIn(Time);

impl Weigh for SignedIn {}

fn keeps_failing(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    let Some(grant_type @ (CODE_GRANT | REFRESH_GRANT)) = exchange.grant_type() else { return NotChecked };
    // A client that is refused may register anew, so its id would not keep its attempts together.
    let client = cx.facts.caller.address().with(cx.facts.request.headers.get(header::USER_AGENT));
    if exchange.gives_token() {
        cx.existing_state(client.with(grant_type), |streak: &mut Streak| streak.count = 0);
        if grant_type == CODE_GRANT {
            cx.state(client, |signed_in: &mut SignedIn| signed_in.0 = cx.now);
        }
        return Pass;
    }
    if !is_merely_dead(exchange) || spent_since(cx, exchange).is_some() {
        return NotChecked;
    }
    let value = exchange.request.get(if grant_type == CODE_GRANT { "code" } else { "refresh_token" });
    let grant = cx.memory.key.of(value.unwrap_or_default().as_bytes());
    let age = exchange.grant.as_ref().and_then(|grant| Some(cx.now - grant.issued?));
    let signed_in = cx.existing_state(client, |signed_in: &mut SignedIn| signed_in.0);
    let count = cx.state(client.with(grant_type), |streak: &mut Streak| {
        // Another replica may have seen the new sign-in.
        let has_recovered = cx.settings.replicated || signed_in.is_some_and(|at| at > streak.last_refusal);
        let goes_on = !has_recovered || streak.last_grant == grant || age.is_some_and(|age| age < YOUNG);
        let count = if goes_on { streak.count.saturating_add(1) } else { 1 };
        *streak = Streak { count, last_grant: grant, last_refusal: cx.now };
        count
    });
    if count < cx.limits().count {
        return NotChecked;
    }
    let mut message = format!("{}, {count} times in a row", wording::outcome(cx, exchange));
    if let Some(age) = age {
        message += &format!(". It had issued this {} {} before", noun(exchange), duration(age));
    }
    Finding::new(message)
        .stops_at(Step::SignIn)
        .evidence(wording::evidence(exchange))
        .about(wording::topic(exchange))
        .into()
}

pub static REUSED: Rule = Rule {
    id: "grant-reused",
    party: Some(Client),
    also: Some(Info),
    fires: "A client sends a code that it has exchanged already, or a refresh token that was replaced by another. Info where the server still takes it.",
    symptom: "People are signed out at random, since servers take such reuse for theft and revoke the newer tokens too.",
    expected: "A code or a rotated refresh token is used once",
    fix: "Store the refresh token of every response, and let only one request or process refresh at a time. A server can allow a short grace period.",
    needs: "a token request through the proxy, with a code or refresh token that was seen before",
    spec: Some("2026-07-28/basic/authorization"),
    history: true,
    hooks: &[Hook::OAuth(reused)],
    ..Rule::over_http(&CHECK)
};

fn spent_since(cx: &Cx, exchange: &OAuthExchange) -> Option<Duration> {
    Some(cx.now - exchange.grant.as_ref()?.spent?)
}

fn reused(cx: &Cx, exchange: &OAuthExchange) -> Verdict {
    if exchange.grant.is_none() {
        return NotChecked;
    }
    let Some(since) = spent_since(cx, exchange) else { return Pass };
    let fate = if exchange.grant_type() == Some(REFRESH_GRANT) { "rotated" } else { "exchanged" };
    let fault = format!("The client reused a {} that was {fate} {} before", noun(exchange), duration(since));
    wording::with_refusal(cx, exchange, fault).severity(if exchange.is_refused() { Warning } else { Info }).into()
}
