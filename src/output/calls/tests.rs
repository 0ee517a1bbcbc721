use std::time::Duration;

use super::*;
use crate::{
    audit::{MAX_BODY_BYTES, Settings},
    output::{Filter, Policy, Silence},
    testing::scenario::*,
};

fn played(silences: Vec<Silence>, steps: Vec<Step>) -> Player {
    let minute = Duration::from_secs(60);
    let policy =
        Policy { window: minute, repeat_interval: minute, rules: Default::default(), silences: silences.into() };
    let mut player = Player::recording(Settings::default(), policy, record_options(1 << 20, None));
    player.play_all(&steps);
    player
}

fn flush() -> Step {
    act(|player| player.output.record().unwrap().flush(Duration::from_secs(90)))
}

#[test]
fn successes_cannot_crowd_out_a_failure_nor_failures_a_call_that_the_log_names() {
    let nth = |n: i64| call_with(json!({"query": n}));
    let long = "No such shelf. ".repeat(700);
    let successes = times(40, |_| steps![times(100, |n| nth(n).gets(found())), flush()]);
    let mut player = played(Vec::new(), steps![nth(-1).gets(failed("")), nth(-2).gets(failed("No match")), successes]);
    let all = player.calls();
    assert!(all.len() < 4000 && all[..2].iter().all(|call| call.summary.captured), "{}", all.len());
    let [cited, failure] = [all[0].summary.id, all[1].summary.id];

    player.play(&times(150, |n| steps![nth(n).gets(failed(&long)), pause(1.0), flush()]));
    let record = player.output.record().unwrap();
    assert!(record.view(cited).unwrap().is_some() && record.view(failure).unwrap().is_none());
    assert!(record.destinations.memory.lock().bytes() <= 1 << 20);
    let filter = Filter { outcomes: vec![CallOutcome(Some(crate::audit::Outcome::Ok))], ..Filter::default() };
    let query = Query { filter, order: Order::NewestFirst, cursor: None, limit: 1, is_full: false };
    assert_eq!(record.page(&query).unwrap().calls.len(), 1);
}

#[test]
fn a_stream_is_a_timeline_and_a_large_body_is_cut() {
    let huge = failed(&"word ".repeat(20_000));
    let player = played(Vec::new(), steps![call().gets(stream![pause(1.0), ": ping\n\n", pause(2.0), huge])]);
    let capture = player.calls().remove(0).detail.capture.unwrap();
    let [comment, result] = &capture.events[..] else { panic!("{capture:?}") };
    assert_eq!((comment.at_ms, result.at_ms), (1000.0, 3000.0));
    let data = result.data().unwrap();
    assert!(data.cut && data.bytes > 100_000 && (MAX_BODY_BYTES - 10..=MAX_BODY_BYTES).contains(&data.text.len()));
}

#[test]
fn a_call_that_draws_a_violation_while_it_is_open_is_there_at_once_and_only_once() {
    let is_open = act(|player| assert!(player.calls()[0].summary.conclusion.outcome.is_open()));
    let player = played(Vec::new(), steps![call().gets(stream![pause(400.0), is_open, found()])]);
    let [call] = &player.calls()[..] else { panic!("one call") };
    assert_eq!((call.summary.conclusion.outcome.name(), call.summary.captured), ("ok", true));
    assert!(!call.detail.violations.is_empty());
}

#[test]
fn other_requests_are_recorded_only_if_they_fail_and_a_form_keeps_no_body() {
    let login = http(http::Method::POST, "user=ann&pin=4821").at("/login").gets(page(500, "pin 4821 failed"));
    let player = played(Vec::new(), steps![get().at("/health").without("accept").gets(status(200)), login]);
    let [call] = &player.calls()[..] else { panic!("one call") };
    assert_eq!(call.summary.subject.title(), "POST /login");
    assert!(!serde_json::to_string(call).unwrap().contains("4821"));
}

#[test]
fn a_silenced_violation_is_not_in_the_record() {
    let all = Silence {
        method: None,
        rule: None,
        upstream: None,
        tool: None,
        client: None,
        reason: "known".into(),
        expires: None,
    };
    let call = played(vec![all], steps![call().gets(failed(""))]).calls().remove(0);
    assert!(call.summary.conclusion.rules.is_empty() && call.detail.violations.is_empty() && call.summary.captured);
}
