use super::{Compatibility::*, CompatibilityReport};
use crate::{
    audit::Settings,
    output::Policy,
    rules::compatibility_cases::{CLAUDE_CODE, GEMINI_CLI, bracketed, by, lists, long_text},
    testing::scenario::*,
};

struct Table(Vec<CompatibilityReport>);

impl Table {
    fn after(steps: Vec<Step>) -> Self {
        let hour = std::time::Duration::from_secs(3600);
        let policy = Policy { window: hour, repeat_interval: hour, rules: Default::default(), silences: [].into() };
        let mut player = Player::new(Settings::default(), policy);
        player.play_all(&steps);
        Self(player.report().compatibility)
    }

    fn row(&self, client: &str) -> &CompatibilityReport {
        self.0.iter().find(|row| *row.client == *client).unwrap()
    }
}

#[test]
fn without_evidence_nothing_works() {
    assert!(Table::after(steps![discovery()]).0.is_empty());
    let table = Table::after(steps![call().gets(found())]);
    assert!(!table.0.is_empty() && table.0.iter().all(|row| row.state == Unknown));
    assert!(Table::after(steps![listing(&[])]).0.iter().all(|row| row.state == Unknown));
}

#[test]
fn a_row_says_what_was_checked() {
    let table = Table::after(steps![listing(&[search()])]);
    let checked =
        |table: &Table, client| table.row(client).checked.iter().map(|part| part.to_string()).collect::<Vec<_>>();
    assert_eq!((table.row("codex").state, checked(&table, "codex")), (Works, vec!["the tool list".into()]));
    assert_eq!(table.row("chatgpt").state, Unknown);
    assert!(table.0.iter().all(|row| *row.client != *"openai-api-strict"));

    let table = Table::after(steps![listing(&[search()]), call().gets(found())]);
    assert_eq!(checked(&table, "codex"), ["the tool list", "the results seen"]);
    assert_eq!(checked(&table, "cursor"), ["the tool list"]);
}

#[test]
fn every_reason_is_given_with_its_tools() {
    let tools = Vec::from_iter((0..30).map(|number| with(bracketed(), json!({"name": format!("books.{number}")}))));
    let table = Table::after(steps![lists(CLAUDE_CODE, &tools)]);
    assert!(*table.0[0].client == *"claude-code" && table.0[0].seen && table.0[0].state == Breaks);
    let api = table.row("anthropic-api");
    let reasons = api.reasons.iter().map(|reason| (&*reason.limit, reason.tool_count, reason.tools.len()));
    assert_eq!(Vec::from_iter(reasons), [("name-pattern", 30, 20), ("parameter-name", 30, 20)]);
    assert_eq!([api.state, table.row("claude-ai").state, table.row("codex").state], [Breaks, Unknown, Works]);
}

#[test]
fn a_mended_list_clears_its_reasons_at_once_and_a_result_after_the_window() {
    let broken = || steps![listing(&[bracketed()]), call().gets(long_text(45_000)), listing(&[search()])];
    let table = Table::after(broken());
    assert_eq!([table.row("claude-code").state, table.row("gemini-cli").state], [Works, Degraded]);
    assert_eq!(Table::after(steps![broken(), pause(4000.0)]).row("gemini-cli").state, Works);
}

#[test]
fn a_client_is_judged_by_the_list_that_it_was_given() {
    let own = by(CLAUDE_CODE, list()).bearer(TOKEN).gets(cacheable(json!({"tools": [search()]})));
    let table = Table::after(steps![own, listing(&[bracketed()])]);
    assert_eq!([table.row("claude-code").state, table.row("anthropic-api").state], [Works, Breaks]);
}

#[test]
fn nothing_works_with_an_illegal_list() {
    let table = Table::after(steps![listing(&[tool(json!({"inputSchema": {"required": "query"}}))])]);
    assert!(table.0.iter().all(|row| row.state != Works));
    assert!(table.row("codex").remark.as_ref().unwrap().contains("tool-schema-invalid"));
}

#[test]
fn a_rule_that_fires_breaks_the_clients_that_validate() {
    let typed = tool(json!({"outputSchema": {"type": "object"}}));
    let table = Table::after(steps![listing(&[typed]), call().gets(found())]);
    assert_eq!([table.row("langchain").state, table.row("ai-sdk").state], [Breaks, Works]);
}

#[test]
fn a_client_that_is_stuck_in_traffic_does_not_work() {
    let refused = |_| by(GEMINI_CLI, list()).gets(page(403, "Blocked"));
    let table = Table::after(steps![listing(&[search()]), times(6, |n| steps![refused(n), pause(5.0)])]);
    assert_eq!((table.row("gemini-cli").state, table.row("gemini-cli").seen), (Breaks, true));
}
