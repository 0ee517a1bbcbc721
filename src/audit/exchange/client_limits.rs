//! Holds what the server sends against the limits of known clients, and decides whom each breach concerns.

use std::sync::Arc;

use http::header;

use super::Scope;
use crate::{
    audit::{
        Call, Key, Observation, Outcome,
        profiles::{
            Assessment, Breach, Condition, Limit, Profile, Profiles, Subject, Weight,
            responses::{self, ToolResult},
            tool_list::{self, Hits, MAX_NAMED_TOOLS},
        },
        rule::{Answer, Fit, Published},
        tools::Toolset,
    },
    protocol::{Party, json::Json, method::Method},
};

/// `instructions` are those of its result.
pub fn judge_handshake(scope: &mut Scope, call: &Call, instructions: Json) {
    let hits = tool_list::instructions(&scope.settings().profiles, &instructions.text().unwrap_or_default());
    judge(scope, Some(call), Subject::Tools, &hits, None);
}

/// For a page of tools that has another after it.
pub fn judge_page(scope: &mut Scope, call: &Call, pages: usize) {
    let profiles = &scope.settings().profiles;
    let Some((profile, version)) = recognise(scope, profiles, Some(call)) else { return };
    let is_last = |limit: &Limit| matches!(profiles.condition(limit), Condition::PageCount { max } if *max == pages);
    if profile.limits.iter().any(|limit| is_last(limit) && limit.holds_for(version.as_deref())) {
        let hits = tool_list::last_page(profiles, pages);
        judge(scope, Some(call), Subject::Tools, &hits, None);
    }
}

/// `key` is the list's in the table of lists.
pub fn judge_list(scope: &mut Scope, call: &Call, key: Key, toolset: &Arc<Toolset>, pages: usize) {
    let weight = toolset.hits_weight();
    let hits = toolset.hits(&scope.settings().profiles, pages);
    if toolset.hits_weight() != weight {
        // The table weighs an entry when it is changed.
        scope.memory().toolsets.update(key, scope.now(), |_| ());
    }
    if !toolset.tools.is_empty() {
        ask(scope, Some(call), Subject::Tools, &Fit::Within);
    }
    judge(scope, Some(call), Subject::Tools, &hits, Some(toolset));
}

pub fn judge_result(scope: &mut Scope, result: &ToolResult) {
    let Answer { call, outcome, .. } = *result.answer;
    if call.method != Method::CallTool || !matches!(outcome, Outcome::Ok | Outcome::ToolError) {
        return;
    }
    ask(scope, Some(call), Subject::Result, &Fit::Within);
    let hits = result.assess(&scope.settings().profiles);
    if !hits.is_empty() {
        judge(scope, Some(call), Subject::Result, &hits, None);
    }
}

/// For a call that has closed.
pub fn judge_time(scope: &mut Scope, call: &Call) {
    let profiles = &scope.settings().profiles;
    let waited = call.waited(scope.now());
    if waited < profiles.shortest_timeout / 2 {
        return;
    }
    let is_known = call.response_bytes.is_some() || call.outcome == Some(Outcome::Abandoned);
    if !is_known || call.has_awaited_client {
        return;
    }
    let hits = responses::timeouts(profiles, call, &scope.facts, waited);
    if !hits.is_empty() {
        judge(scope, Some(call), Subject::Time, &hits, None);
    }
}

/// For the metadata of an authorization server.
pub fn judge_sign_in(scope: &mut Scope, published: &Published) {
    if published.json.is_object() && published.is_relied_on {
        ask(scope, None, Subject::SignIn, &Fit::Within);
        let hits = responses::registration(&scope.settings().profiles, published.json);
        judge(scope, None, Subject::SignIn, &hits, None);
    }
}

/// The profile of the calling client, and its version.
fn recognise<'p>(scope: &Scope, profiles: &'p Profiles, call: Option<&Call>) -> Option<(&'p Profile, Option<String>)> {
    let client = scope.scene(Party::Server, call).client();
    let profile = profiles.recognise(client.as_ref(), scope.facts.header(header::USER_AGENT).as_deref())?;
    Some((profile, client.map(|client| client.version().to_owned())))
}

fn ask(scope: &mut Scope, call: Option<&Call>, subject: Subject, fit: &Fit) {
    let hooks = match subject {
        Subject::Tools => &scope.hooks().tools_fit,
        Subject::Result => &scope.hooks().result_fit,
        Subject::Time => &scope.hooks().time_fit,
        Subject::SignIn => &scope.hooks().sign_in_fit,
        Subject::Rule => return,
    };
    scope.judge(hooks, Party::Server, call, fit);
}

fn judge(scope: &mut Scope, call: Option<&Call>, subject: Subject, hits: &[Hits], list: Option<&Arc<Toolset>>) {
    let (profiles, now) = (scope.settings().profiles.clone(), scope.now());
    let recognised = recognise(scope, &profiles, call);
    let caller = recognised.as_ref().map(|(profile, version)| (*profile, version.as_deref()));
    if let Some((profile, version)) = caller {
        scope.memory().sightings.note(profile, version, list, now);
    }
    let assessment = Assessment { profiles: &profiles, subject, hits, list, caller, now };
    scope.observe(Observation::Assessed(&assessment, &|| scope.secrets()));

    let mut elsewhere = Vec::new();
    for hits in hits {
        let is_new = is_new(scope, &assessment, hits);
        for (profile, limit) in profiles.limits_with(hits.condition()) {
            let Some(is_concerned) = concerns(scope, call, &assessment, profile, limit) else { continue };
            for hit in &hits.first {
                let breach = Breach { profile, limit, hit };
                if is_concerned && breach.weight() == Weight::Sure {
                    ask(scope, call, subject, &Fit::Breaks(breach));
                } else if is_new && !hit.has_own_rule {
                    elsewhere.push(breach);
                }
            }
        }
    }
    for breaches in by_tool(elsewhere) {
        ask(scope, call, subject, &Fit::Elsewhere(&breaches));
    }
}

/// What concerns nobody here is said only once: for a list, or else for a tool.
fn is_new(scope: &Scope, assessment: &Assessment, hits: &Hits) -> bool {
    let list = assessment.list.map(|list| list.content);
    let key = Key::default().with((assessment.profiles.digest, hits.condition(), list, &hits.first[0].tool));
    scope.memory().unportable.upsert(key, scope.now(), |is_said| !std::mem::replace(is_said, true))
}

/// Whether this client was named or seen. `None` where the limit is nothing to report.
fn concerns(
    scope: &Scope,
    call: Option<&Call>,
    assessment: &Assessment,
    profile: &Profile,
    limit: &Limit,
) -> Option<bool> {
    let is_named = scope.settings().clients.contains(&profile.name);
    if limit.weight == Weight::Minor || (profile.only_if_named && !is_named) {
        return None;
    }
    if let Some((caller, version)) = assessment.caller
        && caller.name == profile.name
    {
        // Users change time-outs, and the caller has just shown what its own is.
        let has_other_timeout = assessment.subject == Subject::Time
            && !responses::has_timed_out(call?, assessment.profiles.condition(limit), assessment.now);
        return (limit.holds_for(version) && !has_other_timeout).then_some(true);
    }
    let sighting = scope.memory().sightings.of(profile, assessment.now);
    if !limit.holds_for(sighting.as_ref().and_then(|sighting| sighting.version.as_deref())) {
        return None;
    }
    let Some(sighting) = sighting else { return Some(is_named) };
    if assessment.list.is_some_and(|list| sighting.has_other_list_than(&Arc::downgrade(list))) {
        return Some(false);
    }
    Some(is_named || assessment.subject != Subject::Time)
}

/// Past the first few tools, only one with a new kind of fault is worth a line.
fn by_tool(breaches: Vec<Breach>) -> Vec<Vec<Breach>> {
    let mut groups: Vec<Vec<Breach>> = Vec::new();
    for breach in breaches {
        let is_new_kind = || groups.iter().flatten().all(|known| known.hit.condition != breach.hit.condition);
        match groups.iter().position(|group| group[0].hit.tool == breach.hit.tool) {
            Some(index) => groups[index].push(breach),
            None if groups.len() < MAX_NAMED_TOOLS || is_new_kind() => groups.push(vec![breach]),
            None => {}
        }
    }
    groups
}
