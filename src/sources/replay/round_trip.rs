//! Plays each rule's cases to the record, exports the record as HAR, and audits that.

use std::collections::BTreeSet;
use std::path::Path;

use super::{find, play, recording};
use crate::audit::{Capture, Source};
use crate::config::{AuditConfig, Config};
use crate::output::Report;
use crate::testing::scenario::{Case, Claim};
use crate::views::calls::har;

fn fired(report: &Report) -> BTreeSet<String> {
    let rules = report.checks.iter().flat_map(|check| &check.rules);
    rules.filter(|rule| rule.violations > 0).map(|rule| rule.rule.to_string()).collect()
}

/// The rules that fire live, and those that fire on the HAR. `None` where there is no HTTP traffic to replay.
fn round_trip(case: &Case, capture: Capture) -> Option<(BTreeSet<String>, BTreeSet<String>)> {
    let mut config = Config::from_toml("upstream = 'http://mcp.example.test/mcp'").unwrap();
    let mut url = case.settings.upstream_url.clone().unwrap_or(config.upstreams[0].url.clone());
    url.set_path(&case.settings.endpoint);
    let live = case.clone().set(|settings| {
        settings.capture = capture;
        settings.upstream_url = Some(url.clone());
    });
    let mut player = live.recording_player();
    player.play_all(&case.steps);

    let (har, _) = har::of_all(&player.calls());
    let recording = recording::parse(har.as_bytes(), Path::new("export")).unwrap();
    assert!(recording.damaged.is_empty(), "{} {}", case.rule.id, case.name);
    let url = case.settings.public_url.clone().unwrap_or(url);
    let servers = find(&recording, Some(&url)).ok()?;
    let mut policy = config.upstreams.remove(0).audit.policy;
    policy.rules = case.settings.rules.clone();
    let replayed = play(&servers, &AuditConfig { settings: case.settings.clone(), policy }, &config.process).unwrap();
    Some((fired(&player.output.report(player.now)), fired(&replayed)))
}

fn http_cases() -> impl Iterator<Item = Case> {
    crate::rules::every_case::cases().into_iter().filter(|case| case.settings.source == Source::Http)
}

#[test]
fn the_failures_alone_replay_to_no_finding_that_the_whole_traffic_did_not_have() {
    let mut added = Vec::new();
    for case in http_cases() {
        let Some((live, replayed)) = round_trip(&case, Capture::Failures) else { continue };
        // Where a cause cannot be found again, its consequences show.
        let was_explained = |id: &str| {
            let causes = crate::rules::find(id).unwrap().explained_by;
            causes.iter().any(|cause| live.contains(*cause))
        };
        let new = replayed.difference(&live).filter(|rule| !was_explained(rule));
        added.extend(new.map(|rule| format!("{rule} in {} {}", case.rule.id, case.name)));
    }
    assert_eq!(added, [""; 0]);
}

/// docs/guides/calls.md says why these cannot be found again.
const LOST: &[&str] = &[
    "certificate-expiring",
    "event-id-invalid",
    "foreign-audience-served",
    "pagination-abandoned",
    "result-oversized",
    "secret-in-arguments",
    "secret-in-response",
    "session-id-guessable",
    "step-up-loop",
    "stream-left-open",
    "token-echoed",
    "token-in-server-log",
    "token-never-refreshed",
    "token-refused-at-once",
];

#[test]
fn a_full_capture_replays_to_the_same_findings() {
    let (mut tried, mut found) = (BTreeSet::new(), BTreeSet::new());
    for case in http_cases().filter(|case| case.claim == Claim::Fires) {
        let rule = case.rule.id;
        tried.insert(rule);
        let is_settled = found.contains(rule) || LOST.contains(&rule);
        if !is_settled && round_trip(&case, Capture::All).is_some_and(|(_, replayed)| replayed.contains(rule)) {
            found.insert(rule);
        }
    }
    assert_eq!(Vec::from_iter(tried.difference(&found).copied()), LOST);
}
