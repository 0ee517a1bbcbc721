//! Tool uses and tool results in the messages of a sampling request.

use super::CHECK;
use crate::rules::prelude::*;

/// Of the blocks in one message, since each is compared with those of the next.
const MAX_BLOCKS: usize = 256;

pub static RULE: Rule = Rule {
    id: "sampling-tools-unpaired",
    severity: Error,
    fires: "In a sampling request, a `tool_use` has no `tool_result` in the very next message, a result answers no use, or a message with results holds anything else or is not the user's.",
    symptom: "The client or its model API refuses the request, and the tool that asked fails.",
    expected: "Each tool use is followed by its result",
    fix: "After an assistant message with tool uses, add one user message that holds a tool_result for each of them and nothing else.",
    needs: "a sampling request with a tool use or a tool result",
    spec: Some("2026-07-28/client/sampling#tool-use-and-result-balance"),
    explained_by: &["message-shape-invalid"],
    hooks: &[Hook::InputRequest(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, request: &InputRequest) -> Verdict {
    if request.method != Method::Sample {
        return NotChecked;
    }
    let fail = |index: usize, problem: &str| -> Verdict {
        let pointer = format!("{}/messages/{index}", request.pointer);
        Finding::new(format!("In the sampling request, {pointer} {problem}"))
            .in_message(Server, &pointer)
            .evidence(pointer)
            .into()
    };
    let unanswered = |id: &str| format!("has the tool_use {}, which the next message does not answer", quoted(id));
    let mut so_far = NotChecked;
    // The tool uses of the message before.
    let mut open: Vec<String> = Vec::new();
    let mut last = 0;
    for (index, message) in request.params.get("messages").items().enumerate() {
        let blocks: Vec<Json> = message.get("content").one_or_many().filter(|block| block.is_object()).collect();
        if blocks.len() > MAX_BLOCKS {
            return NotChecked;
        }
        let results = ids(&blocks, "tool_result", "toolUseId");
        if let Some(id) = open.iter().find(|id| !results.contains(id)) {
            return fail(last, &unanswered(id));
        }
        if let Some(id) = results.iter().find(|id| !open.contains(id)) {
            return fail(index, &format!("has a tool_result for {}, which the message before did not use", quoted(id)));
        }
        if !results.is_empty() {
            if results.len() < blocks.len() {
                return fail(index, "mixes tool_result with other content");
            }
            if !message.get("role").is("user") {
                return fail(index, "has a tool_result, but its role is not user");
            }
            so_far = Pass;
        }
        open = ids(&blocks, "tool_use", "id");
        last = index;
    }
    open.first().map_or(so_far, |id| fail(last, &unanswered(id)))
}

fn ids(blocks: &[Json], kind: &str, field: &str) -> Vec<String> {
    let of_kind = blocks.iter().filter(|block| block.get("type").is(kind));
    of_kind.map(|block| block.get(field).str().unwrap_or_default().into_owned()).collect()
}
