//! A tool's name and description.

use super::CHECK;
use crate::rules::prelude::*;

pub static DESCRIPTION_MISSING: Rule = Rule {
    id: "tool-description-missing",
    fires: "A tool has no description, or a blank one.",
    symptom: "The model never picks the tool, or picks it for the wrong job; some model APIs refuse it.",
    expected: "Every tool has a description",
    fix: "Say in a sentence or two what the tool does, what it returns and when it is useful.",
    needs: "a list with a tool in it",
    spec: Some("2026-07-28/server/tools#tool"),
    hooks: &[Hook::Definition(description_missing)],
    ..Rule::of(&CHECK)
};

fn description_missing(_: &Cx, tool: &Definition) -> Verdict {
    if tool.what != Defined::Tool {
        return NotChecked;
    }
    let description = tool.json.get("description");
    if description.exists() && !description.is_string() {
        return NotChecked;
    }
    require(!description.str().unwrap_or_default().trim().is_empty(), || {
        Finding::new(format!("{} has no description", tool.name()))
    })
}

pub static NAME_INVALID: Rule = Rule {
    id: "tool-name-invalid",
    fires: "A name is not 1 to {length} ASCII letters, digits, `_`, `-` and `.`, or two tools share one.",
    symptom: "The model API refuses the whole request, or one tool hides the other.",
    expected: "Plain, unique tool names",
    fix: "Give each tool its own name of letters, digits, `_` and `-`, and put the readable name in `title`.",
    needs: "a list with a tool in it",
    spec: Some("2026-07-28/server/tools#tool-names"),
    limits: Limits { length: 128, ..Limits::NONE },
    hooks: &[Hook::Definition(name_invalid), Hook::Toolset(duplicate)],
    ..Rule::of(&CHECK)
};

fn name_invalid(cx: &Cx, tool: &Definition) -> Verdict {
    if tool.what != Defined::Tool {
        return NotChecked;
    }
    let Some(name) = tool.json.get("name").str() else { return NotChecked };
    if let Some(odd) = name.chars().find(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.')) {
        return Finding::new(format!("{} has {odd:?} in its name", tool.name())).into();
    }
    require((1..=cx.limits().length).contains(&name.len()), || {
        Finding::new(format!(
            "{} has a name of {} characters; expected 1 to {}",
            tool.name(),
            name.len(),
            cx.limits().length
        ))
    })
}

fn duplicate(_: &Cx, listing: &Listing) -> Verdict {
    let Some(name) = &listing.toolset.duplicate else { return NotChecked };
    Finding::new(format!("Two tools are named {}", quoted(name))).into()
}
