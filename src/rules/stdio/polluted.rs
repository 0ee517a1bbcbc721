//! Anything on stdout but the protocol.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "stdout-polluted",
    severity: Error,
    transports: Transports::Stdio,
    fires: "A line on the server's stdout is not one JSON-RPC message: a stray print, or a message spread over lines.",
    symptom: "The client reports invalid JSON or disconnects, though the server runs well in a terminal.",
    expected: "Only messages on stdout, one to a line",
    fix: "Send every print and log to stderr, those of libraries too, and write each message as one line.",
    needs: "a line on stdout",
    spec: Some("2026-07-28/basic/transports/stdio"),
    hooks: &[Hook::Read(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, read: &Read) -> Verdict {
    if read.from != Server {
        return NotChecked;
    }
    let Some(problem) = read.problem else { return Pass };
    Finding::new(format!("A line on stdout is no JSON-RPC message: {problem}")).evidence(excerpt(read.raw)).into()
}
