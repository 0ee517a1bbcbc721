//! A client that reads only the first page.

use super::{CHECK, PAGING};
use crate::audit::{Key, memory::Weigh};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "pagination-abandoned",
    party: Some(Client),
    fires: "A client does not follow a `tools/list` `nextCursor` within {after}. The empty string is a cursor. Not for a client that has read a list to its end before, or that called a tool before it listed.",
    symptom: "The agent never sees the tools after the first page.",
    expected: "Clients read every page",
    fix: "Request pages until nextCursor is absent. If this client cannot be changed, have the server send all tools in one page.",
    needs: "a tool list with a second page",
    spec: Some("2026-07-28/server/utilities/pagination#implementation-guidelines"),
    limits: Limits::after(30),
    absence: true,
    state: PAGING,
    field: Some("/response/body/result/nextCursor"),
    hooks: &[Hook::Page(handed_out), Hook::Sent(followed)],
    ..Rule::of(&CHECK)
};

/// A client that has had a page of a longer list.
#[derive(Default)]
struct Reader {
    has_read_to_end: bool,
}

/// The reader that was last handed a cursor.
#[derive(Default)]
struct Recipient(Key);

impl Weigh for Reader {}
impl Weigh for Recipient {}

/// One caller's use of one client program, over all its sessions.
fn reader_key(cx: &Cx, call: &Call) -> Key {
    cx.facts.caller.across_sessions().with((&call.client, cx.facts.request.headers.get(header::USER_AGENT)))
}

fn handed_out(cx: &Cx, page: &Paged) -> Verdict {
    let call = page.call;
    if call.method != Method::ListTools || page.is_loop {
        return NotChecked;
    }
    let reader = reader_key(cx, call);
    let Some(next) = page.next else {
        if call.cursor.is_some() {
            cx.state(reader, |reader: &mut Reader| reader.has_read_to_end = true);
        }
        return NotChecked;
    };
    cx.state(next, |recipient| *recipient = Recipient(reader));
    let has_read_to_end = cx.state(reader, |reader: &mut Reader| reader.has_read_to_end);
    // Read late, the page may have been followed already.
    if has_read_to_end || knew_the_tools(cx) || cx.facts.is_late {
        return NotChecked;
    }
    Finding::new(format!(
        "A page of {} tools had a nextCursor that this client did not follow within {}",
        page.items,
        duration(cx.limits().after)
    ))
    .unless(reader)
    .into()
}

/// After a call, the Python SDK fetches the first page only to find the tool's `outputSchema`. The agent has its tools
/// from an earlier list, which may have passed before the proxy started.
fn knew_the_tools(cx: &Cx) -> bool {
    cx.memory.dialogs.peek(cx.facts.caller.agent(), |dialog| dialog.has_called_tool) == Some(true)
}

fn followed(cx: &Cx, _: &Sent) -> Verdict {
    let Some(call) = cx.call else { return NotChecked };
    let Some(cursor) = &call.cursor else { return NotChecked };
    if call.method != Method::ListTools {
        return NotChecked;
    }
    let mut reader = reader_key(cx, call);
    // Someone who was handed no cursor is the cursor's recipient under a new token or address.
    if cx.existing_state(reader, |_: &mut Reader| ()).is_none()
        && let Some(recipient) = cx.existing_state(cursor.key, |recipient: &mut Recipient| recipient.0)
    {
        reader = recipient;
    }
    if cx.withdraw(reader) || cursor.walk.is_some() { Pass } else { NotChecked }
}
