//! Limits of a client that was seen in traffic, or that `--clients` names.

use super::{CHECK, wording};
use crate::rules::prelude::*;

pub static TOOLS: Rule = Rule {
    id: "client-limit-on-tools",
    severity: Error,
    also: Some(Warning),
    fires: "The tool list goes past a limit of a client that was seen or that `--clients` names: on names, counts, pages, descriptions, schema keywords or patterns. A warning where the client only cuts something.",
    symptom: "With this client a tool is missing or never works, or no tool does. With others all is well.",
    expected: "Tools that the clients in use can take",
    fix: "Keep within the limit that the finding names. `mcp-lookout clients NAME` lists them all.",
    needs: "a list with a tool in it",
    is_incidental: true,
    hooks: &[Hook::ToolsFit(judge)],
    ..Rule::of(&CHECK)
};

pub static RESULT: Rule = Rule {
    id: "client-limit-on-result",
    also: Some(Error),
    fires: "A tool's result goes past a limit of such a client, on its size or its kinds of content. An error where the call fails there.",
    symptom: "The server's log shows a success, and the model acts as if it had seen only a part of the result, or none.",
    expected: "Results that the clients in use pass on whole",
    fix: "Keep within the limit that the finding names. `mcp-lookout clients NAME` lists them all.",
    needs: "a tool result",
    is_incidental: true,
    hooks: &[Hook::ResultFit(judge)],
    ..Rule::of(&CHECK)
};

fn judge(cx: &Cx, fit: &Fit) -> Verdict {
    match fit {
        Fit::Within => Pass,
        Fit::Breaks(breach) => {
            wording::own(cx, breach).severity(if breach.limit.effect.breaks() { Error } else { Warning }).into()
        }
        Fit::Elsewhere(_) => NotChecked,
    }
}

pub static TIME: Rule = Rule {
    id: "client-limit-on-time",
    also: Some(Info),
    fires: "A client leaves a call or a handshake at its default time-out, or one takes longer than a client that `--clients` names would wait. Info, once, for other clients. Not for a request of under {after}.",
    symptom: "Slow calls fail with one client and work with another.",
    expected: "Answers before the clients in use give up",
    fix: "Answer sooner, or have users raise the time-out.",
    needs: "a request that takes longer than some client waits",
    limits: Limits::after(4),
    explained_by: &["tool-times-out"],
    is_incidental: true,
    history: true,
    hooks: &[Hook::TimeFit(time)],
    ..Rule::of(&CHECK)
};

fn time(cx: &Cx, fit: &Fit) -> Verdict {
    if cx.call.is_some_and(|call| cx.now - call.sent < cx.limits().after) {
        return NotChecked;
    }
    warn_or_inform(cx, fit)
}

pub static SIGN_IN: Rule = Rule {
    id: "client-limit-on-sign-in",
    also: Some(Info),
    fires: "The authorization server offers no way to register that a seen or named client takes. Info, once, for other clients.",
    symptom: "Users of this client cannot connect unless they enter a client id by hand.",
    expected: "The clients in use can register",
    fix: "Offer dynamic registration beside client ID metadata documents.",
    needs: "the authorization server's metadata fetched through the proxy",
    explained_by: &["registration-unavailable", "auth-metadata-invalid"],
    is_incidental: true,
    hooks: &[Hook::SignInFit(warn_or_inform)],
    ..Rule::over_http(&CHECK)
};

/// Users can get round these limits in their client's settings, so a breach is no error.
fn warn_or_inform(cx: &Cx, fit: &Fit) -> Verdict {
    match fit {
        Fit::Within => Pass,
        Fit::Breaks(breach) => wording::own(cx, breach).into(),
        Fit::Elsewhere(breaches) => wording::others(cx, breaches).severity(Info).into(),
    }
}
