//! A tool's share of failures among its latest calls.

use std::collections::VecDeque;

use super::{CHECK, of_called_tool};
use crate::audit::{
    health::Assessment,
    memory::{Caps, Weigh},
};
use crate::rules::prelude::*;

/// A small rate gets a run long enough to allow this many failures, so that chance decides less.
const FAILURES_IN_A_RUN: f64 = 5.0;
const LONGEST_RUN: usize = 10_000;

pub static RULE: Rule = Rule {
    id: "tool-fails-too-often",
    severity: Error,
    fires: "More of a tool's last {length} calls failed than its `max_failure_rate` allows. Fewer than {count} calls are judged as if there were {count}, and one failure breaks only a rate of 0. Calls with invalid arguments do not count.",
    symptom: "Agents get errors more often than the team accepts.",
    expected: "Each tool within its max_failure_rate",
    fix: "Look for the quoted text in the server's log, or raise the tool's max_failure_rate if such failures are normal.",
    needs: "`max_failure_rate` for a tool, and a call of it",
    limits: Limits { count: 20, length: 100, ..Limits::NONE },
    is_incidental: true,
    history: true,
    state: Some(Caps::new("failure_rates", 2_000, 4, 30 * 24 * 60)),
    hooks: &[Hook::Health(judge)],
    ..Rule::of(&CHECK)
};

#[derive(Default)]
struct Run {
    calls: usize,
    /// The numbers of the calls that failed, the oldest first.
    failed: VecDeque<usize>,
}

impl Weigh for Run {
    fn heap_bytes(&self) -> usize {
        self.failed.capacity() * size_of::<usize>()
    }
}

impl Run {
    /// Returns how many of the last `length` calls failed, and how many calls that are.
    fn note(&mut self, has_failed: bool, length: usize) -> (usize, usize) {
        self.calls += 1;
        if has_failed {
            self.failed.push_back(self.calls);
        }
        while self.failed.pop_front_if(|number| self.calls - *number >= length).is_some() {}
        (self.failed.len(), self.calls.min(length))
    }
}

fn judge(cx: &Cx, assessment: &Assessment) -> Verdict {
    let Some((name, expected)) = of_called_tool(cx) else { return NotChecked };
    let Some(rate) = expected.max_failure_rate else { return NotChecked };
    let failure = cx.call.and_then(|call| call.run.as_ref()?.failure.as_ref()).filter(|failure| failure.is_own);
    if failure.is_none() && !assessment.has_worked {
        return NotChecked;
    }
    let mut length = cx.limits().length;
    let mut fewest_calls = cx.limits().count as f64;
    if rate > 0.0 {
        length = length.max((FAILURES_IN_A_RUN / rate) as usize).min(LONGEST_RUN);
        fewest_calls = fewest_calls.max(1.0 / rate);
    }
    let key = cx.facts.tool_key(name);
    let (failures, calls) = cx.state(key, |run: &mut Run| run.note(failure.is_some(), length));
    let share = failures as f64 / fewest_calls.max(calls as f64);
    match failure {
        // Rounding must not push a share that is just at the limit over it.
        _ if share <= rate * (1.0 + 1e-9) => Pass,
        None => NotChecked,
        Some(failure) => {
            let (tool, percent) = (quoted(name), (rate * 1e6).round() / 1e4);
            let seen = format!("Tool {tool} failed {failures} of its last {calls} calls");
            Finding::new(format!("{seen}; its max_failure_rate is {percent}%")).evidence(&*failure.text).into()
        }
    }
}
