//! What a document says first, for someone who knows no rule ids: what is wrong, for whom, and what was not examined.

use itertools::Itertools;

use super::document::{Block, Span, Text, code, joined, plain, prose};
use super::findings::{self, counted};
use super::summary;
use super::urgency::Ranked;
use super::verdict::Verdict;
use crate::audit::rule::Severity;
use crate::output::{Redacted, Report, State};
use crate::protocol::Party;
use crate::rules;

const TOLD_PROBLEMS: usize = 5;
const NAMED: usize = 3;

pub fn blocks(report: &Report, verdict: &Verdict, ranked: &[Ranked]) -> Vec<Block> {
    let problems = Vec::from_iter(ranked.iter().filter(|found| found.rule.severity > Severity::Info));
    let mut blocks = vec![Block::Paragraph([introduction(report), prose(&outcome(report, &problems))].concat())];
    blocks.extend(verdict.remarks(report).iter().map(|remark| Block::Paragraph(prose(remark))));
    if !problems.is_empty() {
        let told = problems.iter().take(TOLD_PROBLEMS);
        blocks.push(Block::List(told.map(|found| problem(found, verdict)).collect()));
    }
    if !summary::saw_no_traffic(report) {
        blocks.extend(unexamined(report).map(Block::Paragraph));
    }
    blocks
}

fn introduction(report: &Report) -> Text {
    let names = joined(findings::upstreams(report).map(|(name, _)| vec![code(name)]), ", ");
    let servers = if findings::upstreams(report).count() == 1 { "server" } else { "servers" };
    let since = report.since.map(|since| format!(", and covers the time since {since}")).unwrap_or_default();
    let lead = plain(format!("This report is about how well AI agents can use the MCP {servers} "));
    [vec![lead], names, vec![plain(format!(". It was made at {}{since}. ", report.generated))]].concat()
}

fn outcome(report: &Report, problems: &[&Ranked]) -> String {
    let errors = problems.iter().filter(|found| found.rule.severity == Severity::Error).count();
    let failed_cases = report.cases.iter().filter(|case| !case.passed).count();
    let parts = [(errors, "serious problem"), (problems.len() - errors, "risk"), (failed_cases, "failed test case")];
    let found =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count as u64, noun)).join(" and ");
    match problems.len() {
        _ if summary::saw_no_traffic(report) && found.is_empty() => {
            "No agent's traffic was seen, so it proves nothing.".into()
        }
        _ if found.is_empty() => "No problem showed in what was examined.".into(),
        ..=TOLD_PROBLEMS => format!("It found {found}."),
        _ => format!("It found {found}. The {TOLD_PROBLEMS} most urgent come first."),
    }
}

fn problem(Ranked { check, rule, .. }: &Ranked, verdict: &Verdict) -> Text {
    let (noun, tone) =
        if rule.severity == Severity::Error { ("Serious", State::Failed) } else { ("Risk", State::Risk) };
    let novelty = match verdict.is_new_rule(check, rule) {
        Some(true) => ", and new",
        Some(false) => ", and known",
        None => "",
    };
    let mut text = vec![Span::Strong(format!("{noun}{novelty}."), Some(tone)), plain(" ")];
    // A report of a later release may have a rule that this one lacks.
    text.extend(prose(rules::find(&rule.rule).map_or(&rule.expected, |known| known.symptom)));
    let Some(first) = rule.examples.first() else { return text };
    text.extend([plain(" What was seen: "), code(&first.message), plain(".")]);
    text.extend(names(" Tools: ", rule.examples.iter().filter_map(|example| example.tool.as_ref())));
    text.extend(names(" Clients: ", rule.clients.iter()));
    let owner = if first.party == Party::Server { "the server" } else { "the client" };
    text.extend(prose(&format!(" The fix lies with {owner}: {}", first.fix)));
    text
}

fn names<'a>(lead: &str, all: impl Iterator<Item = &'a Redacted>) -> Text {
    let all = Vec::from_iter(all.unique());
    if all.is_empty() {
        return Text::new();
    }
    let rest = if all.len() > NAMED { format!(" and {} more.", all.len() - NAMED) } else { ".".into() };
    [vec![plain(lead)], joined(all.iter().take(NAMED).map(|name| vec![code(name)]), ", "), vec![plain(rest)]].concat()
}

fn unexamined(report: &Report) -> Option<Text> {
    let is_unchecked =
        |name: &str| report.checks.iter().any(|check| *check.check == *name && check.state == State::NotChecked);
    let topics = rules::CHECKS.iter().filter(|check| is_unchecked(check.name)).map(|check| check.summary).join(". ");
    if topics.is_empty() { None } else { Some(prose(&format!("These topics could not be examined. {topics}."))) }
}
