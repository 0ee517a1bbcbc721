//! A client and a server that do not come to terms.

use super::{CHECK, words::*};
use crate::{
    audit::{Step, Stop},
    rules::prelude::*,
};

/// A client that opens several connections may send as many probes before its first `initialize`.
const PROBES_FACTOR: usize = 3;

pub static NO_COMMON_VERSION: Rule = Rule {
    id: "no-common-version",
    severity: Error,
    fires: "A client is refused for its protocol version and tries no other within {after}: a modern request that no `initialize` follows, or an `initialize` at a modern-only server. The latter also after {count} times in a row.",
    symptom: "This client cannot connect, while newer or older ones can.",
    expected: "A version that both speak",
    fix: "Serve 2026-07-28 as well, or have the client fall back to initialize.",
    needs: "a request of an agent",
    spec: Some("2026-07-28/basic/versioning"),
    limits: Limits { count: 3, ..Limits::after(30) },
    history: true,
    hooks: &[Hook::Attempt(no_common_version)],
    ..Rule::of(&CHECK)
};

fn no_common_version(cx: &Cx, attempted: &Attempted) -> Verdict {
    let Some(stop) = attempted.attempt.stop else { return Pass };
    let (Some(streak), Some(call)) = (&attempted.streak, cx.call) else { return NotChecked };
    if stop != Stop::EraRefused {
        return NotChecked;
    }
    let (trouble, fix) = if call.method == Method::Initialize {
        (
            "speaks only the legacy protocol, and the server only the modern one, from 2026-07-28 on".to_owned(),
            Some("Serve initialize and the legacy revisions as well, or update the client."),
        )
    } else if call.has_modern_answer {
        let asked = call.odd_version.as_deref().unwrap_or(call.revision.name());
        (
            format!("asked for version {}, and tried none of those that the server lists", quoted(asked)),
            Some("Have the client retry with a version from the error's data.supported, or update the server."),
        )
    } else {
        ("spoke the modern protocol to a server that does not, and no initialize followed".to_owned(), None)
    };
    let (who, happened) = (client(cx, attempted), what_happened(cx, attempted));
    let message = format!("{who} {trouble}: {happened} {}{}", how_often(cx, streak), server_said(cx, attempted));
    let finding = Finding { fix: fix.map(Into::into), ..finding(cx, attempted, message) };
    let factor = if call.method == Method::Initialize { 1 } else { PROBES_FACTOR };
    // What it falls back to may go to another replica.
    if cx.settings.replicated {
        return NotChecked;
    }
    if streak.tries as usize >= cx.limits().count.saturating_mul(factor) {
        return at_once(cx, streak, finding);
    }
    unless_it_returns(cx, streak, finding)
}

pub static ABANDONED: Rule = Rule {
    id: "handshake-abandoned",
    party: Some(Client),
    fires: "`initialize` is answered with another version than the client asked for, and the client sends nothing more within {after}, or only starts over, {count} times in a row. With the same version, only when it has done both.",
    symptom: "The client reports an unsupported protocol version or a failed start, while the server logs a success.",
    expected: "A client goes on after its handshake",
    fix: "Look in the client's log for why it rejects the initialize result. If it is a monitor, silence this rule for it.",
    needs: "a request of an agent",
    spec: Some("2025-11-25/basic/lifecycle#version-negotiation"),
    limits: Limits { count: 3, ..Limits::after(30) },
    absence: true,
    hooks: &[Hook::Attempt(abandoned)],
    ..Rule::streamable(&CHECK)
};

fn abandoned(cx: &Cx, attempted: &Attempted) -> Verdict {
    if attempted.attempt.stop.is_some() {
        return NotChecked;
    }
    let Some(streak) = &attempted.streak else {
        let has_gone_on = attempted.attempt.step >= Step::List || attempted.method == Some(Method::Initialized);
        return if has_gone_on { Pass } else { NotChecked };
    };
    let Some(versions) = cx.call.and_then(|call| call.versions.as_deref()) else { return NotChecked };
    let (who, times) = (client(cx, attempted), how_often(cx, streak));
    let keeps_starting_over = streak.tries as usize >= cx.limits().count;
    if versions.asked == versions.answered {
        // One bare handshake is how people and monitors see whether a server is up.
        if !keeps_starting_over {
            return NotChecked;
        }
        let message =
            format!("{who} was answered at initialize {times}, and never sent notifications/initialized or a request");
        return finding(cx, attempted, message).unless(streak.comeback).into();
    }
    let (asked, answered) = (quoted(&versions.asked), quoted(&versions.answered));
    let message = format!(
        "{who} asked for protocol version {asked} at initialize, was offered {answered} {times}, and sent nothing more"
    );
    let finding = finding(cx, attempted, message)
        .fix("Answer initialize with the version that the client asks for, where the server can speak it, or update the older of the two.");
    if keeps_starting_over { at_once(cx, streak, finding) } else { unless_it_returns(cx, streak, finding) }
}
