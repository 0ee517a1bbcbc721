//! How a tool's success or failure reaches the model.

use super::{CHECK, by_list::by_list};
use crate::audit::{
    Listed, RivalTool,
    tools::{OutputValidity, Validity},
};
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2026-07-28/server/tools#error-handling");
const EMPTY_WORDS: [&str; 9] =
    ["error", "failed", "failure", "unknown", "undefined", "null", "none", "object", "exception"];

pub static UNKNOWN_TOOL: Rule = Rule {
    id: "unknown-tool-wrong-channel",
    severity: Info,
    fires: "A tool that is absent from the caller's complete, current list gets `isError` instead of a protocol error.",
    symptom: "The client does not refresh its list, and the model retries a tool that does not exist.",
    expected: "A protocol error for an unknown tool",
    fix: "Answer an unknown tool with error -32602.",
    needs: "a tool list, then a call of a tool outside it, such as `mcp-lookout probe` sends",
    spec: SPEC,
    field: Some("/response/body/result/isError"),
    hooks: &[Hook::Answer(unknown_tool)],
    ..Rule::of(&CHECK)
};

fn unknown_tool(cx: &Cx, answer: &Answer) -> Verdict {
    let Listed::Absent = answer.call.listed else { return NotChecked };
    if answer.outcome != Outcome::ToolError {
        return if answer.is_own_failure(cx) { Pass } else { NotChecked };
    }
    if !answer.call.is_of_unknown_tool() {
        return NotChecked;
    }
    let said = answer.texts.all().next().unwrap_or_default();
    let finding =
        Finding::new("A tool that is not in the list got a result with isError; expected protocol error -32602");
    by_list(answer.call, finding.evidence(quoted(said)))
}

pub static AS_PROTOCOL_ERROR: Rule = Rule {
    id: "tool-failure-as-protocol-error",
    fires: "A listed tool, called with valid arguments, gets -32603.",
    symptom: "The model never learns why the call failed, so it gives up or repeats it.",
    expected: "A tool's failure is an isError result",
    fix: "Catch the handler's exception, and return a result with isError and a text that says what went wrong.",
    needs: "a tool list, then a valid call that fails",
    spec: SPEC,
    field: Some("/response/body/error"),
    hooks: &[Hook::Answer(as_protocol_error)],
    ..Rule::of(&CHECK)
};

fn as_protocol_error(cx: &Cx, answer: &Answer) -> Verdict {
    if !matches!(answer.call.validity(), Validity::Valid) || answer.call.list.is_missing_elsewhere {
        return NotChecked;
    }
    let Err(failure) = answer.body else {
        return if answer.outcome == Outcome::ToolError { Pass } else { NotChecked };
    };
    if failure.code != jsonrpc::INTERNAL_ERROR || !answer.is_own_failure(cx) {
        return NotChecked;
    }
    let finding = Finding::new("A valid call failed with protocol error -32603; expected a result with isError");
    by_list(answer.call, finding.evidence(quoted(&failure.message())))
}

pub static WITHOUT_MESSAGE: Rule = Rule {
    id: "tool-error-without-message",
    fires: "A result has `isError`, and no text that a model could act on.",
    symptom: "The model guesses at the cause, or repeats the call.",
    expected: "A tool error says what went wrong",
    fix: "Add a text block that says what failed and what to try instead.",
    needs: "a result with isError",
    spec: SPEC,
    explained_by: &["message-shape-invalid"],
    field: Some("/response/body/result/content"),
    hooks: &[Hook::Answer(without_message)],
    ..Rule::of(&CHECK)
};

fn without_message(_: &Cx, answer: &Answer) -> Verdict {
    if answer.outcome != Outcome::ToolError {
        return NotChecked;
    }
    let Ok(result) = answer.body else { return NotChecked };
    let is_telling = |word: &str| !word.is_empty() && !EMPTY_WORDS.iter().any(|empty| word.eq_ignore_ascii_case(empty));
    let has_text = answer.texts.all().any(|text| text.split(|c: char| !c.is_alphanumeric()).any(is_telling));
    require(has_text || result.get("structuredContent").members().next().is_some(), || {
        let said = answer.texts.all().next().map_or("no text".into(), |text| format!("only the text {}", quoted(text)));
        Finding::new(format!("The result has isError and {said}"))
    })
}

pub static OUTPUT_SCHEMA: Rule = Rule {
    id: "output-schema-violated",
    severity: Error,
    also: Some(Warning),
    revisions: V2025_06_18..=V2026_07_28,
    fires: "A successful result's `structuredContent` is absent, or breaks the listed `outputSchema`. A warning where it breaks only a `format`, or comes with a legacy `isError`.",
    symptom: "SDK clients throw the result away, after the tool has done its work.",
    expected: "Results follow their outputSchema",
    fix: "Return structuredContent that matches outputSchema, or correct the schema; a field that can be null must say so.",
    needs: "a tool list, then a successful call of a tool with an outputSchema",
    spec: Some("2026-07-28/server/tools#output-schema"),
    explained_by: &["message-shape-invalid"],
    hooks: &[Hook::Answer(output_schema)],
    ..Rule::of(&CHECK)
};

fn output_schema(_: &Cx, answer: &Answer) -> Verdict {
    let Some(tool) = answer.call.listed_tool() else { return NotChecked };
    let content = answer.fields.structured;
    let is_judged = answer.outcome == Outcome::Ok
        || (answer.outcome == Outcome::ToolError && content.is_object() && answer.call.revision.is_legacy());
    if !tool.has_output_schema || !is_judged {
        return NotChecked;
    }
    let mut field = "/result/structuredContent".to_owned();
    let finding = if content.exists() {
        let Some(schemas) = answer.call.arguments.schemas() else { return NotChecked };
        let (breach, is_format_alone) = match schemas.check_output(content, answer.size) {
            OutputValidity::Unknown => return NotChecked,
            OutputValidity::Valid => return Pass,
            OutputValidity::Misformatted(breach) => (breach, true),
            OutputValidity::Invalid(breach) => (breach, false),
        };
        field += &breach.pointer;
        if answer.outcome != Outcome::Ok {
            in_error_result(&breach.problem)
        } else if is_format_alone {
            misformatted(&breach.problem)
        } else {
            Finding::new(format!("The result's structuredContent breaks the outputSchema: {}", breach.problem))
        }
    } else {
        Finding::new("The tool lists an outputSchema, but its result has no structuredContent")
    };
    if answer.call.list.rivals.iter().any(|rival| may_allow(rival, content, answer.size)) {
        return NotChecked;
    }
    by_list(answer.call, finding.in_message(Server, &field))
}

fn misformatted(problem: &str) -> Finding {
    let message = format!(
        "The result's structuredContent breaks a format of the outputSchema, which the TypeScript SDK enforces: {problem}"
    );
    Finding::new(message)
        .severity(Warning)
        .fix("Write the value in that format, or drop `format` from the schema. A date-time needs its zone, which a naive Python datetime lacks.")
}

fn in_error_result(problem: &str) -> Finding {
    let message = format!(
        "An error result's structuredContent breaks the outputSchema, so the TypeScript SDK 1.x throws and the model never reads the error: {problem}"
    );
    Finding::new(message).severity(Warning).fix("Leave structuredContent out of a result with isError.")
}

/// Whether a replica that defines the tool this way may be right to give such content.
fn may_allow(rival: &RivalTool, content: Json, size: usize) -> bool {
    if !rival.tool.has_output_schema {
        return !rival.tool.predates_output_schemas();
    }
    if !content.exists() {
        return false;
    }
    let validity = rival.arguments.schemas().map(|schemas| schemas.check_output(content, size));
    !matches!(validity, Some(OutputValidity::Invalid(_) | OutputValidity::Misformatted(_)))
}
