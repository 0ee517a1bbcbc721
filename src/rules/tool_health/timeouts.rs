//! Calls that run into a deadline behind the server. That needs no past to compare with, so a few calls show it.

use super::{CHECK, failing::tool_name};
use crate::audit::{
    Time,
    memory::{Caps, Weigh},
};
use crate::rules::prelude::*;

/// A failure that comes sooner did not wait for a deadline.
const SHORTEST_DEADLINE: Duration = Duration::from_secs(1);

pub static RULE: Rule = Rule {
    id: "tool-times-out",
    fires: "{count} calls of a tool within {within} fail after the same time, with a text that tells of a timeout.",
    symptom: "Small requests work, and large ones fail however often the agent tries.",
    expected: "Tools finish before the deadlines behind the server",
    fix: "Find the timeout of this length, in the server, a gateway or the client of a backend. Raise it, or make the work shorter.",
    needs: "a tool call that fails with a timeout",
    limits: Limits::count_within(3, 600),
    explained_by: &["tool-never-works", "tool-failing"],
    state: Some(Caps::new("timeouts", 2_000, 1, 24 * 60)),
    history: true,
    hooks: &[Hook::Closed(times_out)],
    ..Rule::of(&CHECK)
};

/// One tool's latest timeouts that came after the same wait.
#[derive(Default)]
struct Run {
    waited: Duration,
    since: Time,
    calls: usize,
}

impl Weigh for Run {}

fn times_out(cx: &Cx, Closed { call, has_response, .. }: &Closed) -> Verdict {
    let (Some(tool), Some(error)) = (&call.tool, &call.error) else { return NotChecked };
    let waited = cx.now - call.sent;
    if !has_response || call.has_awaited_client || waited < SHORTEST_DEADLINE {
        return NotChecked;
    }
    if !refusal::mentions_timeout(error.text.as_bytes()) {
        return NotChecked;
    }
    let calls = cx.state(cx.facts.tool_key(tool), |run: &mut Run| {
        if waited.abs_diff(run.waited) > waited / 10 || cx.now - run.since > cx.limits().within {
            *run = Run { waited, since: cx.now, calls: 0 };
        }
        run.calls += 1;
        run.calls
    });
    require(calls < cx.limits().count, || {
        let (tool, said) = (tool_name(cx), quoted(&error.text));
        Finding::new(format!(
            "Tool {tool} has timed out {calls} times, each after about {}, with {said}",
            duration(waited)
        ))
    })
}
