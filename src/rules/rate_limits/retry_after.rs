//! Telling a caller how long to wait, and callers that do not.

use super::{
    CHECK,
    window::{WINDOWS, Window},
};
use crate::audit::{Time, memory::Weigh};
use crate::rules::prelude::*;

pub static MISSING: Rule = Rule {
    id: "throttle-without-retry-after",
    fires: "A 429 has no valid `Retry-After`.",
    symptom: "Clients retry at once and stay throttled, or give up for good.",
    expected: "Retry-After with every 429",
    fix: "Send Retry-After with whole seconds or an HTTP date.",
    needs: "a 429",
    field: Some("/response/headers/retry-after"),
    hooks: &[Hook::Refusal(missing)],
    ..Rule::over_http(&CHECK)
};

fn missing(cx: &Cx, reply: &Reply) -> Verdict {
    if reply.status != StatusCode::TOO_MANY_REQUESTS {
        return NotChecked;
    }
    require(headers::retry_after(cx.facts.response_headers(), cx.now.into()).is_some(), || {
        match cx.facts.response_header(header::RETRY_AFTER) {
            Some(value) => Finding::new(format!(
                "A 429 has the Retry-After {}, which is neither whole seconds nor an HTTP date",
                quoted(&value)
            )),
            None => Finding::new("A 429 has no Retry-After"),
        }
    })
}

pub static IGNORED: Rule = Rule {
    id: "retry-after-ignored",
    party: Some(Client),
    fires: "A throttled agent sends {count} more requests before its `Retry-After` has passed.",
    symptom: "The caller stays throttled, and adds load when the server can least bear it.",
    expected: "Clients wait as Retry-After asks",
    fix: "Hold all requests to this server until Retry-After has passed.",
    needs: "a 429 with Retry-After, then another request",
    limits: Limits { count: 5, ..Limits::NONE },
    state: WINDOWS,
    is_incidental: true,
    hooks: &[Hook::Refusal(asked_to_wait), Hook::Request(ignored)],
    ..Rule::over_http(&CHECK)
};

/// A caller that was told to wait, and its requests since.
#[derive(Default)]
struct Throttled {
    /// `None` once it has waited.
    until: Option<Time>,
    window: Window,
}

impl Weigh for Throttled {
    fn heap_bytes(&self) -> usize {
        self.window.heap_bytes()
    }
}

fn asked_to_wait(cx: &Cx, _: &Reply) -> Verdict {
    if !cx.facts.is_throttled() {
        return NotChecked;
    }
    let Some(wait) = headers::retry_after(cx.facts.response_headers(), cx.now.into()) else { return NotChecked };
    cx.state(cx.facts.caller.agent(), |Throttled { until, .. }| *until = (*until).max(Some(cx.now + wait)));
    NotChecked
}

fn ignored(cx: &Cx, (): &()) -> Verdict {
    if cx.facts.content != Content::Requests || cx.facts.is_late {
        return NotChecked;
    }
    cx.existing_state(cx.facts.caller.agent(), |Throttled { until, window }| {
        let Some(deadline) = *until else { return NotChecked };
        let left = deadline - cx.now;
        if !left.is_zero() && !window.mark(cx.now, true, cx.limits()) {
            return NotChecked;
        }
        window.clear();
        if left.is_zero() {
            *until = None;
        }
        require(left.is_zero(), || {
            Finding::new(format!(
                "The client sent {} more requests though Retry-After has {} to go",
                cx.limits().count,
                duration(left)
            ))
        })
    })
    .unwrap_or(NotChecked)
}
