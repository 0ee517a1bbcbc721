use super::StepState::{self, *};
use crate::{
    output::{ClientReport, Policy, Silence},
    testing::scenario::*,
};

fn played(steps: Vec<Step>) -> Player {
    let mut player = Case::new(Claim::Fires, "client-stuck", "", Vec::new()).player();
    player.play_all(&steps);
    player
}

fn rows(player: &Player) -> Vec<ClientReport> {
    player.output.report(player.now).clients
}

fn states(row: &ClientReport) -> Vec<StepState> {
    row.steps.iter().map(|step| step.state).collect()
}

fn opening(name: &str) -> Request {
    post(with(hello(LEGACY), json!({"params": {"clientInfo": {"name": name}}})))
}

fn challenge() -> Reply {
    status(401).header("www-authenticate", "Bearer resource_metadata=\"https://mcp.example.test/meta\"")
}

fn listed() -> Step {
    list().bearer(TOKEN).gets(cacheable(json!({"tools": [search()]})))
}

#[test]
fn a_stuck_client_comes_first_with_its_step_and_the_servers_words() {
    let player = played(steps![
        list().gets(challenge()),
        listed(),
        call().bearer(TOKEN).gets(found()),
        times(3, |_| opening("zeta").gets(page(402, "Unpaid")))
    ]);
    let [stuck, healthy] = &rows(&player)[..] else { panic!("two rows") };
    assert_eq!((&*stuck.client, stuck.version.as_deref()), ("zeta", Some("1.0")));
    assert_eq!(states(stuck), [Stuck, NotSeen, NotSeen, NotSeen, NotSeen]);
    let stop = stuck.steps[0].stop.as_ref().unwrap();
    assert_eq!((stuck.steps[0].stopped, stop.rule.as_deref()), (3, Some("client-stuck")));
    assert!(stop.message.contains("Unpaid"), "{}", stop.message);
    assert_eq!(states(healthy), [Passed; 5]);
    assert_eq!((healthy.steps[1].passed, healthy.steps[1].stopped), (2, 1));

    let metrics = player.output.metrics(player.now);
    for series in [
        r#"client_step_state{client="zeta",step="reach",upstream="library"} 4"#,
        r#"client_steps_total{client="zeta",result="stopped",step="reach",upstream="library"} 3"#,
        r#"client_outcomes_total{client="zeta",outcome="http_error",upstream="library"} 3"#,
        r#"client_outcomes_total{client="reader",outcome="ok",upstream="library"} 2"#,
    ] {
        assert!(metrics.contains(series), "{series} in {metrics}");
    }
}

#[test]
fn a_challenged_client_is_waiting_however_long_it_takes() {
    let player = played(steps![list().gets(challenge()), pause(600.0)]);
    assert_eq!(states(&rows(&player)[0]), [Passed, Waiting, NotSeen, NotSeen, NotSeen]);
}

#[test]
fn a_known_cause_makes_a_client_failing_then_stuck_and_failing_again_when_it_gets_through() {
    let mut player = played(steps![list().gets(page(502, "Down"))]);
    let list_step = |player: &Player| rows(player)[0].steps[3].clone();
    assert_eq!(list_step(&player).state, Failing);
    assert_eq!(list_step(&player).stop.unwrap().rule.as_deref(), Some("server-error-status"));
    player.play(&times(2, |_| list().gets(page(502, "Down"))));
    assert_eq!(list_step(&player).state, Stuck);
    player.play(&listed());
    assert_eq!(list_step(&player).state, Failing);
}

#[test]
fn a_client_that_stays_away_becomes_stuck() {
    let mut player = played(steps![discover().gets(refusal(400, -32000, "No session"))]);
    assert_eq!(rows(&player)[0].steps[2].state, Waiting);
    player.play(&pause(31.0));
    assert_eq!(rows(&player)[0].steps[2].state, Stuck);
}

#[test]
fn a_refused_get_before_the_handshake_shows_only_when_nothing_follows() {
    let refused = get().gets(refusal(400, -32000, "No session"));
    let went_on = played(steps![refused.clone(), listed(), pause(31.0)]);
    assert_eq!(rows(&went_on).iter().map(|row| row.client.to_string()).collect::<Vec<_>>(), ["reader"]);
    let left = played(steps![refused, pause(31.0)]);
    assert_eq!(states(&rows(&left)[0]), [Stuck, NotSeen, NotSeen, NotSeen, NotSeen]);
}

#[test]
fn retrying_is_not_taken_for_the_cause_of_a_refusal() {
    let player = played(steps![times(5, |n| call().id(n).gets(page(402, "Unpaid")))]);
    assert!(player.log().iter().any(|record| &*record.rule == "retry-loop"));
    let stop = rows(&player)[0].steps[4].stop.clone().unwrap();
    assert_eq!(stop.rule.as_deref(), Some("client-stuck"));
    assert!(stop.message.contains("Unpaid"), "{}", stop.message);
}

#[test]
fn a_silenced_finding_marks_no_client() {
    let case = Case::new(Claim::Fires, "client-stuck", "", Vec::new());
    let silence = Silence {
        method: None,
        rule: None,
        upstream: None,
        tool: None,
        client: Some("zeta".into()),
        reason: "Unpaid".into(),
        expires: None,
    };
    let window = std::time::Duration::from_secs(3600);
    let policy = Policy { window, repeat_interval: window, rules: Default::default(), silences: [silence].into() };
    let mut player = Player::new(case.settings, policy);
    player.play(&times(3, |_| opening("zeta").gets(page(402, "Unpaid"))));
    assert_eq!(rows(&player)[0].steps[0].state, Waiting);
}

#[test]
fn strangers_crowd_out_no_client_and_give_way_once_they_have_left() {
    let mut player = played(steps![times(100, |n| opening(&format!("stranger-{n}")).gets(challenge())), listed()]);
    let names = |player: &Player| rows(player).iter().map(|row| row.client.to_string()).collect::<Vec<_>>();
    assert_eq!(names(&player).len(), 22);
    assert!(["reader", "other"].iter().all(|name| names(&player).contains(&name.to_string())));
    player.play(&pause(61.0));
    player.play(&opening("latecomer").gets(challenge()));
    assert!(names(&player).contains(&"latecomer".into()) && !names(&player).contains(&"stranger-0".into()));
    assert!(!player.output.metrics(player.now).contains("stranger-0\""));
}

#[test]
fn a_name_that_holds_a_secret_is_no_row() {
    let player = played(steps![opening(TOKEN).bearer(TOKEN).gets(challenge())]);
    assert_eq!(&*rows(&player)[0].client, "other");
    assert!(!player.all_output().contains(TOKEN));
}
