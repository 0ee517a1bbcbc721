//! Error codes, and the statuses that go with them.

use super::CHECK;
use crate::protocol::{jsonrpc::*, probing::INVENTED_METHOD};
use crate::rules::prelude::*;

pub static STATUS_WRONG: Rule = Rule {
    id: "error-status-wrong",
    severity: Error,
    revisions: V2026_07_28..=Unknown,
    fires: "Error -32601 comes without status 404, or without 400 an error -32020 to -32022, or any refusal of missing `_meta` or of a version that the server does not list.",
    symptom: "Gateways count the failure as a success, and clients miss their cue to retry with another version.",
    expected: "The HTTP status that each error code calls for",
    fix: "Send -32601 with status 404, and with 400 the errors -32020, -32021, -32022 and the refusal of a request without _meta.",
    needs: "one of these errors from a modern server, such as `mcp-lookout probe` provokes",
    spec: Some("2026-07-28/basic/transports/streamable-http#protocol-version-header"),
    field: Some("/response/status"),
    hooks: &[Hook::Answer(status_wrong)],
    ..Rule::streamable(&CHECK)
};

fn status_wrong(cx: &Cx, answer: &Answer) -> Verdict {
    let Err(Failure { code, .. }) = answer.body else { return NotChecked };
    let Some(status) = cx.facts.status() else { return NotChecked };
    let expected = if due_code(cx, answer).is_some() {
        400
    } else if !cx.revision().is_modern() {
        return NotChecked;
    } else if code == METHOD_NOT_FOUND {
        404
    } else if is_modern_code(code) {
        400
    } else {
        return NotChecked;
    };
    // Once a stream has carried something else, its status can no longer be changed.
    if cx.facts.timeline.messages > 1 || cx.facts.was_turned_away() {
        return NotChecked;
    }
    require(status == expected, || {
        Finding::new(format!("Error {code} came with status {}; expected {expected}", status.as_u16()))
    })
}

/// The code with which a modern server must refuse a request for its `_meta`, and why.
fn due_code(cx: &Cx, answer: &Answer) -> Option<(i64, &'static str)> {
    let (call, server) = (answer.call, cx.server());
    // Any of a request's faults may be the one that the server finds first.
    if answer.outcome == Outcome::Throttled || answer.body.is_err_and(|failure| failure.code == METHOD_NOT_FOUND) {
        return None;
    }
    if cx.revision().is_modern() && call.lacks_meta {
        return Some((INVALID_PARAMS, "it lacks the version or the capabilities in /params/_meta"));
    }
    let version = match &call.odd_version {
        Some(version) => version,
        None if cx.revision().is_modern() => cx.revision().name(),
        None => return None,
    };
    let is_mirrored = !cx.facts.is_http() || cx.facts.header(headers::VERSION).is_some_and(|sent| sent == version);
    if call.method == Method::Initialize || !is_mirrored || !server.is_modern(cx.now) || !server.omits(version) {
        return None;
    }
    Some((UNSUPPORTED_VERSION, "its version is not among those that the server lists"))
}

pub static CODE_WRONG: Rule = Rule {
    id: "error-code-wrong",
    severity: Error,
    also: Some(Info),
    fires: "Modern: a header mismatch is refused without -32020, missing `_meta` without -32602 or an unlisted version without -32022; -32022 lacks `data.supported`, or a code is retired or unassigned (-32002, -32042, -32023 to -32099). Any revision, as info: the probe's invented method is refused without -32601.",
    symptom: "Clients that act on the code take the wrong step: no retry, no fallback, or a misleading message.",
    expected: "The error code that the specification assigns",
    fix: "Use the assigned code, and take codes of your own from outside -32768 to -32000.",
    needs: "an error from a modern server, or `mcp-lookout probe`",
    spec: Some("2026-07-28/basic#error-codes"),
    field: Some("/response/body/error/code"),
    hooks: &[Hook::Answer(code_wrong)],
    ..Rule::of(&CHECK)
};

fn code_wrong(cx: &Cx, answer: &Answer) -> Verdict {
    let Err(failure) = answer.body else { return NotChecked };
    if cx.facts.was_turned_away() {
        return NotChecked;
    }
    let call = answer.call;
    let code = failure.code;
    let is_invented = call.method_name() == INVENTED_METHOD;
    if is_invented && answer.is_own_failure(cx) {
        return Finding::new(format!("An unknown method was refused with error {code}; expected -32601"))
            .severity(Info)
            .fix("Answer every method that the server does not have with -32601.")
            .evidence(quoted(&failure.message()))
            .into();
    }
    if is_invented && code == METHOD_NOT_FOUND {
        return Pass;
    }
    if let Some((due, reason)) = due_code(cx, answer)
        && code != due
        && !is_modern_code(code)
    {
        return Finding::new(format!("A request was refused with error {code}, but {reason}, which calls for {due}"))
            .evidence(quoted(&failure.message()))
            .into();
    }
    if !cx.revision().is_modern() {
        return NotChecked;
    }
    if code == UNSUPPORTED_VERSION && !failure.json.get("data").get("supported").is_array() {
        return Finding::new("Error -32022 has no data.supported, so the client cannot choose another version")
            .fix("List the server's versions in error.data.supported.")
            .into();
    }
    let problem = match code {
        -32002 => "Error -32002 is retired; a resource that does not exist is -32602".into(),
        -32042 => "Error -32042 is retired; a URL elicitation is an input_required result".into(),
        -32099..=-32023 => format!("Error {code} is in the range that the specification reserves, and is not assigned"),
        _ => {
            let Some(mismatch) = &call.mismatch else { return Pass };
            if call.lacks_meta
                || is_modern_code(code)
                || code == METHOD_NOT_FOUND
                || answer.outcome == Outcome::Throttled
            {
                return Pass;
            }
            format!("A request was refused with error {code}, but {mismatch}, which calls for -32020")
        }
    };
    Finding::new(problem).evidence(quoted(&failure.message())).into()
}
