//! Limits that hold for each call of a tool.

use super::{CHECK, of_called_tool};
use crate::audit::health::Assessment;
use crate::rules::prelude::*;

pub static TOO_SLOW: Rule = Rule {
    id: "tool-too-slow",
    severity: Error,
    fires: "A call of a tool ends, in any way, later than the tool's `max_duration`. Calls that waited for the client's answer are not timed.",
    symptom: "Agents wait longer than the team has promised.",
    expected: "Each call within its tool's max_duration",
    fix: "Make the tool quicker, or raise its max_duration if the time is right.",
    needs: "`max_duration` for a tool, and a call of it",
    is_incidental: true,
    hooks: &[Hook::Health(too_slow)],
    ..Rule::of(&CHECK)
};

fn too_slow(cx: &Cx, _: &Assessment) -> Verdict {
    let Some((name, expected)) = of_called_tool(cx) else { return NotChecked };
    let (Some(limit), Some(run)) = (expected.max_duration, cx.call.and_then(|call| call.run.as_ref())) else {
        return NotChecked;
    };
    match run.waited {
        Some(waited) if waited > limit => {
            let (waited, limit) = (duration(waited), humantime::format_duration(limit));
            Finding::new(format!("A call of tool {} took {waited}; its max_duration is {limit}", quoted(name))).into()
        }
        // A quick failure does not show that the work is quick.
        _ if run.took.is_some() => Pass,
        _ => NotChecked,
    }
}

pub static TOO_LARGE: Rule = Rule {
    id: "tool-result-too-large",
    severity: Error,
    fires: "The message with a tool's result is larger than the tool's `max_result_size`.",
    symptom: "The result takes more of the model's context than the team has planned for.",
    expected: "Each result within its tool's max_result_size",
    fix: "Page or filter the result, or raise the tool's max_result_size.",
    needs: "`max_result_size` for a tool, and a result of it",
    is_incidental: true,
    hooks: &[Hook::Closed(too_large)],
    ..Rule::of(&CHECK)
};

fn too_large(cx: &Cx, Closed { call, outcome, .. }: &Closed) -> Verdict {
    let Some((name, expected)) = of_called_tool(cx) else { return NotChecked };
    let Some(limit) = expected.max_result_size else { return NotChecked };
    let facts = cx.facts;
    let size = match call.response_bytes {
        Some(bytes) if matches!(outcome, Outcome::Ok | Outcome::ToolError) => bytes as u64,
        // A result beyond the audit's limit is not read, but its bytes are counted.
        None if facts.has_gap
            && facts.is_served()
            && !facts.is_multiplexed()
            && facts.response_bytes > limit as u64 =>
        {
            facts.response_bytes
        }
        _ => return NotChecked,
    };
    require(size <= limit as u64, || {
        Finding::new(format!("A result of tool {} has {size} bytes; its max_result_size is {limit}", quoted(name)))
    })
}
