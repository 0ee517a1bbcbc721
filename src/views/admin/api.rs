//! The routes that take parameters: calls, findings and traffic.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use http::StatusCode;
use serde::Serialize;
use serde_json::json;
use tokio::sync::Semaphore;

use super::routes::{Response, json, plain, whole};
use crate::config::parse;
use crate::live;
use crate::output::{CallId, CallRecord, Filter, Order, Output, Query, Redacted, RuleReport};
use crate::rules;
use crate::util::text::{printable, whole_words};
use crate::views::calls::{curl, har};
use crate::views::filter::{self, OF_CALLS, OF_FINDINGS, OF_LINES};
use crate::views::report::{JsonReport, ranked, shown_examples};

const USUAL_PAGE: usize = 100;
pub const LARGEST_PAGE: usize = 1000;
pub const LARGEST_FULL_PAGE: usize = 100;
const OF_PAGES: [&str; 4] = ["limit", "before", "after", "full"];

/// Searches take processor time from traffic, so they take turns.
static SEARCHES: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Copy)]
enum Format {
    Json,
    Curl,
    Har,
}

fn parameters(query: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    url::form_urlencoded::parse(query.as_bytes())
}

fn check_name(name: &str, known: &[&str]) -> Result<()> {
    ensure!(known.contains(&name), "unknown parameter `{}`; there are: {}", whole_words(name, 100), known.join(", "));
    Ok(())
}

pub fn bad_request(cause: &anyhow::Error) -> Response {
    plain(StatusCode::BAD_REQUEST, &printable(&format!("{cause:#}")))
}

/// Other parameters are ignored on this route, since released programs may send them.
pub fn violation_filter(query: &str) -> Result<Filter> {
    let mut filter = Filter::default();
    for (name, value) in parameters(query) {
        if OF_FINDINGS.contains(&&*name) || OF_LINES.contains(&&*name) {
            filter::apply(&mut filter, &name, &value).with_context(|| name.into_owned())?;
        }
    }
    Ok(filter)
}

/// Parameters other than `since` are ignored on this route, since released programs may send them.
pub fn report(output: &Output, query: &str) -> Result<Response> {
    let since = parameters(query).find(|(name, _)| name == "since").map(|(_, value)| filter::moment(&value));
    let since = since.transpose().context("since")?;
    Ok(json(&JsonReport::of(&output.report_since(since, live::now()))))
}

/// The rules that fired, in the order in which to deal with them.
pub fn findings(output: &Output, query: &str) -> Result<Response> {
    #[derive(Serialize)]
    struct Finding<'a> {
        upstream: &'a Redacted,
        check: &'a Redacted,
        symptom: &'static str,
        #[serde(flatten)]
        rule: RuleReport,
    }
    let mut filter = Filter::default();
    for (name, value) in parameters(query) {
        check_name(&name, &OF_FINDINGS)?;
        filter::apply(&mut filter, &name, &value).with_context(|| name.into_owned())?;
    }
    let report = output.narrowed_report(live::now(), &filter);
    let all = report.checks.iter().flat_map(|check| check.rules.iter().map(move |rule| (check, rule)));
    let silenced = all.filter(|(_, rule)| rule.violations == 0 && rule.silenced > 0);
    let fired = ranked(&report).into_iter().map(|ranked| (ranked.check, ranked.rule));
    let findings = fired.chain(silenced).map(|(check, rule)| Finding {
        upstream: &check.upstream,
        check: &check.check,
        symptom: rules::find(&rule.rule).map_or("", |rule| rule.symptom),
        rule: RuleReport { examples: shown_examples(rule).to_vec(), ..rule.clone() },
    });
    Ok(json(&Vec::from_iter(findings)))
}

pub fn traffic(output: &Output) -> Response {
    let traffic = output.record().map(CallRecord::traffic).unwrap_or_default();
    json(&json!({"starts": traffic.starts, "minutes": traffic.minutes, "addresses": output.addresses()}))
}

pub async fn calls(output: &Arc<Output>, query: &str) -> Result<Response> {
    let query = page_query(query)?;
    Ok(search(output, move |record| Ok(json(&record.page(&query)?))).await)
}

fn page_query(text: &str) -> Result<Query> {
    let mut query =
        Query { filter: Filter::default(), order: Order::NewestFirst, cursor: None, limit: USUAL_PAGE, is_full: false };
    for (name, value) in parameters(text) {
        check_name(&name, &[&OF_FINDINGS[..], &OF_LINES, &OF_CALLS, &OF_PAGES].concat())?;
        apply(&mut query, &name, &value).with_context(|| name.into_owned())?;
    }
    let most = if query.is_full { LARGEST_FULL_PAGE } else { LARGEST_PAGE };
    ensure!(query.limit <= most, "limit: must be at most {most}");
    Ok(query)
}

fn apply(query: &mut Query, name: &str, value: &str) -> Result<()> {
    match name {
        "limit" => query.limit = parse::count(value)?,
        "full" => query.is_full = value.is_empty() || parse::boolean(value)?,
        "before" | "after" if query.cursor.is_some() => bail!("give only one `before` or `after`"),
        "before" | "after" => {
            query.cursor = Some(value.parse().ok().context("expected the `next` or `latest` of a page")?);
            query.order = if name == "after" { Order::OldestFirst } else { Order::NewestFirst };
        }
        _ => filter::apply(&mut query.filter, name, value)?,
    }
    Ok(())
}

pub async fn call(output: &Arc<Output>, id: &str, query: &str) -> Result<Response> {
    let mut format = Format::Json;
    for (name, value) in parameters(query) {
        check_name(&name, &["format"])?;
        let formats = [("json", Format::Json), ("curl", Format::Curl), ("har", Format::Har)];
        format = parse::choice(&value, &formats).context("format")?;
    }
    let Ok(id) = id.parse::<CallId>() else { return Ok(plain(StatusCode::NOT_FOUND, "That is not a call's id.")) };
    let answer = move |record: &CallRecord| {
        let Some(view) = record.view(id)? else {
            return Ok(plain(StatusCode::NOT_FOUND, &crate::views::calls::not_found(id)));
        };
        let exported = match format {
            Format::Json => return Ok(json(&view)),
            Format::Curl => curl::script(&view.call).map(|script| whole("text/plain; charset=utf-8", script)),
            Format::Har => har::of_one(&view.call).map(|har| whole("application/json", har)),
        };
        Ok(exported.unwrap_or_else(|cause| plain(StatusCode::CONFLICT, &cause.to_string())))
    };
    Ok(search(output, answer).await)
}

/// On another thread, so that health checks and scrapes do not wait for it.
async fn search(
    output: &Arc<Output>,
    search: impl FnOnce(&CallRecord) -> Result<Response> + Send + 'static,
) -> Response {
    let (output, turn) = (output.clone(), SEARCHES.acquire().await);
    let searched = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        search(output.record().context("calls are not recorded")?)
    });
    let outcome = searched.await.unwrap_or_else(|_| Err(anyhow::anyhow!("internal error")));
    outcome.unwrap_or_else(|cause| plain(StatusCode::INTERNAL_SERVER_ERROR, &format!("{cause:#}")))
}
