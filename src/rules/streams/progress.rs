//! Progress that no client can use.

use super::CHECK;
use crate::audit::memory::Standing;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "progress-invalid",
    severity: Error,
    fires: "Progress has a token that no active request gave, or does not increase. A task's token outlives its response, and progress may race a cancellation.",
    symptom: "Clients log an unknown token or show a bar that jumps back, and their timeout is not extended.",
    expected: "Rising progress for an active token",
    fix: "Report progress only when the request has a progressToken, copy that token unchanged, raise the value each time, and stop at the response.",
    needs: "a progress notification",
    spec: Some("2026-07-28/basic/patterns/progress#behavior-requirements"),
    explained_by: &["subscription-invalid", "response-misrouted"],
    once: true,
    hooks: &[Hook::Progress(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, progress: &Progress) -> Verdict {
    match progress.standing {
        Standing::Doubtful => NotChecked,
        Standing::Unknown => Finding::new(format!(
            "Progress came for {}, which no active request gave as its progressToken",
            progress.token
        ))
        .into(),
        Standing::Active { previous } => {
            let Some(value) = progress.value else { return NotChecked };
            let Some(previous) = previous else { return Pass };
            if value <= previous {
                return Finding::new(format!("Progress went from {previous} to {value}; it must increase")).into();
            }
            Pass
        }
    }
}
