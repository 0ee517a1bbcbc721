//! What a server does when one caller sends a lot at once.

use super::{
    CHECK,
    window::{WINDOWS, Window},
};
use crate::audit::{Time, memory::Weigh};
use crate::rules::prelude::*;

const SPEC: Option<&str> = Some("2026-07-28/server/tools#security-considerations");
/// Fewer failures than this in a burst are bad luck.
const COLLAPSE_FAILURES: usize = 3;

pub static UNTHROTTLED: Rule = Rule {
    id: "burst-unthrottled",
    fires: "One caller gets {count} requests of one method served within {within}, and none throttled. Paging, task polling and multi round-trip retries do not count.",
    symptom: "One looping agent can exhaust the server, or the quota of the API behind it.",
    expected: "Bursts are throttled",
    fix: "Limit each caller's rate, and answer the excess with 429 and Retry-After. If this rate is fine, raise the rule's count.",
    needs: "a burst from one caller that the server lets in or throttles, such as `mcp-lookout probe --burst` sends",
    spec: SPEC,
    limits: Limits::count_within(30, 10),
    explained_by: &["burst-collapse"],
    state: WINDOWS,
    hooks: &[Hook::Concluded(unthrottled)],
    ..Rule::over_http(&CHECK)
};

fn unthrottled(cx: &Cx, concluded: &Concluded) -> Verdict {
    if !concluded.is_throttled && !matches!(concluded.outcome, Outcome::Ok | Outcome::Unfinished | Outcome::ToolError) {
        return NotChecked;
    }
    count(cx, concluded, false, |_| {
        Finding::new(format!("{} were all served, and none throttled", burst(cx, concluded.call))).into()
    })
}

pub static COLLAPSE: Rule = Rule {
    id: "burst-collapse",
    fires: "One caller sends {count} requests of one method within {within}, none is throttled, and three or more end in 5xx, a broken connection or a stall.",
    symptom: "Under load the server fails for everyone instead of slowing one caller down.",
    expected: "Bursts are throttled, not fatal",
    fix: "Limit each caller's rate and concurrency below what the server can bear, and answer the excess with 429 and Retry-After.",
    needs: "a burst from one caller that the server lets in or throttles, such as `mcp-lookout probe --burst` sends",
    spec: SPEC,
    limits: Limits::count_within(30, 10),
    explained_by: &["upstream-tls-invalid"],
    state: WINDOWS,
    field: Some("/response/status"),
    hooks: &[Hook::Concluded(collapse)],
    ..Rule::over_http(&CHECK)
};

fn collapse(cx: &Cx, concluded: &Concluded) -> Verdict {
    let has_failed =
        concluded.outcome == Outcome::Unanswered || cx.facts.status().is_some_and(|status| status.is_server_error());
    count(cx, concluded, has_failed, |window| {
        let failures = window.bad_marks();
        if failures < COLLAPSE_FAILURES {
            return if failures == 0 && concluded.outcome != Outcome::HttpError { Pass } else { NotChecked };
        }
        // A server that none of them reached was down before the burst.
        if failures >= cx.limits().count && !concluded.call.is_open() && cx.facts.response.is_none() {
            return NotChecked;
        }
        Finding::new(format!("Of {}, none was throttled and {failures} failed or stalled", burst(cx, concluded.call)))
            .into()
    })
}

fn burst(cx: &Cx, call: &Call) -> String {
    format!(
        "{} {} requests from one caller within {}",
        cx.limits().count,
        call.method.name(),
        duration(cx.limits().within)
    )
}

/// One caller's recent requests of one method.
#[derive(Default)]
struct Burst {
    window: Window,
    /// After throttling or a finding, the caller's next `within` is not counted.
    paused_until: Time,
}

impl Weigh for Burst {
    fn heap_bytes(&self) -> usize {
        self.window.heap_bytes()
    }
}

fn count(
    cx: &Cx,
    Concluded { call, is_throttled, .. }: &Concluded,
    is_bad: bool,
    when_full: impl FnOnce(&Window) -> Verdict,
) -> Verdict {
    if call.cursor.is_some() || call.retry.is_some() || call.method.polls_task() || call.method == Method::Listen {
        return NotChecked;
    }
    cx.state(cx.facts.caller.id().with(call.method_name()), |Burst { window, paused_until }| {
        let verdict = if *is_throttled {
            Pass
        } else if cx.now >= *paused_until && window.mark(call.sent, is_bad, cx.limits()) {
            when_full(window)
        } else {
            NotChecked
        };
        if *is_throttled || matches!(verdict, Fail(_)) {
            window.clear();
            *paused_until = cx.now + cx.limits().within;
        }
        verdict
    })
}
