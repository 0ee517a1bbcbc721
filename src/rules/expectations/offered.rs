//! Tools that must be there, and tools that must not.

use super::{CHECK, of_called_tool};
use crate::audit::health::Assessment;
use crate::rules::prelude::*;

pub static MISSING: Rule = Rule {
    id: "tool-missing",
    severity: Error,
    also: Some(Info),
    fires: "A complete list lacks a tool that is `required`. Info for any other tool that has a table, since its name may be misspelt.",
    symptom: "Agents cannot do the work that this tool is for.",
    expected: "Every required tool is listed",
    fix: "Bring the tool back, or correct the name of its [tools.NAME] table.",
    needs: "a `required` tool, and a complete tool list",
    is_incidental: true,
    hooks: &[Hook::Expected(missing)],
    ..Rule::of(&CHECK)
};

fn missing(_: &Cx, tool: &Expected) -> Verdict {
    let name = quoted(tool.name);
    match (tool.expectation.is_required, tool.is_listed) {
        (true, true) => Pass,
        (true, false) => about(tool, format!("The required tool {name} is not in the list")).into(),
        (false, false) if !tool.expectation.is_forbidden => {
            let message = format!("Tool {name} has a table in the configuration, but is not in the list");
            about(tool, message).severity(Info).into()
        }
        (false, _) => NotChecked,
    }
}

pub static FORBIDDEN: Rule = Rule {
    id: "tool-forbidden",
    severity: Error,
    fires: "A tool that is `forbidden` is in a complete list, or a call of it succeeds.",
    symptom: "Agents can use a tool that the team has ruled out.",
    expected: "No forbidden tool is offered",
    fix: "Remove the tool from this deployment. The proxy only reports it, and blocks nothing.",
    needs: "a `forbidden` tool, and a complete tool list",
    is_incidental: true,
    hooks: &[Hook::Expected(listed), Hook::Health(called)],
    ..Rule::of(&CHECK)
};

fn listed(_: &Cx, tool: &Expected) -> Verdict {
    if !tool.expectation.is_forbidden {
        return NotChecked;
    }
    require(!tool.is_listed, || about(tool, format!("The forbidden tool {} is in the list", quoted(tool.name))))
}

fn called(cx: &Cx, assessment: &Assessment) -> Verdict {
    match of_called_tool(cx) {
        Some((name, expected)) if expected.is_forbidden && assessment.has_worked => {
            Finding::new(format!("A call of the forbidden tool {} succeeded", quoted(name))).into()
        }
        _ => NotChecked,
    }
}

fn about(tool: &Expected, message: String) -> Finding {
    Finding { tool: Some(tool.name.into()), ..Finding::new(message) }
}
