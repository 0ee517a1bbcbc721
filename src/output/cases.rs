//! The checklist, repeats and silences, as conversations bring them about.

use std::time::Duration;

use super::{CheckReport, Policy, RecordKind, Silence, State};
use crate::{
    audit::{Certificate, Settings},
    testing::scenario::*,
};

const RULE: &str = "tool-error-without-message";

fn policy(silences: Vec<Silence>) -> Policy {
    let (window, repeat_interval) = (Duration::from_secs(3600), Duration::from_secs(60));
    Policy { window, repeat_interval, rules: Default::default(), silences: silences.into() }
}

fn player_with(silences: Vec<Silence>) -> Player {
    Player::new(Settings::default(), policy(silences))
}

fn after(steps: Vec<Step>) -> Player {
    let mut player = player_with(Vec::new());
    player.play_all(&steps);
    player
}

fn check(player: &Player, name: &str) -> CheckReport {
    player.output.report(player.now).checks.into_iter().find(|check| &*check.check == name).unwrap()
}

/// The sum of the series with this name and these parts in their labels.
fn metric(player: &Player, name: &str, labels: &[&str]) -> f64 {
    let all = player.output.metrics(player.now);
    let series = all.lines().filter(|line| line.starts_with(&format!("mcp_lookout_{name}{{")));
    let wanted = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// A warning, about this tool.
fn mute_error(tool: &str) -> Step {
    steps![modern("tools/call", json!({"name": tool})).gets(failed("")), pause(10.0)].into()
}

fn silence() -> Silence {
    Silence {
        method: None,
        rule: None,
        upstream: None,
        tool: None,
        client: None,
        reason: "known".into(),
        expires: None,
    }
}

#[test]
fn a_silence_can_name_a_method() {
    for (method, silenced) in [("tools/call", 1), ("tools/list", 0)] {
        let silences = [Silence { method: Some(method.into()), ..silence() }].into();
        let minute = Duration::from_secs(60);
        let policy = Policy { window: minute, repeat_interval: minute, rules: Default::default(), silences };
        let mut player = Player::new(Default::default(), policy);
        player.play(&mute_error("search"));
        assert_eq!(player.rule("tool-error-without-message").silenced, silenced);
    }
}

#[test]
fn passed_needs_evidence() {
    let report = after(steps![get().at("/health").gets(status(200))]).output.report(Default::default());
    assert!(report.checks.iter().all(|check| check.state == State::NotChecked && check.reason.is_some()));

    let player = after(steps![call().gets(found())]);
    assert_eq!(check(&player, "messages").state, State::Passed);
    assert_eq!(check(&player, "auth").state, State::NotChecked);
    assert!(check(&player, "stdio").reason.unwrap().contains("only to a stdio server"));
    assert!(player.rule("sse-buffered").reason.unwrap().starts_with("It needs a call"));
}

fn passed(player: &Player) -> Vec<String> {
    let checks = player.output.report(player.now).checks.into_iter();
    checks.filter(|check| check.state == State::Passed).map(|check| check.check.to_string()).collect()
}

#[test]
fn nothing_passes_while_every_request_is_refused() {
    let refusals = [
        page(403, "<h1>Forbidden</h1>"),
        refusal(403, -32000, "Forbidden"),
        reply(error(-32000, "Forbidden")).status(403),
        status(401).header("www-authenticate", r#"Bearer resource_metadata="https://mcp.example.test/metadata""#),
        page(502, "Bad Gateway"),
    ];
    for refused in refusals {
        let bystanders =
            steps![get().without("accept").gets(status(200)), http(http::Method::OPTIONS, "").gets(status(204))];
        let player = after(steps![bystanders, times(40, |id| post(hello(LEGACY)).id(id).gets(refused.clone()))]);
        assert_eq!(passed(&player), [""; 0], "{}", refused.status);
        assert!(check(&player, "errors").reason.unwrap().starts_with("It needs a result with isError"));
        assert_ne!(player.rule("burst-collapse").state, State::Passed, "{}", refused.status);
    }
}

#[test]
fn a_handshake_alone_passes_no_check_of_what_follows_it() {
    let opened_stream = get().in_session().gets(stream![hang_up()]);
    for steps in [steps![handshake(), opened_stream], steps![discovery()]] {
        assert_eq!(passed(&after(steps)), ["transport", "content-types", "messages", "secrets"]);
    }
}

#[test]
fn healthy_traffic_passes_what_it_shows() {
    let legacy_failure = result(with(text("No such shelf"), json!({"isError": true})));
    let conversations = [
        steps![handshake(), times(2, |_| legacy_listing(&[search()])), legacy_call().gets(stream![legacy_failure])],
        steps![discovery(), times(2, |_| listing(&[search()])), call().gets(stream![failed("No such shelf")])],
    ];
    for steps in conversations {
        let passed = passed(&after(steps));
        for name in ["transport", "messages", "sessions", "tools", "errors", "streams", "secrets", "toolset"] {
            assert!(passed.iter().any(|check| check == name), "{name} is not in {passed:?}");
        }
    }
}

#[test]
fn clients_does_not_pass_while_a_rule_of_another_check_stops_one() {
    let mut player = after(steps![call().gets(found())]);
    assert_eq!(check(&player, "clients").state, State::Passed);
    player.play(&times(3, |id| post(hello(LEGACY)).id(id).gets(page(421, "Invalid Host header"))));
    let clients = check(&player, "clients");
    assert_eq!((clients.state, player.rule("client-stuck").violations), (player.rule("host-rejected").state, 0));
    assert_eq!(clients.reason.as_deref(), Some("Clients are stopped by `host-rejected`."));
    player.play(&pause(3700.0));
    player.play(&call().gets(found()));
    assert_eq!(check(&player, "clients").state, State::Passed);
}

#[test]
fn tls_needs_a_certificate_and_a_response() {
    let certificate = || {
        act(|player| {
            player.engine.certificate(Certificate::Upstream, player.now + Duration::from_secs(9_000_000), player.now)
        })
    };
    let reason = |steps| check(&after(steps), "tls").reason;
    assert!(reason(steps![call().gets(found())]).unwrap().starts_with("It needs a certificate"));
    assert!(reason(steps![certificate()]).unwrap().starts_with("It needs a response from the endpoint."));
    assert_eq!(reason(steps![certificate(), call().gets(found())]), None);
}

#[test]
fn a_check_whose_heart_cannot_run_says_so() {
    let mut settings = Settings::default();
    settings.rules.change(crate::rules::find("content-type-invalid").unwrap()).is_off = true;
    let mut player = Player::new(settings, policy(Vec::new()));
    player.play(&call().gets(found()));
    let reason = "It rests on `content-type-invalid`, which is switched off in the configuration.";
    assert_eq!(check(&player, "content-types").reason.as_deref(), Some(reason));
}

#[test]
fn the_worst_violation_sets_the_state_and_info_never_does() {
    let mut player = after(steps![call().gets(stream![found()])]);
    for (step, state) in [
        (call().gets(stream![hang_up()]), State::Passed),
        (call().gets(stream![cut()]), State::Risk),
        (call().gets(stream![]), State::Failed),
        (call().gets(stream![found()]), State::Failed),
    ] {
        player.play(&step);
        assert_eq!(check(&player, "streams").state, state);
        assert_eq!(metric(&player, "check_state", &["\"streams\"", state.name()]), 1.0);
        assert_eq!(metric(&player, "check_state", &["\"streams\""]), 1.0);
    }
}

#[test]
fn a_fixed_server_turns_green_and_an_idle_one_grey() {
    let mut player = after(steps![mute_error("a"), pause(3500.0), call().gets(failed("No such shelf"))]);
    assert_eq!(check(&player, "errors").state, State::Risk);
    player.play(&pause(200.0));
    let rule = player.rule(RULE);
    assert_eq!((check(&player, "errors").state, rule.violations, rule.examples.len()), (State::Passed, 0, 0));
    player.play(&pause(3600.0));
    assert_eq!(check(&player, "errors").state, State::NotChecked);
    assert_eq!(metric(&player, "violations_total", &[RULE]), 1.0);
}

#[test]
fn the_toolset_check_shows_the_fingerprint() {
    // What `jq -S -s 'map({name, inputSchema}) | sort_by(.name)' | sha256sum` prints for these two.
    let fingerprint = check(&after(steps![listing(&[search(), named("a")])]), "toolset").fingerprint;
    assert_eq!(fingerprint.as_deref(), Some("02cf6eaf7d1f70c8165de418ad028ddf57df6dd9719c0c19aa21d994c8405a65"));
}

#[test]
fn repeats_are_counted_but_logged_once_an_interval() {
    let mut player = after(steps![times(8, |_| mute_error("a")), mute_error("b")]);
    player.play(&pause(120.0));
    let lines: Vec<_> = player
        .log()
        .iter()
        .map(|line| (line.event, line.tool.as_deref().unwrap().to_owned(), line.suppressed))
        .collect();
    let expected = [
        (RecordKind::Violation, "a", 0),
        (RecordKind::Violation, "a", 5),
        (RecordKind::Violation, "b", 0),
        (RecordKind::Suppressed, "a", 1),
    ];
    assert_eq!(lines, expected.map(|(event, tool, repeats)| (event, tool.to_owned(), repeats)));
    assert_eq!((player.rule(RULE).violations, metric(&player, "violations_total", &[RULE])), (9, 9.0));
}

#[test]
fn endless_subjects_cannot_flood_the_log_and_none_goes_uncounted() {
    let each = |index: i64| {
        modern("tools/call", json!({"name": format!("t{index}")})).bearer(&format!("{TOKEN}{index}")).gets(failed(""))
    };
    let player = after(steps![times(300, each)]);
    assert_eq!(player.log().len(), 100);
    player.output.close(player.now, Duration::ZERO);
    assert_eq!(100 + player.log().iter().map(|line| line.suppressed).sum::<u64>(), 300);
}

#[test]
fn a_silence_covers_what_matches_all_its_fields() {
    let own = |text: &str| Some(text.to_owned());
    for (silence, covers) in [
        (Silence { method: None, rule: own(RULE), tool: own("a"), upstream: own("library"), ..silence() }, true),
        (Silence { client: own("reader"), ..silence() }, true),
        (Silence { client: own("reader 2.0"), ..silence() }, true),
        (Silence { client: own("reader 1.0"), ..silence() }, false),
        (Silence { method: None, rule: own(RULE), tool: own("b"), ..silence() }, false),
        (Silence { method: None, rule: own("stream-cut"), ..silence() }, false),
        (Silence { upstream: own("other"), ..silence() }, false),
    ] {
        let mut player = player_with(vec![silence]);
        player.play(&mute_error("a"));
        let rule = player.rule(RULE);
        assert_eq!((rule.silenced, rule.violations), (covers.into(), (!covers).into()));
        assert_eq!(player.log().is_empty(), covers);
        assert_eq!(rule.reason.as_deref(), covers.then_some("Silenced: known"));
        assert_eq!(check(&player, "errors").state, if covers { State::Passed } else { State::Risk });
    }
}

#[test]
fn a_silence_expires() {
    let expires = Some(after(steps![pause(15.0)]).now);
    let mut player = player_with(vec![Silence { expires, ..silence() }]);
    player.play(&times(3, |_| mute_error("a")));
    let rule = player.rule(RULE);
    assert_eq!((rule.silenced, rule.violations), (2, 1));
}
