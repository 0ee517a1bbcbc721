//! Limits of clients that nobody here is known to use, and limits that are in doubt.

use super::{CHECK, wording};
use crate::{
    audit::profiles::{Breach, Condition},
    rules::{prelude::*, tools},
};

const USUAL_LENGTH: usize = 64;

pub static TOOLS: Rule = Rule {
    id: "tool-schema-unportable",
    severity: Info,
    fires: "A tool or the list is legal, but goes past a limit of a known client or model API that was neither seen nor named, or past a limit that is in doubt. It fires once for a list. A `length` other than {length} takes the place of the clients' limits on a name's length.",
    symptom: "The server works with one agent, and fails with another.",
    expected: "Tools that every client takes",
    fix: "Keep within the limits that the finding names, if those clients matter. `mcp-lookout clients NAME` lists them all.",
    needs: "a list with a tool in it",
    limits: Limits { length: USUAL_LENGTH, ..Limits::NONE },
    hooks: &[Hook::ToolsFit(tools), Hook::Definition(long_name)],
    ..Rule::of(&tools::CHECK)
};

fn tools(cx: &Cx, fit: &Fit) -> Verdict {
    let Fit::Elsewhere(breaches) = fit else { return judge(cx, fit) };
    let is_replaced = |breach: &Breach| {
        cx.limits().length != USUAL_LENGTH
            && matches!(cx.settings.profiles.condition(breach.limit), Condition::NameLength { .. })
    };
    let kept: Vec<_> = breaches.iter().copied().filter(|breach| !is_replaced(breach)).collect();
    require(kept.is_empty(), || wording::others(cx, &kept))
}

fn long_name(cx: &Cx, tool: &Definition) -> Verdict {
    let max = cx.limits().length;
    if tool.what != Defined::Tool || max == USUAL_LENGTH {
        return NotChecked;
    }
    let Some(name) = tool.json.get("name").str() else { return NotChecked };
    require(name.len() <= max, || Finding::new(format!("{} has a name of over {max} characters", tool.name())))
}

pub static RESULT: Rule = Rule {
    id: "result-unportable",
    severity: Info,
    fires: "A tool's result goes past a limit of a known client that was neither seen nor named, or past a limit that is in doubt. It fires once for a tool.",
    symptom: "With some agents the model sees only a part of the result, or the call fails.",
    expected: "Results that every client passes on whole",
    fix: "Keep within the limits that the finding names, if those clients matter. `mcp-lookout clients NAME` lists them all.",
    needs: "a tool result",
    explained_by: &["result-oversized", "message-shape-invalid", "structured-content-mismatch"],
    hooks: &[Hook::ResultFit(judge)],
    ..Rule::of(&CHECK)
};

fn judge(cx: &Cx, fit: &Fit) -> Verdict {
    match fit {
        Fit::Within => Pass,
        Fit::Breaks(_) => NotChecked,
        Fit::Elsewhere(breaches) => wording::others(cx, breaches).into(),
    }
}
