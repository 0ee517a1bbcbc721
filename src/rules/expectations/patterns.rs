//! Text that must not be in a result. What matched is masked, like `mask_patterns`.

use super::CHECK;
use crate::rules::{prelude::*, secrets::is_opaque};

pub static RULE: Rule = Rule {
    id: "result-has-forbidden-text",
    severity: Error,
    fires: "A string in the answer to a tool call, a resource or a prompt matches a `[patterns.NAME]` table. Errors count, and Base64 content does not.",
    symptom: "The model, and whoever reads its conversation, sees what the team wants kept from them.",
    expected: "No result matches a forbidden pattern",
    fix: "Leave this text out of the result, or name the tool in the pattern's except_tools.",
    needs: "a `[patterns.NAME]` table, and a result that it applies to",
    is_incidental: true,
    hooks: &[Hook::Searched(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, Searched { json, is_error, name, pattern }: &Searched) -> Verdict {
    let root = if *is_error { "/error" } else { "/result" };
    // The server's name and the like are there, and no model sees them.
    let skip = |object: Json, key: &str| key == "_meta" || is_opaque(object, key);
    let Some((pointer, ())) = json.find_text(&skip, &mut |text| pattern.regex.is_match(text).then_some(())) else {
        return Pass;
    };
    let seen = format!("{root}{pointer} matches the pattern {}", quoted(name));
    let message = match &pattern.message {
        Some(own) => format!("{}: {seen}", own.trim_end_matches('.')),
        None => format!("The text at {seen}"),
    };
    let finding = Finding::new(message).named(name).in_message(Server, &format!("{root}{pointer}"));
    Finding { fix: pattern.fix.clone().map(Into::into), ..finding }.into()
}
