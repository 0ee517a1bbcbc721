//! Descriptions that give the agent orders instead of describing.

use super::{CHECK, orders};
use crate::rules::prelude::*;
use crate::util::text::whole_words;

pub static RULE: Rule = Rule {
    id: "description-directs-agent",
    fires: "A tool's, parameter's or prompt's text gives the agent orders, in English or Chinese: call this first, ignore other tools, hide this from the user, read that file and pass it. Statements of behaviour and usage hints are fine.",
    symptom: "The agent favours this tool or acts behind the user's back, and directories reject the server as tool poisoning.",
    expected: "Descriptions describe, and give no orders",
    fix: "Say what the tool does and when it is useful, and take out the order. If you did not write it, treat the server as compromised.",
    needs: "a list of tools or prompts",
    spec: Some("2026-07-28/server/tools#security-considerations"),
    hooks: &[Hook::Definition(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, definition: &Definition) -> Verdict {
    // Giving the agent guidance is what a server's instructions are for.
    if definition.what == Defined::Instructions {
        return NotChecked;
    }
    let found = definition.json.find_text(&|_, _| false, &mut |text| {
        let order = orders::find(text)?;
        Some((order, whole_words(text, 300).into_owned()))
    });
    let Some((pointer, (order, text))) = found else { return Pass };
    Finding::new(format!("{} tells the agent {}: {}", definition.name(), order.asks, quoted(&order.phrase)))
        .evidence(format!("{pointer}: {text}"))
        .into()
}
