//! A task from its creation to its end. No finding quotes a task's id, which may be all that guards its result.

use crate::audit::{
    Access, Key, TaskUse, Time,
    memory::{Caps, Weigh},
    tools::TaskSupport,
};
use crate::protocol::{capabilities::TOOL_TASKS, meta};
use crate::rules::{messages::CHECK, prelude::*};

/// A shorter id has too few random bits, whatever its alphabet.
const SHORTEST_ID: usize = 12;
const MAX_KEYS: usize = 16;

pub static RULE: Rule = Rule {
    id: "task-invalid",
    severity: Error,
    also: Some(Info),
    revisions: V2025_11_25..=V2026_07_28,
    fires: "A task leaves a final status, gets another task's id, is called unknown while it runs and before its time to live ends, is shown without credentials though it was made with some, or uses a key of `inputRequests` for two requests. Under 2025-11-25 also: a call that was accepted as a task gets no task, or cancelling gives another status than `cancelled`. Info for a short id, and under 2025-11-25 for a new task that is not `working` or a `tasks/result` that does not name its task.",
    symptom: "The client polls for ever, loses the result of long work, or gets another call's.",
    expected: "Tasks keep to their life cycle",
    fix: "Keep tasks in a store that all replicas share, under random ids, and never change a task that is completed, failed or cancelled.",
    needs: "a task",
    spec: Some("2025-11-25/basic/utilities/tasks#behavior-requirements"),
    explained_by: &["message-shape-invalid"],
    state: Some(Caps::new("tasks", 20_000, 4, 24 * 60)),
    hooks: &[Hook::Task(reported), Hook::TaskAnswer(answered)],
    ..Rule::of(&CHECK)
};

#[derive(Default)]
struct Task {
    /// `None` where we did not see it.
    creation: Option<Creation>,
    /// Its final status, and when that was first seen.
    end: Option<(&'static str, Time)>,
    /// The digests of each key of its `inputRequests` and of the request under it.
    asked: Vec<(Key, u64)>,
}

struct Creation {
    /// The digest of the call.
    call: u64,
    /// When that was sent, which the task cannot precede.
    at: Time,
    /// `None` for no limit.
    time_to_live: Option<Duration>,
    caller: Key,
    had_credentials: bool,
}

impl Weigh for Task {
    fn heap_bytes(&self) -> usize {
        self.asked.capacity() * size_of::<(Key, u64)>()
    }
}

/// A server may number the tasks of each session by themselves.
fn key(cx: &Cx, id_digest: u64) -> Key {
    cx.facts.caller.session().unwrap_or_default().with(id_digest)
}

fn reported(cx: &Cx, report: &TaskReport) -> Verdict {
    let id = report.task.get("taskId");
    let status = report.task.get("status").str().unwrap_or_default();
    let found = cx.state(key(cx, id.digest(0)), |task: &mut Task| {
        let faults = [
            task.note_creation(cx, report),
            task.note_status(cx, report, &status),
            task.note_requests(report),
            task.exposure(cx),
        ];
        faults.into_iter().flatten().next()
    });
    verdict(found.or_else(|| message_fault(cx, report, &status)))
}

/// What one report shows by itself.
fn message_fault(cx: &Cx, TaskReport { task, pointer, occasion }: &TaskReport, status: &str) -> Option<Finding> {
    let length = task.get("taskId").str()?.len();
    let has_status = |wanted: &str| format!("{pointer}/status is {}; expected {wanted}", quoted(status));
    Some(match occasion {
        TaskOccasion::Cancelled if status != "cancelled" => {
            Finding::new(format!("In the answer to tasks/cancel, {}", has_status("cancelled"))).fix(
                "Mark the task as cancelled before answering, and refuse with -32602 to cancel one that has ended.",
            )
        }
        TaskOccasion::Created if cx.revision().is_legacy() && status != "working" => {
            Finding::new(format!("In a new task, {}", has_status("working")))
                .severity(Info)
                .fix("Create every task as working, and let the next poll show what became of it.")
        }
        TaskOccasion::Created if length < SHORTEST_ID && cx.facts.is_http() => {
            Finding::new(format!("In a new task, {pointer}/taskId has only {length} characters, so it can be guessed"))
                .severity(Info)
        }
        _ => return None,
    })
}

impl Task {
    fn note_creation(&mut self, cx: &Cx, report: &TaskReport) -> Option<Finding> {
        let call = cx.call?;
        if report.occasion != TaskOccasion::Created {
            return None;
        }
        let is_taken = self.creation.as_ref().is_some_and(|earlier| earlier.call != call.digest) && self.is_running(cx);
        let millis = report.task.get(if cx.revision().is_legacy() { "ttl" } else { "ttlMs" }).float();
        let creation = Creation {
            call: call.digest,
            at: call.sent,
            time_to_live: millis.map(|millis| Duration::from_millis(millis as u64)),
            caller: cx.facts.caller.id(),
            had_credentials: cx.facts.caller.access() == Access::Accepted,
        };
        *self = Self { creation: Some(creation), ..Self::default() };
        if !is_taken {
            return None;
        }
        Some(Finding::new(format!("In a new task, {}/taskId is that of another call's running task", report.pointer)))
    }

    fn note_status(&mut self, cx: &Cx, report: &TaskReport, status: &str) -> Option<Finding> {
        let ending = ["completed", "failed", "cancelled"].into_iter().find(|ending| *ending == status);
        let Some((ended, since)) = self.end else {
            self.end = ending.map(|ending| (ending, cx.now));
            return None;
        };
        // A report that was on its way when the task ended may be out of date.
        let is_later = report.occasion != TaskOccasion::Notified && cx.call.is_some_and(|call| call.sent > since);
        if status == ended || (ending.is_none() && (!is_later || cx.facts.is_late)) {
            return None;
        }
        // The extension lets a server mark a task as failed once its time is up.
        if status == "failed" && cx.revision().is_modern() && !self.is_within_its_time(cx) {
            return None;
        }
        self.end = ending.map(|ending| (ending, cx.now));
        Some(Finding::new(format!(
            "A task was {ended}, which is final, and now {}/status is {}",
            report.pointer,
            quoted(status)
        )))
    }

    fn note_requests(&mut self, report: &TaskReport) -> Option<Finding> {
        for (name, request) in report.task.get("inputRequests").members().take(MAX_KEYS) {
            let (key, digest) = (Key::default().with(&*name), request.digest(0));
            if let Some((_, known)) = self.asked.iter_mut().find(|(known, _)| *known == key) {
                if std::mem::replace(known, digest) != digest {
                    let message = format!(
                        "In {}/inputRequests, the key {} has had another request",
                        report.pointer,
                        quoted(&name)
                    );
                    return Some(
                        Finding::new(message)
                            .fix("Give each input request of a task a key that it has not used before."),
                    );
                }
            } else if self.asked.len() < MAX_KEYS {
                self.asked.push((key, digest));
            }
        }
        None
    }

    /// Two different credentials may be one person's, so only their absence is evidence.
    fn exposure(&self, cx: &Cx) -> Option<Finding> {
        if !self.creation.as_ref()?.had_credentials || cx.facts.caller.access() != Access::Anonymous {
            return None;
        }
        let finding = Finding::new("A task that was made with credentials was shown to a request that had none");
        Some(finding.fix("Bind each task to whoever made it, and check that in every request about it."))
    }

    fn is_within_its_time(&self, cx: &Cx) -> bool {
        self.creation
            .as_ref()
            .is_some_and(|creation| creation.time_to_live.is_none_or(|limit| cx.now - creation.at < limit))
    }

    fn is_running(&self, cx: &Cx) -> bool {
        self.end.is_none() && self.is_within_its_time(cx)
    }
}

fn answered(cx: &Cx, answer: &Answer) -> Verdict {
    match answer.call.task {
        TaskUse::None => NotChecked,
        TaskUse::Asks => judge_acceptance(cx, answer),
        TaskUse::Names(id) => judge_look_up(cx, answer, id),
    }
}

fn judge_acceptance(cx: &Cx, answer: &Answer) -> Verdict {
    let call = answer.call;
    let is_offered = call.server_capabilities.is_some_and(|declared| declared.has(TOOL_TASKS))
        && call.listed_tool().is_some_and(|tool| tool.task_support != TaskSupport::Forbidden);
    if !cx.revision().is_legacy() || !is_offered || answer.outcome != Outcome::Ok {
        return NotChecked;
    }
    Finding::new("The tool runs as a task and was asked to, but the answer has no /result/task")
        .fix("Answer a call that has params.task with a task, or list the tool without execution.taskSupport.")
        .into()
}

fn judge_look_up(cx: &Cx, answer: &Answer, id: u64) -> Verdict {
    let (key, method) = (key(cx, id), answer.call.method);
    let Err(failure) = answer.body else {
        return match method {
            Method::TaskResult => judge_payload(cx, answer, id),
            // A server may forget a task that it was asked to cancel.
            Method::CancelTask => {
                cx.existing_state(key, |task: &mut Task| task.creation = None);
                NotChecked
            }
            _ => NotChecked,
        };
    };
    let message = failure.message();
    if !answer.is_own_failure(cx) || !refusal::calls_task_unknown(message.as_bytes()) {
        return NotChecked;
    }
    let age_if_lost = |task: &mut Task| {
        let creation = task.creation.as_ref()?;
        (task.is_running(cx) && creation.caller == cx.facts.caller.id()).then(|| cx.now - creation.at)
    };
    let Some(age) = cx.existing_state(key, age_if_lost).flatten() else { return NotChecked };
    let (method, age) = (method.name(), duration(age));
    Finding::new(format!(
        "{method} calls /params/taskId unknown, {age} after the task was made and within its time to live"
    ))
    .into()
}

fn judge_payload(cx: &Cx, answer: &Answer, id: u64) -> Verdict {
    let exposure = |task: &mut Task| {
        let found = task.exposure(cx);
        // Its result has been fetched, so nothing is lost if the server now forgets it.
        if let Some(creation) = &mut task.creation {
            creation.time_to_live = Some(Duration::ZERO);
        }
        found
    };
    if let Some(finding) = cx.existing_state(key(cx, id), exposure).flatten() {
        return finding.into();
    }
    require(answer.fields.meta.get(meta::RELATED_TASK).get("taskId").digest(0) == id, || {
        Finding::new(format!("In tasks/result, /result/_meta/{} does not name the task", meta::RELATED_TASK))
            .severity(Info)
            .fix("Put the task's id under that key, since the result does not hold it otherwise.")
    })
}
