//! Results too large for a model's context.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "result-oversized",
    fires: "A tool result has over {bytes} bytes of text.",
    symptom: "Clients cut the result without saying so, or it crowds everything else out of the context.",
    expected: "Tool results that fit a context",
    fix: "Page or filter the result, or return a summary with a resource link.",
    needs: "a tool result",
    limits: Limits { bytes: 100_000, ..Limits::NONE },
    hooks: &[Hook::Answer(judge)],
    ..Rule::of(&CHECK)
};

fn judge(cx: &Cx, answer: &Answer) -> Verdict {
    if answer.call.method != Method::CallTool || !matches!(answer.outcome, Outcome::Ok | Outcome::ToolError) {
        return NotChecked;
    }
    if answer.size <= cx.limits().bytes {
        return Pass;
    }
    let bytes: usize = answer.texts.all().map(str::len).sum();
    require(bytes <= cx.limits().bytes, || {
        Finding::new(format!("The result has {bytes} bytes of text; expected at most {}", cx.limits().bytes))
    })
}
