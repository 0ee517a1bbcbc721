//! A server that ends while the client waits.

use super::CHECK;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "server-exited",
    severity: Error,
    transports: Transports::Stdio,
    fires: "The server exits with requests unanswered.",
    symptom: "The client shows only \"connection closed\".",
    expected: "The server answers before it exits",
    fix: "Read the last stderr lines in the evidence. Desktop clients start servers in another directory with a minimal environment, so use absolute paths and set variables in the client's configuration.",
    needs: "the end of the server's process",
    spec: Some("2026-07-28/basic/transports/stdio#unexpected-termination"),
    hooks: &[Hook::End(judge)],
    ..Rule::of(&CHECK)
};

fn judge(_: &Cx, ended: &Ended) -> Verdict {
    let Ending::Exited(exit) = ended.ending else { return Pass };
    let requests = match ended.unanswered.len() {
        0 => return Pass,
        1 => "a request".into(),
        count => format!("{count} requests"),
    };
    let stderr = match exit.stderr.trim() {
        "" => "nothing on stderr".into(),
        last_lines => format!("stderr ends: {last_lines}"),
    };
    Finding::new(format!(
        "The server {} after {} with {requests} unanswered, in {}",
        exit.status,
        duration(exit.uptime),
        quoted(&exit.directory)
    ))
    .evidence(stderr)
    .into()
}
