//! Tools whose calls fail.

use super::{CHECK, version};
use crate::audit::health::{Assessment, Cause, Failing, Quote, Subject, Trend};
use crate::rules::prelude::*;

/// These say already that the call failed, and why.
const CAUSES: &[&str] = &[
    "burst-collapse",
    "stream-ended-without-response",
    "sse-malformed",
    "message-malformed",
    "response-id-mismatch",
    "content-type-invalid",
    "body-label-mismatch",
];

pub static NEVER_WORKS: Rule = Rule {
    id: "tool-never-works",
    severity: Error,
    also: Some(Warning),
    fires: "Every call of a tool has failed: {count} that tell of a crash or an outage, twice as many with another text, or ten times as many refusals such as \"no match\", which is a warning.",
    symptom: "The model keeps choosing a tool that cannot help it.",
    expected: "Every tool works at least once",
    fix: "Look for the quoted text in the server's log, and check the tool's settings, credentials and backend. Unlist the tool until it works.",
    needs: "a tool call that succeeds, or several that fail",
    limits: Limits { count: 5, ..Limits::NONE },
    explained_by: CAUSES,
    history: true,
    hooks: &[Hook::Health(never_works)],
    ..Rule::of(&CHECK)
};

fn never_works(cx: &Cx, assessment: &Assessment) -> Verdict {
    let Some(unbroken) = &assessment.unbroken else { return if assessment.has_worked { Pass } else { NotChecked } };
    let weight = |cause: Cause| match cause {
        Cause::Refusal => 1,
        Cause::Other => 5,
        Cause::Outage | Cause::Crash => 10,
    };
    let evidence: usize =
        Cause::ALL.iter().map(|cause| weight(*cause) * unbroken.counts[*cause as usize] as usize).sum();
    if evidence / weight(Cause::Crash) < cx.limits().count {
        return NotChecked;
    }
    let calls = unbroken.counts.iter().sum();
    let seen =
        format!("Tool {} has failed all {calls} of its calls{}", tool_name(cx), saying(&unbroken.leading, calls));
    finding(seen + &version::remark(cx, None), &unbroken.leading)
}

pub static FAILING: Rule = Rule {
    id: "tool-failing",
    severity: Error,
    also: Some(Warning),
    fires: "A tool fails markedly more often than it did, in all or with one text; or, whatever its past, many of its calls tell of a crash or an outage. A warning where the text is a refusal, such as \"no match\".",
    symptom: "Agents get errors in place of results, while every message is valid MCP.",
    expected: "Tools fail no more often than they did",
    fix: "Look for the quoted text in the server's log, and for what changed at this time: a release, a setting, the data or a backend.",
    needs: "20 calls of one tool",
    explained_by: CAUSES,
    history: true,
    hooks: &[Hook::Health(failing)],
    ..Rule::of(&CHECK)
};

fn failing(cx: &Cx, assessment: &Assessment) -> Verdict {
    let Failing { since, before, subject, leading, onset } = match &assessment.failures {
        Trend::Unknown => return NotChecked,
        Trend::Steady => return Pass,
        Trend::Worse(failing) => &**failing,
    };
    let mut seen = format!("Tool {} failed {} of its last {} calls", tool_name(cx), since.hits, since.calls);
    seen += &saying(leading, since.hits);
    if before.calls > 0 {
        let how = if *subject == Subject::All { "" } else { " in that way" };
        seen += &format!("; before, {} of {} failed{how}", before.hits, before.calls);
    }
    finding(seen + &version::remark(cx, Some(*onset)), leading)
}

pub fn tool_name(cx: &Cx) -> String {
    quoted(cx.call.and_then(|call| call.tool.as_deref()).unwrap_or_default())
}

fn saying(leading: &Quote, failures: u32) -> String {
    let part = if leading.count < failures { format!(", {} of them", leading.count) } else { String::new() };
    format!("{part} with {}", quoted(&leading.pattern))
}

fn finding(message: String, leading: &Quote) -> Verdict {
    let severity = if leading.cause == Cause::Refusal { Warning } else { Error };
    Finding::new(message).evidence(&*leading.example).severity(severity).in_message(Server, "/result/content").into()
}
