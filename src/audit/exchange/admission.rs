//! What the server makes of a caller's token. A request that it serves with a known token never comes this far.

use http::{StatusCode, header};

use super::Scope;
use crate::{
    audit::{
        Call, Facts,
        rule::{Admission, PresentedToken},
    },
    protocol::{Party, oauth::Challenge, secrets},
};

pub fn is_in_question(facts: &Facts, status: StatusCode) -> bool {
    facts.caller.has_new_credential() || matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

#[cold]
pub fn judge(scope: &mut Scope, call: Option<&Call>, status: StatusCode, body: Option<&[u8]>) {
    if !scope.facts.is_from_mcp_client() {
        return;
    }
    let admission = Admission {
        status,
        body: if status.is_success() { &[] } else { body.unwrap_or_default() },
        challenge: Challenge::of(scope.facts.response_headers()),
        token: presented_token(scope),
    };
    scope.judge(&scope.hooks().admission, Party::Server, call, &admission);
}

fn presented_token(scope: &Scope) -> Option<PresentedToken> {
    let (facts, memory) = (&scope.facts, scope.memory());
    let (_, token) = facts.request.credentials(scope.settings()).find(|(name, _)| *name == header::AUTHORIZATION)?;
    let hash = memory.key.of(token);
    Some(PresentedToken {
        hash,
        is_new: facts.caller.has_new_credential(),
        claims: str::from_utf8(token).ok().and_then(secrets::jwt_claims),
        issued: memory.sign_ins.tokens.peek(hash, Clone::clone),
    })
}
