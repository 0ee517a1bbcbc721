//! How a server hands out and takes cursors.

use super::{CHECK, PAGING};
use crate::audit::{Key, memory::Weigh};
use crate::rules::prelude::*;

pub static LOOP: Rule = Rule {
    id: "cursor-loop",
    fires: "A page hands back a cursor that was already used in this walk.",
    symptom: "The client lists for ever, or shows the same items many times.",
    expected: "Every walk ends",
    fix: "Advance the cursor with each page, and leave nextCursor out of the last one; an empty string does not end a list.",
    needs: "a list with a second page",
    spec: Some("2026-07-28/server/utilities/pagination#implementation-guidelines"),
    field: Some("/response/body/result/nextCursor"),
    hooks: &[Hook::Page(looping)],
    ..Rule::of(&CHECK)
};

fn looping(_: &Cx, page: &Paged) -> Verdict {
    let Some(cursor) = &page.call.cursor else { return NotChecked };
    if cursor.is_invented {
        return NotChecked;
    }
    require(!page.is_loop, || {
        Finding::new(format!(
            "A page of {} hands back a cursor that this walk has already used",
            page.call.method.name()
        ))
    })
}

pub static SCOPE: Rule = Rule {
    id: "cache-scope-inconsistent",
    severity: Error,
    revisions: MODERN,
    fires: "The pages of one list differ in `cacheScope`.",
    symptom: "A shared cache serves part of one user's list to another.",
    expected: "One cache scope for all pages",
    fix: "Give every page of a list the same cacheScope.",
    needs: "a modern list with a second page",
    spec: Some("2026-07-28/server/utilities/caching#interaction-with-pagination"),
    explained_by: &["message-shape-invalid"],
    field: Some("/response/body/result/cacheScope"),
    hooks: &[Hook::Page(scope)],
    ..Rule::of(&CHECK)
};

fn scope(_: &Cx, page: &Paged) -> Verdict {
    let Some(was_public) = page.was_public else { return NotChecked };
    let Some(is_public) = page.is_public else { return NotChecked };
    require(was_public == is_public, || {
        let was = if was_public { "public" } else { "private" };
        let is = if is_public { "public" } else { "private" };
        Finding::new(format!("A page of {} has cacheScope {is}, but the one before had {was}", page.call.method.name()))
    })
}

pub static MISHANDLED: Rule = Rule {
    id: "invalid-cursor-mishandled",
    also: Some(Info),
    fires: "A cursor is refused with a code other than -32602, or the probe's invented cursor is served. Only info for that cursor, unless the list has pages.",
    symptom: "A client with a stale cursor gets the first page again, or an error that does not tell it to start over.",
    expected: "-32602 for an invalid cursor",
    fix: "Answer a cursor that the server did not issue with error -32602.",
    needs: "a request with an invalid cursor, such as `mcp-lookout probe` sends",
    spec: Some("2026-07-28/server/utilities/pagination#error-handling"),
    state: PAGING,
    field: Some("/request/body/params/cursor"),
    history: true,
    hooks: &[Hook::Page(note_pages), Hook::Answer(mishandled)],
    ..Rule::of(&CHECK)
};

/// Kept for each list method that has handed out a cursor.
#[derive(Default)]
struct HasPages;

impl Weigh for HasPages {}

fn note_pages(cx: &Cx, page: &Paged) -> Verdict {
    if page.next.is_some() {
        cx.state(Key::default().with(page.call.method), |HasPages| ());
    }
    NotChecked
}

fn mishandled(cx: &Cx, answer: &Answer) -> Verdict {
    let Some(cursor) = &answer.call.cursor else { return NotChecked };
    // No real client has a cursor for a list that always comes whole.
    let has_pages = || cx.existing_state(Key::default().with(answer.call.method), |HasPages| ()).is_some();
    let severity = if cursor.is_invented && !has_pages() { Info } else { Warning };
    let Err(failure) = answer.body else {
        if !cursor.is_invented {
            return NotChecked;
        }
        return Finding::new("A cursor that the server never issued was served; expected error -32602")
            .severity(severity)
            .into();
    };
    if !answer.is_own_failure(cx) {
        return NotChecked;
    }
    // A cursor that we saw handed out was valid, so the failure is probably about something else.
    if cursor.walk.is_some() && !refusal::mentions_cursor(failure.message().as_bytes()) {
        return NotChecked;
    }
    require(failure.code == jsonrpc::INVALID_PARAMS, || {
        Finding::new(format!("A cursor was refused with error {}; expected -32602", failure.code))
            .severity(severity)
            .evidence(quoted(&failure.message()))
    })
}
