//! Arguments that break the listed `inputSchema`.

use super::{CHECK, by_list::by_list};
use crate::rules::prelude::*;
use crate::{audit::rule::Expect, audit::tools::Validity};

pub static ACCEPTED: Rule = Rule {
    id: "invalid-arguments-accepted",
    severity: Error,
    also: Some(Info),
    fires: "Arguments that break the listed `inputSchema` get a successful result. Only info where the server merely coerced a scalar, such as `\"2\"` for an integer.",
    symptom: "The tool acts on nonsense, and the model takes the result for the truth.",
    expected: "Invalid arguments are refused",
    fix: "Validate arguments against inputSchema before the tool runs, or loosen the schema to what the tool really takes.",
    needs: "a tool list, then a call with invalid arguments, such as `mcp-lookout probe --call` sends",
    spec: Some("2026-07-28/server/tools#security-considerations"),
    hooks: &[Hook::Answer(accepted)],
    ..Rule::of(&CHECK)
};

fn accepted(cx: &Cx, answer: &Answer) -> Verdict {
    let Validity::Invalid { problem, pointer, is_coercible } = answer.call.validity() else { return NotChecked };
    if answer.outcome != Outcome::Ok {
        let is_refused = answer.outcome == Outcome::ToolError || answer.is_own_failure(cx);
        return if is_refused { Pass } else { NotChecked };
    }
    let finding = if *is_coercible {
        Finding::new(format!("The tool converted arguments that break its inputSchema: {problem}")).severity(Info)
    } else {
        Finding::new(format!("The tool succeeded with arguments that break its inputSchema: {problem}"))
    };
    by_list(answer.call, finding.in_message(Client, &format!("/params/arguments{pointer}")))
}

pub static WRONG_CHANNEL: Rule = Rule {
    id: "invalid-arguments-wrong-channel",
    severity: Info,
    also: Some(Warning),
    revisions: V2024_11_05..=V2026_07_28,
    fires: "Invalid arguments are refused through the other channel than expected: `isError` from 2025-11-25 on, -32602 before. `expect = \"protocol-error\"` or `\"tool-error\"` fixes one for all revisions, and makes it a warning.",
    symptom: "Many clients do not show a protocol error to the model, so it cannot correct its call.",
    expected: "Invalid arguments are refused through the expected channel",
    fix: "Return a result with isError and a text that says which argument is wrong.",
    needs: "a tool list, then a call with invalid arguments, such as `mcp-lookout probe --call` sends",
    spec: Some("2026-07-28/server/tools#error-handling"),
    limits: Limits { expect: Some(Expect::ByRevision), ..Limits::NONE },
    field: Some("/request/body/params/arguments"),
    hooks: &[Hook::Answer(wrong_channel)],
    ..Rule::of(&CHECK)
};

fn wrong_channel(cx: &Cx, answer: &Answer) -> Verdict {
    let Validity::Invalid { problem, is_coercible, .. } = answer.call.validity() else { return NotChecked };
    let is_tool_error = answer.outcome == Outcome::ToolError;
    // After converting the arguments, the tool may have failed for a reason of its own.
    if is_tool_error && *is_coercible {
        return NotChecked;
    }
    if !is_tool_error && !answer.is_own_failure(cx) {
        return NotChecked;
    }
    // A replica that lacks the tool refuses it whatever its arguments are.
    if answer.call.list.is_missing_elsewhere {
        return NotChecked;
    }
    let Some(expect) = cx.limits().expect else { return NotChecked };
    let (wants_tool_error, severity) = match expect {
        Expect::ByRevision => (cx.revision() >= V2025_11_25, Info),
        fixed => (fixed == Expect::ToolError, Warning),
    };
    if is_tool_error == wants_tool_error {
        return Pass;
    }
    let finding = match answer.body {
        Err(failure) => Finding::new(format!(
            "Invalid arguments were refused with protocol error {}; expected a result with isError",
            failure.code
        )),
        Ok(_) => Finding::new("Invalid arguments were refused with isError; expected protocol error -32602")
            .fix("Answer arguments that break inputSchema with error -32602."),
    };
    by_list(answer.call, finding.severity(severity).evidence(problem))
}
