//! `probe` and `pin`.

mod auth;
mod calls;
mod checklist;
mod findings;
mod grant;
mod pin;
mod server;
mod stdio;
mod trouble;

use serde_json::Value;
use tokio::process::Command;

use crate::support::*;

#[derive(Debug)]
struct Probed {
    code: i32,
    report: Value,
    stderr: String,
}

fn command(args: &[&str]) -> Command {
    let mut command = lookout(&["probe", "--format", "json"]);
    command.args(args);
    command
}

async fn probe(args: &[&str]) -> Probed {
    Probed::by(&mut command(args)).await
}

impl Probed {
    async fn by(command: &mut Command) -> Self {
        let Finished { code, stdout, stderr } = Running::spawn(command).finish().await;
        let report = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("no report: {stdout}{stderr}"));
        Self { code, report, stderr }
    }

    fn rules(&self) -> impl Iterator<Item = &Value> {
        items(&self.report["checks"]).flat_map(|check| items(&check["rules"]))
    }

    fn rule(&self, id: &str) -> &Value {
        self.rules().find(|rule| rule["rule"] == id).unwrap()
    }

    /// Sorted.
    fn fired(&self) -> Vec<&str> {
        // The first two depend on the machine. The last fires because the servers have pages, which some clients skip.
        let is_aside = |id| ["handshake-slow", "client-limit-on-time", "tool-schema-unportable"].contains(&id);
        let fired = self.rules().filter(|rule| rule["violations"] != 0 && !is_aside(text(&rule["rule"])));
        let mut ids: Vec<_> = fired.map(|rule| text(&rule["rule"])).collect();
        ids.sort_unstable();
        ids
    }

    fn check(&self, name: &str) -> &Value {
        items(&self.report["checks"]).find(|check| check["check"] == name).unwrap()
    }

    fn unchecked(&self) -> Vec<&str> {
        unchecked(&self.report)
    }

    fn assert_passed(&self, rules: &[&str]) {
        for id in rules {
            assert_eq!(self.rule(id)["state"], "passed", "{}", self.rule(id));
        }
    }

    fn assert_hides(&self, secret: &str) {
        let written = format!("{}{}", self.report, self.stderr);
        assert!(!written.contains(secret), "{secret} is in {written}");
    }
}

fn unchecked(report: &Value) -> Vec<&str> {
    let checks = items(&report["checks"]).filter(|check| check["state"] == "not_checked");
    checks.map(|check| text(&check["check"])).collect()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

/// Asserts that the command could not run, and returns its last words.
async fn refusal(args: &[&str]) -> String {
    let finished = run(args).await;
    assert_eq!((finished.code, &*finished.stdout), (2, ""), "{finished:?}");
    finished.stderr.lines().last().unwrap().to_owned()
}
