//! Shows the rules each of a team's expectations that applies, one at a time, so that each gets its own finding.

use super::Scope;
use crate::{
    audit::{
        Call,
        rule::{Answer, Expected, Searched},
        tools::Toolset,
    },
    protocol::{Party, method::Method},
};

pub fn judge_list(scope: &mut Scope, call: &Call, toolset: &Toolset) {
    if !scope.facts.is_at_configured_server(scope.settings()) {
        return;
    }
    let expectations = scope.settings().expectations.clone();
    for (name, expectation) in &expectations.tools {
        let expected = Expected { name, expectation, is_listed: toolset.get(name).is_some() };
        scope.judge(&scope.hooks().expected, Party::Server, Some(call), &expected);
    }
}

pub fn judge_answer(scope: &mut Scope, answer: &Answer) {
    let call = answer.call;
    let reaches_model =
        matches!(call.method, Method::CallTool | Method::ReadResource | Method::GetPrompt) || call.method.polls_task();
    if !reaches_model || scope.settings().expectations.patterns.is_empty() {
        return;
    }
    let expectations = scope.settings().expectations.clone();
    let json = answer.body.unwrap_or_else(|failure| failure.json);
    for (name, pattern) in &expectations.patterns {
        if pattern.applies_to(call.tool.as_deref()) {
            scope.judge(
                &scope.hooks().searched,
                Party::Server,
                Some(call),
                &Searched { json, is_error: answer.body.is_err(), name, pattern },
            );
        }
    }
}
