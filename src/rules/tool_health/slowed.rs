//! Tools that take longer than they did.

use super::{CHECK, failing::tool_name, version};
use crate::audit::health::{Assessment, Slowed, Trend};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "tool-slowed",
    fires: "Many calls of a tool take three times as long as they did, and at least {after} longer. Calls that waited for the client's answer are not timed.",
    symptom: "Agents wait, and those with a short timeout give up.",
    expected: "Tools take about as long as they did",
    fix: "Look for what changed at this time: a release, the size of the data, the load or a backend that the tool waits for.",
    needs: "20 successful calls of one tool; in a recording, with JSON responses",
    limits: Limits { after: Duration::from_millis(150), ..Limits::NONE },
    explained_by: &["sse-buffered"],
    history: true,
    hooks: &[Hook::Health(slowed)],
    ..Rule::of(&CHECK)
};

fn slowed(cx: &Cx, assessment: &Assessment) -> Verdict {
    let Slowed { since, takes, took, earlier_calls, onset } = match &assessment.latency {
        Trend::Unknown => return NotChecked,
        Trend::Steady => return Pass,
        Trend::Worse(slowed) => &**slowed,
    };
    require(takes.saturating_sub(*took) < cx.limits().after, || {
        Finding::new(format!(
            "Tool {} has become slower: {} of its last {} calls took about {}, against {} in {earlier_calls} earlier calls{}",
            tool_name(cx),
            since.hits,
            since.calls,
            duration(*takes),
            duration((*took).max(Duration::from_millis(1))),
            version::remark(cx, Some(*onset)),
        ))
    })
}
