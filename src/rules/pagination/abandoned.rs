//! A client that reads only the first page.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "pagination-abandoned",
    party: Some(Client),
    fires: "Nobody follows a `tools/list` `nextCursor` within {after}. The empty string is a cursor.",
    symptom: "The agent never sees the tools after the first page.",
    expected: "Clients read every page",
    fix: "Request pages until nextCursor is absent. If this client cannot be changed, have the server send all tools in one page.",
    needs: "a tool list with a second page",
    spec: Some("2026-07-28/server/utilities/pagination#implementation-guidelines"),
    limits: Limits::after(30),
    absence: true,
    hooks: &[Hook::Page(handed_out), Hook::Sent(followed)],
    ..Rule::of(&CHECK)
};

fn handed_out(cx: &Cx, page: &Paged) -> Verdict {
    // Read late, the page may have been followed already.
    if page.call.method != Method::ListTools || page.is_loop || cx.facts.is_late {
        return NotChecked;
    }
    let Some(next) = page.next else { return NotChecked };
    Finding::new(format!(
        "A page of {} tools had a nextCursor that nobody followed within {}",
        page.items,
        duration(cx.limits.after)
    ))
    .unless(next)
    .into()
}

fn followed(cx: &Cx, _: &Sent) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    let Some(cursor) = &call.cursor else { return NotChecked };
    if cx.withdraw(cursor.key) { Pass } else { NotChecked }
}
